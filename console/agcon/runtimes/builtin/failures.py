"""Telling what kind of stuck a provider's error is, and keeping its own words."""

import re

from pydantic_ai import exceptions as errors

from agcon.model.base import EntryId
from agcon.model.text import one_line
from agcon.runtimes.builtin.dialogue import Dialogue, Replied
from agcon.runtimes.interface import Failed

_OVERFLOW = re.compile(r"context.{0,20}(length|window|size)|too (long|many tokens)", re.I)
_ABOUT_HISTORY = re.compile(
    r"\b(messages?|input|contents?)[.\[]\d|\b(messages|history)\b|tool_(call|use|result)"
    r"|function.(call|response)|signature",
    re.I,
)


def is_rejection(error: Exception) -> bool:
    """Whether the provider found fault with what the request held."""
    return isinstance(error, errors.ModelHTTPError) and error.status_code in (400, 413, 422)


def diagnose(error: Exception, address: str, dialogue: Dialogue) -> Failed:
    if isinstance(error, errors.ModelConnectionError):
        return Failed(message=one_line(f"No reply from {address}: {_root_cause(error)}", 500))
    words = one_line(_own_words(error), 1_000)
    if isinstance(error, errors.ModelHTTPError) and not error.in_stream:
        words = f"HTTP {error.status_code} from {address}: {words}"
    if isinstance(error, errors.ModelRateLimitError):
        return Failed(message=words, cause="rate_limited", retry_after=error.retry_after)
    if isinstance(error, errors.ModelContextWindowExceededError) or (
        is_rejection(error) and _OVERFLOW.search(words)
    ):
        return Failed(message=words, cause="context_full")
    if is_rejection(error) and _ABOUT_HISTORY.search(words):
        return Failed(message=words, cause="refused_history", entry=_suspect(words, dialogue))
    return Failed(message=words)


def _own_words(error: Exception) -> str:
    match getattr(error, "body", None):
        case {"error": {"message": str(words)}} | {"message": str(words)} | {"error": str(words)}:
            return words
        case None:
            return str(error) or type(error).__name__
        case body:
            return str(body)


def _root_cause(error: BaseException) -> str:
    words = str(error)
    while cause := error.__cause__ or error.__context__:
        error, words = cause, str(cause) or words
    return words


def _suspect(words: str, dialogue: Dialogue) -> EntryId | None:
    """The call that the error names."""
    for turn in dialogue.turns:
        for entry, call in turn.calls.items() if isinstance(turn, Replied) else ():
            if re.search(rf"\b{re.escape(call.part.tool_call_id)}\b", words):
                return entry
    return None
