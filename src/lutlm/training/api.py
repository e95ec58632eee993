"""`lutlm.train`. It checks all it can before any long work, and imports PyTorch only if needed."""

from __future__ import annotations

import dataclasses
import math
import operator
import os
import sys
import time
import warnings
from pathlib import Path

from lutlm.core import container, runtime
from lutlm.core.model import LanguageModel
from lutlm.core.tokenizer_sources import TokenizerSource, choose_tokenizer
from lutlm.errors import (
    LutlmWarning,
    OptionError,
    TrainingError,
    import_extra,
    require_threads,
)
from lutlm.formats.reading import ModelSource
from lutlm.mixture.tuning import tuned_mixture
from lutlm.ngram.estimation.kneser_ney import kneser_ney
from lutlm.ngram.language_model import NgramModel
from lutlm.ngram.levels import require_order
from lutlm.support import extension, files
from lutlm.tasks.mixing import mix
from lutlm.text import sources
from lutlm.text.id_arrays import as_plain
from lutlm.text.tokenizing.folding import FoldSteps, names_of
from lutlm.text.tokenizing.subwords import SubwordPlan
from lutlm.text.tokenizing.tokenizers import Tokenizer
from lutlm.text.vocabulary import Vocabulary
from lutlm.training.checkpoint import Checkpoint
from lutlm.training.config.options import Options
from lutlm.training.config.recipe import Recipe
from lutlm.training.config.resolve import Choice, Resumed, choose, resolve
from lutlm.training.config.settings import ConfigSource, read_config
from lutlm.training.config.tree_recipe import TreeRecipe
from lutlm.training.data.corpus import TrainingData, read_training_data
from lutlm.training.group import Group
from lutlm.training.plan import require_room
from lutlm.training.pretrained import Pretrained
from lutlm.training.progress import reporting
from lutlm.training.run import Job
from lutlm.training.schedule import TimeLimit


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
    teacher: ModelSource | None = None,
    start_from: ModelSource | None = None,
    carry_state: bool = False,
    epochs: int | None = None,
    minutes: float | None = None,
    vocabulary_size: int | None = None,
    keep_empty_lines: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: bool = True,
    threads: int | None = None,
    size: float | None = None,
    fold: FoldSteps = None,
    new_words: int = 0,
) -> LanguageModel:
    """Train an assembly and compile it.

    Args:
        corpus: A file or folder, a list of them, or any iterable of lines. A line is a sentence.
        valid: Validation text, given likewise. Without it, some of the corpus is held out.
        preset: "fast" or "default"; or, with PyTorch, "best", "feedback-128", "feedback-256",
            "slides-4" or "slides-10".
        unit: "word", "text", "char" or "subword".
        seed: On one machine, the same seed gives the same model, unless `minutes` cuts it short.
            With PyTorch, that also needs the same version, device and number of threads.
        config: A TOML file or a mapping, whose keys take the place of the preset's.
        tokenizer: In place of `unit`: a Hugging Face tokenizer, SentencePiece file or lutlm model.
        ngram: Mix the assembly with an n-gram model of this order, tuned on the validation text.
            The n-grams are counted in memory.
        teacher: A trained assembly, or one of `from_functions`, to learn from. It gives the tokens.
            The student also learns from text that the teacher draws as training goes. A checkpoint
            does not hold a wrapped teacher's states, so a resumed run is then not identical.
        start_from: A trained assembly to train on from. It keeps its shape, its tokens and its
            `carry_state`, and its kind decides what "fast" and "default" mean. By default the run
            gets a quarter of the preset's learning rate and a third of its epochs, and a feedback
            model gets no weight decay.
        carry_state: Keep the state from sentence to sentence, up to a blank line or a file's end.
        epochs: Passes over the corpus, in place of the preset's choice.
        minutes: A limit on the whole call. The schedule is compressed to fit it. It cannot cut the
            reading short, and never lengthens a run.
        vocabulary_size: The most tokens to keep; the rest become `<unk>`.
        keep_empty_lines: Learn from blank lines, as empty sentences. Without it, blank lines in
            what looks like a formal language's strings give a warning.
        checkpoint: A file that keeps the run's state, written every 30 seconds (less often for a
            large network) and on Ctrl-C or SIGTERM. Deleting it is left to you. Without `resume`,
            an earlier one is renamed to end in `.old`.
        resume: Go on from `checkpoint`, with the same text and options.
        progress: Show progress on standard error.
        threads: By default, one for each core. `fast` and `default` give the same model on any.
            They use at most one for each 64 machines, and only one while the cores are busy.
        size: The most millions of bytes for the file of a `fast` or `default` model. It keeps as
            many rows as fit, and takes fewer machines if under half of the usual rows would.
        fold: Steps that the model applies to all text before it cuts it, such as "nfc,lower".
        new_words: With `start_from`, take on up to so many of the corpus's frequent new tokens.

    The default model's perplexity rises once, a quarter of the way through, when its tree of words
    is grown again. With any key set, with `start_from`, under 200,000 tokens, or with PyTorch, the
    result is the model that did best at any validation. With PyTorch, every validation is of the
    compiled model. A model that was at its best before pruning had ended scores more slowly.

    Under `torchrun`, every process returns the model, and the first writes the checkpoint. For the
    default model each trains a copy on its part of the text, and the copies are synchronised from
    time to time. The PyTorch models split each batch, which does not grow with the number of
    processes, so with many of them raise the key `streams`. For the default model, the processes
    on a machine divide its cores among them, unless `threads` is given.
    """
    started = time.monotonic()
    epochs, vocabulary_size = (n and operator.index(n) for n in (epochs, vocabulary_size))
    choices = preset, unit, operator.index(seed), epochs, vocabulary_size, keep_empty_lines
    pretrained = Pretrained.open(teacher, start_from)
    carries = bool(carry_state or (pretrained.start and pretrained.start._traits.carries_state))
    fingerprints = pretrained.fingerprints()
    options = Options(
        *choices,
        read_config(config),
        carries,
        fingerprints.get("teacher"),
        fingerprints.get("start_from"),
        size=size and float(size),
        fold=",".join(names_of(fold)),
        new_words=operator.index(new_words),
        byte_fallback=True,
    )
    request = pretrained.request(preset, options.given, size)  # fails before any text is read
    if ngram is not None:
        require_order(ngram := operator.index(ngram))
    _check_limits(minutes, threads, size, ngram)
    corpus, tokenization = (
        sources.resolve(corpus),
        _tokenization(unit, tokenizer, options.fold, pretrained),
    )
    valid = None if valid is None else sources.resolve(valid)
    runtime.choose_kernel()  # a bad LUTLM_KERNEL must fail now, not at the first validation
    group = Group.from_environment()
    request = dataclasses.replace(request, processes=group.size)
    path = None if checkpoint is None else Path(checkpoint)
    if group.size > 1:
        _tune_pytorch()

    with group.connected(), reporting(progress and group.leads) as reporter:
        if saved := group.from_leader(lambda: _open_checkpoint(path, resume)):
            resumed = Resumed(f"the run in {path}", saved.options.given, saved.recipe)
            request = dataclasses.replace(request, resumed=resumed)
            options = dataclasses.replace(options, byte_fallback=saved.options.byte_fallback)
        choice = choose(request)
        options = dataclasses.replace(options, preset=choice.preset)
        if path and saved:
            saved.require_options(options, path)
        if choice.notice:
            reporter.say(choice.notice)
        _require_trainer(choice)
        limit = _time_limit(started, minutes, saved, path)
        if isinstance(tokenization, SubwordPlan):
            tokenization = dataclasses.replace(tokenization, byte_fallback=options.byte_fallback)
        data = read_training_data(corpus, valid, tokenization, options)
        if options.new_words:
            pretrained = pretrained.with_tokens_of(data.vocabulary, data.counts)
            request = dataclasses.replace(request, inherited=pretrained.inherited_keys({}))
        if group.size > 1 and group.from_leader(lambda: data.fingerprint) != data.fingerprint:
            raise TrainingError("The processes have read different text; give each the same files.")
        if path and saved:
            saved.require_text(data.fingerprint, path)
        text_bytes = container.size(container.Contents("", {}, data.vocabulary.to_arrays()))
        recipe = resolve(request, len(data.train), len(data.vocabulary.tokens), text_bytes)
        if not saved:
            require_room(recipe, len(data.vocabulary.tokens))
        # First, so that a lack of memory for it does not cost a whole training.
        ngrams = ngram and _ngrams_of(data, ngram)
        path = path if group.leads else None
        if path and path.exists() and not saved:
            _set_aside(path)
        reporter.say(data.describe())
        job = Job(data, options, pretrained, group, limit, threads, reporter, path, saved)
        model = _run(job, recipe)
    if not ngrams:
        return model
    if data.valid is None:
        return mix([model, ngrams])
    return tuned_mixture([model, ngrams], data.vocabulary, data.valid)


