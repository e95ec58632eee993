"""`lutlm.train`. It checks all it can before any long work, and imports PyTorch only when run."""

from __future__ import annotations

import math
import operator
import os
import time
import warnings
from pathlib import Path

from lutlm import files
from lutlm.assembly import native
from lutlm.errors import LutlmWarning, OptionError, import_extra
from lutlm.mixture.tuning import tuned_mixture
from lutlm.model import LanguageModel
from lutlm.ngram.kneser_ney import kneser_ney
from lutlm.ngram.language_model import NgramModel
from lutlm.ngram.levels import require_order
from lutlm.tasks.mixing import mix
from lutlm.text import sources
from lutlm.tokenizer_sources import TokenizerSource, choose_tokenizer
from lutlm.training.checkpoint import Checkpoint
from lutlm.training.config import ConfigSource, read_config
from lutlm.training.data import read_training_data
from lutlm.training.fitting import fit_recipe
from lutlm.training.options import Options
from lutlm.training.plan import require_room
from lutlm.training.schedule import Budget


def train(
    corpus: sources.TextSource,
    valid: sources.TextSource | None = None,
    preset: str = "default",
    unit: str = "word",
    seed: int = 0,
    *,
    config: ConfigSource = None,
    tokenizer: TokenizerSource | None = None,
    ngram: int | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    vocabulary_size: int | None = None,
    keep_empty_lines: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = True,
) -> LanguageModel:
    """Train an assembly and compile it.

    Args:
        corpus: A file or folder, a list of them, or any iterable of lines. A line is a sentence.
        valid: Validation text, given likewise. Without it, some of the corpus is held out.
        preset: "fast", "default", "best", "slides-4" or "slides-10".
        unit: "word", "char" or "subword".
        seed: On one machine, the same seed gives the same model, unless `minutes` cuts it short.
        config: A TOML file or a mapping, whose keys take the place of the preset's.
        tokenizer: In place of `unit`: a Hugging Face tokenizer, SentencePiece file or lutlm model.
        ngram: Mix the assembly with an n-gram model of this order, tuned on the validation text.
        epochs: Passes over the corpus, in place of the preset's choice.
        minutes: A limit on the whole call. The schedule is compressed to fit it.
        vocabulary_size: The most tokens to keep; the rest become `<unk>`.
        keep_empty_lines: Learn from blank lines, as empty sentences.
        checkpoint: A file that keeps the run's state, written every 30 seconds and on Ctrl-C.
        resume: Go on from `checkpoint`, with the same text and options.
        progress: Show progress on standard error.
    """
    started = time.monotonic()
    epochs, vocabulary_size = (n and operator.index(n) for n in (epochs, vocabulary_size))
    choices = preset, unit, operator.index(seed), epochs, vocabulary_size, keep_empty_lines
    options = Options(*choices, read_config(config))
    if minutes is not None and not minutes > 0:
        raise OptionError(f"The time limit is {minutes} minutes; give a number above 0.")
    if ngram is not None:
        require_order(ngram := operator.index(ngram))
    corpus, cutting = sources.resolve(corpus), choose_tokenizer(unit, tokenizer)
    valid = None if valid is None else sources.resolve(valid)
    native.choose_kernel()  # a bad LUTLM_KERNEL must fail now, not at the first validation
    path = None if checkpoint is None else Path(checkpoint)
    saved = _open_checkpoint(path, resume, options)
    already = saved.position.seconds if saved else 0.0
    seconds = math.inf if minutes is None else 60 * minutes
    if saved and saved.position.progress < 1 and already >= seconds:
        raise OptionError(
            f"The run in {path} has already taken {already / 60:.1f} minutes, and the limit is for "
            "the whole run; give a higher one, or none."
        )
    import_extra("torch", "Training", "train")
    data = read_training_data(corpus, valid, cutting, vocabulary_size, keep_empty_lines)
    recipe = fit_recipe(preset, options.given, len(data.train), len(data.lexicon.tokens))
    if path and saved:
        saved.require_text(data.fingerprint, path)
        recipe = saved.recipe_under(options, recipe)
    else:
        require_room(recipe, len(data.lexicon.tokens))
    # First, so that a lack of memory for it does not cost a whole training.
    counted = ngram and NgramModel(*kneser_ney(data.train, data.lexicon, ngram))
    if path and path.exists() and not saved:
        _set_aside(path)

    from lutlm.training.device import using_device
    from lutlm.training.loop import Run
    from lutlm.training.progress import reporting

    with reporting(progress) as reporter, using_device():
        reporter.say(data.describe())
        budget = Budget(started - already, seconds)
        model = Run(data, options, recipe, budget, reporter, path, saved).train()
    if not counted:
        return model
    if data.valid is None:
        return mix([model, counted])
    return tuned_mixture([model, counted], data.lexicon, data.valid)


def _open_checkpoint(path: Path | None, resume: bool, options: Options) -> Checkpoint | None:
    if path is None:
        if resume:
            raise OptionError("There is nothing to resume from; give the checkpoint's path too.")
        return None
    files.check_writable(path)
    if not resume:
        return None
    if not path.exists():
        warnings.warn(f"There is no {path}, so training starts afresh.", LutlmWarning, stacklevel=3)
        return None
    saved = Checkpoint.load(path)
    saved.require_options(options, path)
    return saved


def _set_aside(path: Path) -> None:
    aside = path.replace(path.with_name(f"{path.name}.old"))
    warnings.warn(
        f"Training starts afresh, and the earlier run's checkpoint is now {aside}. To go on with "
        f"that run instead, rename it to {path} and add --resume.",
        LutlmWarning,
        stacklevel=3,
    )
