"""The tools by which an agent reaches others. It is also imported under the user's interpreter."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Move(NamedTuple):
    words: str
    """The name of the argument beside `target`."""
    description: str

    def schema(self, targets: Mapping[str, str] | None) -> dict[str, Any]:
        """`targets` are display names by id. With None, the schema allows any."""
        target: dict[str, Any] = {"type": "string"}
        if targets is not None:
            about = "; ".join(f"{one}: {name}" for one, name in targets.items())
            target |= {"enum": list(targets), "description": about}
        fields = {"target": target, self.words: {"type": "string"}}
        return {"type": "object", "properties": fields, "required": list(fields)}


MOVES = {
    "handoff": Move(
        "note", "Pass the conversation to another agent for good, with what it should do."
    ),
    "delegate": Move(
        "task", "Give a task to another agent and get its answer. It sees only the task."
    ),
}