def _check_limits(
    minutes: float | None, threads: int | None, size: float | None, ngram: int | None
) -> None:
    if minutes is not None and not minutes > 0:
        raise OptionError(f"The time limit is {minutes} minutes; give a number above 0.")
    if threads is not None:
        require_threads(operator.index(threads))
    if size is not None and ngram:
        raise OptionError(
            "--size cannot bound the n-grams that --ngram adds; leave one out, or make a small "
            "n-gram model with `lutlm ngram --prune` and add it with `lutlm mix`."
        )


def _require_trainer(choice: Choice) -> None:
    if not choice.needs_torch:
        return extension.require("Training")
    _tune_pytorch()
    import_extra(
        "torch", f"{choice.notice} It" if choice.notice else f"The preset {choice.preset}", "train"
    )


def _run(job: Job, recipe: Recipe | TreeRecipe) -> LanguageModel:
    if isinstance(recipe, TreeRecipe):
        from lutlm.training.native.loop import NativeRun

        return NativeRun(job, recipe).train()
    from lutlm.training.torch.device import using_device
    from lutlm.training.torch.loop import TorchRun

    with using_device(job.threads):
        return TorchRun(job, recipe).train()


def _tune_pytorch() -> None:
    """By variables, which PyTorch reads once, when it first needs them."""
    # Each step's arrays are fresh memory, which large pages make far cheaper to touch.
    if sys.platform == "linux":
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # oneDNN keeps a plan for each shape of product, and each batch has its own number of distinct
    # words. At their usual size, its caches would take several times the memory of all else.
    for cache in "LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY":
        os.environ.setdefault(cache, "16")


