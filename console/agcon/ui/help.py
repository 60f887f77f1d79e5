"""The keys in words, taken from the bindings themselves so that the two cannot drift apart."""

from collections.abc import Iterable
from typing import Any

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import format_key
from textual.screen import Screen

from agcon.ui.actions.choices import OFFERS
from agcon.ui.paint.pieces import BLANK, Hint, Piece, line, plain, words
from agcon.ui.panes.budget import BudgetPane
from agcon.ui.panes.composer import Composer
from agcon.ui.panes.trace import TracePane
from agcon.ui.panes.workspace import WorkspacePane
from agcon.ui.transcript.view import Transcript

_DETACH = ("^q", "detach")
_COMPOSER = [("enter", "send"), ("^j", "new line"), ("esc", "leave"), ("^g", "inbox")]
_LISTS = [
    ("j k", "down, up"),
    ("g G", "start, end"),
    ("/", "filter"),
    ("tab", "next pane"),
    ("^p", "palette, with the themes"),
    ("^q", "detach: all work goes on"),
]
_PANES: dict[str, type[DOMNode]] = {
    "In the conversation": Transcript,
    "In the workspace": WorkspacePane,
    "In the trace": TracePane,
    "In the budget": BudgetPane,
}


def in_force(screen: Screen[Any]) -> tuple[list[Hint], list[Hint]]:
    """For the key bar: those of the pane in focus first. Then those that always have room."""
    if isinstance(screen.focused, Composer):
        return [*_COMPOSER, ("^n", "new conversation")], [("f1", "help"), _DETACH]
    active = (one.binding for one in screen.active_bindings.values())
    shown = {binding.action: binding for binding in reversed([*active]) if binding.show}
    keys = [_hint(binding) for binding in reversed(shown.values()) if binding.priority]
    if isinstance(screen.focused, Transcript) and screen.focused.current is None:
        keys.append(("j k", "choose an entry"))
    return keys, [("?", "help"), _DETACH]


def labelled(owner: type[DOMNode]) -> list[Binding]:
    return [one for one in owner.BINDINGS if isinstance(one, Binding) and one.description]


def pieces(screen: type[Screen[Any]]) -> list[Piece]:
    answers: dict[str, list[str]] = {}
    for offer in OFFERS:
        answers.setdefault(offer.key, []).append(offer.label)
    on_items = [(key, ", ".join(labels)) for key, labels in answers.items()]
    sections = {
        "Anywhere but the composer": [*map(_hint, labelled(screen)), *_LISTS],
        "In the composer": _COMPOSER,
        "On an inbox item, which shows the keys that it has": [*on_items, ("o", "read all of it")],
    } | {title: [*map(_hint, labelled(pane))] for title, pane in _PANES.items()}
    made = [piece for title, keys in sections.items() for piece in _section(title, keys)]
    return [*made, *plain("Everything here is a command too: see `agcon --help`.", "muted")]


def _section(title: str, keys: Iterable[Hint]) -> list[Piece]:
    rows = (words((label, ""), margin=(f"{key:>7}  ", "key")) for key, label in keys)
    return [line((title, "bold")), *rows, BLANK]


def _hint(binding: Binding) -> Hint:
    key = binding.key.partition(",")[0]
    named = f"^{key[5:]}" if key.startswith("ctrl+") else key if key == "enter" else format_key(key)
    return named, binding.description
