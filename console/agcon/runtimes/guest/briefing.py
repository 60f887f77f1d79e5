"""What the log knows and a worker's own state may not, since a crash can come between them."""

from collections.abc import Collection, Sequence
from pathlib import Path

from pydantic import JsonValue

from agcon.model.agents import root_of
from agcon.model.entries import Entry, MessageEntry, ToolEntry
from agcon.model.values import Message
from agcon.runtimes.interface import Assignment


def state_folder(output_dir: str, agent: str) -> Path:
    """One for each agent in each conversation. No setting has a say in it."""
    return Path(output_dir).parent / "state" / root_of(agent)


def unheard(job: Assignment, history: Sequence[Entry], heard: JsonValue) -> list[Message]:
    """The messages that this agent was delivered after the one with the id `heard`."""
    found: list[Message] = []
    for entry in history:
        if entry.id == heard:
            found = []
        elif (
            isinstance(entry, MessageEntry)
            and not entry.inherited
            and root_of(entry.agent) == root_of(job.agent.id)
        ):
            found.append(Message(id=entry.id, text=entry.text, origin=entry.origin))
    return found


def edits(history: Sequence[Entry], calls: Collection[JsonValue]) -> JsonValue:
    """Only the log can tell them: with a secret masked, other arguments differ from the model's."""
    return {
        entry.id: entry.edited_arguments
        for entry in history
        if isinstance(entry, ToolEntry) and entry.edited_arguments is not None and entry.id in calls
    }


def results(history: Sequence[Entry], calls: Collection[JsonValue]) -> JsonValue:
    return {
        entry.id: entry.result.model_dump(mode="json", include={"outcome", "output"})
        for entry in history
        if isinstance(entry, ToolEntry) and entry.result and entry.id in calls
    }
