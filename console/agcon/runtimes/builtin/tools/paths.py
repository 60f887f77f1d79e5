"""Where the paths that a model names really lead."""

import os
from pathlib import Path

from agcon.model.base import Environment
from agcon.model.text import well_formed
from agcon.runtimes.builtin.surroundings import expand_home
from agcon.runtimes.builtin.tools.catalog import ToolError
from agcon.runtimes.sandbox import files
from agcon.runtimes.sandbox.layout import Layout


class Paths:
    def __init__(self, root: Path, environment: Environment, layout: Layout | None = None) -> None:
        self.layout = layout
        self.root = root.resolve()
        self._environment = environment

    def resolve(self, name: str) -> Path:
        """With every link followed, so that a check of the result holds for the file itself."""
        try:
            path = (self.root / expand_home(name, self._environment)).resolve()
        except (ValueError, RuntimeError) as error:
            raise ToolError(f"{name!r} is not a usable path: {error}") from None
        if not self.is_visible(path):
            raise ToolError(f"{name} is outside the sandbox.")
        return path

    def writable(self, name: str) -> Path:
        path = self.resolve(name)
        if self.layout and self.layout.access(path) != "write":
            raise ToolError(f"{name} is read-only in the sandbox.")
        return path

    def is_visible(self, real: Path) -> bool:
        return self.layout is None or self.layout.access(real) != "hidden"

    def opener(self, real: str | Path, flags: int) -> int:
        """For reading with `open`. In a sandbox, it follows no link that has appeared since."""
        return files.opened(Path(real)) if self.layout else os.open(real, flags)

    def regular(self, name: str) -> Path:
        """Opening a pipe or a device could block for good."""
        path = self.resolve(name)
        if path.is_dir():
            raise ToolError(f"{name} is a directory.")
        if not path.is_file():
            raise ToolError(
                f"{name} {'is not a regular file' if path.exists() else 'does not exist'}."
            )
        return path

    def shown(self, path: Path) -> str:
        return well_formed(
            str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)
        )
