"""Arguments that several commands take."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lutlm.text.tokenizing.folding import STEPS
from lutlm.text.tokenizing.tokenizers import UNITS

_STEPS = ", ".join(STEPS)

Model = Annotated[
    Path,
    Argument(
        help="A model: a .lutlm file, ARPA, a KenLM binary, OpenFst text or a PAutomaC model."
    ),
]
AutomatonFile = Annotated[Path, Argument(help="A .lutlm file, OpenFst text or a PAutomaC model.")]
Output = Annotated[
    Path, Option("--output", "-o", help="The file to write: .lutlm, .fst.txt or .dot.")
]
Corpus = Annotated[
    list[str],
    Argument(
        help="Files or folders of text, JSON Lines or Parquet, which may be compressed; - is "
        "standard input."
    ),
]
Text = Annotated[
    str,
    Argument(
        help="A file or folder of text, JSON Lines or Parquet, which may be compressed; - is "
        "standard input."
    ),
]
Field = Annotated[
    str | None,
    Option(
        metavar="KEY",
        help="The field of a record that holds its text; by default, text. post.body names a field "
        "inside another, and turns.0.say one in a list's first item. For CSV or TSV, name a "
        "column. A lone dot reads each line as it stands.",
    ),
]
Encoding = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The encoding of all the text that is read, if it is not Unicode: cp1251, gb18030 or "
        "any other name that Python knows. It does not apply to models.",
    ),
]
Fold = Annotated[
    str | None,
    Option(
        metavar="STEP,...",
        help="Make variants of a text alike, by these steps in order, before it is cut into "
        f"tokens. The model does the same to whatever it scores. The steps are {_STEPS}.",
    ),
]
LayerFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="A user's own words and sentences, from `lutlm layer`."),
]
Threads = Annotated[
    int, Option(help="Threads to score on. The scores do not depend on their number.")
]
TokenUnit = Annotated[
    str,
    Option(
        metavar="|".join(UNITS),
        help="What a token is. word splits at white space, for text that is cut already; text also "
        "splits off punctuation, for raw text; char takes each character; subword learns "
        "pieces of words.",
    ),
]
TokenizerName = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="In place of --unit, cut text as a Hugging Face tokenizer, a SentencePiece file or a "
        "lutlm model does. The tokenizer is stored in the new model.",
    ),
]
# For the files that do not record how their text was prepared.
ModelUnit = Annotated[
    str | None,
    Option(
        metavar="word|text|char",
        help="What a token is, for ARPA, a KenLM binary or OpenFst text, since those files do not "
        "say. By default, word.",
    ),
]
ModelTokenizer = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="For ARPA or a KenLM binary: the tokenizer that cut the text that it was made from.",
    ),
]
ModelFold = Annotated[
    str | None,
    Option(
        metavar="STEP,...",
        help="For ARPA or a KenLM binary: the folding steps, such as lower or ccnet, that were "
        "applied to the text that it was made from.",
    ),
]
VocabularySize = Annotated[
    int | None,
    Option(
        help="The most tokens to keep, </s> and <unk> included. The rest become <unk>. By default, "
        "ngram keeps all, and train keeps 50,000 unless the corpus has <unk> in it."
    ),
]
KeepEmptyLines = Annotated[
    bool,
    Option(
        "--keep-empty-lines",
        help="Take blank lines as empty sentences. Otherwise they are skipped.",
    ),
]
Prune = Annotated[
    str | None,
    Option(
        metavar="N N...",
        help="For each order, drop the n-grams that were seen this often or less, as in 0 0 1. The "
        "numbers may not fall, and the last serves for all higher orders.",
    ),
]
AsJson = Annotated[
    bool, Option("--json", help="Print one JSON object. Infinity is written as 1e999.")
]
Budget = Annotated[
    int,
    Option(
        help="The most states to visit. Past it, the search gives no answer rather than a partial "
        "one."
    ),
]
Tolerance = Annotated[
    float,
    Option(
        help="The relative difference within which weights are equal. Weights that have been "
        "through OpenFst's float32 need 1e-5."
    ),
]
Unit = Annotated[
    str,
    Option(metavar="word|char", help="What a symbol is: a word between spaces, or a character."),
]
Unweighted = Annotated[
    bool,
    Option(
        "--unweighted", help="Ignore the weights, and consider only which strings are accepted."
    ),
]
Case = Annotated[
    str | None,
    Option(
        metavar="lower|upper",
        help="Score the text in this letter case. What is printed keeps its own case.",
    ),
]
