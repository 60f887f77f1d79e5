"""The resolver and the executor in this process, on settings read from a real file."""

import contextlib
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from agcon.config.settings import SettingsFile
from agcon.model.base import new_entry_id
from agcon.model.errors import SettingsError
from agcon.runtimes.registry import Registry
from agcon.runtimes.secrets import known
from agcon.runtimes.tools.reach import Reach
from agcon.runtimes.tools.resolver import Resolver
from agcon.runtimes.tools.scope import Scope
from tests.support.rig import toml

BUILTIN = {"runtime": "builtin", "model": "ollama:m"}
SECRETS = {"TOKEN": "tok-4f9a1c77e2", "OTHER": "oth-b81d03aa56"}
SDK_SERVER = [sys.executable, str(Path(__file__).with_name("sdk_server.py"))]


def tables(**named):
    """TOML for `tools={"x": {...}}` and its like."""
    return "".join(f"{name} = {toml(table)}\n" for name, table in named.items())


def command(*words, required=True, **more):
    """A `[tools.NAME]` table. Keys that are no settings are arguments: a type, or a schema."""
    settings = ("secrets", "env", "save_to", "read_only", "timeout_s")
    keys = {name: more.pop(name) for name in settings if name in more}
    properties = {k: v if isinstance(v, dict) else {"type": v} for k, v in more.items()}
    schema = {"properties": properties, "required": [*properties] if required else []}
    return {"description": "Does it.", "command": [*words], "input_schema": schema, **keys}


class Shed:
    """It is also the `Turn` of each call."""

    def __init__(self, folder):
        self.folder, self.workspace = folder, folder / "work"
        self.workspace.mkdir(exist_ok=True)
        self.assignment = SimpleNamespace(output_dir=str(folder / "output"))
        self.resolver, self.runtimes = Resolver(), Registry()
        self.file = SettingsFile(folder / "config.toml", self.runtimes)
        self.events, self.tails = [], []
        self.secrets, self.confined = dict(SECRETS), False
        known.learn({value: name for name, value in SECRETS.items()})

    def configure(self, references=None, agent=BUILTIN, **declared):
        keys = agent | ({} if references is None else {"tools": references})
        secrets = {name: {"env": name} for name in SECRETS}
        self.file.path.write_text(tables(agents={"a": keys}, secrets=secrets, **declared))
        return self.file.read({}).agent("a")

    def resolved(self, conversation="c1", workspace=None):
        settings = self.file.read({})
        agent = settings.agent("a")
        scope = Scope(
            conversation=conversation,
            agent="a",
            workspace=workspace or self.workspace,
            settings_dir=self.folder,
            caller={"PATH": os.environ["PATH"], "HOME": os.environ["HOME"]},
            secrets={name: self.secrets[name] for name in agent.secrets},
            private=(self.folder, self.workspace / "token.txt"),
            reach=Reach((self.workspace,) if self.confined else ()),
        )
        runtime = self.runtimes.get(agent.runtime)
        return self.resolver.resolved(agent, runtime, settings.declared, scope)

    async def refusal(self):
        with pytest.raises(SettingsError) as refused:
            async with self.resolved():
                pass
        return str(refused.value)

    async def use(self, tool, box=None, /, **arguments):
        async with contextlib.nullcontext(box) if box else self.resolved() as box:
            return await box.run(self, new_entry_id(), tool, arguments)

    @property
    def recorded(self):
        return [event.type for event in self.events]

    async def record(self, *events):
        self.events += events

    def report(self, *events):
        self.tails += [event.tail for event in events]
