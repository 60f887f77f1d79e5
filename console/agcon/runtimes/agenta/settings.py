"""The keys of an `agenta` agent. No address has a default."""

import uuid
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, field_validator, model_validator

from agcon.model.base import JsonObject
from agcon.runtimes.endpoints import Address
from agcon.runtimes.transport.http import ServerSettings

_PLACES = {
    "instructions": ("instructions", "agents_md"),
    "provider": ("llm", "provider"),
    "model": ("llm", "model"),
    "harness": ("harness", "kind"),
    "sandbox": ("sandbox", "kind"),
    "permissions": ("runner", "permissions", "default"),
}
"""Where each key goes in Agenta's agent template."""


def _an_id(text: str) -> str:
    try:
        return str(uuid.UUID(text))
    except ValueError:
        raise ValueError("expected its id in Agenta, which is a UUID") from None


_Id = Annotated[str, AfterValidator(_an_id)]
_Name = Annotated[str, Field(pattern=r"^\S+$")]


class AgentaSettings(ServerSettings):
    platform_url: Address | None = None
    project: _Id | None = None
    revision: _Id | None = None
    """An agent that is stored in Agenta, which brings its own template."""
    instructions: str | None = None
    provider: _Name | None = None
    model: _Name | None = None
    harness: _Name | None = None
    sandbox: _Name | None = None
    permissions: Literal["allow", "allow_reads", "ask", "deny"] | None = None
    template: JsonObject = Field(default_factory=dict)
    """The rest of the agent template, in Agenta's own words."""

    @property
    def query(self) -> dict[str, str]:
        return {"project_id": self.project} if self.project else {}

    @property
    def platform(self) -> ServerSettings | None:
        """It takes the same key as the service."""
        if self.platform_url is None:
            return None
        shared = self.model_dump(include=set(ServerSettings.model_fields), exclude_defaults=True)
        return ServerSettings.model_validate(shared | {"url": self.platform_url})

    def whole_template(self) -> dict[str, Any]:
        whole: dict[str, Any] = self.model_dump()["template"]
        for key, (*path, last) in _PLACES.items():
            section = whole
            for depth, name in enumerate(path, 1):
                if not isinstance(section := section.setdefault(name, {}), dict):
                    raise ValueError(f"template.{'.'.join(path[:depth])} has to be a table")
            if last in section:
                raise ValueError(f"give template.{'.'.join(path)}.{last} as {key}")
            if (value := getattr(self, key)) is not None:
                section[last] = value
        return _without_empty_tables(whole)

    @field_validator("url")
    @classmethod
    def _not_a_route(cls, url: str) -> str:
        if url.rstrip("/").endswith(("/invoke", "/inspect")):
            raise ValueError("give the service's address, without /invoke or /inspect")
        return url

    @model_validator(mode="after")
    def _agree(self) -> Self:
        inline = [key for key in (*_PLACES, "template") if getattr(self, key) not in (None, {})]
        if self.revision and inline:
            raise ValueError(f"a stored revision has its own {inline[0]}. Remove one of the two")
        if self.provider and not self.model:
            raise ValueError("provider has no effect without model")
        if not isinstance(self.whole_template().get("tools", []), list):
            raise ValueError("template.tools has to be a list")
        try:
            _ = self.platform
        except ValidationError as error:
            words = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ValueError(f"platform_url: {words}") from None
        return self


def _without_empty_tables(template: dict[str, Any]) -> dict[str, Any]:
    if not template["runner"]["permissions"]:
        del template["runner"]["permissions"]
    return {name: section for name, section in template.items() if section != {}}
