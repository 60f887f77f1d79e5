"""Setting and raising caps, and letting the work that they paused go on."""

import datetime as dt

from agcon.host.agents.roster import Roster
from agcon.host.recording.journal import Live
from agcon.host.work import budgets
from agcon.host.work.executions import Executions
from agcon.model import events as ev
from agcon.model.errors import AgconError, UsageError
from agcon.model.inbox import Decision, Item
from agcon.model.usage import Caps, CapUse, uses_in_words
from agcon.store import snapshots


class Raises:
    """The caller holds the household's lock, except for `lift_day`."""

    def __init__(self, roster: Roster, executions: Executions) -> None:
        self._roster, self._executions = roster, executions

    def set(self, live: Live, caps: Caps) -> None:
        self._require_cappable(live, caps)
        live.commit(ev.BudgetSet(caps=caps, source="operator"))
        self.lift(live, Decision(action="raise", caps=caps))

    def settle(self, live: Live, item: Item, decision: Decision) -> None:
        """Raise the caps of the scope that the item is about, and of no other."""
        caps = decision.caps
        if caps is None or not caps.limits():
            raise UsageError(
                "`raise` needs a new cap: --usd, --tokens, --model-calls or --working-time."
            )
        uses, about = budgets.as_it_stands(live, item), item.caps[0]
        if still := [one for use in uses if (one := use.under(caps)).reached]:
            words = uses_in_words(still)
            raise UsageError(f"That would leave it at {words}. Give a new cap, not an increment.")
        self._roster.ready(live)
        if about.conversation:
            holder = live.relative(about.conversation)
            self._require_cappable(holder, caps)
            holder.commit(ev.BudgetSet(caps=caps, source="operator"))
        elif about.day and uses:
            _require_higher(uses, caps)
            live.commit(ev.DayBudgetRaised(day=about.day, caps=caps))
        else:
            live.commit(ev.Noted(text=f"No cap was raised: that of {about.day} no longer applies."))
        self.lift(live, decision)

    def lift(self, live: Live, decision: Decision) -> None:
        """Settle each budget item of the family whose caps have room again."""
        for member in live.lineage()[-1].descendants():
            paused = [item for item in member.state.items.values() if item.kind == "budget"]
            if paused and all(budgets.has_room(member, item) for item in paused):
                member.commit(*(ev.ItemSettled(id=item.id, decision=decision) for item in paused))
                self._executions.go_on(member)

    async def lift_day(self, answered: Live, item: Item, decision: Decision) -> None:
        """After a day's raise: go round all families, one lock at a time so none can deadlock."""
        if decision.action != "raise" or (day := item.caps[0].day) is None:
            return
        journal, caller = answered.journal, answered.caller
        await journal.flushed()
        for family in await journal.reader.run(snapshots.families, 0):
            live = await journal.load(next(iter(family)), caller)
            async with live.household.lock:
                for member in live.lineage()[-1].descendants():
                    self._lift_day(member, day, decision)

    def _lift_day(self, live: Live, day: dt.date, decision: Decision) -> None:
        state, today = live.state, live.journal.today.now()
        paused = [item for item in state.items.values() if item.caps and item.caps[0].day == day]
        sleeps = state.execution is not None and state.execution.resume_at == today.ends_at
        if not (paused or (sleeps and day == today.date)):
            return
        try:
            self._roster.ready(live)
        except AgconError as error:
            live.commit(ev.Noted(text=f"Today's cap was raised, but: {error}", level="warning"))
            return
        live.commit(*(ev.ItemSettled(id=item.id, decision=decision) for item in paused))
        self._executions.go_on(live)

    def _require_cappable(self, live: Live, caps: Caps) -> None:
        binding = self._roster.of(live)
        if refused := caps.limits().keys() - binding.can.caps - live.state.caps.limits().keys():
            raise UsageError(
                f"The {binding.agent.runtime} runtime does not report what a cap on "
                f"{' or '.join(sorted(refused)).replace('_', ' ')} needs."
            )
        binding.require_ready(caps)


def _require_higher(uses: list[CapUse], caps: Caps) -> None:
    held = {use.name: use.cap for use in uses}
    for name, cap in caps.limits().items():
        if name not in held or cap < held[name]:
            raise UsageError(
                f"That does not raise a cap of today's on {name.replace('_', ' ')}. "
                "To add or lower one, edit host.daily_budget in the settings."
            )
