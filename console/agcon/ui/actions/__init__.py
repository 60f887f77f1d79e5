"""What keys do: ask the operator whatever is missing, then tell the host.

The console opens without the modules that are listed here. Each loads as `actions.NAME` is used.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = [
    "answers",
    "beginning",
    "caps",
    "details",
    "elsewhere",
    "files",
    "handoffs",
    "hosts",
    "keeping",
    "reach",
    "repairs",
    "settings",
    "several",
    "tasks",
    "turns",
]

if TYPE_CHECKING:
    from agcon.ui.actions import (
        answers,
        beginning,
        caps,
        details,
        elsewhere,
        files,
        handoffs,
        hosts,
        keeping,
        reach,
        repairs,
        settings,
        several,
        tasks,
        turns,
    )
else:

    def __getattr__(name: str) -> ModuleType:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return importlib.import_module(f"{__name__}.{name}")
