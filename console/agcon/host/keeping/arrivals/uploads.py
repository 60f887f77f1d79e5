"""Files that clients send in parts. They have no name on disk, so a crash leaves nothing."""

import asyncio
import base64
import binascii
import tempfile
import time
from pathlib import Path
from typing import IO

from agcon.model.errors import ConflictError, NotFoundError, StoreError, UsageError
from agcon.protocol.keeping import Upload

MOST_UPLOADS = 8
ABANDONED_SECONDS = 600


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, tuple[IO[bytes], float]] = {}

    async def add(self, part: Upload) -> None:
        """While a part is written its file is not listed, so nothing else can touch it."""
        try:
            file = self._begin(part.upload) if part.offset == 0 else self.take(part.upload)
            try:
                await asyncio.to_thread(_append, file, part)
            except BaseException:
                file.close()
                raise
        except OSError as error:
            raise StoreError(f"Cannot keep the file in {self._folder}: {error.strerror}.") from None
        self._files[part.upload] = file, time.monotonic()

    def take(self, upload: str) -> IO[bytes]:
        """The caller closes it."""
        if upload not in self._files:
            raise NotFoundError("The host no longer has what was sent. Import the file again.")
        return self._files.pop(upload)[0]

    def drop(self, idle_seconds: float = ABANDONED_SECONDS) -> None:
        for upload, (_, touched) in list(self._files.items()):
            if time.monotonic() - touched >= idle_seconds:
                self.take(upload).close()

    def _begin(self, upload: str) -> IO[bytes]:
        if upload in self._files:
            self.take(upload).close()
        if len(self._files) >= MOST_UPLOADS:
            raise ConflictError(f"{MOST_UPLOADS} files are being sent already. Try again later.")
        return tempfile.TemporaryFile(dir=self._folder)


def _append(file: IO[bytes], part: Upload) -> None:
    if part.offset != file.tell():
        raise UsageError(f"The next part begins at byte {file.tell()}, not {part.offset}.")
    try:
        file.write(base64.b64decode(part.base64, validate=True))
    except (binascii.Error, ValueError):
        raise UsageError("A part of the file is not base64.") from None
    file.flush()
