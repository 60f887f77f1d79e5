"""The settings, by keys."""

import pytest

from tests.support.console import NARROW, console
from tests.support.model_server import Reply

pytestmark = pytest.mark.shared_host


async def test_a_first_run_leads_to_a_form_a_test_and_a_conversation(agcon, model, monkeypatch):
    agcon.home.settings.unlink()
    monkeypatch.setenv("PATH", "/nowhere")
    model.script(Reply("OK"))
    async with console(agcon, NARROW) as operator:
        await operator.until(lambda: operator.app.main.desk.ready.is_set())
        await operator.act("ctrl+n")
        await operator.sees("+ Add an agent…")
        operator.press("G", "enter")
        await operator.sees("▸builtin")
        operator.press("enter")
        await operator.sees("New agent (builtin)")
        operator.press(*"ops", "tab", *"openai-compatible:m", "tab", *"nowhere", "tab", "enter")
        await operator.sees("agents.ops.base_url", "3 of")
        assert not agcon.home.settings.exists()
        operator.press("end", "ctrl+u", *model.url, "enter")
        await operator.sees("✓ runtime", "call no model")
        assert not model.requests
        operator.press("r")
        await operator.sees('it answered "OK"')
        operator.press("escape")
        await operator.sees("Message ops")


async def test_a_broken_edit_is_shown_and_mended_in_the_form(agcon):
    async with console(agcon) as operator:
        await operator.until(lambda: operator.app.main.desk.roster)
        agcon.configure(a={"aproval": "auto"})
        await operator.sees("agents.a.aproval:", "force.")
        await operator.choose("settings: add")
        await operator.sees("+ Add a host…")
        operator.press("enter")
        await operator.sees("No such key is known")
        operator.press("end", "ctrl+u", "enter")
        await operator.sees("✓ runtime")
        await operator.no_longer_sees("agents.a.aproval:")
        assert "aproval" not in agcon.home.settings.read_text()


async def test_a_host_is_added_tested_and_removed(agcon):
    before = agcon.home.settings.read_text()
    async with console(agcon) as operator:
        await operator.until(lambda: operator.app.main.desk.roster)
        await operator.choose("settings: add")
        await operator.sees("+ Add a host…")
        operator.press("G", "enter")
        await operator.sees("New host")
        operator.press(*"prod", "tab", *"wss://127.0.0.1:1", "enter")
        await operator.sees("✗ host prod", "AGCON_TOKEN")
        await operator.until(lambda: "prod" in operator.app.fleet.desks)
        operator.press("escape")
        await operator.sees("+ Add a host…")
        operator.press("k", "d")
        await operator.sees("Remove the host prod?", "url = ")
        operator.press("y")
        await operator.until(lambda: "prod" not in operator.app.fleet.desks)
    assert agcon.home.settings.read_text().strip() == before


async def test_a_read_only_console_changes_nothing(agcon):
    async with console(agcon, read_only=True) as operator:
        await operator.until(lambda: operator.app.main.desk.roster)
        await operator.app.main.action_act("settings")
        await operator.is_told("read-only")
