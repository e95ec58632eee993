"""Putting a model's sections together."""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Iterator, Mapping
from importlib import resources
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, tostring

from lutlm.assembly.language_model import AssemblyModel
from lutlm.automata.exact_model import ExactModel
from lutlm.core.model import LanguageModel
from lutlm.core.trained_model import TrainedModel
from lutlm.ngram.backoff_model import BackoffModel
from lutlm.report.machines import assembly_sections, training_section
from lutlm.report.markup import Child, section, side_by_side, table, tag
from lutlm.report.small_models import small_model_sections
from lutlm.report.surprise import comparison_section, surprise_section
from lutlm.report.trace import opening_of, own_text, trace_of
from lutlm.text import sources
from lutlm.text.mismatch import MismatchCheck
from lutlm.text.sources import empty_text_error

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Named(NamedTuple):
    name: str
    model: LanguageModel


def render(
    subject: Named, text: os.PathLike[str] | None = None, other: Named | None = None
) -> bytes:
    script, style = (
        resources.files("lutlm.report").joinpath(name).read_text("utf-8")
        for name in ("page.js", "page.css")
    )
    # The browser then fetches nothing, and runs no script but this one.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{_POLICY}; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width"),
        tag("title", f"{subject.name}: lutlm report"),
        tag("style", style),
    )
    parts = tag("h1", subject.name), *_sections(subject, text, other), tag("div", id="tip")
    page = tag("html", head, tag("body", *parts, tag("script", script)), lang="en")
    return f"<!doctype html>\n{tostring(page, 'unicode', method='html')}\n".encode(errors="replace")


def _sections(
    subject: Named, text: os.PathLike[str] | None, other: Named | None
) -> Iterator[Child]:
    name, model = subject
    if text is None:
        lines, origin = own_text(model), "These are the model's own samples."
    else:
        lines, is_whole = opening_of(model, sources.read_lines([text], keep_empty_lines=True))
        origin = f"This is {'' if is_whole else 'the start of '}{sources.describe([text])}."
        if not any(lines):
            raise empty_text_error(sources.describe([text]))
        MismatchCheck(model._vocabulary).see(lines)
    ours = trace_of(model, lines, keeps_empty_lines=text is None)

    yield section("Size and cost", side_by_side(_fact_tables("model", model.info())))
    yield surprise_section(model, ours, origin)
    if other:
        theirs = trace_of(other.model, lines, keeps_empty_lines=text is None)
        yield comparison_section((model, other.model), (ours, theirs), (name, other.name))
    if isinstance(model, AssemblyModel):
        yield from assembly_sections(model, ours)
    if isinstance(model, TrainedModel):
        yield training_section(model)
    if isinstance(model, ExactModel) and not isinstance(model, BackoffModel):
        yield from small_model_sections(model)


def _fact_tables(title: str, facts: Mapping[str, Any]) -> Iterator[Element]:
    groups = {name: value for name, value in facts.items() if isinstance(value, Mapping)}
    rows = [[name.replace("_", " "), _shown(facts[name])] for name in facts if name not in groups]
    if rows:
        yield table([title, ""], rows)
    for name, group in groups.items():
        yield from _fact_tables(name, group)


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.5g}"
    return ", ".join(map(_shown, value)) if isinstance(value, list) else str(value)
