"""An agent's errors and stop reasons, each as one line that says what to do next."""

import json
import re

from agcon.model.text import one_line
from agcon.runtimes.acp.wire import AUTH_REQUIRED, Greeting
from agcon.runtimes.interface import Failed
from agcon.runtimes.transport.jsonrpc import RpcError

_UNFINISHED = {
    "refusal": "refused to go on. Reword the request, or hand it off.",
    "max_tokens": "was cut off at its token limit. Resume to let it go on.",
    "max_turn_requests": "reached its limit of model calls in one turn. Resume to let it go on.",
    "cancelled": "cancelled the turn by itself. Resume to let it go on.",
}
_RATE_LIMITED = re.compile(r"(?i)status\W{0,3}429\b|too many requests|(rate|usage)[ _-]?limit")
_CONTEXT_FULL = re.compile(r"(?i)context[ _]?(window|length|overflow)|prompt is too long")
_SAYS_NOTHING = "Internal error"


def unfinished(agent: str, stop_reason: str) -> Failed:
    other = f"stopped for a reason that agcon does not know: {one_line(stop_reason, 60)}."
    return Failed(message=f"{agent} {_UNFINISHED.get(stop_reason, other)}")


def wordless(agent: str, stderr: str) -> Failed:
    """This is how pi-acp ends a turn whose model call was refused."""
    hint = f"It wrote: {stderr}" if stderr else "Its model call may have failed."
    return Failed(message=f"{agent} ended its turn without a word or a call. {hint}")


def needs_login(error: RpcError) -> bool:
    """Some agents use this code for any error of their own, so the words count too."""
    return error.code == AUTH_REQUIRED and bool(
        re.search(r"(?i)auth|log ?in|sign ?in|api.?key|credential", str(error))
    )


def of_error(agent: str, error: RpcError, greeting: Greeting | None, stderr: str) -> Failed:
    words = words_of(error)
    if needs_login(error):
        return Failed(message=f"{agent} is not signed in: {words.rstrip('.')}. {_ways(greeting)}")
    if words == _SAYS_NOTHING and stderr:
        words = f"{words}. It wrote: {stderr}"
    message, evidence = f"{agent} failed: {words}", f"{words} {_markers(error.data)}"
    if error.code == 429 or _RATE_LIMITED.search(evidence):
        return Failed(message=message, cause="rate_limited")
    if _CONTEXT_FULL.search(evidence):
        return Failed(message=message, cause="context_full")
    return Failed(message=message)


def words_of(error: RpcError) -> str:
    """The message and its detail, without the wrapping that says nothing."""
    message, detail = str(error).removeprefix(f"{_SAYS_NOTHING}: "), _detail(error.data)
    if detail and detail not in message:
        message = detail if message == _SAYS_NOTHING else f"{message}: {detail}"
    return one_line(message, 600)


def _detail(data: object) -> str:
    match data:
        case str() if data.startswith("{"):  # A provider's body, passed on as it came.
            try:
                return _detail(json.loads(data)) or data
            except (ValueError, RecursionError):
                return data
        case str():
            return data
        case {"message": inner} | {"details": inner} | {"error": inner}:
            return _detail(inner)
    return ""


def _markers(data: object) -> str:
    match data:
        case {"codex_error_info": str(marker)} | {"errorName": str(marker)}:
            return marker
    return ""


def _ways(greeting: Greeting | None) -> str:
    methods = greeting.auth_methods if greeting else None
    if not methods:
        return "Sign in with the program itself, then resume."
    listed = "; ".join(f"{m.id} ({one_line(m.description or m.name, 90)})" for m in methods[:5])
    return one_line(
        f"Sign in with the program itself, or set auth_method, then resume. It offers: {listed}",
        700,
    )
