"""The built-in tools as the model sees them. A class's docstring is its description."""

import functools
import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agcon.model.base import AgentId, JsonObject
from agcon.model.errors import suggest
from agcon.model.tools import ToolSpec
from agcon.model.values import ToolCall
from agcon.runtimes.builtin.settings import WORKSPACE
from agcon.runtimes.interface import Assignment, Target


class ToolError(Exception):
    """A call cannot be carried out. The message becomes its result."""


class Tool(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Shell(Tool):
    """Run a command. Its input is closed. It has no time limit unless timeout_s gives one."""

    command: str
    timeout_s: float | None = Field(default=None, gt=0)
    environment: str = WORKSPACE


class ReadFile(Tool):
    """Read lines of a text file. A relative path starts at the workspace."""

    path: str
    start_line: int = Field(default=1, ge=1)
    end_line: int | None = Field(default=None, ge=1)
    start_column: int = Field(default=1, ge=1, description="For the rest of a line that was cut")


class WriteFile(Tool):
    """Create a file, or replace all of its content."""

    path: str
    content: str


class EditFile(Tool):
    """Replace old_text, which must occur exactly once in the file, with new_text."""

    path: str
    old_text: str = Field(min_length=1)
    new_text: str


class Search(Tool):
    """Find the lines that match a regular expression, in a file or under a directory.

    Under a directory it skips links and what .gitignore hides. Name those to search them.
    """

    pattern: str
    path: str = "."
    glob: str | None = Field(default=None, description="Only files whose path matches, as *.log")


class AskOperator(Tool):
    """Ask the operator a question, and wait for the answer."""

    question: str = Field(min_length=1)


class Handoff(Tool):
    """Pass the conversation to another agent for good. The note says what it should do."""

    target: AgentId
    note: str = ""


class Delegate(Tool):
    """Give a task to another agent and get its answer. It sees the task and the workspace only."""

    target: AgentId
    task: str


class Resolved(Tool):
    """A call to one of the agent's resolved tools, which the host runs."""

    spec: ToolSpec


TOOLS: dict[str, type[Tool]] = {
    "shell": Shell,
    "read_file": ReadFile,
    "write_file": WriteFile,
    "edit_file": EditFile,
    "search": Search,
    "ask_operator": AskOperator,
    "handoff": Handoff,
    "delegate": Delegate,
}
READ_ONLY = frozenset({"read_file", "search", "ask_operator"})


def offered(
    targets: Sequence[Target], environments: Mapping[str, str]
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The name, description and JSON schema of each tool that this agent can use."""
    for name, tool in TOOLS.items():
        schema = tool.model_json_schema()
        fields = schema["properties"]
        if "target" in fields:
            if not targets:
                continue
            fields["target"]["enum"] = [target.id for target in targets]
            fields["target"]["description"] = "; ".join(f"{t.id}: {t.name}" for t in targets)
        if "environment" in fields and environments:
            fields["environment"]["enum"] = [WORKSPACE, *environments]
        else:
            fields.pop("environment", None)
        for part in (schema, *fields.values()):
            part.pop("title", None)
            if "anyOf" in part:  # Local servers' templates read only a plain `type`.
                part.update(part.pop("anyOf")[0])
                del part["default"]
        yield name, inspect.cleandoc(schema.pop("description")), schema


@functools.cache
def specs() -> tuple[ToolSpec, ...]:
    """Those that `tools` can choose among. `handoffs` brings the other two."""
    return tuple(
        ToolSpec(
            name=name,
            call_ref=f"builtin.{name}",
            origin="built-in",
            description=description,
            input_schema=schema,
            read_only=name in READ_ONLY,
        )
        for name, description, schema in offered((), {})
    )


def granted(task: Assignment) -> Collection[str]:
    return TOOLS if task.own_tools is None else {*task.own_tools, "handoff", "delegate"}


def parse(call: ToolCall, task: Assignment | None = None) -> Tool:
    resolved = {spec.name: spec for spec in task.tools} if task else {}
    if call.name in resolved:
        return Resolved(spec=resolved[call.name])
    if call.name not in (names := [*(granted(task) if task else TOOLS), *resolved]):
        raise ToolError(f"There is no tool '{call.name}'. {suggest(call.name, names)}")
    given = {name: value for name, value in call.arguments.items() if value is not None}
    try:
        return TOOLS[call.name].model_validate(given)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise ToolError(f"Not run, because of its arguments. {'; '.join(faults)}") from None


def title_of(arguments: JsonObject) -> str:
    for name in ("command", "pattern", "path", "question", "target"):
        if isinstance(value := arguments.get(name), str):
            return value[:500]
    return ""
