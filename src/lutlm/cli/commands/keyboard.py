"""`lutlm complete` and `lutlm layer`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lutlm
from lutlm.cli.arguments import Encoding, Field, LayerFile, Model
from lutlm.cli.printing import counted
from lutlm.errors import OptionError
from lutlm.mixture.layer import USUAL_BOOST, Layer
from lutlm.tasks.personalising import layer_of
from lutlm.text.sources import corpus_at


def complete(
    model: Model,
    text: Annotated[str, Argument(help="What has been typed; it may end inside a word.")] = "",
    count: Annotated[int, Option("--count", "-n", help="How many words to list.")] = 3,
    layer: LayerFile = None,
) -> None:
    """Print the likeliest whole words to continue a text.

    Each comes with its probability. If the text ends inside a word, they are that word finished.
    Otherwise they are the next word. Punctuation is never offered, and there may be fewer words
    than you ask for.
    """
    for word, probability in with_layer(lutlm.load(model), layer).complete(text, count):
        print(f"{word}\t{probability:.6g}")


def layer(
    output: Annotated[Path, Option("--output", "-o", help="The layer to write, or to add to.")],
    words: Annotated[
        str | None, Option(metavar="FILE", help="Words or phrases to make likely, one a line.")
    ] = None,
    sentences: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Text that the user has written. Its words and phrases become more likely.",
        ),
    ] = None,
    boost: Annotated[
        float,
        Option(
            help="The probability that each of the --words gains at every place. Together they "
            "take at most a quarter."
        ),
    ] = USUAL_BOOST,
    field: Field = None,
    encoding: Encoding = None,
) -> None:
    """Keep a user's own words and sentences in a small file.

    Give the file as --layer to complete or rescore, with any model. If it exists, it is added to.
    It is plain JSON with the user's text in it, so it is as private as that text.
    """
    if words is None and sentences is None:
        raise OptionError("There is nothing to add; give --words, --sentences or both.")
    earlier = Layer.load(output) if output.is_file() and output.stat().st_size else Layer()
    own_words, own_sentences = (
        () if f is None else corpus_at(f, field, encoding) for f in (words, sentences)
    )
    (whole := earlier + layer_of(own_words, own_sentences, boost)).save(output)
    sizes = counted(len(whole.words), "word"), counted(len(whole.sentences), "sentence")
    print(f"wrote {output} ({', '.join(sizes)})")


def with_layer(model: lutlm.LanguageModel, layer: Path | None) -> lutlm.LanguageModel:
    return model if layer is None else lutlm.personalise(model, layer=layer)
