"""Errors that reach the operator as one sentence. `code` is what scripts see."""

from collections.abc import Iterable
from typing import ClassVar


class AgconError(Exception):
    code: ClassVar[str] = "failed"
    exit_status: ClassVar[int] = 1


class UsageError(AgconError):
    """The request itself is wrong."""

    code = "usage"
    exit_status = 2


class SettingsError(UsageError):
    """The settings, a key or a program is wrong or missing."""

    code = "settings"


class NotFoundError(UsageError):
    code = "not_found"


class ForbiddenError(UsageError):
    """The connection may only watch."""

    code = "forbidden"


class HostUnreachableError(AgconError):
    code = "host_unreachable"
    exit_status = 4


class HostNotRunningError(HostUnreachableError):
    pass


class HostRefusedError(HostUnreachableError):
    """Trying again cannot help until someone mends a token, a certificate, a key or a version."""


class HeldError(HostUnreachableError):
    """The host has taken the change on, and carries it out once it can write its log."""

    code = "held"


class ConnectionLostError(HostUnreachableError):
    """The link broke. A change that was under way may or may not have been made."""

    def __init__(self, message: str, *, on_purpose: bool = False, may_return: bool = False) -> None:
        super().__init__(message)
        self.on_purpose = on_purpose
        self.may_return = may_return
        """Whatever stopped it may start it again, so a client can wait, but must not start one."""


class ConflictError(AgconError):
    """Already settled, or not legal in this state."""

    code = "conflict"
    exit_status = 5


class StoreError(AgconError):
    """The event log cannot be read or written."""

    code = "store"


_BY_CODE = {
    kind.code: kind
    for kind in (
        UsageError,
        SettingsError,
        NotFoundError,
        ForbiddenError,
        HostUnreachableError,
        HeldError,
        ConflictError,
        StoreError,
    )
}


def error_from_code(code: str, message: str) -> AgconError:
    return _BY_CODE.get(code, AgconError)(message)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows "unknown X": the nearest valid choice, or all of them."""
    ordered = sorted(choices)
    if meant := nearest(word, ordered):
        return f"Did you mean '{meant}'?"
    return f"Choose from: {', '.join(ordered)}." if ordered else "There are none."


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that a word is most likely a slip for, whatever its case or width."""
    import difflib
    import unicodedata

    def folded(text: str) -> str:
        return unicodedata.normalize("NFKC", text).casefold()

    spellings = {folded(choice): choice for choice in choices}
    found = difflib.get_close_matches(folded(word), spellings, n=1)
    return spellings[found[0]] if found else None
