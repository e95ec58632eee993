"""Arguments that several commands take."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lutlm.text.tokenizing.folding import STEPS
from lutlm.text.tokenizing.tokenizers import UNITS

Model = Annotated[Path, Argument(help="A model file.")]
AutomatonFile = Annotated[Path, Argument(help="A .lutlm file, OpenFst text or a PAutomaC model.")]
Output = Annotated[
    Path, Option("--output", "-o", help="The file to write: .lutlm, .fst.txt or .dot.")
]
Corpus = Annotated[
    list[str],
    Argument(help="Files or folders of text, JSON Lines or Parquet; - is standard input."),
]
Text = Annotated[
    str, Argument(help="A file or folder of text, JSON Lines or Parquet; - is standard input.")
]
Field = Annotated[
    str | None,
    Option(metavar="KEY", help="The field of a record that holds its text: text, or meta.body."),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="The text's encoding, if it is not Unicode: cp1251, gb18030..."),
]
Fold = Annotated[
    str | None,
    Option(metavar="STEP,...", help=f"Apply to all text, before it is cut: {', '.join(STEPS)}."),
]
LayerFile = Annotated[
    Path | None, Option(metavar="FILE", help="A user's words and sentences, from `lutlm layer`.")
]
Threads = Annotated[int, Option(help="Threads to score on.")]
TokenUnit = Annotated[
    str, Option(metavar="|".join(UNITS), help="What a token is. For raw text: text.")
]
TokenizerName = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="Take the tokens of a Hugging Face tokenizer, a SentencePiece file or a lutlm model.",
    ),
]
# For the files that do not record how their text was prepared.
ModelUnit = Annotated[
    str | None,
    Option(
        metavar="word|text|char", help="What a token is, in ARPA, a KenLM binary or OpenFst text."
    ),
]
ModelTokenizer = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE", help="For ARPA or a KenLM binary: the tokenizer that cut its text."
    ),
]
ModelFold = Annotated[
    str | None,
    Option(metavar="STEP,...", help="For ARPA or a KenLM binary: how its text was folded."),
]
VocabularySize = Annotated[
    int | None, Option(help="The most tokens to keep; the rest become <unk>.")
]
KeepEmptyLines = Annotated[
    bool, Option("--keep-empty-lines", help="Take blank lines as empty sentences.")
]
Prune = Annotated[
    str | None,
    Option(metavar="N N...", help="For each order, drop n-grams seen this often or less: 0 0 1."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Budget = Annotated[int, Option(help="The most states to visit.")]
Tolerance = Annotated[float, Option(help="The relative difference within which weights are equal.")]
Unit = Annotated[str, Option(metavar="word|char", help="What a symbol is.")]
Unweighted = Annotated[
    bool, Option("--unweighted", help="Read an acceptor, and keep only its language.")
]
Case = Annotated[
    str | None, Option(metavar="lower|upper", help="Score the text in this case; keep its own.")
]
