"""pi's own sessions, and the copy with which agcon takes one over."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agcon.model.base import Environment, JsonObject
from agcon.runtimes.elsewhere.folder import Census, Folder
from agcon.runtimes.elsewhere.lines import Lines
from agcon.runtimes.paths import path_of
from agcon.runtimes.pi import owners
from agcon.runtimes.pi.past import PiStory
from agcon.runtimes.pi.sessions import records_in

_NAME = re.compile(r"(?:\d{4}-[\dT-]+Z_)?(.+)\.jsonl")


class PiArchive(Folder[PiStory]):
    story = PiStory

    def __init__(self, command: tuple[str, ...], environment: Environment) -> None:
        self._home = owners.home_of(environment)
        self._proven: owners.Proofs = {}
        super().__init__(_sessions(self._home, command, environment))

    def key_of(self, name: str) -> str | None:
        return found[1] if (found := _NAME.fullmatch(name)) else None

    def census(self) -> Census[PiStory]:
        return owners.Owners(self, self._home, self._proven)

    def checkpoint(self, key: str, story: PiStory, lines: Lines, output_dir: Path) -> JsonObject:
        """A copy of what was read, so that the model sees what the operator does."""
        with lines.path.open("rb") as file:
            records = [one for one in records_in(file.read(lines.offset)) if "type" in one]
        if not records or records[0].get("type") != "session":
            records.insert(0, {"type": "session", "version": 3, "id": key, "cwd": "/"})
        output_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (path := output_dir / "adopted.jsonl").open("w", encoding="ascii") as copy:
            copy.writelines(f"{json.dumps(record)}\n" for record in mended(records))
            copy.flush()
            os.fsync(copy.fileno())
        return {"session_file": str(path)}


def mended(records: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """pi drops all that stands before a lost entry, and a provider refuses a lone result."""
    entries: set[str] = set()
    calls: set[str] = set()
    leaf = None
    for record in records:
        if record.get("type") != "session" and isinstance(entry := record.get("id"), str):
            if record.get("parentId") and str(record["parentId"]) not in entries:
                record = record | {"parentId": leaf}
            entries.add(leaf := entry)
        match record.get("message"):
            case {"role": "assistant", "content": list(parts)}:
                calls.update(str(part.get("id")) for part in parts if isinstance(part, dict))
            case {"toolCallId": str(call), "toolName": name, "content": list(parts)} if (
                call not in calls
            ):
                lead = {"type": "text", "text": f"Your call to {name} is lost. Its result was:"}
                said = {"role": "user", "content": [lead, *parts], "timestamp": 0}
                record = record | {"message": said}
        yield record


def _sessions(home: Path, command: tuple[str, ...], environment: Environment) -> Path:
    """A relative folder differs for each project, so only a full path counts."""
    choices = [command[at + 1] for at, word in enumerate(command[:-1]) if word == "--session-dir"]
    choices.append(environment.get("PI_CODING_AGENT_SESSION_DIR", ""))
    with contextlib.suppress(OSError, ValueError, RecursionError):
        match json.loads((home / "settings.json").read_bytes()):
            case {"sessionDir": str(folder)}:
                choices.append(folder)
    paths = (path_of(choice, environment) for choice in choices)
    return next((path for path in paths if path.is_absolute()), home / "sessions")
