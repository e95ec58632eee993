"""An assembly's training, its tables, and its machines one at a time."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from lutlm.assembly.compiled.stages import CODES, Direct, Table
from lutlm.assembly.compiled.tree_stages import Blend, blended
from lutlm.assembly.language_model import AssemblyModel
from lutlm.core.trained_model import CURVE, TrainedModel
from lutlm.report import probes
from lutlm.report.markup import note, section, side_by_side, tag, visible
from lutlm.report.pictures import line_chart
from lutlm.report.trace import Step, Trace
from lutlm.report.wiring import wiring_section

_MOVERS = 8
_MOST_TRACED = 2_000_000  # states, for all machines together
_MOST_TRACED_TOKENS, _MOST_TABLE_ENTRIES = 400, 1024


def training_section(model: TrainedModel) -> Element | None:
    if not (curve := model._training.get(CURVE)):
        return None
    return section("Training", line_chart(curve, "Validation perplexity along the run."))


def assembly_sections(model: AssemblyModel, trace: Trace) -> Iterator[Element]:
    yield wiring_section(model._program)
    if probes.inspected(model):
        yield _inspector(model, [step for line in trace for step in line])


def _inspector(model: AssemblyModel, steps: list[Step]) -> Element:
    """`page.js` draws the chosen machine from this data."""
    stages = probes.inspected(model)
    count = sum(stage.machines for stage in stages)
    traced = steps[: min(_MOST_TRACED_TOKENS, _MOST_TRACED // count + 1)]
    tokens, effects = probes.token_effects(model, steps)
    order = np.argsort(-effects, 0, kind="stable")
    movers = np.vstack([order[:_MOVERS], order[::-1][:_MOVERS]])
    named, movers_named = np.unique(movers, return_inverse=True)
    gaps = probes.memory_curves(model, steps)
    data = {
        "stages": [_stage_data(model, stage) for stage in stages],
        "tokens": [visible(step.token) for step in traced],
        "states": _packed(probes.machine_states(model, [step.after for step in traced]).T),
        "horizon": probes.HORIZON,
        "memories": _packed(np.rint(100 * gaps / gaps.max(0, initial=1e-9)).T),
        "words": [visible(tokens[number]) for number in named],
        "movers": movers_named.reshape(movers.shape).T.tolist(),
        "effects": np.take_along_axis(effects, movers, 0).T.round(1).tolist(),
    }
    chooser = tag("input", id="machine", type="number", min=0, max=count - 1, value=0)
    tried = f"Of the first {len(tokens):,} tokens of the vocabulary: the mean change in its state."
    memory = "One token is replaced at random: how far its state is off, so many tokens later."
    inspector = section(
        "One machine",
        tag("p", tag("label", "Machine ", chooser), " ", tag("span", id="machine-name")),
        tag("noscript", "This part needs JavaScript."),
        _panel("Its state along the text", "trace", "Blue is a low state, and orange a high one."),
        side_by_side(
            [
                _panel("How long it remembers", "memory", memory),
                _panel("What moves it", "movers", tried),
            ]
        ),
        _panel("Its table", "table", "The next state, for each state (down) and input (across)."),
    )
    inspector.attrib |= {
        "id": "inspector",
        "data-machines": json.dumps(data, separators=(",", ":")),
    }
    return inspector


def _panel(title: str, name: str, explanation: str) -> Element:
    return tag("div", tag("h3", title), note(explanation), tag("div", id=name), class_="panel")


def _stage_data(model: AssemblyModel, stage: Table | Direct | Blend) -> dict[str, Any]:
    """Its tables are (bank or machine, gate, state, input)."""
    if isinstance(stage, Blend):
        keeps, states, values = np.indices((CODES,) * 3)
        tables = blended(states, values, keeps)[None]
    elif isinstance(stage, Table):
        gates, values = (model._program.signals[name].symbols for name in (stage.gate, stage.value))
        tables = stage.transitions[:, :gates, :, :values] // CODES
    else:
        most = min(_MOST_TABLE_ENTRIES, _MOST_TRACED // stage.machines)
        tables = stage.transitions[:, None, :, : max(1, most // stage.transitions.shape[1])]
    return {
        "name": stage.name,
        "machines": stage.machines,
        "isBanked": isinstance(stage, Table),
        "selector": {Table: "gate", Blend: "keep"}.get(type(stage)),
        "inputs": stage.transitions.shape[2] if isinstance(stage, Direct) else tables.shape[3],
        "shape": tables.shape,
        "tables": _packed(tables),
    }


def _packed(numbers: NDArray[Any]) -> str:
    return base64.b64encode(numbers.astype(np.uint8).tobytes()).decode()
