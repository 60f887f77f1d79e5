"""Paths in settings, which have to mean the same from any directory and in any process."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from agcon.model.base import Environment


def path_of(name: str, environment: Environment) -> Path:
    """`~` is the caller's home, which need not be the host's."""
    if name.startswith("~/"):
        return Path(environment.get("HOME") or Path.home(), name[2:].lstrip("/"))
    return Path(name)


def full_path(path: str) -> str:
    """Raises `ValueError` for any other, and does not echo it: an address may hold a password."""
    if not path.startswith(("/", "~/")) or "\0" in path:
        raise ValueError("expected a full path, or one that starts with ~/")
    return path


FullPath = Annotated[str, AfterValidator(full_path)]
