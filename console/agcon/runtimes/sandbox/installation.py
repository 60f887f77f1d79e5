"""Keeping agcon's own code out of a sandbox's reach, since it runs unconfined."""

import sys
import sysconfig
from pathlib import Path

import agcon
from agcon.model.errors import SettingsError
from agcon.runtimes.sandbox.layout import Layout


def own_paths() -> list[Path]:
    """Not all of `sys.prefix`, which may be `/usr`, with somebody's work in `/usr/src`."""
    libraries = (Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib"))
    interpreter = Path(sys.executable), Path(sys.prefix, "pyvenv.cfg")
    return [*interpreter, *libraries, Path(agcon.__file__).parent]


def require_beyond(agent: str, layout: Layout, advice: str = "") -> None:
    """Raises `SettingsError` if the agent could rewrite any of it."""
    for path in own_paths():
        if layout.can_rewrite(path):
            raise SettingsError(
                f"The sandbox of agent {agent} would let it rewrite {path}, which agcon itself "
                f"runs unconfined. Use another workspace, or install agcon elsewhere.{advice}"
            )
