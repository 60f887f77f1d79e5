"""When a rate limit ends, from wherever the provider chose to say it."""

import contextlib
import datetime
import email.utils
import math
import re
import time
from collections.abc import Mapping

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(ms|[smhd])")
_ADVICE = re.compile(rf"(?:try again|retry) (?:in|after) ((?:{_SPAN.pattern})+)", re.I)
_YEAR = 365 * 86400


def seconds_to_wait(headers: Mapping[str, str], words: str) -> float | None:
    """By `Retry-After`, or else by whatever else the refusal says."""
    named = {name.lower(): value for name, value in headers.items()}
    value = named.get("retry-after", "")
    with contextlib.suppress(ValueError):
        if math.isfinite(float(value)):
            return max(float(value), 0)
    with contextlib.suppress(ValueError, OverflowError):
        return max(email.utils.parsedate_to_datetime(value).timestamp() - time.time(), 0)
    return seconds_to_reset(named, words)


def seconds_to_reset(headers: Mapping[str, str], words: str) -> float | None:
    """For a refusal with no `Retry-After`. Of several limits, those that are used up count."""
    if advice := _ADVICE.search(words):
        return _seconds(advice[1].lower())
    resets = {n: s for n, v in headers.items() if _is_reset(n) and (s := _seconds(v)) is not None}
    spent = [s for n, s in resets.items() if headers.get(n.replace("reset", "remaining")) == "0"]
    return max(spent or resets.values(), default=None)


def _is_reset(header: str) -> bool:
    return "ratelimit" in header and "reset" in header


def _seconds(value: str) -> float | None:
    """From `6m0s`, a count of seconds, a Unix time in seconds or milliseconds, or a date."""
    if re.fullmatch(rf"(?:{_SPAN.pattern})+", value):
        return sum(float(amount) * _UNITS[unit] for amount, unit in _SPAN.findall(value))
    if re.fullmatch(r"\d{1,14}(\.\d+)?", value):
        number = float(value)
        if number < _YEAR:
            return number
        return max((number / 1000 if number > 1000 * _YEAR else number) - time.time(), 0)
    with contextlib.suppress(ValueError):
        return max(datetime.datetime.fromisoformat(value).timestamp() - time.time(), 0)
    return None
