"""A2A's JSON, as protocols 1.0 and 0.3 both spell it."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, AliasPath, BeforeValidator, ConfigDict, Field, JsonValue
from pydantic.alias_generators import to_camel

from agcon.model.base import Frozen
from agcon.runtimes.attachments import decoded

Id = Annotated[str, Field(min_length=1, max_length=1_000)]
Version = Literal["1.0", "0.3"]


class Wire(Frozen):
    model_config = ConfigDict(alias_generator=to_camel)


def _word(name: object) -> object:
    """`TASK_STATE_INPUT_REQUIRED` as `input-required`, and `ROLE_USER` as `user`."""
    if not isinstance(name, str):
        return name
    return name.removeprefix("TASK_STATE_").removeprefix("ROLE_").lower().replace("_", "-")


def _bytes(text: object) -> object:
    return decoded(text) if isinstance(text, str) else text


def _either(new: str, old: str) -> Any:
    return Field(default=None, validation_alias=AliasChoices(new, AliasPath("file", old)))


_Word = Annotated[str, BeforeValidator(_word)]


class Part(Wire):
    text: str | None = None
    data: JsonValue = None
    raw: Annotated[bytes | None, BeforeValidator(_bytes)] = _either("raw", "bytes")
    url: str | None = _either("url", "uri")
    filename: str | None = _either("filename", "name")
    media_type: str | None = _either("mediaType", "mimeType")


class Message(Wire):
    message_id: str = ""
    role: _Word = "agent"
    parts: tuple[Part, ...] = ()
    context_id: str | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.text)


class Status(Wire):
    state: _Word = "unspecified"
    message: Message | None = None
    timestamp: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.state in ("completed", "failed", "canceled", "rejected")

    @property
    def waits(self) -> bool:
        return self.state in ("input-required", "auth-required")


class Artifact(Wire):
    artifact_id: str = ""
    name: str | None = None
    parts: tuple[Part, ...] = ()


class Task(Wire):
    id: Id
    context_id: str | None = None
    status: Status
    artifacts: tuple[Artifact, ...] | None = None
    history: tuple[Message, ...] | None = None


class StatusUpdate(Wire):
    task_id: Id
    context_id: str | None = None
    status: Status


class ArtifactUpdate(Wire):
    task_id: Id
    context_id: str | None = None
    artifact: Artifact
    append: bool | None = None
    last_chunk: bool | None = None


class Page(Wire):
    tasks: tuple[Task, ...] = ()
    next_page_token: str | None = None


class Interface(Wire):
    url: str
    binding: str = Field("JSONRPC", validation_alias=AliasChoices("protocolBinding", "transport"))
    protocol_version: str = "0.3"
    tenant: str | None = None


class Card(Wire):
    name: str
    streams: bool | None = Field(None, validation_alias=AliasPath("capabilities", "streaming"))
    supported_interfaces: tuple[Interface, ...] = ()
    url: str | None = None
    preferred_transport: str = "JSONRPC"
    protocol_version: str = "0.3"
    additional_interfaces: tuple[Interface, ...] | None = None

    @property
    def interfaces(self) -> tuple[Interface, ...]:
        if self.supported_interfaces or self.url is None:
            return self.supported_interfaces
        main = Interface.model_validate({"url": self.url, "transport": self.preferred_transport})
        version = {"protocol_version": self.protocol_version}
        listed = (main, *(self.additional_interfaces or ()))
        return tuple(one.model_copy(update=version) for one in listed)


Event = Task | Message | StatusUpdate | ArtifactUpdate

_EVENTS: dict[tuple[str, str], type[Event]] = {
    ("task", "task"): Task,
    ("message", "message"): Message,
    ("statusUpdate", "status-update"): StatusUpdate,
    ("artifactUpdate", "artifact-update"): ArtifactUpdate,
}


def event_of(result: object) -> Event:
    """Raises `ValueError`."""
    if isinstance(result, dict):
        for (key, kind), event in _EVENTS.items():
            if result.get("kind") == kind:
                return event.model_validate(result)
            if key in result:
                return event.model_validate(result[key])
    raise ValueError("no event")


def message_of(
    version: Version, name: str, text: str, context: str | None, task: str | None
) -> dict[str, Any]:
    place = {key: value for key, value in (("contextId", context), ("taskId", task)) if value}
    if version == "1.0":
        return {"messageId": name, "role": "ROLE_USER", "parts": [{"text": text}], **place}
    parts = [{"kind": "text", "text": text}]
    return {"kind": "message", "messageId": name, "role": "user", "parts": parts, **place}
