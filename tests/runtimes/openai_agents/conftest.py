import textwrap

import pytest

from tests.support.rig import home_shared_by

PRELUDE = """
import asyncio, os, subprocess, sys, time
from pathlib import Path
from agents import Agent, RunContextWrapper, function_tool, handoff

def effect(word):
    with open("effects", "a") as file:
        print(word, file=file)
    return f"did {word}"

@function_tool
def note(word: str) -> str:
    return effect(word)

@function_tool(needs_approval=True)
def deploy(word: str) -> str:
    return effect(word)

@function_tool
def hang(word: str) -> str:
    effect(word)
    while not Path("release").exists():
        time.sleep(0.02)
    return "released"
"""


class Project:
    """The user's code, in a folder that is not the workspace."""

    def __init__(self, folder, agcon):
        self.folder, self._agcon = folder, agcon
        folder.mkdir()
        self.table = {
            "runtime": "openai-agents",
            "python": "python-openai-agents",
            "agent": "shop:agent",
            "path": str(folder),
        }

    def write(self, code):
        (self.folder / "shop.py").write_text(PRELUDE + textwrap.dedent(code))

    def use(self, code, others=None, **settings):
        self.write(code)
        self._agcon.configure(shop=self.table | settings, **others or {})

    @property
    def effects(self):
        file = self._agcon.workspace / "effects"
        return file.read_text().split() if file.exists() else []


shared_home = home_shared_by("package")  # Each new host would import the SDK again.


@pytest.fixture
def project(tmp_path, agcon, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    return Project(tmp_path / "project", agcon)
