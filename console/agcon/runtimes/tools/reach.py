"""Keeping what a sandboxed agent can write out of the programs that run unconfined for it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from agcon.model.base import Environment
from agcon.runtimes.tools.faults import RefusedError


@dataclass(frozen=True)
class Reach:
    folders: tuple[Path, ...] = ()
    """The workspace, and then the others that it can change. With no sandbox there are none."""

    def require_beyond(self, paths: Iterable[Path]) -> None:
        """Raises `RefusedError` for the first that the agent could rewrite."""
        for path in paths:
            if folder := self._holder(path):
                where = "the workspace" if folder == self.folders[0] else folder
                raise RefusedError(
                    f"{path} is in {where}, where the agent could make it a way out of its "
                    "sandbox. Move it, or use another workspace"
                )

    def cleared(self, environment: Environment) -> Environment:
        """A script looks its own commands up on `PATH`, which may hold the workspace's `.venv`."""
        if not (self.folders and "PATH" in environment):
            return environment
        entries = filter(os.path.isabs, os.get_exec_path(environment))
        kept = os.pathsep.join(one for one in entries if not self._holder(Path(one)))
        return {**environment, "PATH": kept or os.defpath}  # An empty one means the directory.

    def _holder(self, path: Path) -> Path | None:
        steps = (path, *path.parents)
        # A link on the way counts where it lies, wherever it leads for now.
        forms = [_real(path), *(Path(os.path.normpath(_real(s.parent) / s.name)) for s in steps)]
        held = (one for one in self.folders if any(f.is_relative_to(_real(one)) for f in forms))
        return next(held, None)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
