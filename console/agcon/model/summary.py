"""A conversation as clients see it, with the agents that it delegated to folded in."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import Field, field_serializer

from agcon.model.base import AgentId, ConversationId, EntryId, Frozen, JsonObject
from agcon.model.conversation import Conversation
from agcon.model.elsewhere import Sighting
from agcon.model.inbox import Item
from agcon.model.text import one_line
from agcon.model.usage import Caps, Tally, Usage
from agcon.model.values import ContextFill, Message, PlanStep, Workspace

State = Literal["running", "waiting", "pending", "unknown", "completed", "failed", "cancelled"]
Family = Mapping[ConversationId, Conversation]
"""Holds a conversation's ancestors and descendants, at least."""


class Spend(Frozen):
    agent: AgentId
    model: str
    usage: Usage


class Summary(Frozen):
    id: ConversationId
    host: str = "local"
    execution: EntryId | None
    agent: AgentId
    state: State
    answer: str | None
    answer_in: EntryId | None = Field(default=None, exclude=True)
    """Where the host finds the rest of a very long answer."""
    error: str | None
    usage: Usage
    """With children. Caps apply to this."""
    inbox: tuple[Item, ...]
    """With children's items."""
    title: str
    workspace: Workspace
    created_at: float
    updated_at: float
    cursor: int
    """The last record that this reflects. Of two summaries, the one with the higher is newer."""
    progress_at: float
    """When it last showed a sign of life."""
    activity: str | None
    """What it is doing, or waiting for."""
    resume_at: float | None
    budget: Caps
    own_usage: Usage
    spend: tuple[Spend, ...]
    context: ContextFill | None
    plan: tuple[PlanStep, ...]
    queued: tuple[Message, ...]
    parent: ConversationId | None
    forked_from: ConversationId | None
    children: tuple["Summary", ...]
    followed: Sighting | None = None
    """Set while it is another program's, and read-only here."""
    pausing: bool = False
    """It has asked something and is about to let go. More items may come first."""
    archived: bool = False
    inherited_upto: int = 0
    """In a fork, the `seq` after which its own history begins."""

    @field_serializer("inbox", when_used="json")
    def _on_this_host(self, items: tuple[Item, ...]) -> list[JsonObject]:
        """An item is stored in the log, which cannot know what a client calls its host."""
        return [item.model_dump(mode="json") | {"host": self.host} for item in items]

    @property
    def at_rest(self) -> bool:
        """Whether nothing more will happen until the operator acts."""
        if self.inbox:
            return not any(member.pausing for member in self.family())
        sleeping = any(member.resume_at for member in self.family())
        return self.state != "running" and not sleeping

    @property
    def resumes_unasked(self) -> bool:
        """Whether it is pending, with no decision in the way of a plain resume."""
        blocked = self.followed or any(item.is_decision or item.reruns for item in self.inbox)
        return self.state == "pending" and not blocked

    def tree(self, depth: int = 0) -> Iterator[tuple[int, "Summary"]]:
        yield depth, self
        for child in self.children:
            yield from child.tree(depth + 1)

    def family(self) -> Iterator["Summary"]:
        return (member for _, member in self.tree())


def descendants(conversation: Conversation, family: Family) -> Iterator[Conversation]:
    """The conversation itself, then all that it delegated to."""
    yield conversation
    for child in conversation.children:
        yield from descendants(family[child], family)


def lineage(conversation: Conversation, family: Family) -> list[Conversation]:
    """The conversation itself, then its parent, and so on up to the root."""
    parent = conversation.parent
    return [conversation, *(lineage(family[parent.conversation], family) if parent else ())]


def total_usage(conversation: Conversation, family: Family, now: float | None = None) -> Usage:
    """Working time runs until `now`, or else until each member's last record."""
    members = list(descendants(conversation, family))
    seconds = sum(member.clock.seconds(now or member.updated_at) for member in members)
    return sum((member.tally for member in members), Tally()).usage(seconds)


def summarise(
    conversation: Conversation, family: Family, progress: Mapping[ConversationId, float]
) -> Summary:
    children = tuple(summarise(family[child], family, progress) for child in conversation.children)
    awaited = [child for child in children if child.id in conversation.awaited_children]
    execution = conversation.execution
    # While it runs, only the runtime counts: a `stalled` item or a message is no sign of life.
    running = conversation.phase == "running"
    heard = (running and progress.get(conversation.id)) or conversation.updated_at
    return Summary(
        id=conversation.id,
        execution=execution.id if execution else None,
        agent=conversation.agent,
        state=_state(conversation, {child.state for child in awaited}),
        answer=execution.answer if execution else None,
        answer_in=execution.answer_in if execution else None,
        error=execution.error if execution else None,
        usage=total_usage(conversation, family),
        inbox=(*conversation.items.values(), *(i for child in children for i in child.inbox)),
        title=conversation.title,
        workspace=conversation.workspace,
        created_at=conversation.created_at,
        updated_at=max([conversation.updated_at, *(child.updated_at for child in children)]),
        cursor=max([conversation.seq, *(child.cursor for child in children)]),
        progress_at=max([heard, *(child.progress_at for child in awaited)]),
        activity=activity(conversation),
        resume_at=execution.resume_at if execution else None,
        budget=conversation.caps,
        own_usage=conversation.tally.usage(conversation.clock.seconds(conversation.updated_at)),
        spend=_spend(conversation, family),
        context=conversation.context,
        plan=conversation.plan,
        queued=tuple(conversation.queue),
        parent=conversation.parent.conversation if conversation.parent else None,
        forked_from=conversation.forked_from,
        inherited_upto=conversation.inherited_upto,
        children=children,
        followed=conversation.followed,
        pausing=_is_pausing(conversation),
        archived=conversation.archived,
    )


def _is_pausing(conversation: Conversation) -> bool:
    items = conversation.items.values()
    if conversation.phase != "running" or not items or any(item.held for item in items):
        return False
    working = any(call.started_at and not call.child for call in conversation.open_calls)
    return not working and not conversation.turn.model_calls


def _state(conversation: Conversation, children: set[State]) -> State:
    if conversation.followed:
        return conversation.followed.state
    phase = conversation.phase
    if phase != "running" and phase != "paused":
        return phase
    if "unknown" in children:
        return "unknown"
    if "pending" in children:
        return "pending"
    if any(item.blocks for item in conversation.items.values()) or children - {"running"}:
        return "waiting"
    return "running" if phase == "running" or children else "waiting"


def activity(conversation: Conversation) -> str | None:
    if conversation.phase != "running" and not conversation.awaited_children:
        return None
    busy = [c.call for c in conversation.open_calls if c.started_at or not c.call.owned]
    if busy:
        more = f" (+{len(busy) - 1} more)" if len(busy) > 1 else ""
        return one_line(f"{busy[0].name} {busy[0].title}", 80) + more
    for call in conversation.turn.model_calls.values():
        if not call.inferred:
            return f"calling {call.model}"
    return f"{conversation.agent} is working"


def _spend(conversation: Conversation, family: Family) -> tuple[Spend, ...]:
    totals: dict[tuple[AgentId, str], Tally] = {}
    for member in descendants(conversation, family):
        for agent, models in member.spend.items():
            for model, tally in models.items():
                totals[agent, model] = totals.get((agent, model), Tally()) + tally
    return tuple(
        Spend(agent=agent, model=model, usage=tally.usage())
        for (agent, model), tally in totals.items()
    )
