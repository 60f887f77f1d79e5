"""The app server's frames, as far as agcon reads them. Other fields are ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from agcon.model.usage import Tokens

Count = Annotated[int, Field(ge=0, lt=10**12)]


class Frame(BaseModel):
    """The rollout file has some of the same shapes, in snake case."""

    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, populate_by_name=True, defer_build=True
    )


class ChangeKind(Frame):
    type: str
    move_path: str | None = None


class Change(Frame):
    path: str
    kind: ChangeKind
    diff: str = ""


class AgentState(Frame):
    status: str
    message: str | None = None


class Item(Frame):
    """Any kind of item. Each sets the fields that are its own."""

    type: str
    id: str
    status: str | None = None
    client_id: str | None = None
    text: str = ""
    phase: str | None = None
    summary: list[str] | None = None
    command: str = ""
    cwd: str | None = None
    process_id: str | None = None
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: tuple[Change, ...] = ()
    server: str = ""
    tool: str = ""
    arguments: Any = None
    read_only_hint: bool | None = None
    result: Any = None
    error: Any = None
    content_items: Any = None
    prompt: str | None = None
    receiver_thread_ids: tuple[str, ...] = ()
    agents_states: dict[str, AgentState] = Field(default_factory=dict)
    agent_thread_id: str | None = None
    query: str = ""
    path: str = ""
    saved_path: str | None = None
    revised_prompt: str | None = None


class TurnError(Frame):
    message: str
    codex_error_info: Any = None
    additional_details: str | None = None


class Turn(Frame):
    id: str
    root_turn_id: str | None = None
    status: str
    error: TurnError | None = None
    completed_at: int | None = None
    """None for a turn whose process died, which reads as `interrupted` too."""
    items: tuple[Item, ...] = ()


class Turns(Frame):
    data: tuple[Turn, ...] = ()


class Status(Frame):
    type: str


class Thread(Frame):
    id: str
    path: str | None = None
    status: Status


class Sandbox(Frame):
    type: str
    network_access: bool | str = False


class Opened(Frame):
    """The reply to `thread/start`, `thread/resume` and `thread/fork`."""

    thread: Thread
    model: str
    model_provider: str
    approval_policy: Any
    sandbox: Sandbox
    initial_turns_page: Turns | None = None

    @property
    def latest(self) -> Turn | None:
        return next(iter(self.initial_turns_page.data), None) if self.initial_turns_page else None


class Counts(Frame):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0
    reasoning_output_tokens: Count = 0
    total_tokens: Count = 0

    @property
    def tokens(self) -> Tokens:
        return Tokens(
            input=self.input_tokens,
            cached=self.cached_input_tokens,
            cache_written=self.cache_write_input_tokens,
            output=self.output_tokens,
            reasoning=self.reasoning_output_tokens,
        )


class Usage(Frame):
    total: Counts
    last: Counts
    model_context_window: Count | None = None


class PlanStep(Frame):
    step: str
    status: Literal["pending", "inProgress", "completed"]


class Notification(Frame):
    thread_id: str | None = None
    turn_id: str | None = None
    item_id: str = ""
    turn: Turn | None = None
    item: Item | None = None
    delta: str = ""
    token_usage: Usage | None = None
    plan: tuple[PlanStep, ...] = ()
    error: TurnError | None = None
    will_retry: bool = False
    message: str = ""
    summary: str = ""
    to_model: str = ""


class Option(Frame):
    label: str
    description: str = ""


class Question(Frame):
    id: str
    question: str
    is_secret: bool = False
    options: tuple[Option, ...] | None = None


class Request(Frame):
    """Any request of the server's."""

    thread_id: str
    item_id: str = ""
    call_id: str = ""
    kind: str = "command"
    command: str | None = None
    cwd: str | None = None
    reason: str | None = None
    grant_root: str | None = None
    network_approval_context: Any = None
    additional_permissions: Any = None
    permissions: Any = None
    questions: tuple[Question, ...] = ()
    tool: str = ""
    arguments: Any = None
    server_name: str = ""
    mode: str = ""
    message: str = ""
    url: str = ""
    requested_schema: Any = None
    meta: Any = Field(default=None, alias="_meta")


class Config(BaseModel):
    """Codex's own settings in force, which keep the spelling of its file."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    model_provider: str | None = None
    sandbox_mode: str | None = None
    default_permissions: str | None = None
    developer_instructions: str | None = None
    mcp_servers: dict[str, Any] | None = None
