"""The engine in this process, with a host's part played from memory over the real folds."""

import os
import time

from agcon.model import events as ev
from agcon.model.agents import Agent
from agcon.model.conversation import Conversation
from agcon.model.history import visible_history
from agcon.model.inbox import Decision
from agcon.model.timeline import Timeline
from agcon.model.values import Message, Repair, Workspace
from agcon.runtimes.builtin.engine import Engine
from agcon.runtimes.interface import Approval, Assignment
from tests.support.model_server import Reply


def told(model, request=-1):
    """The state beside the instructions, and each change that is sent after it."""
    (system,) = model.sent("system", request)
    said = "".join(model.sent("user", request)).split("<surroundings_changed>\n")[1:]
    return system.partition("<surroundings>\n")[2], [text.partition("\n</")[0] for text in said]


class Bench:
    """One conversation. It is also the `Turn` of each of its runs."""

    stopping = False

    def __init__(self, folder, model):
        self.model = model
        self.workspace, self.output = folder / "work", folder / "output"
        self.workspace.mkdir()
        self.settings = {"model": "openai-compatible:m", "base_url": model.url}
        self.environment = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "TZ": "UTC"}
        self.approval, self.targets = "auto", ()
        self.records, self.asked, self.tails, self.pulses = [], [], [], 0
        place = Workspace(kind="directory", path=str(self.workspace))
        self.commit(ev.ConversationCreated(agent="a", title="", workspace=place))

    # What a test calls

    async def say(self, text="go"):
        self.commit(ev.ExecutionStarted(), ev.MessageQueued(message=Message(text=text)))
        return await self.resume()

    async def resume(self):
        state = self.state
        self.assignment = Assignment(
            conversation=state.id,
            execution=state.turn.id,
            reason="start",
            agent=Agent(
                id="a", runtime="builtin", name="A", approval=self.approval, settings=self.settings
            ),
            targets=self.targets,
            workspace=state.workspace,
            output_dir=str(self.output),
            environment=self.environment,
            checkpoint=None,
            open_calls=tuple(state.open_calls),
        )
        return await Engine().run(self)

    async def allow(self):
        self.commit(*(ev.ToolCleared(id=question.call) for question in self.asked))
        self.asked.clear()
        return await self.resume()

    async def use(self, *calls):
        """Have the model make these calls, and return their results."""
        self.model.script(Reply(*calls), Reply("Done."))
        outcome = await self.say()
        assert outcome.kind == "completed", outcome
        return [entry.result for entry in self.entries("tool")[-len(calls) :]]

    def repair(self, kind, **details):
        self.commit(ev.HistoryRepaired(repair=Repair(kind=kind, **details)))

    def undo_repair(self):
        self.commit(ev.RepairUndone(id=self.entries("repair")[-1].id))

    def commit(self, *events):
        for event in events:
            record = ev.Record(
                seq=len(self.records) + 1, conversation="c", at=time.time(), agent="a", event=event
            )
            self.records.append(ev.Record.model_validate_json(record.model_dump_json()))

    @property
    def state(self):
        return Conversation.replay(self.records)

    def entries(self, kind):
        return [entry for entry in Timeline.replay(self.records).entries if entry.kind == kind]

    def events(self, kind):
        return [record.event for record in self.records if record.event.type == kind]

    def shown(self, channel="text"):
        return [entry.text for entry in self.entries("text") if entry.channel == channel]

    # What the engine calls

    async def record(self, *events):
        self.commit(*events)

    def report(self, *events):
        self.tails += [event.tail for event in events]

    def write(self, block, channel, text, model_call=None):
        if entry := Timeline.replay(self.records).get(block):
            self.commit(ev.TextAppended(id=block, offset=len(entry.text), text=text))
        else:
            self.commit(ev.TextStarted(id=block, channel=channel, text=text, model_call=model_call))

    def pulse(self):
        self.pulses += 1

    async def history(self):
        return visible_history(Timeline.replay(self.records).entries)

    async def take_messages(self, *, wait=False):
        messages = self.state.queue
        self.commit(*(ev.MessageDelivered(**message.model_dump()) for message in messages))
        return messages

    async def begin_model_call(self, model, *, inferred=False):
        self.commit(start := ev.ModelCallStarted(model=model))
        return start.id

    async def post(self, question):
        if self.approval == "auto" and isinstance(question, Approval):
            self.commit(ev.ToolCleared(id=question.call))
            return Decision(action="allow")
        self.asked.append(question)
        return None

    async def delegate(self, call, target, task):
        self.commit(ev.ToolStarted(id=call, child="child"))
