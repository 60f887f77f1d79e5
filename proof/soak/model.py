"""What the scripted model says to the `builtin` agent, for each kind of turn."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agcon_conformance.chat import Reply, chunk, malformed
from agcon_conformance.steps import Call, Frame, Json, Step
from proof.soak.agent import ANSWER, BUSY, COMMANDS

_PROMPT = re.compile(r"round (\d+) seat (\d+) (\w+)")


@dataclass(frozen=True)
class _Endless:
    """Ends when its reader hangs up."""

    workspace: Path

    def frames(self) -> Iterator[Frame]:
        yield chunk({"content": "Still looking"})
        (self.workspace / BUSY).touch()
        while True:
            time.sleep(0.1)
            yield chunk({"content": " and looking"})


def answer(workspaces: Path, request: Json) -> Step:
    if refusal := malformed(request):
        return refusal
    for message in reversed(request["messages"]):
        if message["role"] == "tool":
            break
        if prompts := [*_PROMPT.finditer(str(message["content"]))]:
            asked = prompts[-1]  # One that got no reply is joined to the next.
            match play := asked[3]:
                case "cut":
                    return _Endless(workspaces / asked[2])
                case "allow":
                    note = Call("write_file", {"path": "note.md", "content": asked[0]})
                    shell = Call("shell", {"command": COMMANDS[play]})
                    return Reply(note, shell, Call("read_file", {"path": "note.md"}))
                case "deny" | "stop":
                    return Reply(Call("shell", {"command": COMMANDS[play]}))
            break
    return Reply(*ANSWER.splitlines(keepends=True))
