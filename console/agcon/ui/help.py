"""The keys in words, as the operator has bound them."""

from collections.abc import Iterable
from typing import NamedTuple

from agcon.ui.actions.choices import OFFERS
from agcon.ui.framed import Framed
from agcon.ui.paint.pieces import BLANK, Hint, Piece, line, plain, words
from agcon.ui.places import DETACH, PLACES
from agcon.ui.state.keymap import Keymap, spelt
from agcon.ui.writing.commands import COMMANDS

_LISTS = {
    "down, up": ("list.down", "list.up"),
    "first, last": ("list.first", "list.last"),
    "a page down, up": ("list.page_down", "list.page_up"),
    "filter": ("list.filter",),
}


class Rebindable(NamedTuple):
    name: str
    keys: list[str]
    does: str


def pieces(keymap: Keymap, screen: Framed) -> list[Piece]:
    """Those of the screen that is showing come first."""
    sections: dict[str, list[Hint]] = {}
    for place in sorted(PLACES, key=lambda place: not isinstance(screen, place.screen)):
        keys = sections.setdefault(place.title, [])
        keys += ((keymap.shown(one), one.description) for one in place.labelled)
        if place.owner is Framed:
            keys.append((keymap.shown(DETACH), DETACH.description))
            sections["In any list"] = [
                (" ".join(map(keymap.shown, names)), label) for label, names in _LISTS.items()
            ]
            sections["On an inbox item, which shows the keys that it has"] = [
                (keymap.shown(name), label) for name, label in _answer_labels().items()
            ]
    sections["Commands in the composer"] = [(one.usage, one.help) for one in COMMANDS]
    made = [piece for title, keys in sections.items() for piece in _section(title, keys)]
    rest = "Actions with no key are in the palette. All are commands too: see `agcon --help`."
    return [*made, *plain(rest, "muted")]


def rebindable(keymap: Keymap) -> list[Rebindable]:
    does = {name: label for label, names in _LISTS.items() for name in names} | _answer_labels()
    return [
        Rebindable(name, [*map(spelt, keymap.keys_of(one))], one.description or does.get(name, ""))
        for name, one in sorted(keymap.usual.items(), key=lambda pair: ("." in pair[0], pair[0]))
    ]


def _answer_labels() -> dict[str, str]:
    labels: dict[str, list[str]] = {}
    for offer in OFFERS:
        labels.setdefault(offer.name, []).append(offer.label)
    return {name: ", ".join(its) for name, its in labels.items()}


def _section(title: str, keys: Iterable[Hint]) -> list[Piece]:
    rows = (words((label, ""), margin=(f"{key:>17}  ", "key")) for key, label in keys if key)
    return [line((title, "bold")), *rows, BLANK]
