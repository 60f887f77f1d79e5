"""What an ADK server sends. Unknown keys are kept, so that a history can be copied whole."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic.alias_generators import to_camel

from agcon.model.base import EntryId, JsonObject
from agcon.model.usage import Tokens
from agcon.runtimes.ids import digest_of, entry_id

USER = "user"
CONFIRMATION = "adk_request_confirmation"
CREDENTIAL = "adk_request_credential"
ABORTED = "INVOCATION_ABORTED"
HANDOFF = "agcon-handoff"
"""The invocation of the event that seeds a session for one of its agents."""


class Shape(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="allow",
        alias_generator=to_camel,
        populate_by_name=True,
        defer_build=True,
    )

    def sendable(self) -> JsonObject:
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)


Moment = Annotated[float, AfterValidator(lambda at: at if 0 < at < 2**33 else 0.0)]


class FunctionCall(Shape):
    id: str = ""
    name: str = ""
    args: dict[str, Any] = Field(default_factory=dict)


class FunctionResponse(Shape):
    id: str = ""
    name: str = ""
    response: dict[str, Any] = Field(default_factory=dict)


class Blob(Shape):
    data: str = ""
    mime_type: str = "application/octet-stream"


class FileData(Shape):
    file_uri: str = ""


class Code(Shape):
    code: str = ""


class CodeResult(Shape):
    output: str = ""


class Part(Shape):
    text: str | None = None
    thought: bool | None = None
    function_call: FunctionCall | None = None
    function_response: FunctionResponse | None = None
    inline_data: Blob | None = None
    file_data: FileData | None = None
    executable_code: Code | None = None
    code_execution_result: CodeResult | None = None


class Content(Shape):
    role: str = USER
    parts: tuple[Part, ...] = ()


class Usage(Shape):
    prompt_token_count: int | None = None
    tool_use_prompt_token_count: int = 0
    cached_content_token_count: int = 0
    candidates_token_count: int = 0
    thoughts_token_count: int = 0
    total_token_count: int = 0

    @property
    def tokens(self) -> Tokens | None:
        if self.prompt_token_count is None:
            return None
        sent = self.prompt_token_count + self.tool_use_prompt_token_count
        output, thoughts = self.candidates_token_count, self.thoughts_token_count
        # Gemini counts thoughts beside the candidates, and the other providers among them.
        if self.total_token_count >= sent + output + thoughts:
            output += thoughts
        cached = self.cached_content_token_count
        return Tokens(input=sent, cached=cached, output=output, reasoning=thoughts)


class Actions(Shape):
    transfer_to_agent: str | None = None
    requested_tool_confirmations: dict[str, Any] = Field(default_factory=dict)
    requested_auth_configs: dict[str, Any] = Field(default_factory=dict)
    skip_summarization: bool = False
    escalate: bool = False
    end_of_agent: bool = False
    agent_state: Any = None
    rewind_before_invocation_id: str | None = None


class Event(Shape):
    id: str
    author: str
    invocation_id: str = ""
    timestamp: Moment = 0.0
    partial: bool = False
    content: Content | None = None
    actions: Actions = Field(default_factory=Actions)
    long_running_tool_ids: tuple[str, ...] = ()
    model_version: str | None = None
    finish_reason: str | None = None
    usage_metadata: Usage | None = None
    error_code: str | None = None
    error_message: str | None = None
    custom_metadata: dict[str, Any] = Field(default_factory=dict)

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.content.parts if self.content else ()

    @property
    def calls(self) -> list[FunctionCall]:
        return [part.function_call for part in self.parts if part.function_call]

    @property
    def responses(self) -> list[FunctionResponse]:
        return [part.function_response for part in self.parts if part.function_response]

    @property
    def texts(self) -> list[str]:
        return [part.text for part in self.parts if part.text and not part.thought]

    @property
    def is_prompt(self) -> bool:
        """A user's message that begins an invocation."""
        return self.author == USER and bool(self.parts) and not self.responses

    @property
    def is_model_reply(self) -> bool:
        return not self.partial and bool(self.finish_reason or self.model_version)

    @property
    def is_turn_total(self) -> bool:
        """VeADK's `codex` and `piagent` close a turn with all of its text and all of its usage."""
        return not (self.partial or self.is_model_reply) and self.usage_metadata is not None

    @property
    def is_unreadable(self) -> bool:
        return not self.author

    @property
    def digest(self) -> str:
        return digest_of(self.id)

    def entry(self, *what: object) -> EntryId:
        """The id of something in it, which is the same at every reading."""
        return entry_id(self.id, *what)


class Session(Shape):
    id: str
    state: dict[str, Any] = Field(default_factory=dict)
    events: tuple[Event, ...] = ()
    last_update_time: Moment = 0.0

    @field_validator("events", mode="before")
    @classmethod
    def _each_by_itself(cls, events: object) -> object:
        return [_readable(one) for one in events] if isinstance(events, list) else events


class TreeAgent(Shape):
    sub_agents: tuple[str, ...] = ()


class Tree(Shape):
    """Only agents with a model are listed, so a workflow at the root is not among them."""

    root_agent_name: str
    agents: dict[str, TreeAgent] = Field(default_factory=dict)


def _readable(stored: object) -> Event:
    """An event that cannot be read costs only itself."""
    try:
        return Event.model_validate(stored)
    except ValidationError:
        return Event(id=digest_of(stored), author="")
