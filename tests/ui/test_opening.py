"""How the console starts, and how it bears the loss of its host."""

import re

import pytest

from agcon.model.errors import NotFoundError, SettingsError
from agcon.ui import app as ui
from agcon.ui.state import link, reading
from tests.support.console import console
from tests.support.model_server import Gate, Reply, shell
from tests.support.waiting import eventually


@pytest.mark.shared_host
async def test_a_first_run_offers_what_it_finds_and_the_demo(agcon, monkeypatch):
    agcon.home.settings.unlink()
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "never-sent")
    async with console(agcon) as operator:
        await operator.sees(
            "New conversation", "▸anthropic", "Demo triage", "Found on this machine"
        )
        operator.press("escape")
        await operator.sees("^n begins a conversation")


@pytest.mark.shared_host
async def test_an_unknown_agent_or_bad_settings_end_it_with_one_line(agcon):
    agcon.configure(triage={})
    async with console(agcon, agent="triag") as operator:
        error = await eventually(lambda: operator.app.return_value)
    assert (type(error), str(error)) == (
        NotFoundError,
        "There is no agent 'triag'. Did you mean 'triage'?",
    )
    agcon.configure(triage={"aproval": "ask"})
    agcon.kill_host()  # It would go on with its last good settings.
    async with console(agcon, agent="triage") as operator:
        error = await eventually(lambda: operator.app.return_value)
    assert isinstance(error, SettingsError)
    assert "Did you mean 'approval'?" in str(error)


async def test_stored_work_stays_readable_under_settings_that_broke(agcon, model):
    model.script(Reply("Still here."))
    agcon("run", "go")
    agcon.home.settings.write_text("[agents.a\n")
    async with console(agcon) as operator:
        await operator.sees("Still here.", "config.toml")
        agcon.configure(a={})
        await operator.no_longer_sees("config.toml")


async def test_a_stopped_host_is_shown_as_stale_and_started_only_by_the_operator(agcon, model):
    model.script(Reply("First."))
    agcon("run", "go")
    async with console(agcon) as operator:
        await operator.sees("First.", "local ●")
        agcon("host", "stop")
        await operator.sees("local ○", "The host was stopped.", "was completed when")
        await operator.until(lambda: re.search(r"Stale for ([2-9]|\d\d)s", operator.screen))
        assert not agcon.home.socket.exists()
        operator.press("V")
        await operator.sees("time zone:")
        operator.press("escape")
        await operator.sees("local ●")
        assert "Stale" not in operator.screen


async def test_a_host_that_hangs_is_shown_as_stale_and_holds_no_key_hostage(
    agcon, model, monkeypatch
):
    monkeypatch.setattr(link, "PULSE_SECONDS", 0.2)
    monkeypatch.setattr(link, "SILENCE_SECONDS", 1)
    model.script(Reply("First."))
    agcon("run", "go")
    host = agcon.host()
    async with console(agcon, slow_s=0.1) as operator:
        await operator.sees("First.", "local ●")
        host.suspend()
        try:
            operator.press("v")
            await operator.sees("local ○", "The host does not answer.", "gives up waiting")
            operator.press("escape")
            await operator.is_told("No longer waiting")
            await operator.act("f2")
            await operator.sees("Title")
            operator.press("end", *" on", "enter")
            await operator.sees("Still waiting. Esc gives it up.")
            operator.press("escape")
            await operator.sees("go on", "No longer waiting")
            operator.press("escape")
            await operator.until(lambda: not operator.app.main.performer.is_busy)
            operator.press("?")
            await operator.sees("On the conversation")
        finally:
            host.resume()
        operator.press("escape")
        await operator.sees("local ●", "✓ completed")


async def test_text_is_whole_and_shown_once_across_a_broken_link(agcon, model):
    model.script(Reply("one two three ", gate := Gate(), "four five six"))
    conversation = agcon("run", "count", "--detach")["id"]
    async with console(agcon) as operator:
        await operator.sees("one two three")
        operator.app.main.desk.link._client._socket.transport.abort()
        await eventually(lambda: operator.app.main.desk.link.problem)
        gate.set()
        agcon("wait", conversation)
        await operator.sees("one two three four five six ", "✓ completed", "local ●")
        assert operator.screen.count("three") == operator.screen.count("six") == 1


async def test_a_long_history_is_paged_in_both_directions_within_a_bound(agcon, model, monkeypatch):
    monkeypatch.setattr(reading, "PAGE_ENTRIES", 16)
    monkeypatch.setattr(reading, "MOST_ENTRIES", 80)
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(*(shell(f": call {number}.") for number in range(150))), Reply("The end."))
    agcon("run", "The start.")
    async with console(agcon, size=(100, 16)) as operator:
        transcript, opened = operator.deck.talk.transcript, lambda: operator.app.main.desk.opened
        await operator.sees("The end.")
        assert len(opened().reading.timeline.entries) == 16
        for key, numbers in (("pageup", range(149, -1, -1)), ("pagedown", range(150))):
            for number in numbers:
                while f"call {number}." not in (before := operator.text_of(transcript)):
                    operator.press(key)
                    await operator.until(lambda: operator.text_of(transcript) != before)
                assert len(opened().reading.timeline.entries) <= 80
        operator.press("g")
        await operator.sees("The start.", "call 0.", within=transcript)
        operator.press("G")
        await operator.sees("The end.", within=transcript)


async def test_a_crash_report_holds_no_local_variable(agcon, monkeypatch, capsys):
    async def fail(*_):
        key = "-".join(["sk", "secret"])
        raise RuntimeError(f"The bug, with {len(key)} characters in hand.")

    monkeypatch.setattr(ui, "open_on", fail)
    app = ui.Console(agcon.home, ui.Opening())
    await app.run_async(headless=True)
    report = "".join(capsys.readouterr())
    assert app.return_code == 1
    assert "The bug, with 9 characters" in report
    assert "sk-secret" not in report
