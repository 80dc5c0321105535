"""HTML and SVG elements, in which every string is text unless it is `Markup`."""

import html
from collections.abc import Iterable

from shijin.text.display import printable

MOST_NAME_CHARACTERS = 200


class Markup(str):
    __slots__ = ()


type Node = str | Iterable[Node] | None


def one_line(text: str, most: int = MOST_NAME_CHARACTERS) -> str:
    """A name as it is shown anywhere. XML forbids the last two characters of the plane."""
    if not text.isprintable():
        text = " ".join(printable(text).replace("\t", " ").splitlines())
        text = text.replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
    return text if len(text) <= most else f"{text[: most - 1]}…"


def joined(node: Node) -> Markup:
    if isinstance(node, Markup):
        return node
    if isinstance(node, str):
        return Markup(html.escape(one_line(node, 10_000)))
    return Markup("".join(map(joined, node or ())))


def _attribute(name: str, value: str | float | bool) -> str:
    written = joined(value) if isinstance(value, str) else "" if value is True else str(round(value, 2))
    return f' {name.rstrip("_").replace("_", "-")}="{written}"'


def tag(name: str, /, *children: Node, **attributes: str | float | bool | None) -> Markup:
    """`class_` is class, and `text_anchor` text-anchor. An attribute that is None or False is left out."""
    written = "".join(
        _attribute(key, value)
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Markup(
        f"<{name}{written}>{joined(children)}" + ("" if name in ("meta", "link", "input") else f"</{name}>")
    )
