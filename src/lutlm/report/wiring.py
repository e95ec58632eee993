"""How an assembly's stages are joined, and which machines each sum reads."""

from __future__ import annotations

from collections import Counter
from xml.etree.ElementTree import Element

from lutlm.assembly.compiled.blocks import dense_weights
from lutlm.assembly.compiled.program import AnyProgram, TreeProgram
from lutlm.assembly.compiled.stages import SparseSum, WireSum, reads
from lutlm.report.markup import figure, note, section, side_by_side, tag
from lutlm.report.pictures import SIGNS, heat_map

_BOX, _COLUMN, _ROW = (136, 38), 166, 62  # in pixels
_MOST_WEIGHTS = 1 << 22  # to draw, in all


def wiring_section(program: AnyProgram) -> Element:
    maps, room = [], _MOST_WEIGHTS
    for stage in program.encoder:
        if isinstance(stage, SparseSum | WireSum):
            columns = program.signals[stage.source].width
            if (room := room - len(stage.bias) * columns) >= 0:
                matrix = dense_weights(stage, columns)
                caption = f"{stage.name} from {stage.source}: {(matrix != 0).mean():.0%} of wires"
                maps.append(heat_map(matrix, caption))
    rest = " The later sums are left out, for size." * (room < 0)
    return section(
        "Wiring",
        figure(_diagram(program), "The stages. A dashed edge carries the token before's outputs."),
        note(f"A row for each sum, and a column for each machine. {SIGNS}{rest}") if maps else None,
        side_by_side(maps),
    )


def _edges(program: AnyProgram) -> list[tuple[str, str, bool]]:
    """Each one's source, its reader, and whether it is delayed."""
    if isinstance(program, TreeProgram):
        return [(stage.source, stage.name, False) for stage in (program.blend, program.decoder)]
    tree = program.decoder
    edges = [
        (name, s.name, program.is_delayed(s, name)) for s in program.encoder for name in reads(s)
    ]
    return edges + [(name, tree.name, False) for name in (tree.source, tree.addend) if name]


def _diagram(program: AnyProgram) -> Element:
    edges = _edges(program)
    labels = {s.name: f"{s.tag}, {program.signals[s.name].width:,}" for s in program.encoder}
    if isinstance(program, TreeProgram):
        labels[program.context.name] = f"{program.context.contexts:,} states"
    labels[program.decoder.name] = f"{program.tokens:,} tokens"
    # Each stage stands just before its first reader, so that most edges are short.
    heights = dict[str, int]()
    for name in reversed(labels):
        readers = (heights[reader] for source, reader, late in edges if source == name and not late)
        heights[name] = 1 + max(readers, default=-1)
    filled, corners, top = Counter[int](), {}, max(heights.values())
    for name in labels:
        corners[name] = 2 + _COLUMN * (top - heights[name]), 30 + _ROW * filled[heights[name]]
        filled[heights[name]] += 1

    (width, height), shapes = _BOX, []
    for source, reader, is_delayed in edges:
        (x0, y0), (x1, y1) = corners[source], corners[reader]
        if is_delayed:
            x0, x1, arch = x0 + width // 2, x1 + width // 2, min(y0, y1) - 30
            path = f"M{x0},{y0} C{x0},{arch} {x1},{arch} {x1},{y1}"
        else:
            path = f"M{x0 + width},{y0 + height / 2} L{x1},{y1 + height / 2}"
        shapes.append(tag("path", d=path, class_="delayed" if is_delayed else "edge"))
    for name, (x, y) in corners.items():
        shapes.append(tag("rect", x=x, y=y, width=width, height=height, rx=5))
        shapes.append(tag("text", name, x=x + width / 2, y=y + 16))
        shapes.append(tag("text", labels[name], x=x + width / 2, y=y + 31, class_="faint"))
    return tag(
        "svg", *shapes, width=_COLUMN * top + width + 4, height=10 + _ROW * max(filled.values())
    )
