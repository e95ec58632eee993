"""HTML and SVG as trees, so that a string can only ever be text."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Sequence
from typing import TypeAlias
from xml.etree.ElementTree import Element

Child: TypeAlias = Element | str | None


def tag(name: str, /, *children: Child, **attributes: object) -> Element:
    """In an attribute's name `_` stands for `-`, and a last one is dropped, as in `class_`."""
    keys = (key.rstrip("_").replace("_", "-") for key in attributes)
    element = Element(name, dict(zip(keys, map(str, attributes.values()), strict=True)))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element


def section(title: str, *children: Child) -> Element:
    return tag("section", tag("h2", title), *children)


def note(text: str) -> Element:
    return tag("p", text, class_="note")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Element:
    head = tag("tr", *(tag("th", cell) for cell in header)) if header else None
    return tag("table", head, *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))


def figure(picture: Element, caption: str) -> Element:
    return tag("figure", picture, tag("figcaption", caption))


def side_by_side(parts: Iterable[Child]) -> Element:
    return tag("div", *parts, class_="row")


def image(data: bytes, media_type: str, **attributes: object) -> Element:
    source = f"data:image/{media_type};base64,{base64.b64encode(data).decode()}"
    return tag("img", src=source, **attributes)


def visible(token: str) -> str:
    """A token as it can be seen on its own."""
    if token == " ":
        return "␣"
    return token if token.isprintable() and token.strip() else ascii(token)
