"""What a task's events mean: text for the transcript, files, and how the task stands. No I/O.

A snapshot repeats all that came before it. So this gives the whole of each text so far, under an
id that is the same at every reading, and the caller passes on what is new.
"""

import json
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from agcon.model.base import EntryId
from agcon.runtimes.a2a import wire
from agcon.runtimes.a2a.remarks import Remarks
from agcon.runtimes.ids import entry_id

MOST_BYTES = 256 * 2**20
NAME_BYTES = 200
_LIKE_A_FILE = re.compile(r".*\w\.[A-Za-z][A-Za-z0-9]{0,7}")


class Said(NamedTuple):
    block: EntryId
    text: str
    by_user: bool = False


@dataclass
class File:
    name: str
    """Safe as one step of a path."""
    data: bytearray = field(default_factory=bytearray)
    url: str | None = None


@dataclass
class Output:
    """An artifact, or a message, as far as it has come."""

    block: EntryId
    name: str | None = None
    text: str = ""
    files: dict[str, File] = field(default_factory=dict)
    size: int = 0
    is_document: bool = False
    """Its text is a file's, and not for the transcript."""


class TooLargeError(Exception):
    pass


class Progress:
    """One task, or one reply that came with no task."""

    def __init__(self, task: str | None = None) -> None:
        self.task = task
        self.context: str | None = None
        self.status = wire.Status()
        self.words = ""
        """Those that came with its status: a question, a reason or a farewell."""
        self._artifacts: dict[str, Output] = {}
        self._messages: dict[tuple[EntryId, str], Output] = {}
        self._remarks = Remarks()
        self._enclosures: list[Output] = []
        """The few messages that came with files."""
        self._owners: dict[str, EntryId] = {}
        self._size = 0

    @property
    def files(self) -> list[File]:
        outputs = (*self._enclosures, *self._artifacts.values())
        return [file for output in outputs for file in output.files.values()]

    @property
    def answer(self) -> str | None:
        texts = [artifact.text for artifact in self._artifacts.values() if artifact.text]
        last = self._remarks.last
        streamed = last.text if last and last.pieces > 1 else None
        return "\n\n".join(texts) or self.words or streamed

    def take(self, event: wire.Event) -> list[Said]:
        """Raises `TooLargeError`. An event of another task is passed over."""
        if isinstance(event, wire.Message):
            self.context = self.context or event.context_id
            if self.task is None and event.role != "user":
                return self._stand(wire.Status(state="completed", message=event))
            word = self._message(event)
            if self.status.waits and not word.by_user:
                self.words = word.text
            return [word]
        task = event.id if isinstance(event, wire.Task) else event.task_id
        if self.task not in (None, task):
            return []
        self.task, self.context = task, event.context_id or self.context
        match event:
            case wire.StatusUpdate():
                return self._stand(event.status)
            case wire.ArtifactUpdate():
                return [self._artifact(event.artifact, append=bool(event.append))]
        self._remarks.rewind()
        # With the last of each block only, since a remark grows with every piece.
        said = [*{one.block: one for one in map(self._message, event.history or ())}.values()]
        made = [self._artifact(artifact, append=False) for artifact in event.artifacts or ()]
        words = self._stand(event.status)
        at_rest = event.status.has_ended or event.status.waits
        return [*said, *made, *words] if at_rest else [*said, *words, *made]

    def _stand(self, status: wire.Status) -> list[Said]:
        said = [self._message(status.message)] if status.message else []
        self.status = status
        if status.waits:  # The reply that follows is in the task's history, and is not streamed.
            self._remarks.close()
        self.words = "".join(one.text for one in said if not one.by_user)
        return said

    def _message(self, message: wire.Message) -> Said:
        block = entry_id(self.task or "", "message", message.message_id or message.text)
        if message.role == "user":
            self._remarks.close()
            return Said(block, message.text, by_user=True)
        if (key := (block, message.text)) not in self._messages:
            self._messages[key] = output = Output(block)
            output.text = "\n\n".join(filter(None, self._words(output, message)))
            self._grow(output, len(output.text))
            if output.files:
                self._enclosures.append(output)
        remark = self._remarks.take(block, self._messages[key].text)
        return Said(remark.block, remark.text)

    def _words(self, output: Output, message: wire.Message) -> Iterator[str | None]:
        """Data in a message is for the reader, as the form that goes with a question is."""
        for part in message.parts:
            if part.data is not None:
                yield f"```json\n{_json(part.data)}```"
            elif part.text is None:
                self._keep(output, part)
            else:
                yield part.text

    def _artifact(self, artifact: wire.Artifact, *, append: bool) -> Said:
        output = self._artifacts.get(key := artifact.artifact_id)
        if output is None or not append:
            self._size -= output.size if output else 0
            block = entry_id(self.task or "", "artifact", key)
            output = self._artifacts[key] = Output(block, artifact.name)
        for part in artifact.parts:
            if part.text is not None and (
                part.filename or _LIKE_A_FILE.fullmatch(output.name or "")
            ):
                output.is_document = True
            if part.text is None or output.is_document:
                self._keep(output, part)
            else:
                self._grow(output, len(part.text))
                output.text += part.text
        return Said(output.block, "" if self._remarks.retells(output.text) else output.text)

    def _keep(self, output: Output, part: wire.Part) -> None:
        if part.data is not None:
            data, suffix = _json(part.data).encode(), ".json"
        elif part.text is None and part.raw is None and not part.url:
            return
        else:
            data = part.raw or (part.text or "").encode()
            suffix = mimetypes.guess_extension(part.media_type or "") or ""
        self._grow(output, len(data))
        name = part.filename or (part.url and part.url.partition("?")[0].rpartition("/")[2])
        if not name and output.files and part.data is None and not part.url:
            name = next(reversed(output.files))  # Only a file's first chunk need name it.
        name = name or output.name or output.block
        if not _LIKE_A_FILE.fullmatch(name) and not part.filename and name not in output.files:
            name += suffix
        if name not in output.files:
            output.files[name] = File(self._unique(name, output.block))
        output.files[name].data += data
        output.files[name].url = part.url

    def _unique(self, name: str, owner: EntryId) -> str:
        safe = re.sub(r"[/\\\x00-\x1f\x7f]", "_", name)
        safe = safe.encode()[-NAME_BYTES:].decode(errors="ignore").lstrip(".") or "file"
        return safe if self._owners.setdefault(safe, owner) == owner else f"{owner[-6:]}-{safe}"

    def _grow(self, output: Output, size: int) -> None:
        output.size += size
        self._size += size
        if self._size > MOST_BYTES:
            raise TooLargeError(f"The agent has sent over {MOST_BYTES // 2**20} MB for one task.")


def _json(data: object) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
