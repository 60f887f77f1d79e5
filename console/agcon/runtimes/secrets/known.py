"""Every secret value that has reached this process.

There is one set for the whole process, as there is one log: a value is masked in every
conversation, whichever caller brought it, and also after it has been rotated.
"""

from collections.abc import Mapping

from agcon.model.masking import Mask

MOST_VALUES = 256
"""A source may give a new token each time. Those that were fetched longest ago are forgotten."""

_names: dict[str, str] = {}
_mask = Mask({})


def mask() -> Mask:
    return _mask


def learn(names: Mapping[str, str]) -> None:
    """`names` are by value."""
    global _mask
    for value, name in names.items():
        _names.pop(value, None)
        _names[value] = name
    for value in list(_names)[:-MOST_VALUES]:
        del _names[value]
    if _names != _mask.names:
        _mask = Mask(_names)
