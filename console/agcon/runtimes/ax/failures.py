"""What a call's status means for the operator, and whether the server can have acted on it."""

import re

from agcon.model.errors import AgconError
from agcon.model.text import counted, one_line
from agcon.runtimes.ax.settings import AxSettings
from agcon.runtimes.interface import Failed, Lost
from agcon.runtimes.refusals import WORDS_CHARACTERS

UNREACHABLE = "UNREACHABLE"
"""Ours, for a server that could not be reached before the request was sent."""
MALFORMED = "MALFORMED"
"""Ours, for a reply that does not decode."""

NO_TRACE = (
    "AX had nothing to resume. Either it never got the last message, or it finished the turn "
    "unseen. Resuming once more sends the message again. With event_log set, agcon can tell."
)
TAKEN_UP = (
    "Another client has begun a turn in this conversation, which AX logs as unfinished. "
    "Nothing was sent. Let that turn end before you resume, or its work may be done twice."
)
ENDED_UNSEEN = (
    "AX had nothing to resume. Either it finished the turn unseen, or it no longer has the "
    "conversation. The end of its reply may be missing. With event_log set, agcon reads it."
)

_TURNED_AWAY = {
    UNREACHABLE,
    "UNAUTHENTICATED",
    "PERMISSION_DENIED",
    "UNIMPLEMENTED",
    "FAILED_PRECONDITION",
}
_CUTS = {"UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED", "INTERNAL", "DATA_LOSS"}
_NO_INPUT = re.compile(r"no (input )?messages|messages? .{0,30}empty|empty (input|message)", re.I)

_OTHER_GENERATION = {
    "conversations": 'If it runs AX 0.3, set generation = "tasks". '
    "Builds from before or after AX 0.2's ExecutionService are not supported.",
    "tasks": 'If it runs AX 0.2, set generation = "conversations".',
}


class CallError(AgconError):
    """A call that did not end with OK. `status` is the name of gRPC's code, or one of ours."""

    def __init__(self, settings: AxSettings, status: str, details: str) -> None:
        self.status, self.details = status, one_line(details, WORDS_CHARACTERS).rstrip(".")
        super().__init__(self._in_words(settings))

    @property
    def turned_away(self) -> bool:
        """Whether the request had no effect, provided that no frame came before this."""
        return self.status in _TURNED_AWAY

    @property
    def is_a_cut(self) -> bool:
        return self.status in _CUTS

    def _in_words(self, settings: AxSettings) -> str:
        server = f"AX at {settings.url}"
        said = f"{self.status}: {self.details}" if self.details else self.status
        match self.status:
            case "UNREACHABLE":
                return f"{server} cannot be reached, so nothing was sent: {self.details}."
            case "MALFORMED":
                return f"{server} sent a reply that agcon cannot read. {self.details}."
            case "UNAUTHENTICATED" | "PERMISSION_DENIED":
                variable = settings.api_key_env or settings.secret
                advice = f"Check the key in {variable}" if variable else "It may need api_key_env"
                return f"{server} refused the caller ({said}). {advice}."
            case "UNIMPLEMENTED":
                advice = _OTHER_GENERATION[settings.generation]
                return f"{server} does not serve {settings.generation} ({said}). {advice}"
            case "FAILED_PRECONDITION" if settings.generation == "conversations":
                return f"{server} is still running this conversation ({said}). Resume it later."
            case _ if self.is_a_cut:
                return f"The call to {server} broke off ({said})."
        return f"{server} failed ({said})."


def outcome_of(error: CallError, *, refused_resume: bool) -> Failed | Lost:
    """For a turn that AX may have begun. Its runs end with their call."""
    if error.is_a_cut:
        return Lost(reason=str(error))
    if not refused_resume:
        return Failed(message=str(error))
    why = "It could not go on with the unfinished turn."
    if _NO_INPUT.search(error.details):
        why = "Its harness rejects a resume, which has no input, so AX cannot finish this turn."
    ways = "Hand off to another agent, or send a message, which begins anew on AX with a brief."
    return Failed(message=f"{error} {why} {ways}", offers_handoff=True)


def unreadable(frames: int) -> str:
    return f"AX sent {counted(frames, 'frame')} that agcon cannot read, so the reply has a gap."
