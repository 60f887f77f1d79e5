"""What an adapter tells the suite about itself."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import psutil

from agcon.sdk import Tokens
from agcon_conformance.chat import Reply
from agcon_conformance.server import ModelServer
from agcon_conformance.steps import Call, Part, Refusal, Step


class Subject(ABC):
    """One runtime, pointed at a scripted model. One instance serves all the scenarios.

    A subject cannot leave a scenario out. The runtime's declared capabilities decide what each
    scenario expects.
    """

    model_name: ClassVar[str] = "scripted"
    """The name under which the runtime's calls are priced. The suite sets a price for it."""

    def __init__(self, folder: Path, model: ModelServer) -> None:
        self.folder = folder
        """Empty, and the subject's own: for the runtime's settings and state."""
        self.model = model

    @abstractmethod
    def agent(self) -> dict[str, Any]:
        """An `[agents.ID]` table whose agent talks to `self.model` and asks before `shell`.

        The suite adds `approval`, `budget` and `handoffs`. Raise if a program is missing.
        """

    @abstractmethod
    def shell(self, command: str) -> Call:
        """The tool call by which the model runs a shell command and waits for it."""

    def reply(self, parts: Sequence[Part], tokens: Tokens) -> Step:
        """One model reply, in the runtime's wire. It may have no parts."""
        return Reply(*parts, usage=tokens)

    def refusal(self, message: str) -> Step:
        """An HTTP 400 with these words, in the runtime's wire."""
        return Refusal(400, message)

    def handoff(self, target: str, note: str) -> Call:
        """The tool call that proposes a handoff. Used only with `proposes_handoffs`."""
        return Call("handoff", {"target": target, "note": note})

    def aside(self, request: dict[str, Any]) -> Step | None:
        """The answer to a request that the runtime makes for itself, such as for a title."""
        return None

    def environment(self) -> dict[str, str]:
        """Variables for the caller, beside PATH, PYTHONPATH, the locale and a private HOME."""
        return {}

    def processes(self, host: psutil.Process) -> list[psutil.Process]:
        """What to kill to crash the runtime. By default, the programs that the host started."""
        found = []
        for child in host.children():
            with contextlib.suppress(psutil.Error):
                if "agcon-tether" not in child.cmdline():
                    found.append(child)
        return found

    def revive(self) -> None:
        """After `processes` were killed: start again what the host does not, such as a server."""
        return

    def close(self) -> None:
        """End whatever the subject started."""
        return
