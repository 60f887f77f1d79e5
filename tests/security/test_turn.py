"""The host's guards against a runtime that does not ask, or that changes what it asked about."""

import shutil
from pathlib import Path

import pytest

from tests.runtimes.record import results

pytestmark = pytest.mark.shared_host

ENTRY_POINTS = "[agcon.runtimes]\ncareless = careless:Careless\nmute = careless:Mute\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(Path(__file__).with_name("careless.py"), folder)
    (metadata := folder / "careless-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: careless\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(ENTRY_POINTS)
    return folder


@pytest.fixture(autouse=True)
def installed(agcon, site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))
    agcon.configure(a={"runtime": "careless", "rules": {"deny": ["wipe"], "ask": ["deploy"]}})


def test_a_restricted_call_that_starts_unasked_is_stopped_or_held(agcon):
    denied = agcon("run", "wipe", status=1)
    held = agcon("run", "deploy", status=3)

    assert [result["outcome"] for result in results(agcon, denied)] == ["denied"]
    assert list(agcon.workspace.iterdir()) == []
    agcon.answer(held, "allow")
    assert [path.name for path in agcon.workspace.iterdir()] == ["deploy"]


def test_an_approval_does_not_hold_for_arguments_that_changed_after_it_was_asked(agcon):
    waiting = agcon("run", "swap", status=3)

    assert "changed this call" in agcon.answer(waiting, "allow", status=5)["error"]["message"]
    assert list(agcon.workspace.iterdir()) == []


def test_a_runtime_that_never_asks_refuses_rules(agcon):
    agcon.configure(a={"runtime": "mute", "rules": {"deny": ["wipe"]}})

    assert "agents.a.rules: the mute runtime never asks" in agcon.error("run", "go", status=2)


def test_a_crash_report_is_masked(agcon, monkeypatch):
    agcon.expects_traceback = True
    monkeypatch.setenv("OPENAI_API_KEY", "sk-9f8e7d6c5b4a")

    failed = agcon("run", "crash", status=1)

    assert "[secret:OPENAI_API_KEY]" in failed["error"]
    assert "ValueError: [secret:OPENAI_API_KEY]" in agcon.host_log()
    assert "sk-9f8e7d6c5b4a" not in agcon.host_log()
