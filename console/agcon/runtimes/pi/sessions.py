"""pi's session file, as far as a resume needs it: how it ends, and the results that it lacks.

pi stores the results of a reply's calls only when the last of them has ended. After a crash it
tells the model "No result provided" for all of them, which invites it to repeat the finished ones.
"""

import contextlib
import datetime as dt
import json
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agcon.model.values import ToolResult
from agcon.runtimes.pi import wire


class UnusableSessionError(Exception):
    """The message says why, in a few words."""


@dataclass(frozen=True)
class Ending:
    """The end of the branch that pi would take up."""

    leaf: str | None = None
    unanswered: tuple[wire.Part, ...] = ()
    """Calls of the last reply that have no result."""
    answer: str | None = None
    """The last reply's text, if it ended the turn."""


def read_ending(path: Path) -> Ending:
    entries = {e["id"]: e for e in _records(path)[1:] if isinstance(e.get("id"), str)}
    leaf = next(reversed(entries), None)
    answered: set[str | None] = set()
    for message in _messages_backwards(entries, leaf):
        if message.role == "toolResult":
            answered.add(message.tool_call_id)
        elif message.role == "assistant":
            lacking = tuple(call for call in message.calls if call.id not in answered)
            is_answer = message.stop_reason == "stop" and not message.calls
            return Ending(leaf, lacking, message.text if is_answer and message.text else None)
        elif message.role != "system":
            break
    return Ending(leaf)


def add_results(path: Path, ending: Ending, results: Mapping[str, ToolResult]) -> None:
    """Append a result for each unanswered call. No pi may have the file open."""
    now, parent, lines = dt.datetime.now(dt.UTC), ending.leaf, []
    for call in ending.unanswered:
        message = {
            "role": "toolResult",
            "toolCallId": call.id,
            "toolName": call.name,
            "content": [{"type": "text", "text": results[call.id].output or "(no output)"}],
            "isError": results[call.id].outcome != "ok",
            "timestamp": int(now.timestamp() * 1000),
        }
        stamp = now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        entry = {"id": secrets.token_hex(4), "parentId": parent, "timestamp": stamp}
        lines.append(json.dumps({"type": "message", **entry, "message": message}))
        parent = entry["id"]
    with path.open("a+b") as file:
        file.seek(-1, 2)
        torn = file.read(1) != b"\n"
        file.write(("\n" * torn + "".join(f"{line}\n" for line in lines)).encode())


def copy(source: Path, destination: Path, cwd: str) -> None:
    """pi works in the directory that the header names, wherever it is started."""
    header, *entries = _records(source)
    records = [header | {"cwd": cwd, "parentSession": str(source)}, *entries]
    destination.write_text("".join(f"{json.dumps(record)}\n" for record in records))


def records_in(data: bytes) -> Iterator[dict[str, Any]]:
    """Like pi, it passes over a line that is damaged."""
    for line in data.split(b"\n"):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line.decode(errors="replace")), dict):
                yield record


def _records(path: Path) -> list[dict[str, Any]]:
    """The header and the entries."""
    try:
        records = list(records_in(path.read_bytes()))
    except OSError as error:
        raise UnusableSessionError(f"{path}: {error.strerror}") from None
    if not records or records[0].get("type") != "session":
        raise UnusableSessionError(f"{path} does not begin as a pi session does")
    return records


def _messages_backwards(
    entries: dict[str, dict[str, Any]], leaf: str | None
) -> Iterator[wire.Message]:
    """Entries form a tree, and a `context_edit` may take an earlier one out of the context."""
    unvisited, dropped = dict(entries), set()
    while entry := unvisited.pop(str(leaf), None):
        leaf = entry.get("parentId")
        match entry:
            case {"type": "context_edit", "targetId": str(target), "replacement": None}:
                dropped.add(target)
            case {"type": "custom_message"}:
                yield wire.Message(role="custom")
            case {"type": "message", "message": message} if entry["id"] not in dropped:
                try:
                    yield wire.Message.model_validate(message)
                except ValidationError:
                    return
