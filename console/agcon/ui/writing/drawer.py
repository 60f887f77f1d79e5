"""Drafts and sent messages on disk. Every method blocks, and other consoles share the folder."""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from agcon.model.text import inert, well_formed
from agcon.ui.writing.draft import Draft

MOST_DRAFTS = 200
MOST_DRAFT_BYTES = 64 * 2**20
"""Of all together."""
MOST_SENT = 1_000
MOST_HISTORY_BYTES = 4 * 2**20
SENT_CHARACTERS = 100_000
"""A longer message is not kept in the history."""

_DAMAGE = (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError)


class Sent(NamedTuple):
    key: str
    text: str


class Drawer:
    """`NAME.draft` holds a draft, and `NAME.DIGEST.paste` each paste, which is written once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._history = folder / "history.jsonl"
        self._known: dict[str, Draft] = {}
        """What this console last read or wrote."""

    def read(self) -> tuple[dict[str, Draft], list[Sent]]:
        if not self.folder.exists():
            return {}, []
        with self._locked():
            self._prune()
            self._known = dict(filter(None, map(self._read_draft, self.folder.glob("*.draft"))))
            return dict(self._known), self._read_history()

    def put(self, key: str, draft: Draft) -> str | None:
        """Returns the text of another console that this replaced. It is now in the history."""
        path, known, displaced = self._path(key), self._known.get(key, Draft()), None
        with self._locked():
            there = self._read_draft(path, known)
            if there and there[1] not in (known, draft):
                if not draft.text:
                    self._known.pop(key, None)
                    return None
                displaced = there[1].message
                self._append(Sent(key, displaced))
            if draft.text:
                self._write_draft(path, key, draft)
                self._known[key] = draft
            else:
                self._remove(path)
                self._known.pop(key, None)
            if draft.text and (there is None or draft.pastes != known.pastes):
                self._prune()
        return displaced

    def remember(self, sent: Sent) -> None:
        with self._locked():
            self._append(sent)

    def forget(self, key: str) -> None:
        if not self.folder.exists():
            return
        with self._locked():
            self._remove(self._path(key))
            self._known.pop(key, None)
        self.revise(lambda history: without(history, key))

    def revise(self, change: Callable[[list[Sent]], list[Sent]]) -> None:
        with self._locked():
            history = self._read_history()
            if (changed := change(history)) != history:
                self._replace(self._history, b"".join(map(_line, changed)))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with open(self.folder / "lock", "ab", opener=_private) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _path(self, key: str) -> Path:
        return self.folder / f"{_digest(key)}.draft"

    def _read_draft(self, path: Path, known: Draft | None = None) -> tuple[str, Draft] | None:
        at_hand = {_digest(paste): paste for paste in known.pastes.values()} if known else {}
        try:
            stored = json.loads(path.read_bytes())
            text, pastes = _clean(stored["text"]), {}
            for label, digest in stored["pastes"].items():
                try:
                    file = path.with_suffix(f".{digest}.paste")
                    pastes[label] = at_hand.get(digest) or _clean(file.read_bytes().decode())
                except _DAMAGE:
                    text = text.replace(label, "[a paste was lost here]")
            return _clean(stored["key"]), Draft(text, pastes)
        except _DAMAGE:
            return None

    def _write_draft(self, path: Path, key: str, draft: Draft) -> None:
        digests = {label: _digest(paste) for label, paste in draft.pastes.items()}
        files = {path.with_suffix(f".{digests[n]}.paste"): p for n, p in draft.pastes.items()}
        for file, paste in files.items():
            if not file.exists():
                self._replace(file, paste.encode())
        self._replace(
            path, json.dumps({"key": key, "text": draft.text, "pastes": digests}).encode()
        )
        for file in set(self._files_of(path)) - {path, *files}:
            file.unlink()

    def _files_of(self, path: Path) -> list[Path]:
        return list(self.folder.glob(f"{path.stem}.*"))

    def _remove(self, path: Path) -> None:
        for file in self._files_of(path):
            file.unlink()

    def _prune(self) -> None:
        """The oldest go. The newest stays, whatever its size."""
        drafts: dict[str, list[os.stat_result]] = {}
        for file in self.folder.iterdir():
            if file.suffix in (".draft", ".paste"):
                drafts.setdefault(file.name.partition(".")[0], []).append(file.lstat())
        newest_first = sorted(drafts, key=lambda n: -max(s.st_mtime_ns for s in drafts[n]))
        total = 0
        for count, name in enumerate(newest_first):
            total += sum(status.st_size for status in drafts[name])
            if count and (count >= MOST_DRAFTS or total > MOST_DRAFT_BYTES):
                self._remove(self.folder / f"{name}.draft")

    def _read_history(self) -> list[Sent]:
        found = []
        with contextlib.suppress(OSError), self._history.open("rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - 2 * MOST_HISTORY_BYTES, 0))
            for line in file:
                with contextlib.suppress(*_DAMAGE):
                    stored = json.loads(line)
                    found.append(Sent(_clean(stored["key"]), _clean(stored["text"])))
        return found

    def _append(self, sent: Sent) -> None:
        if len(sent.text) > SENT_CHARACTERS:
            return
        with open(self._history, "ab", opener=_private) as file:
            file.write(_line(sent))
            size = file.tell()
        if size > MOST_HISTORY_BYTES:
            lines = [_line(one) for one in self._read_history()[-MOST_SENT:]]
            size = sum(map(len, lines))
            while size > MOST_HISTORY_BYTES // 2:
                size -= len(lines.pop(0))
            self._replace(self._history, b"".join(lines))

    def _replace(self, path: Path, data: bytes) -> None:
        """A console that is killed in here leaves the old file whole."""
        partial = self.folder / "partial"
        with open(partial, "wb", opener=_private) as file:
            file.write(data)
        partial.replace(path)


def without(history: list[Sent], key: str) -> list[Sent]:
    return [one for one in history if one.key != key]


def _line(sent: Sent) -> bytes:
    """It begins with the line break, so that a line that was cut short spoils no other."""
    return b"\n" + json.dumps(sent._asdict()).encode()


def _clean(text: str) -> str:
    return inert(well_formed(text))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
