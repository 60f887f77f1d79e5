"""The frames of protocol version 1, as far as agcon reads them. Other fields are ignored."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WrapValidator
from pydantic.alias_generators import to_camel
from pydantic_core.core_schema import ValidatorFunctionWrapHandler

PROTOCOL_VERSION = 1
AUTH_REQUIRED = -32000

T = TypeVar("T")


def _none_if_invalid(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return None


Extra = Annotated[T | None, WrapValidator(_none_if_invalid)]
"""A detail that is not worth losing its frame over."""

Count = Annotated[int, Field(ge=0, lt=10**12)]


class Frame(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, defer_build=True)


# Starting


class SessionCapabilities(Frame):
    resume: Frame | bool | None = None


class AgentCapabilities(Frame):
    load_session: Extra[bool] = None
    session_capabilities: Extra[SessionCapabilities] = None


class AuthMethod(Frame):
    id: str
    name: str
    description: str | None = None


class Greeting(Frame):
    protocol_version: int
    agent_capabilities: Extra[AgentCapabilities] = None
    auth_methods: Extra[tuple[AuthMethod, ...]] = None

    @property
    def ways_to_restore(self) -> list[str]:
        """Methods, the best first: `resume` spares a replay of the whole history."""
        can = self.agent_capabilities or AgentCapabilities()
        resumes = can.session_capabilities and can.session_capabilities.resume
        offered = {"session/resume": resumes, "session/load": can.load_session}
        return [method for method, works in offered.items() if works]


class ConfigOption(Frame):
    category: str | None = None
    current_value: str | bool | None = None


class Models(Frame):
    current_model_id: str


class SessionState(Frame):
    config_options: Extra[tuple[ConfigOption, ...]] = None
    models: Extra[Models] = None

    @property
    def model(self) -> str | None:
        for option in self.config_options or ():
            if option.category == "model" and isinstance(option.current_value, str):
                return option.current_value
        return self.models.current_model_id if self.models else None


class NewSession(SessionState):
    session_id: str


# Content


class Resource(Frame):
    uri: str = ""
    mime_type: str | None = None
    text: str | None = None
    blob: str | None = None


class Content(Frame):
    """Text, an image, audio, a resource, or a link to one."""

    type: str
    text: str = ""
    data: str | None = None
    mime_type: str | None = None
    uri: str | None = None
    resource: Resource | None = None


class ToolContent(Frame):
    """Content, a diff, or a terminal."""

    type: str
    content: Content | None = None
    path: str = ""
    old_text: str | None = None
    new_text: str | None = None


# Updates


class Chunk(Frame):
    content: Content
    message_id: Extra[str] = None


class Location(Frame):
    path: str


class TerminalOutput(Frame):
    data: str


class ToolMeta(Frame):
    terminal_output: TerminalOutput | None = Field(default=None, alias="terminal_output")


class ToolUpdate(Frame):
    """What is None has not changed."""

    tool_call_id: str
    title: Extra[str] = None
    name: Extra[str] = None
    kind: Extra[str] = None
    status: Extra[str] = None
    content: tuple[ToolContent, ...] | None = None
    locations: Extra[tuple[Location, ...]] = None
    raw_input: Any = None
    raw_output: Any = None
    meta: Extra[ToolMeta] = Field(default=None, alias="_meta")


class PlanEntry(Frame):
    content: str
    status: Extra[Literal["pending", "in_progress", "completed"]] = None


class Plan(Frame):
    entries: tuple[PlanEntry, ...]


class Cost(Frame):
    amount: float = Field(ge=0, lt=10**9)
    currency: str


class UsageUpdate(Frame):
    used: Extra[Count] = None
    size: Extra[Count] = None
    cost: Extra[Cost] = None


class ModeUpdate(Frame):
    current_mode_id: str


# Permissions, and the end of a prompt


class Option(Frame):
    option_id: str
    kind: str
    name: str = ""


class PermissionRequest(Frame):
    tool_call: ToolUpdate
    options: tuple[Option, ...]

    def option(self, kind: str) -> Option | None:
        """Ids differ from agent to agent. Kinds do not."""
        return next((option for option in self.options if option.kind == kind), None)


class TokenUsage(Frame):
    input_tokens: Count
    output_tokens: Count
    total_tokens: Count | None = None
    thought_tokens: Count | None = None
    cached_read_tokens: Count | None = None
    cached_write_tokens: Count | None = None


class PromptReply(Frame):
    stop_reason: str
    usage: Extra[TokenUsage] = None
