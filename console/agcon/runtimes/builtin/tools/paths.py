"""Where the paths that a model names really lead."""

from pathlib import Path

from agcon.model.base import Environment
from agcon.model.text import well_formed
from agcon.runtimes.builtin.surroundings import expand_home
from agcon.runtimes.builtin.tools.catalog import ToolError


class Paths:
    def __init__(self, root: Path, environment: Environment) -> None:
        self.root = root.resolve()
        self._environment = environment

    def resolve(self, name: str) -> Path:
        """With every link followed, so that a check of the result holds for the file itself."""
        try:
            return (self.root / expand_home(name, self._environment)).resolve()
        except (ValueError, RuntimeError) as error:
            raise ToolError(f"{name!r} is not a usable path: {error}") from None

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
