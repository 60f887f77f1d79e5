"""Telling what kind of stuck a provider's error or reply is, and keeping its own words."""

import re

from pydantic_ai import exceptions as errors
from pydantic_ai.messages import ModelResponse, ThinkingPart

from agcon.model.base import EntryId
from agcon.model.text import one_line
from agcon.runtimes.builtin.dialogue import Dialogue, Replied
from agcon.runtimes.endpoints import SHORTEST_KEY, Endpoint
from agcon.runtimes.interface import Failed
from agcon.runtimes.refusals import OVERFLOW, WORDS_CHARACTERS, cause_of, words_in
from agcon.runtimes.resets import seconds_to_reset

_REASONING = r"reasoning(?![_. ](effort|summar))|thinking|thought|signature|encrypted|\brs_"


def refuses_reasoning(error: Exception) -> bool:
    words = _own_words(error)
    about_it = re.search(_REASONING, words, re.I) and not OVERFLOW.search(words)
    return isinstance(error, errors.ModelHTTPError) and error.status_code == 400 and bool(about_it)


def diagnose(error: Exception, endpoint: Endpoint, dialogue: Dialogue) -> Failed:
    address, key = endpoint.address, endpoint.key or ""
    broken = isinstance(error, errors.ModelConnectionError)
    words = _root_cause(error) if broken else _own_words(error)
    if len(key) >= SHORTEST_KEY:
        words = words.replace(key, "[the key]")
    words = one_line(words, WORDS_CHARACTERS)
    if isinstance(error, errors.ModelConnectionError):
        lead = "Could not reach" if error.phase == "connect" else "Lost the connection to"
        return Failed(message=f"{lead} {address}: {words}")
    status, headers, lead = None, None, "Error"
    if isinstance(error, errors.ModelHTTPError):
        status, headers = error.status_code, error.headers
        lead = "Error" if error.in_stream else f"HTTP {status}"
    message = f"{lead} from {address}: {words}"
    if isinstance(error, errors.ModelRateLimitError):
        wait = error.retry_after
        wait = seconds_to_reset(headers or {}, words) if wait is None else wait
        return Failed(message=message, cause="rate_limited", retry_after=wait)
    if isinstance(error, errors.ModelAuthenticationError):
        advice = f"Check {endpoint.key_variable}" if key else "Name a key with api_key_env"
        return Failed(message=f"{message.removesuffix('.')}. {advice}.")
    cause = cause_of(status, words)
    overflow = isinstance(error, errors.ModelContextWindowExceededError)
    if cause == "context_full" or (overflow and status in (None, 400, 413, 422, 500)):
        return Failed(message=message, cause="context_full")
    if cause == "refused_history":
        return Failed(message=message, cause="refused_history", entry=_suspect(words, dialogue))
    return Failed(message=message)


def unfinished(response: ModelResponse, *, follows_results: bool) -> Failed | None:
    """What is wrong with a reply that came without an error."""
    details = response.provider_details or {}
    reason = details.get("block_reason") or details.get("finish_reason")
    if response.finish_reason == "content_filter":
        words = details.get("refusal") or details.get("block_reason_message")
        why = f": {one_line(str(words), WORDS_CHARACTERS)}" if words else f" ({reason})."
        return Failed(message=f"The model or its content filter refused{why}")
    if reason == "model_context_window_exceeded":
        return Failed(message=f"The reply was cut off ({reason}).", cause="context_full")
    if response.finish_reason == "length":
        if response.tool_calls:  # Each is whole and runs, or is cut and gets an error.
            return None
        advice = "Raise max_output_tokens, or ask for less."
        return Failed(message=f"The reply was cut off at the output limit ({reason}). {advice}")
    if response.finish_reason == "error" or (reason and response.finish_reason is None):
        return Failed(message=f"The provider ended the reply early ({one_line(str(reason))}).")
    if response.state != "complete":
        return Failed(message="The stream stopped before the reply was finished.")
    if response.tool_calls or (response.text or "").strip():
        return None
    if any(isinstance(part, ThinkingPart) and part.content.strip() for part in response.parts):
        return Failed(message="The model stopped after its reasoning, with no answer and no call.")
    # After results, some models have nothing to add, and asking again would not change that.
    return None if follows_results else Failed(message="The model's reply was empty.")


def _own_words(error: Exception) -> str:
    return words_in(getattr(error, "body", None)) or str(error) or type(error).__name__


def _root_cause(error: BaseException) -> str:
    words = str(error)
    while cause := error.__cause__ or error.__context__:
        error, words = cause, str(cause) or words
    return words


def _suspect(words: str, dialogue: Dialogue) -> EntryId | None:
    """The call that the error names. A short id could be any number in it."""
    for turn in dialogue.turns:
        for entry, call in turn.calls.items() if isinstance(turn, Replied) else ():
            known_as = call.part.tool_call_id
            if len(known_as) > 3 and re.search(rf"\b{re.escape(known_as)}\b", words):
                return entry
    return None
