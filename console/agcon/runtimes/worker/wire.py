"""`Turn` as messages. The host asks the worker to run, and the worker calls back."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from agcon.model.base import AgentId, EntryId, Frozen
from agcon.model.entries import Entry
from agcon.model.events import RuntimeEvent
from agcon.model.inbox import Decision
from agcon.model.values import Channel, Message, ToolResult
from agcon.runtimes.interface import Ask, Outcome


class Report(Frozen):
    method: Literal["report"] = "report"
    events: tuple[RuntimeEvent, ...]


class Write(Frozen):
    method: Literal["write"] = "write"
    block: EntryId
    channel: Channel
    text: str
    model_call: EntryId | None


class Moved(Frozen):
    method: Literal["moved"] = "moved"
    member: AgentId


class Pulse(Frozen):
    method: Literal["pulse"] = "pulse"


class Record(Frozen):
    method: Literal["record"] = "record"
    events: tuple[RuntimeEvent, ...]


class History(Frozen):
    method: Literal["history"] = "history"


class TakeMessages(Frozen):
    method: Literal["take_messages"] = "take_messages"
    wait: bool


class BeginModelCall(Frozen):
    method: Literal["begin_model_call"] = "begin_model_call"
    model: str
    inferred: bool


class MaySpend(Frozen):
    method: Literal["may_spend"] = "may_spend"
    model: str


class Consult(Frozen):
    method: Literal["consult"] = "consult"
    question: Ask
    hold: bool


class RunTool(Frozen):
    method: Literal["run_tool"] = "run_tool"
    call: EntryId


class Delegate(Frozen):
    method: Literal["delegate"] = "delegate"
    call: EntryId
    target: AgentId
    task: str


Note = Report | Write | Moved | Pulse
Query = Record | History | TakeMessages | BeginModelCall | MaySpend | Consult | RunTool | Delegate


class Callback(Frozen):
    run: int
    message: Annotated[Note | Query, Field(discriminator="method")]


class Answer(Frozen):
    """The reply to a query. Each query fills at most one field."""

    history: tuple[Entry, ...] = ()
    messages: tuple[Message, ...] = ()
    model_call: EntryId | None = None
    allowed: bool = False
    decision: Decision | None = None
    result: ToolResult | None = None


OUTCOME: TypeAdapter[Outcome | None] = TypeAdapter(Outcome | None)
"""The reply to `run`. None means that it was cancelled."""
