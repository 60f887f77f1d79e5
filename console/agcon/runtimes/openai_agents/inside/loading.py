"""Importing the user's code, and noting which files it came from."""

import contextlib
import inspect
import os
import pkgutil
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from agents import Agent

from agcon.runtimes.guest.inside.turn import UnfitError

_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    str(Path(__file__).parents[3]),
)


def enter(path: str | None) -> None:
    """The code is imported from its own folder, as it is when the user runs it."""
    # A cached file is trusted by size and whole second, and would hide a quick edit.
    sys.dont_write_bytecode = True
    if path:
        os.chdir(path)
        sys.path.insert(0, path)


def resolve(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:
        lacking = error.name if isinstance(error, ModuleNotFoundError) else None
        own = lacking and f"{name.partition(':')[0]}.".startswith(f"{lacking}.")
        advice = " Set `path` to the folder that holds it." if own else ""
        raise UnfitError(f"Loading {name} raised {described(error)}.{advice}") from None


async def made_by(factory: Any, name: str) -> Any:
    try:
        made = factory()
        return await made if inspect.isawaitable(made) else made
    except (Exception, SystemExit) as error:
        raise UnfitError(f"Calling {name} raised {described(error)}.") from None


async def load_agent(name: str) -> Any:
    found = resolve(name)
    if callable(found) and not isinstance(found, Agent):
        found = await made_by(found, name)
    if isinstance(found, Agent):
        return found
    choices = ", ".join(sorted(set(variable_names().values())))
    advice = f" These are: {choices}." if choices else ""
    raise UnfitError(f"{name} is of type {type(found).__name__}, and not an Agent.{advice}")


def described(error: BaseException) -> str:
    """With the last place in the user's own files that it came through."""
    frames = [one for one in traceback.extract_tb(error.__traceback__) if _is_own(one.filename)]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {str(error).rstrip('.')}{place}"


def variable_names() -> dict[int, str]:
    """What the user's modules call each agent, by its `id`. Of several names, the first."""
    names: dict[int, str] = {}
    for module, _ in _own_modules():
        for name, value in vars(module).items():
            if issubclass(type(value), Agent):
                names.setdefault(id(value), name)
    return names


def stamps() -> dict[str, int]:
    """When each of the user's modules was last written."""
    found = {}
    for _, file in _own_modules():
        with contextlib.suppress(OSError):
            found[file] = Path(file).stat().st_mtime_ns
    return found


def _own_modules() -> Iterator[tuple[ModuleType, str]]:
    for _, module in sorted(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if isinstance(file, str) and _is_own(file):
            yield module, file


def _is_own(file: str) -> bool:
    return file.startswith("/") and not file.startswith(_LIBRARIES)
