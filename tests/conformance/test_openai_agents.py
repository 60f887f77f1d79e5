"""The `openai-agents` runtime, with the real SDK and an agent as a user would write it."""

import pytest

from agcon_conformance import Call, Response, Subject, Suite

CODE = """
import subprocess
from agents import Agent, function_tool

@function_tool(needs_approval=True)
def shell(command: str) -> str:
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout

agent = Agent(name="Operator", model="scripted", tools=[shell])
"""


class OpenAIAgents(Subject):
    def agent(self):
        (self.folder / "operations.py").write_text(CODE)
        return {
            "runtime": "openai-agents",
            "python": "python-openai-agents",
            "agent": "operations:agent",
            "path": self.folder,
        }

    def environment(self):
        return {"OPENAI_BASE_URL": self.model.url, "OPENAI_API_KEY": "none"}

    def shell(self, command):
        return Call("shell", {"command": command})

    def reply(self, parts, tokens):
        return Response(*parts, usage=tokens)


@pytest.mark.outside
class TestOpenAIAgents(Suite):
    subject = OpenAIAgents
