"""An agent's files, saved as they arrive so that they outlast the server's memory of a task."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from agcon.model.base import new_entry_id
from agcon.model.events import Noted
from agcon.runtimes.a2a.translation import MOST_BYTES, File
from agcon.runtimes.endpoints import shown
from agcon.runtimes.ids import entry_id
from agcon.runtimes.secrets import known
from agcon.runtimes.shelf import ServedFile, Shelf
from agcon.runtimes.transport.http import Server, ServerError

DOWNLOAD_SECONDS = 120


def folder_for(output_dir: str, agent: str) -> str:
    return str(Path(output_dir, f"artifacts-{entry_id(agent)}"))


class Saver:
    def __init__(self, folder: str, server: Server) -> None:
        self._folder, self._server = Path(folder), server
        self._saved: dict[str, tuple[File, int]] = {}

    async def save(self, files: Sequence[File], *, fetch: bool = True) -> list[Noted]:
        """Those that have changed. It returns what to tell the operator."""
        notes = []
        for file in files:
            before, size = self._saved.get(file.name, (None, 0))
            if (before == file and size == len(file.data)) or (file.url and not fetch):
                continue
            name = self._server.safe(file.name)
            try:
                data = await self._fetch(file.url) if file.url else bytes(file.data)
                await asyncio.to_thread(self._write, file.name, data)
                notes.append(Noted(text=f"The agent sent the file {name}.", once=True))
            except (ServerError, OSError) as error:
                text = f"The agent's file {name} was not saved. {error}"
                notes.append(Noted(text=text, level="warning", once=True))
            self._saved[file.name] = file, len(file.data)
        return notes

    async def _fetch(self, url: str) -> bytes:
        where, data = self._server.safe(shown(url), 300), bytearray()
        if not self._server.owns(url):
            raise ServerError(f"It is at {where}, and agcon fetches only from the agent's server.")
        with contextlib.suppress(TimeoutError):
            async with (
                asyncio.timeout(DOWNLOAD_SECONDS),
                contextlib.aclosing(self._server.download(url)) as pieces,
            ):
                async for piece in pieces:
                    data += piece
                    if len(data) > MOST_BYTES:
                        raise ServerError(f"It is over {MOST_BYTES // 2**20} MB, at {where}.")
                return bytes(data)
        raise ServerError(f"It did not come in {DOWNLOAD_SECONDS} s from {where}.")

    def _write(self, name: str, data: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (partial := self._folder / f".{new_entry_id()}").write_bytes(known.mask().blanked(data))
        partial.replace(self._folder / known.mask().text(name))


class Saved(Shelf):
    def __init__(self, folder: str | None) -> None:
        self._folder = Path(folder) if folder else None

    async def listing(self) -> Sequence[ServedFile]:
        return await asyncio.to_thread(self._list)

    async def read(self, file: ServedFile) -> AsyncIterator[bytes]:
        assert self._folder
        yield await asyncio.to_thread((self._folder / file.path).read_bytes)

    def _list(self) -> list[ServedFile]:
        if self._folder is None or not self._folder.is_dir():
            return []
        whole = {one.name: one.stat() for one in self._folder.iterdir() if one.name[0] != "."}
        return [
            ServedFile(name, f"{status.st_ino}-{status.st_mtime_ns}", status.st_size)
            for name, status in sorted(whole.items())
        ]
