"""Suggest words as you type, in a terminal: python examples/suggest.py MODEL [LAYER]

Tab takes the first suggestion, Ctrl-N moves the next one there, Enter ends the line and Ctrl-D
quits. Each line is learnt at once, and kept in LAYER if that is given.
"""

from pathlib import Path
from typing import Annotated

import typer

import lutlm

TAKE, TURN, QUIT = "\t", "\x0e", "\x04"
ENDS, ERASES = ("\r", "\n"), ("\x7f", "\b")
SHOWN_CHARACTERS = 40


def with_word(text: str, word: str) -> str:
    """The word takes the place of what has been typed of it."""
    typed = (n for n in range(len(word), 0, -1) if text.lower().endswith(word[:n].lower()))
    size = next((n for n in typed if not text[:-n][-1:].isalnum()), 0)
    space = " " * (not size and text.endswith(tuple(",.;:!?")))
    return f"{text[: len(text) - size]}{space}{word} "


def type_line(model: lutlm.LanguageModel) -> str:
    text, turns = "", 0
    while True:
        words = [word for word, _ in model.complete(text, 3)]
        words = words[turns:] + words[:turns]
        shown = text[-SHOWN_CHARACTERS:]
        hint = typer.style(" | ".join(words), dim=True)
        typer.echo(f"\r\x1b[K{shown}    {hint}\r{shown}", nl=False, color=True)
        key = typer.getchar()
        if key in ENDS:
            typer.echo(f"\r\x1b[K{text}", color=True)
            return text
        if key == QUIT:
            raise EOFError
        turns = (turns + 1) % max(1, len(words)) if key == TURN else 0
        if key == TAKE and words:
            text = with_word(text, words[0])
        elif key in ERASES:
            text = text[:-1]
        elif key.isprintable():
            text += key


def main(model_file: Path, layer: Annotated[Path | None, typer.Argument()] = None) -> None:
    model = lutlm.personalise(model_file, layer=layer if layer and layer.exists() else None)
    try:
        while True:
            model = lutlm.personalise(model, sentences=[type_line(model)])
            if layer:
                model.save_layer(layer)
    except (EOFError, KeyboardInterrupt):
        typer.echo("\r\x1b[K", nl=False, color=True)


if __name__ == "__main__":
    typer.run(main)
