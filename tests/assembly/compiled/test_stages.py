import dataclasses

import numpy as np
import pytest

from lutlm.assembly.compiled.program import Program
from lutlm.assembly.language_model import AssemblyModel
from tests.builders.assemblies import random_assembly, random_vocabulary

ASSEMBLY = random_assembly(0, layers=1)
STAGES = {stage.name: stage for stage in (*ASSEMBLY.encoder, ASSEMBLY.decoder)}
WIDTH = STAGES["table0"].machines


def with_change(name, field, change):
    value = getattr(STAGES[name], field)
    if callable(change):
        change = change(value)
    elif isinstance(value, np.ndarray):
        change, first = value.copy(), change
        change.flat[0] = first
    *encoder, decoder = (
        STAGES | {name: dataclasses.replace(STAGES[name], **{field: change})}
    ).values()
    return AssemblyModel(Program(tuple(encoder), decoder), random_vocabulary(70))


def test_rows_equal_their_definition_in_unbounded_integers():
    stage = STAGES["value0_row"]
    embedding, projection = stage.embedding.astype(object), stage.projection.astype(object)
    scales = np.outer(stage.token_multipliers.astype(object), stage.multipliers.astype(object))
    fine = embedding.dot(projection.T) * scales // 2**stage.shift + stage.bias
    assert stage.rows().tolist() == ((fine + 8) // 16).clip(-128, 127).tolist()


@pytest.mark.parametrize(
    ("name", "field", "change"),
    [
        ("value0_row", "shift", 64),
        ("value0_row", "embedding", lambda array: array[1:]),
        ("value0_row", "embedding", lambda array: array.astype(np.int16)),
        ("value0_sum", "columns", WIDTH - 3),
        ("value0_sum", "columns", -1),
        ("value0_sum", "bias", 2**31 - 1),
        ("value0_sum", "bias", lambda array: array[:-16]),
        ("value0_sum", "multipliers", -32768),
        ("value0_sum", "source", "value0_row"),
        ("value0_sum", "addend", "gate0_row"),
        ("value0", "thresholds", lambda array: np.tile(array, 2)),
        ("value0", "name", "value0_row"),
        ("table0", "gate", "value0"),
        ("table0", "value", "value0_sum"),
        ("table0", "levels", -1),
        ("table0", "machines", WIDTH + 64),
        ("table0", "machines", 0),
        ("table0", "initial_cell", 256),
        ("decoder", "source", "gate0"),
        ("decoder", "addend", "table0"),
        ("decoder", "addend_scale", float("nan")),
        ("decoder", "token_weights", lambda array: np.tile(array, 20)),
        ("decoder", "token_parents", 99),
        ("decoder", "token_parents", np.zeros_like),
        ("decoder", "branch_parents", 1),
        ("decoder", "token_scales", np.nan),
        ("decoder", "branch_biases", np.inf),
    ],
)
def test_anything_a_kernel_could_trip_on_is_refused(name, field, change):
    with pytest.raises(ValueError, match="stage"):
        with_change(name, field, change)
