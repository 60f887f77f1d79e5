"""How a turn went wrong, as one line that says what to do next."""

import re

from agcon.model.text import one_line
from agcon.runtimes.codex import wire
from agcon.runtimes.interface import Failed
from agcon.runtimes.refusals import WORDS_CHARACTERS, cause_of, words_in
from agcon.runtimes.resets import seconds_to_reset

_STATUSES = {"rateLimitExceeded": 429, "contextWindowExceeded": 413, "unauthorized": 401}
_QUOTA = re.compile(r"(?i)quota|billing")


def of_turn(agent: str, turn: wire.Turn, relayed: Failed | None) -> Failed:
    """`relayed` has the provider's own words and headers, most of which Codex drops."""
    if turn.error is None:
        return Failed(message=f"Something else interrupted the turn of {agent}. Resume to go on.")
    failed = _of_error(agent, turn.error)
    if relayed:
        cause = failed.cause if relayed.cause == "failed" else relayed.cause
        failed = relayed.model_copy(update={"cause": cause})
    if failed.cause == "context_full":
        message = f"{failed.message.removesuffix('.')}. A retry has Codex compact it first."
        return failed.model_copy(update={"message": message})
    return failed


def trouble(turn: wire.Turn) -> str | None:
    if turn.error:
        return words_of(turn.error)
    return None if turn.status == "completed" else "The turn was interrupted."


def retrying(error: wire.TurnError) -> str:
    detail = f" ({error.additional_details})" if error.additional_details else ""
    return one_line(f"Codex: {error.message}{detail}", 300)


def words_of(error: wire.TurnError) -> str:
    return one_line(words_in(error.message), WORDS_CHARACTERS)


def _of_error(agent: str, error: wire.TurnError) -> Failed:
    words, status = words_of(error), _status(error)
    message = f"{agent} failed: {words}"
    if status == 401:
        message = f"{message.removesuffix('.')}. Sign in with `codex login`, or set api_key_env."
    cause = cause_of(status, words)
    wait = seconds_to_reset({}, words) if cause == "rate_limited" else None
    return Failed(message=message, cause=cause, retry_after=wait)


def _status(error: wire.TurnError) -> int | None:
    match error.codex_error_info:
        case "usageLimitExceeded":  # A subscription's window resets. A spent quota does not.
            return 402 if _QUOTA.search(error.message) else 429
        case "other" | "badRequest" if error.message.startswith("{"):
            return 400
        case str(name):
            return _STATUSES.get(name)
        case dict(named):
            for detail in named.values():
                if isinstance(detail, dict) and isinstance(detail.get("httpStatusCode"), int):
                    return int(detail["httpStatusCode"])
    return None
