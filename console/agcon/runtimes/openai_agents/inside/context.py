"""The user's context object. Its factory makes it for each run, and changed fields are put back.

Only what changed is stored, so the clients and keys that the factory puts in never are.
"""

import contextlib
import typing
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from agcon.runtimes.guest.inside.turn import Json, noted

_OPAQUE = object()


class Context:
    def __init__(self, value: Any, warned: set[str]) -> None:
        self.value = value
        self._warned = warned
        self._objects = dict(self._fields())
        self._as_made = {name: _as_json(one) for name, one in self._objects.items()}

    def restore(self, saved: Json) -> None:
        if self.value is None and saved:  # An imported run's, with no factory in the settings.
            self.value = {}
        hints: dict[str, Any] = {}
        with contextlib.suppress(Exception):
            hints = typing.get_type_hints(type(self.value))
        for name, value in saved.items():
            if isinstance(self.value, dict):
                self.value[name] = value
            elif name in self._as_made and value == self._as_made[name]:
                continue
            else:
                object.__setattr__(self.value, name, _typed(value, hints.get(name, Any)))

    def changes(self) -> tuple[Json, list[Json]]:
        """The fields to store, and a warning for each new one that cannot be."""
        changed, warnings = {}, []
        for name, value in self._fields().items():
            if (plain := _as_json(value)) is not _OPAQUE:
                if plain != self._as_made.get(name, _OPAQUE):
                    changed[name] = plain
            elif value is not self._objects.get(name) and name not in self._warned:
                self._warned.add(name)
                words = f"The context's '{name}' is not JSON, so it is lost when this run pauses."
                warnings.append(noted(words, "warning"))
        return changed, warnings

    def _fields(self) -> Json:
        if isinstance(self.value, dict):
            return {name: one for name, one in self.value.items() if isinstance(name, str)}
        slots = [
            name for kind in type(self.value).__mro__ for name in vars(kind).get("__slots__", ())
        ]
        named = {n: getattr(self.value, n, None) for n in slots if not n.startswith("__")}
        return named | dict(getattr(self.value, "__dict__", {}))


def _as_json(value: object) -> object:
    if isinstance(value, typing.Iterator):  # Reading a file or a generator would use it up.
        return _OPAQUE
    try:
        return to_jsonable_python(value)
    except Exception:
        return _OPAQUE


def _typed(value: object, hint: Any) -> object:
    try:
        return TypeAdapter(hint).validate_python(value)
    except Exception:
        return value
