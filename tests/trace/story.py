"""Records written by hand, one second apart, for testing folds without a host."""

from decimal import Decimal

from agcon.model import events as ev
from agcon.model.inbox import Decision, Item
from agcon.model.usage import Tokens
from agcon.model.values import Parent, ToolCall, ToolResult, Workspace


class Story:
    """One conversation. Its children share its log."""

    def __init__(self, name="root", agent="a", log=None, parent=None, at=1_000.0):
        self.id, self.agent, self.execution = name, agent, None
        self.log = [] if log is None else log
        self._first = at
        workspace = Workspace(kind="unavailable")
        self.add(
            ev.ConversationCreated(agent=agent, title=name, workspace=workspace, parent=parent)
        )

    @property
    def now(self):
        return self.log[-1].at if self.log else self._first - 1

    @property
    def records(self):
        return [record for record in self.log if record.conversation == self.id]

    def add(self, event, after=1):
        if isinstance(event, ev.ExecutionStarted):
            self.execution = event.id
        place = {"conversation": self.id, "agent": self.agent, "execution": self.execution}
        self.log.append(ev.Record(seq=len(self.log) + 1, at=self.now + after, event=event, **place))
        if isinstance(event, ev.HandedOff):
            self.agent = event.target
        return getattr(event, "id", None)

    def begin(self, prompt="go"):
        execution = self.add(ev.ExecutionStarted())
        self.add(ev.MessageDelivered(text=prompt, origin="operator"), after=0)
        return execution

    def call(self, model="m", tokens=100, cost="0.1", seconds=1, inferred=False):
        call = self.add(ev.ModelCallStarted(model=model, inferred=inferred), after=0)
        used = None if tokens is None else Tokens(input=tokens)
        paid = None if cost is None else Decimal(cost)
        self.add(ev.ModelCallEnded(id=call, tokens=used, cost=paid), after=seconds)
        return call

    def propose(self, name="shell", owned=True):
        call = ToolCall(name=name, arguments={"command": "ls"}, title="ls", owned=owned)
        return self.add(ev.ToolProposed(call=call))

    def finish(self, tool, outcome="ok", output="", after=1):
        self.add(ev.ToolEnded(id=tool, result=ToolResult(outcome=outcome, output=output)), after)

    def ask(self, call=None, kind="approval", held=False):
        name = f"item{len(self.log)}"
        about = {"conversation": self.id, "agent": self.agent, "call": call, "held": held}
        item = Item(id=name, kind=kind, title="May I?", actions=(), opened_at=self.now, **about)
        return self.add(ev.ItemOpened(id=name, item=item))

    def settle(self, item, after=1):
        self.add(ev.ItemSettled(id=item, decision=Decision(action="allow")), after)

    def pause(self, **details):
        self.add(ev.ExecutionPaused(id=self.execution, **details), after=0)

    def resume(self, after=0):
        self.add(ev.ExecutionResumed(id=self.execution), after)

    def lose(self, after):
        lost = {"state": "pending", "reason": "The host ended.", "last_seen_at": self.now}
        self.add(ev.ExecutionLost(id=self.execution, **lost), after)

    def end(self, state="completed", **details):
        self.add(ev.ExecutionEnded(id=self.execution, state=state, **details), after=0)

    def delegate(self, name):
        call = self.propose("delegate")
        child = Story(name, "helper", self.log, Parent(conversation=self.id, call=call))
        self.add(ev.ToolStarted(id=call, child=name), after=0)
        child.begin()
        return call, child
