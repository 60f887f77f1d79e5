"""Reading what a later host sends: new keys, states, kinds of item, actions, events and entries."""

from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

M = TypeVar("M", bound=BaseModel)
Path = list[str | int]


class _StandIn(NamedTuple):
    """Takes a new word's place while the rest is checked."""

    word: str
    beside: str
    """Another key, which tells a summary, an item or a decision from other objects."""


_STAND_INS = {
    "state": _StandIn("unknown", beside="inbox"),
    "kind": _StandIn("question", beside="actions"),
    "actions": _StandIn("dismiss", beside="kind"),
    "action": _StandIn("dismiss", beside="force"),
}


def tolerantly(model: type[M], data: Any) -> M:
    """A new word is passed on as it came. A new event or entry becomes a note that says so."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = error.errors()
    words: list[tuple[Path, str]] = []
    for fault in faults:
        found = fault["input"]
        if fault["type"] == "union_tag_invalid":
            _make_a_note(found)
            continue
        path, holder, owner = _find(data, fault["loc"])
        if fault["type"] == "extra_forbidden":  # Of a model that also checks the settings.
            del holder[path[-1]]
        elif fault["type"] == "literal_error" and isinstance(found, str):
            key = next(step for step in reversed(path) if isinstance(step, str))
            if key in _STAND_INS and _STAND_INS[key].beside in owner:
                holder[path[-1]] = _STAND_INS[key].word
                words.append((path, found))
    value = model.model_validate(data)
    for path, word in words:
        _put_back(value, path, word)
    return value


def _make_a_note(found: dict[str, Any]) -> None:
    is_entry = "position" in found and "type" not in found
    name = found.get("kind" if is_entry else "type")
    text = f"Upgrade agcon to read this: the host has recorded '{name}' here."
    note = {"type": "noted", "level": "warning", "text": text}
    if is_entry:
        found.update(kind="mark", event=note | {"id": found.get("id")})
    else:
        found.clear()
        found.update(note)


def _find(data: Any, location: tuple[str | int, ...]) -> tuple[Path, Any, Any]:
    """A location less its union tags, what holds the value there, and the nearest object."""
    path: Path = []
    holder = owner = data
    for step in location:
        is_index = isinstance(data, list) and isinstance(step, int) and step < len(data)
        if is_index or (isinstance(data, dict) and step in data):
            path.append(step)
            owner = data if isinstance(data, dict) else owner
            holder, data = data, data[step]
    return path, holder, owner


def _put_back(value: Any, path: Path, word: str) -> Any:
    if not path:
        return word
    step, *rest = path
    if isinstance(step, int):
        return (*value[:step], _put_back(value[step], rest, word), *value[step + 1 :])
    vars(value)[step] = _put_back(getattr(value, step), rest, word)
    return value
