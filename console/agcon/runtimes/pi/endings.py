"""How a prompt ended, by the model's last reply."""

import re

from agcon.model.text import one_line
from agcon.runtimes.interface import Completed, Failed
from agcon.runtimes.pi import wire
from agcon.runtimes.refusals import WORDS_CHARACTERS, cause_of, words_in
from agcon.runtimes.resets import seconds_to_reset

_WITH_STATUS = re.compile(r"(?:[\w ]{0,40}error \()?([45]\d\d)\b\)?:? *(.*)", re.S)


def ending_of(reply: wire.Message | None, *, follows_results: bool) -> Completed | Failed:
    match reply:
        case None:
            return Failed(message="pi ended the turn without a reply from the model.")
        case wire.Message(stop_reason="error"):
            return refusal(reply.error_message or "The model call failed.")
        case wire.Message(stop_reason="aborted"):
            return Failed(message="pi, or one of its extensions, aborted the turn.")
        case wire.Message(stop_reason="length"):
            return Failed(
                message="The reply was cut off at the output limit. "
                "Raise max_output_tokens, or ask for less."
            )
        case _ if reply.calls:  # A tool has ended the turn. The text beside it is a preamble.
            return Completed(answer=None)
        case _ if reply.text:
            return Completed(answer=reply.text)
        case _ if any(part.thinking.strip() for part in reply.content):
            return Failed(
                message="The model stopped after its reasoning, with no answer and no call."
            )
    # After results, some models have nothing to add, and asking again would not change that.
    return Completed(answer=None) if follows_results else Failed(message="The reply was empty.")


def refused_prompt(text: str) -> Failed:
    """pi's advice names a command of its own screen, which the operator does not see."""
    words, advises, _ = one_line(text, WORDS_CHARACTERS).partition("Use /login")
    advice = "Run `pi` in a terminal and type /login, or export the provider's key." * bool(advises)
    return Failed(message=f"pi refused the prompt: {words}{advice}")


def refusal(text: str) -> Failed:
    """From pi's one line on a failed call, which begins with the HTTP status if there was one."""
    found = _WITH_STATUS.fullmatch(text)
    status = int(found[1]) if found else None
    words = one_line(words_in(found[2] if found else text), WORDS_CHARACTERS)
    limited = status is None and re.search(r"(rate|usage).?limit", words, re.I)
    cause = "rate_limited" if limited else cause_of(status, words)
    return Failed(
        message=f"HTTP {status}: {words}" if status else words,
        cause=cause,
        retry_after=seconds_to_reset({}, words) if cause == "rate_limited" else None,
    )
