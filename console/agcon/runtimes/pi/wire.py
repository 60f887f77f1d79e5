"""What pi writes in RPC mode, and what our extension asks through it."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AliasGenerator, BeforeValidator, ConfigDict, Field, JsonValue, RootModel
from pydantic.alias_generators import to_camel

from agcon.model.base import Frozen, JsonObject
from agcon.model.usage import Tokens

NAME = "agcon"
"""Of the extension's command, its provider, its dialogs and its status line."""


class Wire(Frozen):
    model_config = ConfigDict(alias_generator=AliasGenerator(validation_alias=to_camel))


class Cost(Wire):
    total: float = 0


class Usage(Wire):
    """`input` leaves out cached tokens. pi writes zeros where a provider reported nothing."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int | None = None
    cost: Cost = Field(default_factory=Cost)

    @property
    def tokens(self) -> Tokens | None:
        tokens = Tokens(
            input=self.input + self.cache_read + self.cache_write,
            cached=self.cache_read,
            cache_written=self.cache_write,
            output=self.output,
            reasoning=self.reasoning or 0,
        )
        return tokens if tokens.input or tokens.output else None

    @property
    def dollars(self) -> Decimal | None:
        """None at zero too, which is what pi charges for a model that has no price."""
        return Decimal(f"{self.cost.total:.12f}").normalize() if self.cost.total > 0 else None


class Part(Wire):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    data: str = ""
    mime_type: str = "application/octet-stream"


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


Content = Annotated[tuple[Part, ...], BeforeValidator(_as_parts)]


class Message(Wire):
    role: str
    content: Content = ()
    stop_reason: str | None = None
    error_message: str | None = None
    usage: Usage | None = None
    tool_call_id: str | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.content if part.text.strip())

    @property
    def calls(self) -> list[Part]:
        """Those that pi goes on to run."""
        broken = self.stop_reason in ("error", "aborted")
        return [] if broken else [part for part in self.content if part.type == "toolCall"]


class Delta(Wire):
    type: str
    content_index: int = 0
    delta: str = ""


class Output(Wire):
    content: Content = ()
    details: JsonValue = None


class Compaction(Wire):
    tokens_before: int = 0
    usage: Usage | None = None


# Events


class MessageStarted(Wire):
    type: Literal["message_start"]
    message: Message


class MessageUpdated(Wire):
    type: Literal["message_update"]
    assistant_message_event: Delta


class MessageEnded(Wire):
    type: Literal["message_end"]
    message: Message


class ToolAnnounced(Wire):
    """Despite its type, this comes before the call is checked or approved."""

    type: Literal["tool_execution_start"]
    tool_call_id: str
    tool_name: str
    args: JsonValue = None


class ToolUpdated(Wire):
    type: Literal["tool_execution_update"]
    tool_call_id: str
    partial_result: Output
    """All of the output so far."""


class ToolFinished(Wire):
    type: Literal["tool_execution_end"]
    tool_call_id: str
    result: Output
    is_error: bool = False


class Retrying(Wire):
    type: Literal["auto_retry_start"]
    attempt: int
    max_attempts: int
    delay_ms: float
    error_message: str = ""


class Compacted(Wire):
    type: Literal["compaction_end"]
    result: Compaction | None = None
    aborted: bool = False
    error_message: str | None = None


class ExtensionFailed(Wire):
    type: Literal["extension_error"]
    extension_path: str = ""
    error: str = ""


class Settled(Wire):
    """pi will not go on by itself. `agent_end` comes after every attempt, and tells nothing."""

    type: Literal["agent_settled"]


class Dialog(Wire):
    """An extension's request to the screen. Only some methods wait for an answer."""

    type: Literal["extension_ui_request"]
    method: str
    title: str = ""
    message: str = ""
    placeholder: str | None = None
    prefill: str | None = None
    options: tuple[str, ...] = ()
    timeout: float | None = None
    notify_type: str | None = None
    status_key: str | None = None
    status_text: str | None = None


Event = (
    MessageStarted
    | MessageUpdated
    | MessageEnded
    | ToolAnnounced
    | ToolUpdated
    | ToolFinished
    | Retrying
    | Compacted
    | ExtensionFailed
    | Settled
    | Dialog
)


class AnyEvent(RootModel[Annotated[Event, Field(discriminator="type")]]):
    model_config = ConfigDict(defer_build=True)


# From our extension


class Spawned(Wire):
    id: str
    pid: int = Field(gt=1)
    marker: str


class Change(Wire):
    path: str
    before: str
    after: str


class Plain(Wire):
    kind: Literal["setup", "ready", "mail"]


class MayRun(Wire):
    kind: Literal["call"]
    id: str
    name: str
    input: JsonObject
    parent: str | None = None
    origin: Literal["pi", "agcon", "other"] = "other"
    """Whose tool it is."""
    change: Change | None = None


class Edited(Wire):
    kind: Literal["edited"]
    id: str
    change: Change | None = None


class HandOver(Wire):
    kind: Literal["hand_over"]
    id: str


class MayCallModel(Wire):
    kind: Literal["model_call"]
    session: str | None = None
    provider: str
    model: str
    context_window: int | None = None
    compaction: bool


Request = Plain | MayRun | Edited | HandOver | MayCallModel


class AnyRequest(RootModel[Annotated[Request, Field(discriminator="kind")]]):
    model_config = ConfigDict(defer_build=True)
