"""Which parts of the disk a sandbox shows. Commands and file tools both go by this one list.

It starts from nothing. A read-only view of the whole disk would not do: it holds the operator's
credentials, and a socket such as Docker's can be used however its folder is mounted.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from agcon.model.errors import SettingsError

Access = Literal["hidden", "read", "write"]

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store")
_OF_ROOT = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private")
"""Root owns them, so it needs no capability to read them."""


class Layout:
    def __init__(
        self, readable: Iterable[Path], writable: Iterable[Path], hidden: Iterable[Path]
    ) -> None:
        """Of two paths that lie one in the other, the inner decides."""
        self.mounts: dict[Path, Access] = {}
        """By real path."""
        self.links: dict[Path, Path] = {}
        """Names by which the settings know a mount."""
        writable = [_tidy(path) for path in writable]
        writable = [path for path in writable if not any(up in writable for up in path.parents)]
        self._writable = [_real(path) for path in writable]
        for path in (*map(Path, SYSTEM), *map(_tidy, readable)):
            self._show(path, "read")
        for path in writable:
            self._show(path, "write")
        for path in (*hidden, *_secrets_of_root()):
            self._hide(path)
        self._pin()
        self.links = {name: to for name, to in self.links.items() if not self._holder(name)}

    def access(self, real: Path) -> Access:
        """For a path with every link followed."""
        holder = self._holder(real)
        return self.mounts[holder] if holder else "hidden"

    def can_change(self, path: Path) -> bool:
        """Whether the agent could put something of its own at this path."""
        steps = (*_steps(path), _real(path))
        return any(step.is_relative_to(root) for step in steps for root in self._writable)

    def can_rewrite(self, path: Path) -> bool:
        """Whether anything at or under this path is writable, or a link on the way to it is."""
        real = _real(path)
        inner = (mount for mount in self.mounts if mount.is_relative_to(real))
        links = filter(_is_link, _steps(path))
        return any(self.access(one) == "write" for one in (real, *inner, *links))

    def _holder(self, path: Path) -> Path | None:
        return next((one for one in (path, *path.parents) if one in self.mounts), None)

    def _show(self, path: Path, access: Access) -> None:
        real = _real(path)
        # The agent could make it a link to anywhere, and the next command would be shown that.
        steps = [step for step in _steps(path) if access == "write" or _is_link(step)]
        if any(step.parent.is_relative_to(root) for step in steps for root in self._writable):
            return
        if real == real.parent or real.is_relative_to("/proc") or real == Path("/dev"):
            raise SettingsError(f"A sandbox cannot hold {real}. Use a folder of the work's own.")
        if os.path.exists(real):  # noqa: PTH110 (it never raises)
            self.mounts[real] = access
            if real != path:
                self.links[path] = real

    def _hide(self, path: Path) -> None:
        real = _real(path)
        for step in _steps(path):
            if _is_link(step) and self.access(step) == "write":
                raise SettingsError(
                    f"The sandbox cannot protect {path}: the link {step} could be replaced from "
                    "inside it. Use a workspace that does not hold that link."
                )
        if self.mounts.get(real, "hidden") != "hidden":
            raise SettingsError(f"A sandbox cannot hold {real}, which is agcon's own or a secret.")
        if self.access(real) != "hidden" and os.path.exists(real):  # noqa: PTH110
            self.mounts[real] = "hidden"

    def _pin(self) -> None:
        """A mount moves along when a folder above it is renamed, unless that is a mount too."""
        for path in [path for path, access in self.mounts.items() if access != "write"]:
            for folder in path.parents:
                if self.access(folder) == "write":
                    self.mounts[folder] = "write"


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _tidy(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _is_link(path: Path) -> bool:
    return os.path.islink(path)  # noqa: PTH114 (it never raises)


def _steps(path: Path, depth: int = 0) -> Iterator[Path]:
    """Where each name lies that is looked up on the way to a path, also within links."""
    for name in (*reversed(path.parents), path):
        yield (step := _real(name.parent) / name.name)
        if depth < 8 and _is_link(step):
            yield from _steps(step.parent / step.readlink(), depth + 1)


def _secrets_of_root() -> list[Path]:
    if os.geteuid():
        return []
    return [*map(Path, _OF_ROOT), *Path("/etc/ssh").glob("ssh_host_*_key")]