def _tokenization(
    unit: str, tokenizer: TokenizerSource | None, fold: str, pretrained: Pretrained
) -> Tokenizer | SubwordPlan | Vocabulary:
    chosen, vocabulary = choose_tokenizer(unit, tokenizer, fold), pretrained.vocabulary
    if vocabulary is None:
        return chosen
    own = vocabulary.tokenizer
    fits = unit in ("word", own.unit) if tokenizer is None else chosen == own
    if not fits or (fold and chosen.folding != own.folding):
        raise OptionError(
            "The given model settles how text is cut; leave out the unit, folding or tokenizer."
        )
    return vocabulary


def _time_limit(
    started: float, minutes: float | None, saved: Checkpoint | None, path: Path | None
) -> TimeLimit:
    already = saved.position.seconds if saved else 0.0
    seconds = math.inf if minutes is None else 60 * minutes
    if saved and saved.position.progress < 1 and already >= seconds:
        raise OptionError(
            f"The run in {path} has already taken {already / 60:.1f} minutes, and the limit is for "
            "the whole run; give a higher one, or none."
        )
    return TimeLimit(started - already, seconds)


def _ngrams_of(data: TrainingData, order: int) -> NgramModel:
    ids = as_plain(data.train.read(), data.vocabulary.end)
    return NgramModel(*kneser_ney(ids, data.vocabulary, order))


def _open_checkpoint(path: Path | None, resume: bool) -> Checkpoint | None:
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
    return Checkpoint.load(path)


def _set_aside(path: Path) -> None:
    aside = path.replace(path.with_name(f"{path.name}.old"))
    warnings.warn(
        f"Training starts afresh, and the earlier run's checkpoint is now {aside}. To go on with "
        f"that run instead, rename it to {path} and add --resume.",
        LutlmWarning,
        stacklevel=3,
    )
