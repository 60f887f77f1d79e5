"""What the operator is told of a task that has stopped short of an answer."""

from agcon.model.text import excerpt, one_line
from agcon.model.values import ToolCall
from agcon.runtimes.a2a.translation import Progress
from agcon.runtimes.refusals import WORDS_CHARACTERS

QUESTION_CHARACTERS = 8_000

GONE = "The server no longer knows the task."
UNSEEN = "The host ended in mid-turn, and the server shows no sign of the last message."
OVERTAKEN = "The task had moved on from that question, so your reply was not sent."

_FAILURES = {
    "failed": "The agent's task failed",
    "rejected": "The agent rejected the task",
    "canceled": "The task was cancelled on the server",
    "auth-required": "The agent needs an authorization, which agcon cannot give",
}


def question(progress: Progress) -> str:
    return excerpt(progress.words, QUESTION_CHARACTERS) or "The agent needs more input."


def question_call(progress: Progress) -> ToolCall:
    text = question(progress)
    arguments = {"question": text}
    return ToolCall(name="ask_operator", arguments=arguments, title=one_line(text), read_only=True)


def failure(progress: Progress, fault: str | None) -> str:
    state = progress.status.state
    words = one_line(progress.words or fault or "", WORDS_CHARACTERS).removesuffix(".")
    advice = " Give it as the agent says, and then resume." if state == "auth-required" else ""
    return f"{_FAILURES[state]}{': ' if words else ''}{words}.{advice}"
