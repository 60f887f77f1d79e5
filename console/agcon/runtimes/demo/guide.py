"""One line for the operator at each stop of the tour, written only when the stop really comes."""

from typing import Any

from agcon.model.base import EntryId
from agcon.model.entries import ToolEntry
from agcon.model.events import Noted
from agcon.model.inbox import Decision
from agcon.runtimes.interface import Ask, HandOff, Lost, Outcome, Turn

APPROVAL = "Tour: this call waits for you. Press y to allow it, or n to deny it."
HANDOFF = "Tour: the agent wants to pass the conversation on. Press y to accept."
BUDGET = "Tour: the budget is spent, so the work has paused. Press b and raise the cap."
UNKNOWN_OUTCOME = (
    "Tour: the worker died in mid-tool. Press r to rerun the tool, "
    "d to call it done with a result, or m to mark it failed."
)


class GuidedTurn:
    """A `Turn` that passes everything on, and speaks up when the answer means a pause."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def __getattr__(self, name: str) -> Any:
        return getattr(self._turn, name)

    async def post(self, question: Ask) -> Decision | None:
        if (decision := await self._turn.post(question)) is None:
            self._turn.report(Noted(text=APPROVAL))
        return decision

    async def begin_model_call(self, model: str, *, inferred: bool = False) -> EntryId | None:
        if (call := await self._turn.begin_model_call(model, inferred=inferred)) is None:
            self._turn.report(Noted(text=BUDGET))
        return call

    async def explain(self, outcome: Outcome) -> None:
        """The stops that come from how the run ends."""
        if isinstance(outcome, HandOff) and self._turn.assignment.agent.handoff_approval == "ask":
            self._turn.report(Noted(text=HANDOFF))
        elif isinstance(outcome, Lost):
            calls = [e for e in await self._turn.history() if isinstance(e, ToolEntry)]
            if any(c.started_at and not (c.result or c.call.read_only) for c in calls):
                self._turn.report(Noted(text=UNKNOWN_OUTCOME))
