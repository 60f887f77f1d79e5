"""Where a conversation stands: the input of the current step, and what has happened within it.

Each snapshot is a file that is written once. The log names the one in force, in the same commit
as the events that it reflects.
"""

import json
import uuid
from dataclasses import dataclass, field

from agcon.runtimes.openai_agents.inside.items import Json

OWN = ""
"""The speaker, and the scope, of the agent that has the conversation."""


@dataclass
class Call:
    entry: str
    """Its id in the log. A handoff that the operator forced has none."""
    raw: Json
    output: Json | None = None
    target: str | None = None
    """For a handoff: the member that it led to when the model asked for it."""
    fingerprint: str | None = None


@dataclass
class Snapshot:
    agent: str = ""
    """The member whose step this is."""
    fingerprint: str | None = None
    execution: str = ""
    items: list[Json] = field(default_factory=list)
    replies: dict[str, list[list[Json]]] = field(default_factory=dict)
    """The output of each model call in this step, by speaker. Agents used as tools are others."""
    calls: dict[str, Call] = field(default_factory=dict)
    """By `key_of`."""
    unchecked: int | None = None
    """Where the messages begin that the input guardrails have not passed."""
    refused: bool = False
    """A guardrail has tripped on those."""
    tool_choice_spent: bool = False
    context: Json = field(default_factory=dict)
    """The fields of the context object that the run has changed."""
    heard: str | None = None
    """The id of the last message that is in `items`."""

    @property
    def reply(self) -> list[Json] | None:
        return self.replies[OWN][0] if self.replies.get(OWN) else None

    def filed(self) -> tuple[str, str, Json]:
        """A new file's name and text, and the checkpoint that names it."""
        name = f"{uuid.uuid4().hex}.json"
        text = json.dumps(vars(self) | {"calls": {k: vars(v) for k, v in self.calls.items()}})
        entries = [call.entry for call in self.calls.values()]
        return name, text, {"file": name, "heard": self.heard, "calls": entries}

    @classmethod
    def parse(cls, text: str) -> "Snapshot":
        fields = json.loads(text)
        return cls(**fields | {"calls": {k: Call(**v) for k, v in fields["calls"].items()}})


def key_of(scope: str, call_id: str) -> str:
    """`scope` is the key of the call that runs an agent as a tool, or else `OWN`."""
    return f"{scope}/{call_id}"
