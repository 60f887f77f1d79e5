"""The keys that the operator has chosen in place of the usual ones."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from textual.binding import Binding
from textual.keys import Keys, _character_to_key, format_key, key_to_character

from agcon.model.errors import SettingsError, suggest

UNBOUND = "unbound_"
"""Begins the key of a binding that has none. No terminal sends it."""

_NAMED = {key.value for key in Keys if re.fullmatch(r"\w+", key.value)}
_SPELLINGS = {"esc": "escape", "return": "enter", "del": "delete", "control": "ctrl"}
_MODIFIERS = ("alt", "ctrl", "shift", "super")
_TAKEN_FOR = {"ctrl+h": "backspace", "ctrl+i": "tab", "ctrl+m": "enter"}

Setting = Sequence[Binding]
"""The bindings that are in force at once, somewhere in the console."""


class Keymap:
    def __init__(self, settings: Sequence[Setting]) -> None:
        self.chosen: dict[str, str] = {}
        """Keys by the name of their binding, as Textual takes them."""
        self._settings = settings
        self.usual: dict[str, Binding] = {}
        for binding in (binding for setting in settings for binding in setting if binding.id):
            self.usual.setdefault(binding.id or "", binding)

    def rebind(self, table: Mapping[str, Any]) -> list[str]:
        """Take `[keys]`, and say what is wrong with it. A wrong entry leaves its usual key."""
        self.chosen, problems = {}, []
        for name, value in _flat(table):
            try:
                if name not in self.usual:
                    raise SettingsError(f"unknown action. {self._advice(name)}")
                self.chosen[name] = ",".join(_keys(value)) or UNBOUND + name
            except SettingsError as error:
                problems.append(f"keys.{name}: {error}")
        # A usual key that comes back may itself clash with another that was chosen.
        while clash := next(self._clashes(), None):
            name, key, other = clash
            del self.chosen[name]
            owner = other.id or other.description or "the console itself"
            problems.append(f"keys.{name}: {in_words(key)} is also the key of {owner}.")
        return problems

    def keys_of(self, binding: Binding) -> list[str]:
        keys = self.chosen.get(binding.id or "", binding.key).split(",")
        return [key for key in keys if not key.startswith(UNBOUND)]

    def shown(self, name: str | Binding) -> str:
        """A binding's first key, as hints write it. Empty if it has none."""
        keys = self.keys_of(self.usual[name] if isinstance(name, str) else name)
        return in_words(keys[0]) if keys else ""

    def told(self, name: str) -> str:
        """How a sentence names the way to an action: its key, or its line in the palette."""
        return self.shown(name) or f"the palette's “{self.usual[name].description or name}”"

    def _advice(self, name: str) -> str:
        advice = suggest(name, self.usual)
        return advice if advice.endswith("?") else "`agcon keys` lists them."

    def _clashes(self) -> Iterator[tuple[str, str, Binding]]:
        for setting in self._settings:
            for mine in (one for one in setting if one.id in self.chosen):
                for other in (one for one in setting if one.id != mine.id):
                    by_design = set(mine.key.split(",")) & set(other.key.split(","))
                    shared = set(self.keys_of(mine)) & set(self.keys_of(other)) - by_design
                    yield from ((mine.id or "", key, other) for key in sorted(shared))


def spelt(key: str) -> str:
    """As it is written in the settings."""
    return key if key in _NAMED or "+" in key else format_key(key)


def in_words(key: str) -> str:
    if key.startswith("ctrl+") and "+" not in key[5:]:
        return f"^{in_words(key[5:])}"
    return "esc" if key == "escape" else spelt(key)


def key_named(words: str) -> str:
    """The reverse of `in_words`, which also takes the other usual spellings."""
    if len(words) == 1:
        return _character_to_key(words)
    whole = f"ctrl+{words[1:]}" if words.startswith("^") else words
    *modifiers, last = (
        _SPELLINGS.get(part, part) for part in re.split(r"[+-](?=.)", whole.strip().lower())
    )
    last = _character_to_key(last) if len(last) == 1 else last
    if not set(modifiers) <= set(_MODIFIERS) or not (last in _NAMED or key_to_character(last)):
        raise SettingsError(f'{words!r} is no key. Write it as "x", "X", "ctrl+x" or "f5".')
    if modifiers == ["shift"] and len(last) == 1:
        return last.upper()
    key = "+".join([*sorted(modifiers), last])
    if key in _TAKEN_FOR:
        raise SettingsError(f"most terminals send {key} as {_TAKEN_FOR[key]}. Choose another.")
    return key


def _keys(value: object) -> list[str]:
    words = value if isinstance(value, list) else [value]
    if not all(isinstance(one, str) or type(one) is int for one in words):
        raise SettingsError('expected a key such as "x", a list of keys, or [] for none.')
    return [key_named(str(one)) for one in words]


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterable[tuple[str, object]]:
    """TOML makes tables of names with dots."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
