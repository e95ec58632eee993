"""The trained models that a run builds on: a teacher, and one to start from."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled import stages
from lutlm.assembly.compiled.program import Program, TreeProgram
from lutlm.assembly.costs import TreeShape
from lutlm.assembly.language_model import AssemblyModel
from lutlm.core.model import LanguageModel
from lutlm.errors import OptionError
from lutlm.formats.reading import ModelSource, as_loaded
from lutlm.support import extension
from lutlm.text.vocabulary import OUTSIDE, Vocabulary
from lutlm.training.config.consistency import ONE_GATED_LAYER
from lutlm.training.config.fitting import count_classes
from lutlm.training.config.recipe import VALUE_CODES, DecoderConfig
from lutlm.training.config.resolve import Request, choose
from lutlm.training.config.settings import Settings, show
from lutlm.training.new_words import with_new_tokens
from lutlm.training.wrapped_teacher import WrappedTeacher

LAYER, OUTPUT, SHORTCUT = "layer1", "output", "shortcut"
_NEEDED_STAGES = {
    LAYER,
    *(f"{LAYER}_{s}{part}" for s in ("value", "gate") for part in ("", "_row")),
}
_FEEDBACK_STAGES = [f"{LAYER}_value_sum", f"{LAYER}_gate_sum"]
_OUTPUT_STAGES = [f"{OUTPUT}{part}" for part in ("", "_row", "_sum", "_gate")]
_USUAL_MACHINES: dict[str, Any] = {
    **ONE_GATED_LAYER,
    "codes": VALUE_CODES,
    "prune_by": "block",
    "sparsifier": "projection",
}
# A key that would do nothing once another is inherited.
_FIXED_WITH = {
    "softmax": "classes",
    "row_cost": "classes",
    "feedback_density": "feedback",
    "longest_run": "rows",
}


@dataclass(frozen=True)
class Pretrained:
    teacher: AssemblyModel | WrappedTeacher | None = None
    start: AssemblyModel | None = None

    @classmethod
    def open(cls, teacher: ModelSource | None, start: ModelSource | None) -> Pretrained:
        models = cls(
            None if teacher is None else _open_teacher(as_loaded(teacher)),
            None if start is None else _open(start, "The model to start from"),
        )
        if isinstance(models.teacher, AssemblyModel) and models.teacher._native is None:
            raise OptionError("A teacher needs the native extension; unset LUTLM_KERNEL.")
        if models.teacher and models.start and not models.tree_shape:
            both = models.teacher, models.start
            if both[0]._vocabulary != both[1]._vocabulary or not np.array_equal(
                classes_of(both[0]), classes_of(both[1])
            ):
                raise OptionError(
                    "The teacher and the model to start from differ in vocabulary or classes; "
                    "start from one that this teacher has taught, or leave one of them out."
                )
        return models

    @property
    def vocabulary(self) -> Vocabulary | None:
        model = self.teacher or self.start
        return model._vocabulary if model else None

    @property
    def tree_shape(self) -> TreeShape | None:
        """That of the model to start from, if it is a default model."""
        program = self.start._program if self.start else None
        return TreeShape.of(program) if isinstance(program, TreeProgram) else None

    @property
    def word_class(self) -> NDArray[np.int64] | None:
        model = self.teacher or self.start
        return classes_of(model) if model else None

    def with_tokens_of(self, vocabulary: Vocabulary, counts: NDArray[np.int64]) -> Pretrained:
        """The model to start from, widened to a vocabulary that goes on from its own."""
        if (
            self.start is None
            or self.teacher
            or len(vocabulary.tokens) == len(self.start.vocabulary)
        ):
            return self
        return Pretrained(None, with_new_tokens(self.start, vocabulary, counts))

    def fingerprints(self) -> dict[str, str]:
        """By which a checkpoint knows them again."""
        models = {"teacher": self.teacher, "start_from": self.start}
        return {name: model._fingerprint.hex() for name, model in models.items() if model}

    def request(self, preset: str, given: Settings, size: float | None) -> Request:
        """The request for a run that builds on these models."""
        request = Request(
            preset,
            given,
            size and float(size),
            has_teacher=self.teacher is not None,
            starts_from="tree" if self.tree_shape else "feedback" if self.start else None,
        )
        choose(request)  # its refusals are plainer than a clash of keys
        return dataclasses.replace(request, inherited=self.inherited_keys(given))

    def inherited_keys(self, given: Settings) -> Settings:
        """The keys of the recipe that these models leave no choice in."""
        classes = None if self.tree_shape else self.word_class
        keys: dict[str, Any] = {} if classes is None else {"classes": int(classes.max()) + 1}
        keys |= _shape_of(self.start) if self.start else {}
        if clash := next((key for key in given if _clashes(key, given, keys)), None):
            settled = show(clash, keys[clash]) if clash in keys else "that"
            raise OptionError(
                f"The configuration has {show(clash, given[clash])}, but the given model settles "
                f"{settled}; remove that key."
            )
        return keys


def named_stages(program: Program) -> dict[str, Any]:
    """By today's names. Some files of format 1 have them without a layer's."""
    if "machines" not in program.stages or "value_row" not in program.stages:
        return dict(program.stages)
    names = {"machines": LAYER, SHORTCUT: SHORTCUT}
    return {names.get(name, f"{LAYER}_{name}"): stage for name, stage in program.stages.items()}


def _clashes(key: str, given: Settings, inherited: Settings) -> bool:
    return _FIXED_WITH.get(key) in inherited or inherited.get(key, given[key]) != given[key]


def _open_teacher(model: LanguageModel) -> AssemblyModel | WrappedTeacher:
    if model._traits.wrapped:
        return WrappedTeacher(model)
    return _open(model, "The teacher", ", or wrap it with lutlm.from_functions")


def _open(source: ModelSource, role: str, other_way: str = "") -> AssemblyModel:
    model = as_loaded(source)
    if isinstance(model, AssemblyModel) and model._vocabulary.unknown != OUTSIDE:
        if isinstance(model._program, TreeProgram):
            return model
        tree = model._program.decoder
        if tree.token_parents.all() and not tree.branch_parents.any():
            return model
    raise OptionError(
        f"{role} is not a trained assembly, but {model!r}; give one that `lutlm train` has made, "
        f"without --ngram{other_way}."
    )


def tree_classes(model: AssemblyModel) -> extension.core.TreeClasses:
    """The default model has no classes, so a student takes the branches of its tree."""
    assert isinstance(model._native, extension.core.TreeEngine)
    return extension.core.TreeClasses(
        model._native, count_classes(DecoderConfig(), len(model.vocabulary))
    )


def classes_of(model: AssemblyModel | WrappedTeacher) -> NDArray[np.int64]:
    if isinstance(model, WrappedTeacher):
        return model.classes(count_classes(DecoderConfig(), len(model._vocabulary.tokens)))
    if isinstance(model._program, TreeProgram):
        return tree_classes(model).token_classes().astype(np.int64)
    return model._program.decoder.token_parents.astype(np.int64) - 1


def _shape_of(model: AssemblyModel) -> dict[str, Any]:
    if isinstance(model._program, TreeProgram):
        shape = TreeShape.of(model._program)
        return {
            key: getattr(shape, key) for key in ("machines", "rows", "byte_nodes", "nibble_nodes")
        }
    found = named_stages(model._program)
    extras = found.keys() - _NEEDED_STAGES - {*_FEEDBACK_STAGES, *_OUTPUT_STAGES, SHORTCUT}
    fed = [found[name] for name in _FEEDBACK_STAGES if name in found]
    if (
        extras
        or not found.keys() >= _NEEDED_STAGES
        or not isinstance(found[LAYER], stages.Table)
        or not all(isinstance(stage, stages.SparseSum) for stage in fed)
        or (found[LAYER].levels[:, :VALUE_CODES] != np.arange(VALUE_CODES)).any()
    ):
        raise OptionError(
            "Only a model of one layer with the presets' kind of machines can be trained on; give "
            "this one as --teacher to a new model instead."
        )
    tree, machines = model._program.decoder, found[LAYER].machines
    embedding = found[f"{LAYER}_value_row"].embedding
    blocks = tree.branch_weights[: stages.BLOCK_ROWS].any(0).reshape(-1, stages.BLOCK_COLUMNS)
    keys = _USUAL_MACHINES | {
        "machines": machines,
        "gate_codes": len(found[f"{LAYER}_gate"].thresholds) + 1,
        "feedback": bool(fed),
        "gate_feedback": len(fed) > 1,
        "embedding": embedding.shape[1],
        "feature_bits": 4 if stages.fits_nibbles(embedding) else 8,
        "word_weights": "own",
        "word_columns": tree.token_weights.shape[1],
        "class_density": max(1, int(blocks.any(1).sum())) / len(blocks),
        "shortcut": SHORTCUT in found,
        "output_gate": OUTPUT in found,
    }
    if OUTPUT in found:
        keys["output_codes"] = int(found[OUTPUT].levels.max()) + 1
        keys["output_density"] = _fan_in(found.get(f"{OUTPUT}_sum")) / machines
    return keys | {"feedback_inputs": _fan_in(fed[0])} if fed else keys


def _fan_in(stage: stages.SparseSum | None) -> int:
    return stage.columns[0].size * stages.BLOCK_COLUMNS if stage else 0
