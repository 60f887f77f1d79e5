"""The tables that declare tools: `[tools.NAME]`, `[mcp.NAME]` and `[gateway]`."""

import json
import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from agcon.model.base import JsonObject
from agcon.model.secrets import SecretName
from agcon.model.usage import NOT_A_SWITCH
from agcon.runtimes.endpoints import Address
from agcon.runtimes.interface import RuntimeSettings
from agcon.runtimes.tools import templates

_Seconds = Annotated[float, NOT_A_SWITCH, Field(gt=0, allow_inf_nan=False)]


def _without_a_login(url: str) -> str:
    if "@" in urlsplit(url).netloc:
        raise ValueError("must hold no user or password. Name a secret instead")
    return url


_Url = Annotated[Address, AfterValidator(_without_a_login)]


class _Declared(RuntimeSettings, defer_build=True):
    """Later fields are checked against earlier ones, so their order matters."""

    secrets: tuple[SecretName, ...] = ()
    env: dict[str, str] = Field(default_factory=dict)

    @field_validator("env")
    @classmethod
    def _knows_its_placeholders(cls, env: dict[str, str], so_far: ValidationInfo) -> dict[str, str]:
        for name, value in env.items():
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise ValueError(f"'{name}' cannot name a variable")
            known = [*so_far.data.get("secrets", ()), *templates.PLACES]
            templates.require_known(value, known, "is not among its secrets")
        return env


class CommandTool(_Declared):
    description: str = Field(min_length=1)
    input_schema: JsonObject = Field(default_factory=dict, validate_default=True)
    command: tuple[str, ...] = Field(min_length=1)
    save_to: str | None = Field(default=None, min_length=1)
    read_only: bool = Field(default=False, strict=True)
    timeout_s: _Seconds | None = None

    @field_validator("input_schema", mode="before")
    @classmethod
    def _a_closed_object(cls, schema: Any) -> Any:
        """It may be JSON in a string. An argument that it does not name is a model's slip."""
        try:
            schema = json.loads(schema if isinstance(schema, str) else json.dumps(schema))
        except (ValueError, TypeError, RecursionError) as error:
            raise ValueError(f"not valid JSON: {error}") from None
        if not isinstance(schema, dict):
            return schema
        properties, required = schema.get("properties", {}), schema.get("required", [])
        if not (isinstance(properties, dict) and isinstance(required, list)):
            raise ValueError("properties has to be a table, and required a list")
        for name, one in properties.items():
            if not isinstance(one, dict):
                raise ValueError(f'give {name} as a table, such as {{ type = "string" }}')
            if name in templates.PLACES:
                raise ValueError(f"{{{name}}} is agcon's to fill. Rename that argument")
        for name in required:
            if not isinstance(name, str) or name not in properties:
                raise ValueError(f"{name!r} is required, but is not among its properties")
        return {"type": "object", "properties": {}, "additionalProperties": False} | schema

    @field_validator("command")
    @classmethod
    def _takes_data_only(cls, command: tuple[str, ...], so_far: ValidationInfo) -> tuple[str, ...]:
        if (schema := so_far.data.get("input_schema")) is not None:
            templates.require_data_only(command, [*schema["properties"]], _sure(schema))
        return _findable(command)

    @field_validator("save_to")
    @classmethod
    def _lies_in_the_workspace(cls, path: str, so_far: ValidationInfo) -> str:
        if path.startswith(("/", "~")) or path.endswith("/") or ".." in path.split("/"):
            raise ValueError("expected a file in the workspace, such as logs/{name}.log")
        if (schema := so_far.data.get("input_schema")) is not None:
            templates.require_known(path, _sure(schema), "is no argument that always has a value")
        return path

    @property
    def defaults(self) -> JsonObject:
        return {name: one["default"] for name, one in self._arguments.items() if "default" in one}

    @property
    def enumerated(self) -> list[str]:
        return [name for name, one in self._arguments.items() if one.keys() & {"enum", "const"}]

    @property
    def _arguments(self) -> dict[str, Any]:
        properties = self.input_schema["properties"]
        assert isinstance(properties, dict)
        return properties


class McpServer(_Declared):
    command: tuple[str, ...] | None = Field(default=None, min_length=1)
    url: _Url | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    read_only: tuple[str, ...] = ()
    """Its tools that are, by the server's own names for them."""
    trust_hints: bool = Field(default=False, strict=True)
    """Takes the server's word for which tools are read-only."""
    start_timeout_s: _Seconds = 60

    @field_validator("command")
    @classmethod
    def _knows_its_places(cls, command: tuple[str, ...]) -> tuple[str, ...]:
        for word in command:
            templates.require_known(word, templates.PLACES, "is not a placeholder")
        return _findable(command)

    @field_validator("headers")
    @classmethod
    def _names_secrets(cls, headers: dict[str, str], so_far: ValidationInfo) -> dict[str, str]:
        for name, value in headers.items():
            if not (re.fullmatch(r"[A-Za-z0-9_.-]+", name) and value.isprintable()):
                raise ValueError(f"'{name}' is not a valid header")
            known = so_far.data.get("secrets", ())
            templates.require_known(value, known, "is not among its secrets")
        return headers

    @model_validator(mode="after")
    def _has_one_way_to_it(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give exactly one of command and url")
        if self.headers if self.command else self.env:
            raise ValueError("headers go with url, and env goes with command")
        sent = {name for value in self.headers.values() for name in templates.names_in(value)}
        if self.url and (unsent := [name for name in self.secrets if name not in sent]):
            example = f'headers = {{ Authorization = "Bearer {{{unsent[0]}}}" }}'
            raise ValueError(f"no header sends {unsent[0]}. Add one, such as {example}")
        return self


class GatewayKeys(RuntimeSettings, defer_build=True):
    url: _Url
    """Of Agenta's API, such as `https://HOST/api`."""
    secret: SecretName | None = None
    """Holds its API key."""
    project: str | None = None
    providers: tuple[str, ...] = ("composio",)


class Declarations(RuntimeSettings, defer_build=True):
    tools: dict[str, CommandTool] = Field(default_factory=dict)
    mcp: dict[str, McpServer] = Field(default_factory=dict)
    gateway: GatewayKeys | None = None


def _sure(schema: dict[str, Any]) -> list[str]:
    """The arguments that have a value in every call."""
    defaulted = (name for name, one in schema["properties"].items() if "default" in one)
    return [*schema.get("required", ()), *defaulted]


def _findable(command: tuple[str, ...]) -> tuple[str, ...]:
    """A relative path would start at the workspace, where the agent could put anything."""
    if "\0" in "".join(command):
        raise ValueError("a word cannot hold a zero byte")
    if "/" in command[0] and not command[0].startswith(("/", "~/", "{")):
        raise ValueError(
            f"give '{command[0]}' as a name on PATH, a full path, or a path from {{settings_dir}}"
        )
    return command
