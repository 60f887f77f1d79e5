"""AX's messages as protobuf's JSON has them, which is how both frames and the log are read."""

from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, Field

from agcon.model.base import Frozen
from agcon.runtimes.arguments import plain_json


def _tidy(value: Any) -> Any:
    """A Struct keeps no order, and holds every number as a double."""
    match value:
        case dict():
            return {name: _tidy(value[name]) for name in sorted(value)}
        case list():
            return [_tidy(one) for one in value]
        case float() if value.is_integer() and abs(value) <= 2**53:
            return int(value)
    return value


Struct = Annotated[dict[str, Any], AfterValidator(lambda fields: _tidy(plain_json(fields)))]


class Text(Frozen):
    text: str = ""


class ThoughtSummary(Frozen):
    text: Text = Text()


class Thought(Frozen):
    summary: tuple[ThoughtSummary, ...] = ()


class Media(Frozen):
    mime_type: str | int = ""
    """A name such as `TYPE_PNG`, or the number of one that is newer than our `.proto`."""
    data: str = ""
    uri: str = ""


class Function(Frozen):
    name: str = ""
    arguments: Struct = Field(default_factory=dict)
    response: Struct = Field(default_factory=dict)


class ToolCall(Frozen):
    id: str = ""
    function_call: Function = Function()


class ToolResult(Frozen):
    call_id: str = ""
    function_result: Function = Function()


class Confirmation(Frozen):
    id: str = ""
    question: str = ""
    approval: dict[str, bool] | None = None
    decline: dict[str, bool] | None = None


class Content(Frozen):
    text: Text | None = None
    thought: Thought | None = None
    image: Media | None = None
    audio: Media | None = None
    document: Media | None = None
    video: Media | None = None
    tool_call: ToolCall | None = None
    tool_result: ToolResult | None = None
    confirmation: Confirmation | None = None


class Message(Frozen):
    role: str = ""
    content: Content = Content()


class Step(Frozen):
    """A frame of `Exec`, or a row of the log. Only a row has a state and a harness."""

    number: int = Field(default=0, validation_alias=AliasChoices("step", "seq"))
    messages: tuple[Message, ...] = Field(
        default=(), validation_alias=AliasChoices("outputs", "messages")
    )
    harness_id: str = ""
    state: str | int = ""

    @property
    def completes(self) -> bool:
        return self.state == "STATE_COMPLETED"

    def is_input(self, saying: str) -> bool:
        """Whether it is a client's input that holds those words, which may be none."""
        given = [one.content for one in self.messages if one.role == "user"]
        texts = (one.text.text if one.text else "" for one in given if not one.tool_result)
        return any(saying in text for text in texts)


def words(text: str) -> Message:
    return Message(role="user", content=Content(text=Text(text=text)))


def answer(confirmation: str, *, approved: bool) -> Message:
    decided = Confirmation(
        id=confirmation,
        approval={"approved": True} if approved else None,
        decline=None if approved else {"declined": True},
    )
    return Message(role="user", content=Content(confirmation=decided))
