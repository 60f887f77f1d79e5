"""How a run ends when the work did not, in words that say what resuming will do."""

import re

from agcon.runtimes.adk.answers import what_resuming_does
from agcon.runtimes.adk.scribe import Scribe
from agcon.runtimes.adk.story import Call
from agcon.runtimes.interface import Failed, Lost
from agcon.runtimes.refusals import OVERFLOW
from agcon.runtimes.transport.http import ServerError, outcome_of

GONE = "The server no longer has the session. The work goes on in a new one, with a brief."
OUT_OF_REACH = "ADK has no way to stop a run that agcon is not connected to."
UNCONFIRMED = (
    "agcon has hung up, and the session shows no abort. A run may go on behind a gateway, and "
    "does on VeADK's codex and piagent."
)
_IN_DOUBT = "ADK does not tell whether it still runs."
_RATE_LIMIT = re.compile(r"RateLimit|RESOURCE_?EXHAUSTED", re.I)


def unsettled(scribe: Scribe) -> list[Call]:
    """Calls that may have run, and that the operator has not said anything about."""
    undecided = scribe.open.keys() - scribe.cleared
    return [
        call
        for call in scribe.story.calls.values()
        if call.entry in undecided and not call.waits and call.confirmed is not False
    ]


def failed(scribe: Scribe) -> Failed:
    words = scribe.story.error or ""
    scribe.keep(warned=True)
    if _RATE_LIMIT.search(words.partition(":")[0]):
        return Failed(message=words, cause="rate_limited")
    return Failed(message=words, cause="context_full" if OVERFLOW.search(words) else "failed")


def interrupted(scribe: Scribe, why: str) -> Lost:
    story = scribe.story
    known = {"aborted": "ADK has aborted the run.", "failed": f"{story.error}".rstrip(".") + "."}
    state = known.get(story.standing)
    return _lost(scribe, [why, state or _IN_DOUBT], running=state is None)


def broken(scribe: Scribe, why: str, error: ServerError) -> Lost:
    """The session cannot be read either, so this goes by what was streamed, if anything."""
    if scribe.story.invocation or scribe.story.calls:
        return _lost(scribe, [why, "The session cannot be read either."], running=True)
    scribe.keep(in_flight=False)
    words = "Resuming reads the session first, and asks before anything runs again."
    return Lost(reason=f"{why} {error} {words}", running=True)


def unreachable(scribe: Scribe, error: ServerError) -> Failed | Lost:
    """Nothing was sent. But a rerun that was asked for may still have its first run going."""
    if any(call.started_at for call in scribe.open.values()):
        return Lost(reason=str(error), running=True)
    return outcome_of(error, running=False)


def _lost(scribe: Scribe, sentences: list[str], *, running: bool) -> Lost:
    calls = unsettled(scribe)
    for call in calls:
        if call.can_rerun:
            scribe.own(call.entry)
            if not scribe.open[call.entry].started_at:
                scribe.start(call.entry)
    scribe.keep(in_flight=False, warned=True)
    reason = " ".join(filter(None, [*sentences, what_resuming_does(calls)]))
    return Lost(reason=reason, running=running)
