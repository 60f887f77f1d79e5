"""A session's artifacts, as the files of its workspace."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from agcon.runtimes.adk.api import Api
from agcon.runtimes.attachments import decoded
from agcon.runtimes.shelf import ServedFile, Shelf

REQUESTS_AT_ONCE = 8


class Artifacts(Shelf):
    def __init__(self, api: Api, session: str) -> None:
        self._api, self._session = api, session

    async def listing(self) -> Sequence[ServedFile]:
        names, files = await self._api.artifacts(self._session), []
        for start in range(0, len(names), REQUESTS_AT_ONCE):
            batch = names[start : start + REQUESTS_AT_ONCE]
            asked = (self._api.versions(self._session, name) for name in batch)
            found = await asyncio.gather(*asked, return_exceptions=True)
            for name, versions in zip(batch, found, strict=True):
                if isinstance(versions, BaseException):
                    raise versions
                if versions:  # A copy of the session counts from 0 again.
                    files.append(ServedFile(name, f"{self._session}/{max(versions)}"))
        return files

    async def read(self, file: ServedFile) -> AsyncIterator[bytes]:
        version = int(file.version.rpartition("/")[2])
        part = await self._api.artifact(self._session, file.path, version)
        if part.inline_data is None:
            # One that is kept elsewhere is shown as its address, which is never followed.
            yield (part.text or (part.file_data.file_uri if part.file_data else "")).encode()
            return
        try:
            content = decoded(part.inline_data.data)
        except ValueError:
            raise self._api.server.malformed("an artifact that is not base64", file.path) from None
        yield content
