"""Working time: the stretches in which an agent had an owner and waited for nobody."""

from agcon.model import events as ev
from agcon.model.base import AgentId, ConversationId, EntryId, Frozen


class Stretch(Frozen):
    """Unbroken work by one agent on one model."""

    seq: int
    """Of the record that began it."""
    conversation: ConversationId
    execution: EntryId | None
    agent: AgentId
    model: str | None
    """The one that the agent called last. None until it has called one."""
    start: float
    end: float | None = None

    def seconds(self, now: float) -> float:
        return max((now if self.end is None else self.end) - self.start, 0)

    def ended(self, moment: float) -> "Stretch":
        if self.end is not None:
            return self
        return self.model_copy(update={"end": max(moment, self.start)})


class Clock(Frozen):
    earlier: float = 0
    """Seconds in the stretches before the latest."""
    latest: Stretch | None = None

    @property
    def runs(self) -> bool:
        return self.latest is not None and self.latest.end is None

    @property
    def stopped_at(self) -> float | None:
        return self.latest.end if self.latest else None

    def seconds(self, now: float) -> float:
        return self.earlier + (self.latest.seconds(now) if self.latest else 0)

    def after(self, record: ev.Record, agent: AgentId, *, working: bool) -> "Clock":
        """The clock once a record has left `agent` working or not. Itself, if nothing changed."""
        event, latest = record.event, self.latest
        if not working:
            if latest is None or not self.runs:
                return self
            moment = event.last_seen_at if isinstance(event, ev.ExecutionLost) else record.at
            return Clock(earlier=self.earlier, latest=latest.ended(moment))
        model = latest.model if latest and latest.agent == agent else None
        if isinstance(event, ev.ModelCallStarted):
            model = event.model
        if latest and isinstance(event, ev.Noted) and event.left_out_s:
            latest = latest.ended(record.at - event.left_out_s)
        elif latest and self.runs and latest.agent == agent:
            if latest.model == model:
                return self
            if latest.model is None:
                named = latest.model_copy(update={"model": model})
                return Clock(earlier=self.earlier, latest=named)
        stretch = Stretch(
            seq=record.seq,
            conversation=record.conversation,
            execution=record.execution,
            agent=agent,
            model=model,
            start=record.at,
        )
        worked = latest.seconds(record.at) if latest else 0
        return Clock(earlier=self.earlier + worked, latest=stretch)

    def changes_since(self, before: "Clock") -> list[Stretch]:
        """The stretches that one record began, named or ended."""
        if self is before or self.latest is None:
            return []
        if before.latest and before.runs and before.latest.seq != self.latest.seq:
            worked = self.earlier - before.earlier  # Not until the next: the clock may have jumped.
            return [before.latest.ended(before.latest.start + worked), self.latest]
        return [self.latest]
