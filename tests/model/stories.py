"""Conversations for the folds to work on: written by hand, or drawn by hypothesis."""

from hypothesis import strategies as st

from agcon.model import events as ev
from agcon.model.conversation import Conversation
from agcon.model.timeline import Timeline
from agcon.model.usage import Tokens
from agcon.model.values import Repair, ToolCall, ToolResult, Workspace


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

    def reply(self, *pieces, calls=(), tokens=None, error=None):
        """`calls` holds a command and its output for each. They end last first."""
        reply = self.add(ev.ModelCallStarted(model="m"))
        if pieces:
            block = self.add(ev.TextStarted(channel="text", text=pieces[0], model_call=reply))
            for count, piece in enumerate(pieces[1:], 1):
                self.add(ev.TextAppended(id=block, offset=len("".join(pieces[:count])), text=piece))
        self.add(ev.ModelCallEnded(id=reply, tokens=tokens, error=error, native="exact"))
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
repair_kinds = st.sampled_from(["drop", "edit", "trim", "compact", "rewind"])


def draw_repair(draw, story):
    entry = draw(st.sampled_from([entry.id for entry in story.entries]))
    return story.repair(draw(repair_kinds), entry=entry, text=draw(words), limit=4)


@st.composite
def stories(draw):
    story = Story()
    story.say(draw(words))
    for step in draw(st.lists(st.sampled_from(["say", "reply", "reply", "repair"]), max_size=8)):
        if step == "say":
            story.say(draw(words))
        elif step == "repair":
            draw_repair(draw, story)
        else:
            story.reply(
                *draw(st.lists(words, max_size=4)),
                calls=draw(st.lists(st.tuples(words, words), max_size=3)),
                tokens=draw(st.none() | st.builds(Tokens, input=st.integers(0, 10**6))),
            )
    return story
