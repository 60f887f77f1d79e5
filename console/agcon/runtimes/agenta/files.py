"""A session's mounts, as the files of its workspace."""

from collections.abc import AsyncIterator, Sequence

from agcon.model.errors import NotFoundError
from agcon.runtimes.agenta.platform import File, Mount, Platform, none_for
from agcon.runtimes.shelf import ServedFile, Shelf

WORKING_DIRECTORY = "cwd"
MOST_FOLDERS = 200
"""That are opened one by one, where the platform does not list them with their content."""


class Mounts(Shelf):
    """The working directory is the top. Any other mount is a folder `@NAME`."""

    def __init__(self, agent: str, platform: Platform | None, session: str | None) -> None:
        self._agent, self._maybe_platform, self._session = agent, platform, session
        self._sources: dict[str, tuple[str, str]] = {}

    @property
    def _platform(self) -> Platform:
        if self._maybe_platform is None:
            raise none_for(self._agent, "show its files")
        return self._maybe_platform

    async def listing(self) -> Sequence[ServedFile]:
        platform, found = self._platform, []
        mounts = await platform.mounts(self._session) if self._session else ()
        for mount in mounts:
            name = mount.name or mount.slug or mount.id
            top = "" if name == WORKING_DIRECTORY or len(mounts) == 1 else f"@{name}/"
            for file in await self._walk(mount):
                self._sources[top + file.path] = mount.id, file.path
                version = file.etag or f"{file.mtime} {file.size}"
                found.append(ServedFile(top + file.path, version, file.size))
        return found

    async def read(self, file: ServedFile) -> AsyncIterator[bytes]:
        if file.path not in self._sources:
            await self.listing()
        if file.path not in self._sources:
            raise NotFoundError(f"Agenta no longer has {file.path}.")
        async for piece in self._platform.download(*self._sources[file.path]):
            yield piece

    async def _walk(self, mount: Mount) -> list[File]:
        files: dict[str, File] = {}
        folders = [""]
        for opened, folder in enumerate(folders):
            if opened > MOST_FOLDERS:
                raise NotFoundError(f"Agenta lists over {MOST_FOLDERS} folders, too many to show.")
            listed = await self._platform.files(mount.id, folder)
            files |= {one.path: one for one in listed if not one.is_folder}
            filled = {one.path.rstrip("/").rpartition("/")[0] for one in listed}
            inner = {one.path.rstrip("/") for one in listed if one.is_folder}
            folders += sorted(inner - filled - set(folders))
        return list(files.values())
