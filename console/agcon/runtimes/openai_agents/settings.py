"""The keys of an `openai-agents` agent."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from agcon.model.base import AgentId, Environment, JsonObject
from agcon.model.errors import SettingsError
from agcon.runtimes.endpoints import BareModel
from agcon.runtimes.guest.settings import GuestSettings, Sdk
from agcon.runtimes.paths import FullPath, path_of

SDK = Sdk("openai-agents", "0.28", "agcon.runtimes.openai_agents.inside.engine")
_DOTTED = r"[^\W\d]\w*(\.[^\W\d]\w*)*"


def _names_an_object(name: str) -> str:
    if not re.fullmatch(f"{_DOTTED}:{_DOTTED}", name) or ".py:" in name:
        raise ValueError(
            'expected "module:name", such as "triage:agent". The folder goes in `path`'
        )
    return name


ObjectName = Annotated[str, AfterValidator(_names_an_object)]


class OpenAIAgentsSettings(GuestSettings):
    agent: ObjectName
    path: FullPath | None = None
    context: ObjectName | None = None
    model: BareModel | None = None
    read_only: tuple[str, ...] = ()

    def code(self, agent: AgentId, caller: Environment) -> JsonObject:
        """What a worker loads. Raises `SettingsError` if the folder is missing."""
        path = self.path and str(path_of(self.path, caller))
        if path and not Path(path).is_dir():
            raise SettingsError(f"agents.{agent}.path is {path}, which is not a directory.")
        return {"id": agent, "agent": self.agent, "path": path, "context": self.context}
