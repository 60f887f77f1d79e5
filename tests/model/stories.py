"""Conversations for the folds to work on: written by hand, or drawn by hypothesis."""

from decimal import Decimal

from hypothesis import strategies as st

from agcon.model import events as ev
from agcon.model.conversation import Conversation
from agcon.model.grants import Grant
from agcon.model.inbox import Decision, Item
from agcon.model.outside_json import DEEPEST
from agcon.model.timeline import Timeline
from agcon.model.usage import Caps, Tokens
from agcon.model.values import (
    ContextFill,
    Message,
    PlanStep,
    Repair,
    ToolCall,
    ToolResult,
    Workspace,
)
from tests.support.fuzzing import nested


class Story:
    def __init__(self):
        self.records = []
        workspace = Workspace(kind="unavailable")
        self.add(ev.ConversationCreated(agent="a", title="story", workspace=workspace))
        self.add(ev.ExecutionStarted())

    def add(self, event):
        seq = len(self.records) + 1
        self.records.append(ev.Record(seq=seq, conversation="c", at=seq, agent="a", event=event))
        return getattr(event, "id", None)

    def say(self, text, origin="operator"):
        return self.add(ev.MessageDelivered(text=text, origin=origin))

    def reply(self, *pieces, calls=(), tokens=None, cost=None, error=None):
        """`calls` holds a command and its output for each. They end last first."""
        reply = self.add(ev.ModelCallStarted(model="m"))
        if pieces:
            block = self.add(ev.TextStarted(channel="text", text=pieces[0], model_call=reply))
            for count, piece in enumerate(pieces[1:], 1):
                self.add(ev.TextAppended(id=block, offset=len("".join(pieces[:count])), text=piece))
        self.add(ev.ModelCallEnded(id=reply, tokens=tokens, cost=cost, error=error, native="exact"))
        started = [(self._start(command, reply), output) for command, output in calls]
        for call, output in reversed(started):
            self.add(ev.ToolEnded(id=call, result=ToolResult(outcome="ok", output=output)))

    def repair(self, kind, **details):
        return self.add(ev.HistoryRepaired(repair=Repair(kind=kind, **details)))

    @property
    def entries(self):
        return Timeline.replay(self.records).entries

    @property
    def state(self):
        return Conversation.replay(self.records)

    def _start(self, command, reply):
        arguments = {"command": command}
        call = ToolCall(name="shell", arguments=arguments, model_call=reply, owned=True)
        entry = self.add(ev.ToolProposed(call=call))
        self.add(ev.ToolStarted(id=entry))
        return entry


words = st.text(min_size=1, max_size=12)
json_objects = st.sampled_from(
    [{}, {"a": [1, 1.0, True, None, 10**30, 1e-300, "é"]}, {"deepest": nested(DEEPEST - 1)}]
)
repair_kinds = st.sampled_from(["drop", "edit", "trim", "compact", "rewind"])


def draw_repair(draw, story):
    entry = draw(st.sampled_from([entry.id for entry in story.entries]))
    return story.repair(draw(repair_kinds), entry=entry, text=draw(words), limit=4)


def draw_reply(draw, story):
    story.reply(
        *draw(st.lists(words, max_size=4)),
        calls=draw(st.lists(st.tuples(words, words), max_size=3)),
        tokens=draw(st.none() | st.builds(Tokens, input=st.integers(0, 10**6))),
        cost=draw(st.sampled_from([None, Decimal("0.1"), Decimal("1e-9") / 3])),
    )


def draw_approval(draw, story):
    """It may be left at any stage."""
    arguments = draw(json_objects)
    proposed = ev.ToolProposed(call=ToolCall(name="deploy", arguments=arguments, owned=True))
    facts = {"conversation": "c", "agent": "a", "title": "Deploy", "actions": ["allow", "edit"]}
    name, edit = f"item{len(story.records)}", Decision(action="edit", arguments=draw(json_objects))
    item = Item(id=name, kind="approval", opened_at=1, call=proposed.id, **facts)
    stages = [
        proposed,
        ev.ItemOpened(id=name, item=item.model_copy(update={"held": draw(st.booleans())})),
        ev.ItemSettled(id=name, decision=edit),
        ev.Granted(grant=Grant(tool="deploy", arguments=arguments)),
        ev.ToolCleared(id=proposed.id, arguments=edit.arguments),
        ev.ToolStarted(id=proposed.id, child=draw(st.sampled_from([None, "child"]))),
        ev.ToolEnded(id=proposed.id, result=ToolResult(outcome="unknown")),
    ]
    for event in stages[: draw(st.integers(1, len(stages)))]:
        story.add(event)


def draw_change(draw, story):
    state, text = story.state, draw(words)
    turn, caps = state.turn.id, Caps(usd=draw(st.sampled_from([None, "0.1", 5])), tokens=len(text))
    changes = [
        ev.ExecutionStarted(),
        ev.ExecutionPaused(id=turn, resume_at=0.1),
        ev.ExecutionLost(id=turn, state="pending", reason=text, last_seen_at=len(story.records)),
        ev.ExecutionResumed(id=turn),
        ev.ExecutionEnded(id=turn, state="failed", error=text),
        ev.HandedOff(source=state.agent, target=f"agent{len(text) % 2}", fingerprint=text),
        ev.ModelCallStarted(model=text),
        ev.MessageQueued(message=Message(text=text)),
        *(ev.MessageWithdrawn(message=message.id) for message in state.queue),
        *(ev.ItemExpired(id=item, reason=text) for item in state.items),
        *(ev.GrantRevoked(grant=grant.id) for grant in state.grants),
        *(ev.BudgetSet(caps=caps, source=source) for source in ("operator", "agent")),
        ev.CapNoted(subject=text),
        ev.Checkpointed(data=draw(json_objects)),
        ev.Noted(text=text, once=True),
        ev.PlanUpdated(steps=[PlanStep(text=text, status="pending")]),
        ev.ContextMeasured(fill=ContextFill(used=len(text))),
        ev.ModelSwitched(model=text),
        ev.Renamed(title=text),
        ev.ArchivedSet(archived=not state.archived),
    ]
    story.add(changes[draw(st.integers(0, len(changes) - 1))])


def draw_message(draw, story):
    story.say(draw(words))


@st.composite
def stories(draw):
    story = Story()
    steps = [draw_message, draw_repair, draw_approval, *[draw_reply] * 2, *[draw_change] * 4]
    for step in [draw_message, *draw(st.lists(st.sampled_from(steps), min_size=3, max_size=14))]:
        step(draw, story)
    return story
