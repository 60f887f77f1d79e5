"""A private copy of the files that a runtime serves. Its names and sizes are not trusted."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, ValidationError

from agcon.host.workspace import paths
from agcon.model.base import Folded, new_entry_id
from agcon.model.errors import AgconError
from agcon.model.text import counted, one_line
from agcon.runtimes.secrets import known
from agcon.runtimes.shelf import ServedFile, Shelf

MOST_FILES = 2_000
FILE_BYTES = 32 * 2**20
TOTAL_BYTES = 256 * 2**20
DEEPEST = 32
NAME_BYTES = 255


class _Held(Folded):
    version: str
    size: int | None
    """None if this version proved too large."""
    masked: bool = False


class Ledger(Folded):
    files: dict[str, _Held] = Field(default_factory=dict)
    copied_at: float | None = None
    """When it last matched the server."""


class Copy:
    """Only this writes under `root`, and it makes no links. One `update` runs at a time."""

    def __init__(self, folder: Path) -> None:
        self.root, self._folder = folder / "files", folder
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.changed = False
        """Set whenever a file is written or removed."""
        try:
            self.ledger = Ledger.model_validate_json((folder / "ledger.json").read_bytes())
        except (OSError, ValidationError):
            self.ledger = Ledger()

    def is_masked(self, path: str) -> bool:
        return path in self.ledger.files and self.ledger.files[path].masked

    async def update(self, shelf: Shelf) -> str | None:
        """Say what was left out. If this raises, whatever had been copied stays."""
        wanted, left_out = _sift(await shelf.listing())
        held = self.ledger.files
        before = dict(held)
        try:
            await asyncio.to_thread(self._remove, [path for path in held if path not in wanted])
            room = TOTAL_BYTES
            for path, file in wanted.items():
                if path not in held or held[path].version != file.version:
                    try:
                        await self._fetch(shelf, path, file, room)
                    except (AgconError, OSError) as error:
                        left_out.append((path, getattr(error, "strerror", None) or str(error)))
                        continue
                if (size := held[path].size) is None:
                    left_out.append((path, f"It is over {FILE_BYTES // 2**20} MB"))
                room -= size or 0
            self.ledger.copied_at = time.time()
        finally:
            if held != before or not (self._folder / "ledger.json").exists():
                self._place(self._folder / "ledger.json", self.ledger.model_dump_json().encode())
        if not left_out:
            return None
        path, why = left_out[0]
        first = f"{one_line(path, 80)}: {why.removesuffix('.')}"
        return f"{counted(len(left_out), 'file')} on the server could not be copied. {first}."

    async def _fetch(self, shelf: Shelf, path: str, file: ServedFile, room: int) -> None:
        data, size = bytearray(), file.size or 0
        if size <= min(FILE_BYTES, room):
            pieces = shelf.read(file)
            async with contextlib.AsyncExitStack() as stack:
                if close := getattr(pieces, "aclose", None):
                    stack.push_async_callback(close)
                async for piece in pieces:
                    data += piece
                    if len(data) > min(FILE_BYTES, room):
                        break
            size = len(data)
        if size <= min(FILE_BYTES, room):
            await asyncio.to_thread(self._write, path, file.version, bytes(data))
            return
        await asyncio.to_thread(self._remove, [path])
        if size <= FILE_BYTES:
            raise AgconError(f"Only {TOTAL_BYTES // 2**20} MB are copied in all")
        self.ledger.files[path] = _Held(version=file.version, size=None)

    def _write(self, path: str, version: str, data: bytes) -> None:
        clean = known.mask().blanked(data)
        (self.root / path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._place(self.root / path, clean)
        self.ledger.files[path] = _Held(version=version, size=len(data), masked=clean != data)
        self.changed = True

    def _place(self, target: Path, data: bytes) -> None:
        (partial := self._folder / f"{new_entry_id()}.partial").touch(0o600)
        partial.write_bytes(data)
        partial.replace(target)

    def _remove(self, gone: Sequence[str]) -> None:
        for path in gone:
            if self.ledger.files.pop(path, None):
                self.changed = True
                with contextlib.suppress(OSError):
                    (self.root / path).unlink()
                    for folder in filter(None, paths.folders_above(path)):
                        (self.root / folder).rmdir()


def _sift(listing: Sequence[ServedFile]) -> tuple[dict[str, ServedFile], list[tuple[str, str]]]:
    """The files to copy by their paths here, and the others with the reason."""
    wanted: dict[str, ServedFile] = {}
    left_out = []
    for file in listing:
        name = known.mask().text(file.path.encode(errors="replace").decode())
        parts = [part for part in name.split("/") if part not in ("", ".")]
        long = any(len(part.encode()) > NAME_BYTES for part in parts)
        if not 0 < len(parts) <= DEEPEST or ".." in parts or "\0" in name or long:
            left_out.append((name, "Its name is not safe to use"))
        elif (path := "/".join(parts)) in wanted:
            left_out.append((name, "Another file has that name"))
        elif len(wanted) >= MOST_FILES:
            left_out.append((name, f"Only {MOST_FILES:,} files are copied"))
        else:
            wanted[path] = file
    return wanted, left_out
