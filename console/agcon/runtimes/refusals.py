"""Reading a provider's refusal: its own words, and what kind of stuck they mean."""

import contextlib
import json
import re
from typing import Literal

WORDS_CHARACTERS = 1_000

OVERFLOW = re.compile(
    r"context.{0,20}(length|window|size|limit)|(prompt|input) (is )?too long|too many tokens"
    r"|maximum (model|prompt) length|token count.{0,20}exceeds",
    re.I,
)
_ABOUT_HISTORY = re.compile(
    r"\b(messages?|input|contents?)[.\[]\d|\b(messages|history|roles)\b|tool_(call|use|result)"
    r"|function.(call|response)s?(\b|_)|tool (call (arguments|id)|output)|signature",
    re.I,
)


def cause_of(
    status: int | None, words: str
) -> Literal["failed", "rate_limited", "refused_history", "context_full"]:
    """`status` is None for an error that came inside a stream."""
    if status == 429:
        return "rate_limited"
    # llama.cpp reports an overflow, and a template's refusal, as its own fault.
    if status in (None, 400, 413, 422, 500):
        if status == 413 or OVERFLOW.search(words):
            return "context_full"
        if (status in (400, 422) and _ABOUT_HISTORY.search(words)) or "must alternate" in words:
            return "refused_history"
    return "failed"


def words_in(body: object) -> str:
    match body:
        case {"message": str(words), "metadata": {"raw": raw}} if raw:  # A router's upstream.
            return f"{words}: {words_in(raw)}"
        case {"error": inner} if inner and not isinstance(inner, bool):
            return words_in(inner)
        case {"message": inner} | {"detail": inner} | [inner] if inner:
            return words_in(inner)
        case str() if body.lstrip().startswith(("{", "[")):
            with contextlib.suppress(ValueError, RecursionError):
                return words_in(json.loads(body))
        case str() if title := re.search(r"<title>(.+?)</title>", body, re.I | re.S):
            return title[1]
    return str(body or "")
