"""What is true of a conversation now. It stays small, however long the history grows."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field

from agcon.model import events as ev
from agcon.model.agents import root_of
from agcon.model.base import AgentId, ConversationId, EntryId, Folded, JsonObject
from agcon.model.clock import Clock
from agcon.model.elsewhere import Sighting
from agcon.model.execution import Execution, OpenCall, Phase
from agcon.model.grants import Grant
from agcon.model.inbox import Item
from agcon.model.usage import Caps, Tally
from agcon.model.values import ContextFill, Message, Parent, PlanStep, Workspace

_HOUSEKEEPING = (ev.Renamed, ev.ArchivedSet, ev.Imported)


class Conversation(Folded):
    id: ConversationId
    title: str
    agent: AgentId
    workspace: Workspace
    parent: Parent | None = None
    forked_from: ConversationId | None = None
    inherited_upto: int = 0
    followed: Sighting | None = None
    """Set while it is another program's, and read-only here."""
    created_at: float
    updated_at: float
    seq: int
    execution: Execution | None = None
    items: dict[EntryId, Item] = Field(default_factory=dict)
    queue: list[Message] = Field(default_factory=list)
    opening: EntryId | None = None
    """The last message that was queued as the latest execution began."""
    children: list[ConversationId] = Field(default_factory=list)
    grants: list[Grant] = Field(default_factory=list)
    operator_caps: Caps = Field(default_factory=Caps)
    agent_caps: Caps = Field(default_factory=Caps)
    caps_noted: list[str] = Field(default_factory=list)
    noted_once: list[str] = Field(default_factory=list)
    clock: Clock = Field(default_factory=Clock)
    spend: dict[AgentId, dict[str, Tally]] = Field(default_factory=dict)
    """By agent, then by model."""
    checkpoints: dict[AgentId, JsonObject] = Field(default_factory=dict)
    models: dict[AgentId, str] = Field(default_factory=dict)
    """Models that the operator switched to."""
    plan: tuple[PlanStep, ...] = ()
    context: ContextFill | None = None
    archived: bool = False
    rewritten: bool = False
    """The history was forked or repaired since the last execution, so it may end in mid-turn."""

    @classmethod
    def replay(cls, records: Iterable[ev.Record]) -> Self:
        own = (record for record in records if not record.inherited)
        conversation = cls.created_by(next(own))
        for record in own:
            conversation.apply(record)
        return conversation

    @classmethod
    def created_by(cls, record: ev.Record) -> Self:
        event = record.event
        if not isinstance(event, ev.ConversationCreated):
            raise ValueError(f"Conversation {record.conversation} begins with {event.type}")
        return cls(
            id=record.conversation,
            title=event.title,
            agent=event.agent,
            workspace=event.workspace,
            parent=event.parent,
            forked_from=event.forked_from,
            inherited_upto=record.seq if event.forked_from else 0,
            created_at=record.at,
            updated_at=record.at,
            seq=record.seq,
            rewritten=event.forked_from is not None,
        )

    @property
    def phase(self) -> Phase:
        return self.execution.phase if self.execution else "completed"

    @property
    def in_progress(self) -> bool:
        return self.execution is not None and not self.execution.ended

    @property
    def turn(self) -> Execution:
        """The latest execution, for callers that know there is one."""
        if self.execution is None:
            raise LookupError(f"Conversation {self.id} has not run yet")
        return self.execution

    @property
    def checkpoint(self) -> JsonObject | None:
        """The current agent's, which the members of one graph share."""
        return self.checkpoints.get(root_of(self.agent))

    @property
    def open_calls(self) -> list[OpenCall]:
        return list(self.execution.calls.values()) if self.execution else []

    @property
    def awaited_children(self) -> list[ConversationId]:
        return [call.child for call in self.open_calls if call.child]

    @property
    def is_working(self) -> bool:
        """Whether it has an owner that does more than wait for the operator or a child."""
        turn = self.execution
        if turn is None or turn.phase != "running":
            return False
        blocking = self.items and [item for item in self.items.values() if item.blocks]
        if blocking and any(item.held for item in blocking):
            return False
        calls = turn.calls.values()
        if turn.model_calls or any(call.started_at and not call.child for call in calls):
            return True
        return not (blocking or any(call.child for call in calls))

    @property
    def caps(self) -> Caps:
        return self.agent_caps.overridden_by(self.operator_caps)

    @property
    def tally(self) -> Tally:
        return sum((t for models in self.spend.values() for t in models.values()), Tally())

    def apply(self, record: ev.Record) -> None:
        self.seq = record.seq
        if not isinstance(record.event, _HOUSEKEEPING):
            self.updated_at = record.at
        match event := record.event:
            case ev.TextStarted() | ev.TextAppended() | ev.ToolProposed() | ev.ToolEnded():
                pass  # Most records are these, and need not be tried against every case.
            case ev.ToolStarted():
                if event.child:
                    self.children.append(event.child)
            case ev.Renamed():
                self.title = event.title
            case ev.ArchivedSet():
                self.archived = event.archived
            case ev.Imported():
                self._arrive(event)
            case ev.ExecutionStarted():
                self.execution, self.plan, self.rewritten = Execution(id=event.id), (), False
                self.opening = self.queue[-1].id if self.queue else None
            case ev.ExecutionResumed():
                self.rewritten = False
            case ev.HistoryRepaired() | ev.RepairUndone():
                self.rewritten, self.context = True, None
            case ev.HandedOff():
                self.agent, self.plan, self.context = event.target, (), None
                self.workspace = event.workspace or self.workspace
            case ev.SeenElsewhere():
                self.followed = event.sighting
            case ev.Adopted():
                self.followed, self.agent, self.workspace = None, event.agent, event.workspace
                self.execution = Execution.adopted(event.turn) if event.turn else None
            case ev.MessageQueued():
                self.queue.append(event.message)
            case ev.MessageDelivered(id=gone) | ev.MessageWithdrawn(message=gone):
                self.queue = [message for message in self.queue if message.id != gone]
            case ev.ItemOpened():
                self.items[event.id] = event.item
            case ev.ItemSettled() | ev.ItemExpired():
                self.items.pop(event.id, None)
            case ev.BudgetSet(source="operator"):
                self.operator_caps = self.operator_caps.overridden_by(event.caps)
            case ev.BudgetSet():
                self.agent_caps = self.agent_caps.tightened_by(event.caps)
            case ev.CapNoted(day=None):
                self.caps_noted.append(event.subject)
            case ev.Noted(once=True):
                self.noted_once.append(event.text)
            case ev.Granted() if all(grant.id != event.grant.id for grant in self.grants):
                self.grants.append(event.grant)
            case ev.GrantRevoked():
                self.grants = [grant for grant in self.grants if grant.id != event.grant]
            case ev.ModelSwitched():
                self.models[self.agent] = event.model
            case ev.Checkpointed():
                self.checkpoints[root_of(self.agent)] = event.data
            case ev.PlanUpdated():
                self.plan = event.steps
            case ev.ContextMeasured():
                self.context = event.fill
            case ev.ModelCallEnded():
                self._count(event)
        if self.execution:
            self.execution.apply(record)
            clock = self.clock.after(record, self.agent, working=self.is_working)
            if clock is not self.clock:
                self.clock = clock

    def _arrive(self, event: ev.Imported) -> None:
        self.workspace, self.followed, self.grants, self.checkpoints = event.workspace, None, [], {}
        if event.brief:
            self.queue.insert(0, event.brief)
        if self.execution:
            self.execution.processes = []

    def _count(self, end: ev.ModelCallEnded) -> None:
        if start := self.turn.model_calls.get(end.id):
            models = self.spend.setdefault(self.agent, {})
            call = Tally.of_call(end.tokens, end.cost, inferred=start.inferred)
            models[start.model] = models.get(start.model, Tally()) + call
