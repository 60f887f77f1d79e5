"""The programs that are measured, each set up in a private folder and kept off the network."""

import contextlib
import json
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmark import load_agent
from benchmark.scripted_model import scripted_model

AGCON = str(Path(sys.executable).with_name("agcon"))
LOAD_AGENT = [sys.executable, load_agent.__file__]

_CODEX_SETTINGS = """\
model = "scripted"
model_provider = "scripted"
cli_auth_credentials_store = "file"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}
model_providers.scripted = {{ name = "scripted", base_url = "{url}" }}
projects.{workspace}.trust_level = "trusted"

[features]
plugins = false
remote_plugin = false
apps = false
api_key_model_discovery = false
daemon_auto_start = false
shell_snapshot = false
"""
# Its version check has no setting.
_TOAD_LAUNCHER = """\
import toad.app, toad.cli
toad.app.ToadApp.run_version_check = lambda self: None
toad.cli.main()
"""


@dataclass(frozen=True)
class Launch:
    command: list[str]
    ready: str
    """What it shows once it takes typing."""
    environment: dict[str, str] = field(default_factory=dict)


@contextlib.contextmanager
def _floor(home: Path, workspace: Path) -> Iterator[Launch]:
    script = str(Path(__file__).with_name("floor.py"))
    yield Launch([sys.executable, "-P", script, *LOAD_AGENT], "floor ready")


@contextlib.contextmanager
def _agcon(home: Path, workspace: Path) -> Iterator[Launch]:
    settings = f'[agents.load]\nruntime = "acp"\ncommand = {json.dumps(LOAD_AGENT)}\n'
    (home / "config.toml").write_text(settings)
    yield Launch([AGCON, "--agent", "load"], "Message load", {"AGCON_HOME": str(home)})


@contextlib.contextmanager
def _codex(home: Path, workspace: Path) -> Iterator[Launch]:
    with scripted_model() as url:
        settings = _CODEX_SETTINGS.format(url=url, workspace=json.dumps(str(workspace)))
        (home / "config.toml").write_text(settings)
        yield Launch(["codex"], "scripted default", {"CODEX_HOME": str(home)})


@contextlib.contextmanager
def _toad(home: Path, workspace: Path) -> Iterator[Launch]:
    (folder := home / ".config" / "toad").mkdir(parents=True)
    (folder / "toad.json").write_text(json.dumps({"statistics": {"allow_collect": False}}))
    python = Path(shutil.which("toad") or "toad").resolve().with_name("python")
    arguments = ["acp", " ".join(LOAD_AGENT), ".", "-t", "Load"]
    yield Launch([str(python), "-c", _TOAD_LAUNCHER, *arguments], "Load connected")


SUBJECTS: dict[str, Callable[[Path, Path], contextlib.AbstractContextManager[Launch]]] = {
    "floor": _floor,
    "agcon": _agcon,
    "codex": _codex,
    "toad": _toad,
}
PEERS = ("codex", "toad")
"""Others' consoles, by the names of their commands. They are there for scale, and set no target."""
