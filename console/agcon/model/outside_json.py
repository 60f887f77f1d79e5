"""JSON that others wrote: reading it leniently, and the bounds on what of it may be kept.

It imports only the standard library, since workers under the user's own interpreter load it.
"""

import json
import math
import re
from typing import Any, TypeVar

from agcon.model.text import well_formed

DEEPEST = 100
"""The log's parser reads 200 levels, and records, snapshots and replies wrap a value in more."""
MOST_DIGITS = 1_000

_TOO_LARGE = 10**MOST_DIGITS
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)

T = TypeVar("T")


def read_json(text: str | bytes | bytearray) -> Any:
    """What is not Unicode becomes U+FFFD, and NaN becomes null. Raises `ValueError`."""
    text = well_formed(text) if isinstance(text, str) else text.decode(errors="replace")
    try:
        value = _DECODER.decode(text)
        if _SURROGATE.search(text):
            return json.loads(well_formed(json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return value


def json_or_none(text: str | bytes | bytearray) -> Any:
    try:
        return read_json(text)
    except ValueError:
        return None


def keepable(value: T) -> T:
    """Raises `ValueError` for a value that could be written to the log but never read back."""
    _check([value], DEEPEST)
    return value


def _check(values: Any, levels: int) -> None:
    for value in values:
        if isinstance(value, str):
            continue
        if isinstance(value, dict | list):
            if not levels:
                raise ValueError(f"it is nested more than {DEEPEST} levels deep")
            _check(value.values() if isinstance(value, dict) else value, levels - 1)
        elif isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"{value} is not a number that JSON can hold")
        elif isinstance(value, int) and abs(value) >= _TOO_LARGE:
            raise ValueError(f"it holds a number of over {MOST_DIGITS:,} digits")
