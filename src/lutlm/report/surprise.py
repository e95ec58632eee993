"""The text coloured by surprise, and by which of two models expects it more."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from lutlm.core.model import LanguageModel
from lutlm.core.scores import Evaluation
from lutlm.report.markup import note, section, side_by_side, table, tag, visible
from lutlm.report.trace import Step, Trace

_ALTERNATIVES, _WINNERS = 5, 8
_DEEPEST_DIFFERENCE = 5  # bits


def surprise_section(model: LanguageModel, trace: Trace, origin: str) -> Element:
    deepest = max(4.0, 1.2 * math.log2(len(model.vocabulary)))

    def shown(step: Step) -> Element:
        likeliest = model.top(step.before, _ALTERNATIVES)
        lines = [
            f"{probability:6.1%}  {visible(token)}"
            for token, probability in likeliest
            if probability
        ]
        unknown = "" if step.is_known else ", not in the vocabulary"
        tip = [f"{visible(step.token)}: {_in_bits(step.bits)}{unknown}", "", *lines]
        return _token(step.token, step.bits / deepest, tip, step.is_known)

    return section(
        "Surprise",
        note(f"{origin} Darker is less expected. Point at a token for the likeliest in its place."),
        tag("p", f"Perplexity {_perplexity(trace):,.2f} on {sum(map(len, trace)):,} tokens."),
        _text(model, ([*map(shown, line)] for line in trace), "surprise"),
    )


def comparison_section(
    models: tuple[LanguageModel, LanguageModel], traces: tuple[Trace, Trace], names: tuple[str, str]
) -> Element:
    def compared(text: str, first: float, second: float, tokens: int = 1) -> Element:
        tip = [
            f"{name}: {_in_bits(bits)}" for name, bits in zip(names, (first, second), strict=True)
        ]
        return _token(text, _loss(first, second) / tokens**0.5 / _DEEPEST_DIFFERENCE, tip)

    lines, gains = list[list[Element]](), Counter[str]()
    for ours, theirs in zip(*traces, strict=True):
        if [step.token for step in ours] != [step.token for step in theirs]:
            text = models[0]._vocabulary.tokenizer.join([step.token for step in ours[:-1]])
            lines.append([compared(text, _bits([ours]), _bits([theirs]), len(ours))])
            continue
        pairs = list(zip(ours, theirs, strict=True))
        lines.append([compared(a.token, a.bits, b.bits) for a, b in pairs])
        for a, b in pairs:
            if a.is_known and b.is_known and math.isfinite(a.bits + b.bits):
                gains.update({a.token: b.bits - a.bits})

    totals = (
        [name, _in_bits(_bits(trace)), f"{_perplexity(trace):,.2f}", f"{_unknown(trace):,}"]
        for name, trace in zip(names, traces, strict=True)
    )
    winners = (
        table([f"{name} wins on", "by"], [[visible(t), _in_bits(bits)] for t, bits in best])
        for name, side in zip(names, (+gains, -gains), strict=True)
        if (best := side.most_common(_WINNERS))
    )
    caveat = ""
    if set(models[0].vocabulary) != set(models[1].vocabulary):
        caveat = (
            " The vocabularies differ. An unknown token is cheap, so fewer known tokens flatter a "
            "model; and a line that the two cut differently is compared whole."
        )
    return section(
        f"Against {names[1]}",
        note(f"Blue is where {names[0]} wins, and orange where {names[1]} does.{caveat}"),
        side_by_side([table(["model", "surprise", "perplexity", "unknown"], totals), *winners]),
        _text(models[0], lines, "comparison"),
    )


def _text(model: LanguageModel, lines: Iterable[list[Element]], name: str) -> Element:
    unit = model._vocabulary.tokenizer.unit
    return tag("div", *(tag("p", *line) for line in lines), class_=f"text {unit}", id=name)


def _token(text: str, strength: float, tip: list[str], is_known: bool = True) -> Element:
    colour = "var(--orange)" if strength > 0 else "var(--blue)"
    style = f"background: rgb({colour} / {0.75 * min(1, abs(strength)):.2f})"
    kind = "token" if is_known else "token unknown"
    return tag("span", visible(text), class_=kind, style=style, data_tip="\n".join(tip))


def _loss(first: float, second: float) -> float:
    return 0.0 if first == second else first - second  # both may be infinite


def _bits(trace: Trace) -> float:
    return sum(step.bits for line in trace for step in line)


def _unknown(trace: Trace) -> int:
    return sum(not step.is_known for line in trace for step in line)


def _perplexity(trace: Trace) -> float:
    return Evaluation(-_bits(trace) * math.log10(2), sum(map(len, trace)), 0).perplexity


def _in_bits(bits: float) -> str:
    return "impossible" if bits == math.inf else f"{bits:,.1f} bits"
