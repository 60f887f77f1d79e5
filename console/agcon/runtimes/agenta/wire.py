"""The events of Agenta's runner, which the service streams and the platform keeps as records."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from agcon.model.base import Frozen

_Count = Annotated[int, Field(ge=0)]


class Event(Frozen):
    """One of a kind that is unknown has no fields."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class Whole(Event):
    type: Literal["message", "thought"]
    text: str


class Delta(Event):
    type: Literal["message_delta", "thought_delta"]
    id: str = ""
    delta: str


class Boundary(Event):
    type: Literal["message_start", "message_end", "thought_start", "thought_end"]
    id: str = ""


class Called(Event):
    """It comes again as its arguments grow."""

    id: str | None = None
    name: str | None = None
    input: Any = None
    raw_input: Any = None

    @property
    def arguments(self) -> Any:
        return self.input if self.raw_input is None else self.raw_input


class Returned(Event):
    id: str | None = None
    output: Any = None
    data: Any = None
    is_error: bool | None = None
    denied: bool | None = None


class GatedCall(Called):
    tool_call_id: str | None = None
    resolved_name: str | None = None
    title: str | None = None


class Payload(Event):
    model_config = ConfigDict(extra="allow")

    tool_call_id: str | None = None
    tool_call: GatedCall | None = None
    tool_name: str | None = None
    input: Any = None


class Requested(Event):
    id: str
    kind: str
    payload: Payload | None = None


class Spent(Event):
    """The totals of one request so far."""

    input: _Count | None = None
    output: _Count | None = None
    total: _Count | None = None
    cost: Annotated[float, Field(ge=0, lt=10**12)] | None = None


class Attached(Event):
    url: str
    media_type: str | None = None


class ServerLeftOut(Event):
    server_name: str = "unnamed"
    message: str = ""


class Broke(Event):
    message: str = ""
    code: str | None = None


class Done(Event):
    stop_reason: str | None = None
    trace_id: str | None = None


_KINDS: dict[str, type[Event]] = {
    "message": Whole,
    "thought": Whole,
    "message_delta": Delta,
    "thought_delta": Delta,
    "message_start": Boundary,
    "message_end": Boundary,
    "thought_start": Boundary,
    "thought_end": Boundary,
    "tool_call": Called,
    "tool_result": Returned,
    "interaction_request": Requested,
    "usage": Spent,
    "file": Attached,
    "mcp_server_failed": ServerLeftOut,
    "error": Broke,
    "done": Done,
}


def event_of(frame: object) -> Event:
    """Raises `ValueError` for a frame that is malformed."""
    match frame:
        case {"type": str(kind), "data": dict(data)}:
            return _KINDS.get(kind, Event).model_validate(data | {"type": kind})
        case {"type": str(kind)} if kind not in _KINDS:
            return Event()
    raise ValueError("it is no event")
