"""Telling whether a pi is recent enough, and how to get one that is."""

import json
import re
from pathlib import Path

from agcon.model.errors import SettingsError

OLDEST = "1.10.0"
PACKAGE = "@earendil-works/pi-coding-agent"
# Under Node 20, npm takes a name with no version to mean a release that is far too old.
INSTALL = f"Install it with `npm install -g {PACKAGE}@{OLDEST}` (it needs Node 22.19 or later)"


def version_in(text: str) -> str | None:
    found = re.search(r"(?<![\w.])\d{1,9}\.\d{1,9}\.\d{1,9}\b", text)
    return found[0] if found else None


def packaged_version(program: str) -> str | None:
    """From npm's files beside the program, since running it takes seconds. None if it has none."""
    for folder in Path(program).resolve().parents[:3]:
        try:
            manifest = json.loads((folder / "package.json").read_bytes())
        except (OSError, ValueError):
            continue
        match manifest:
            case {"name": str(name), "version": str(version)} if name.endswith("/pi-coding-agent"):
                return version_in(version)
    return None


def require_recent(agent: str, version: str | None) -> None:
    if version and _numbers(version) < _numbers(OLDEST):
        raise SettingsError(
            f"Agent {agent} needs pi {OLDEST} or later, and found {version}. {INSTALL}."
        )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
