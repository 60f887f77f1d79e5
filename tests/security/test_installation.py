"""A sandbox never lets an agent rewrite agcon itself."""

import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest

import agcon
from agcon.model.errors import SettingsError
from agcon.runtimes.codex import CodexRuntime
from agcon.runtimes.sandbox import installation
from agcon.runtimes.sandbox.bubblewrap import Sandbox
from agcon.runtimes.sandbox.layout import Layout
from agcon.runtimes.sandbox.settings import SandboxSettings

PACKAGE = Path(agcon.__file__).parent
REFUSAL = "would let it rewrite .* which agcon itself runs unconfined"


@pytest.mark.parametrize(
    "workspace",
    [PACKAGE.parent, PACKAGE / "host", Path(sys.executable).parent, sysconfig.get_path("purelib")],
    ids=["around the package", "within it", "the interpreter's", "the libraries"],
)
def test_a_workspace_that_holds_some_of_agcon_is_refused(workspace):
    with pytest.raises(SettingsError, match=REFUSAL):
        Sandbox("a", SandboxSettings(sandbox="workspace"), Layout((), [Path(workspace)], ()), {})


def test_a_read_only_environment_may_lie_in_the_workspace_but_no_link_to_it(tmp_path, monkeypatch):
    work = tmp_path.resolve() / "work"
    (work / ".venv").mkdir(parents=True)
    (work / "link").symlink_to(".venv")
    layout = Layout([work / ".venv"], [work], ())

    monkeypatch.setattr(sys, "executable", str(work / ".venv" / "python"))
    installation.require_beyond("a", layout)

    monkeypatch.setattr(sys, "executable", str(work / "link" / "python"))
    with pytest.raises(SettingsError, match=REFUSAL):
        installation.require_beyond("a", layout)


async def test_a_sandbox_of_codexs_is_held_to_the_same(tmp_path):
    settings = {"sandbox": "workspace", "writable_roots": [str(PACKAGE.parent)]}
    job = SimpleNamespace(
        conversation="c",
        agent=SimpleNamespace(id="a", settings=settings),
        directory=tmp_path.as_posix,
    )

    with pytest.raises(SettingsError, match=REFUSAL):
        await CodexRuntime().run(SimpleNamespace(assignment=job))
