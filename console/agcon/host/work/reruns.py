"""Asking first, on a runtime that does work again when a broken turn goes on."""

from agcon.host.agents.roster import Roster
from agcon.host.recording.journal import Live
from agcon.model.agents import Capabilities
from agcon.model.conversation import Conversation
from agcon.model.errors import ConflictError, NotFoundError

NAMED_CALLS = 5
_BROKEN = ("pending", "unknown", "failed", "cancelled")


def warning(state: Conversation, can: Capabilities) -> str | None:
    """What going on may run again, as a sentence. None if no call that was seen is at risk."""
    if not can.reruns or state.execution is None or state.queue:
        return None
    if not (names := list((state.turn.finished | state.turn.cut_short).values())):
        return None
    more = " and earlier calls" if len(names) > NAMED_CALLS else ""
    return f"Going on may run again: {'; '.join(names[-NAMED_CALLS:])}{more}."


def require_agreed(live: Live, roster: Roster, *, force: bool, with_message: bool) -> None:
    """Before a resume, by whichever command."""
    if force or live.state.phase not in _BROKEN:
        return
    risks = [None if with_message else _risk(live, roster)]
    if live.state.phase == "unknown":
        doubt = "may still be running, and resuming could do its work twice"
        risks.insert(0, f"Conversation {live.id} {doubt}.")
    if said := " ".join(filter(None, risks)):
        raise ConflictError(f"{said} Add --force to resume it all the same.")


def _risk(live: Live, roster: Roster) -> str | None:
    try:
        return warning(live.state, roster.of(live).can)
    except NotFoundError:
        return None  # Nothing runs until the operator has chosen another agent.
