"""Where one conversation's tools run, and with what."""

import os
import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from agcon.model.base import AgentId, ConversationId, Environment, JsonObject
from agcon.runtimes.paths import path_of
from agcon.runtimes.tools import templates
from agcon.runtimes.tools.declared import CommandTool, McpServer
from agcon.runtimes.tools.faults import RefusedError
from agcon.runtimes.tools.reach import Reach
from agcon.runtimes.transport.program import SHELL_NOISE


@dataclass(frozen=True)
class Scope:
    conversation: ConversationId
    agent: AgentId
    workspace: Path
    settings_dir: Path
    caller: Environment = field(repr=False)
    """With no keys, tokens or secrets in it."""
    secrets: dict[str, str] = field(repr=False)
    private: tuple[Path, ...] = ()
    """The host's own files and those of secrets."""
    reach: Reach = field(default_factory=Reach)

    @property
    def places(self) -> JsonObject:
        return {"workspace": str(self.workspace), "settings_dir": str(self.settings_dir)}

    def environment(self, tool: CommandTool | McpServer) -> Environment:
        return self.reach.cleared(self._as_declared(tool))

    def _as_declared(self, tool: CommandTool | McpServer) -> Environment:
        own = {name: self.secrets[name] for name in tool.secrets}
        here = str(self.workspace)
        return {
            **{name: value for name, value in self.caller.items() if name not in SHELL_NOISE},
            "PWD": here,
            "AGCON_WORKSPACE": here,
            "AGCON_CONVERSATION": self.conversation,
            **own,
            **{name: templates.fill(text, self.places | own) for name, text in tool.env.items()},
        }

    def program(self, tool: CommandTool | McpServer) -> str:
        """Its full path. Raises `RefusedError` if there is none that can be trusted."""
        assert tool.command
        name = templates.fill(tool.command[0], self.places)
        folders = filter(os.path.isabs, os.get_exec_path(self._as_declared(tool)))
        found = shutil.which(path_of(name, self.caller), path=os.pathsep.join(folders))
        if found is None:
            hint = ". Give each word as an item of its own" if " " in name else ""
            what = "an executable file" if "/" in name else "on PATH"
            raise RefusedError(f"its program '{name}' is not {what}{hint}")
        script = templates.script_of(tool.command)
        scripts = [
            self.workspace / templates.fill(word, defaultdict(str, self.places))
            for word in tool.command
            if word == script or word.startswith("{settings_dir}")
        ]
        self.reach.require_beyond([Path(found), *scripts])
        return found

    def is_private(self, real: Path) -> bool:
        """For a path in the workspace, which may itself lie in the host's folders."""
        root = self.workspace.resolve()
        hidden = (path for path in map(Path.resolve, self.private) if not root.is_relative_to(path))
        return any(map(real.is_relative_to, hidden))
