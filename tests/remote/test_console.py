"""One console over several hosts."""

import pytest

from agcon.protocol.hosts import find_host
from agcon_conformance.steps import TOKENS
from tests.conformance.test_codex import Spawned
from tests.host.scenes import effects, quick
from tests.support.adk import AdkServer
from tests.support.console import WIDE, console, forget_the_operator
from tests.support.hosts import FarRig, Relay, Sshd, add_host
from tests.support.model_server import Gate, Reply
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


def only(agcon, **hosts):
    forget_the_operator(agcon.home)
    agcon.configure(a={})
    for name, table in hosts.items():
        add_host(agcon, name, table)


async def test_one_inbox_holds_both_hosts_and_each_answer_goes_to_its_own(agcon, model, far):
    only(agcon, prod=far.table(theme="production"))
    model.script(Reply(quick("here")), Reply("Done here."))
    far.model.script(Reply(quick("there")), Reply("Done there."))
    agcon("run", "near", status=3)
    far("run", "distant", "--workspace", far.workspace, status=3)
    async with console(agcon) as operator:
        await operator.sees("[local ●] prod ●", "2 need you", "prod Approve", "echo here")
        operator.press("ctrl+g")
        await operator.sees("local ● [prod ●]", "command: echo there", "y allow")
        await operator.until(lambda: operator.app.theme == "production")
        await operator.act("y")
        await operator.sees("Done there.", "A effects", "1 needs you")
        assert (effects(agcon), effects(far)) == ([], ["there"])

        await operator.act("2", "e")
        await operator.is_told("on another machine")
        operator.press("ctrl+g")
        await operator.sees("[local ●]", "command: echo here")
        await operator.until(lambda: operator.app.theme == "dark")


async def test_a_cut_link_is_stale_slows_nothing_and_catches_up_exactly(agcon, model, far, relay):
    only(agcon, prod=far.table(through=relay))
    far.model.script(Reply("1 2 3 ", cut := Gate(), "4 5 6 ", restored := Gate(), "7 8 9"))
    async with console(agcon, agent="a") as operator:
        await operator.sees("prod ●", "Message a")
        await operator.until(lambda: operator.app.fleet.desks["prod"].agents.value)
        await operator.act("ctrl+n")
        await operator.sees("New conversation ─")
        operator.press("/", *"prod", "enter", "enter")
        await operator.sees("[prod ●]", "a private one")
        operator.send("count")
        await operator.sees("1 2 3")

        relay.cut()
        await operator.sees("prod ○ stale", "Stale for", "0 running", "was running")
        cut.set()
        until(restored.reached.is_set)
        operator.press("ctrl+f", *"count")
        await operator.pilot.resize_terminal(40, 24)
        await operator.sees("prod was not searched.", "esc cancel")
        await operator.pilot.resize_terminal(*WIDE)
        operator.press("escape")
        assert "4 5 6" not in operator.screen
        far.model.script(Reply("Nobody saw."))
        far("run", "meanwhile")
        told, operator.app.fleet.seat.take_notices = operator.app.fleet.seat.notices, list
        told.clear()

        relay.restore()
        await operator.sees("[prod ●]", "1 2 3 4 5 6")
        assert [(one.kind, one.title) for one in told] == [("finish", "meanwhile")]
        restored.set()
        await operator.sees("1 2 3 4 5 6 7 8 9 ", "✓ completed")
        assert operator.text_of(operator.deck.talk.transcript).count("4 5 6") == 1


async def test_a_conversation_opened_while_its_host_is_away_says_why_it_is_empty(agcon, far, relay):
    only(agcon, prod=far.table(through=relay))
    far.model.script(Reply("Far off."))
    far("run", "unread")
    async with console(agcon, agent="a") as operator:
        await operator.sees("prod ●", "✓ prod unread")
        relay.cut()
        await operator.sees("prod ○ stale")
        operator.press("ctrl+t", "/", *"absent", "enter")
        await operator.sees("Nothing matches. Esc clears the filter.")
        operator.press("escape", "/", *"unread", "enter", "enter")
        await operator.sees("comes once the host answers", "Enter waits a while for the host")

        relay.restore()
        await operator.sees("[prod ●]", "Far off.")
        await operator.no_longer_sees("comes once the host answers")


async def test_hosts_come_and_go_with_the_settings_and_say_why_they_are_down(agcon, far, tmp_path):
    only(agcon)
    (wrong := tmp_path / "wrong").touch(mode=0o600)
    wrong.write_text("x" * 40)
    async with console(agcon, agent="a") as operator:
        await operator.sees("local ●", "Message a")
        only(agcon, prod=far.table(token_file=str(wrong)))
        await operator.sees("prod ○ down")
        operator.press("escape", "H")
        await operator.sees("Hosts")
        operator.press("j")
        await operator.sees("token")
        operator.press("escape")

        only(agcon, prod=far.table())
        await operator.sees("prod ●")
        agcon.home.settings.write_text("[hosts.prod")
        await operator.reads("not valid TOML", operator.app.main._top)
        await operator.sees("prod ●")
        only(agcon)
        await operator.no_longer_sees("prod ●")


async def test_a_host_that_leaves_the_settings_is_not_shown_as_live_or_begun_on(agcon, far):
    only(agcon, prod=far.table())
    far.model.script(Reply("Far off."))
    name = far("run", "tiled", "--workspace", far.workspace)["id"]
    (far.workspace / "distant.md").write_text("")
    async with console(agcon, agent="a") as operator:
        await operator.sees("prod ●", "Message a")
        await operator.until(lambda: operator.app.fleet.desks["prod"].agents.value)
        operator.press("ctrl+t", "/", *name, "enter", "enter", "i", *"@dstnt", "tab")
        await operator.until(lambda: operator.deck.talk.composer.text == "@distant.md ")
        operator.press("ctrl+t", "t", "ctrl+n", "/", *"prod", "enter")
        await operator.sees("New conversation ─", "/prod")

        only(agcon)
        await operator.until(lambda: "prod" not in operator.app.fleet.desks)
        operator.press("enter")
        await operator.is_told("The settings of prod have changed.")
        await operator.sees("1 prod · tiled", "Far off.", "prod ○ stale")
        operator.press("enter")
        await operator.is_told("That conversation is gone.")


async def test_a_watching_token_sees_an_item_and_has_no_key_for_it(agcon, far):
    far.model.script(Reply(quick()))
    far("run", "gated", "--workspace", far.workspace, status=3)
    async with console(agcon, host=find_host(agcon.home, "view"), workspace=None) as operator:
        await operator.sees("view ●", "read-only", "command: echo quick")
        assert "local" not in operator.screen
        operator.press("y", "x")
        await operator.is_told("Your token for view is only for watching.")
    assert (effects(far), len(far("inbox"))) == ([], 1)


@pytest.mark.outside
async def test_three_hosts_and_an_adk_server_in_one_console(agcon, model, far, tmp_path, request):
    sshd, behind_ssh = Sshd(tmp_path / "sshd"), FarRig(tmp_path / "lab")
    request.addfinalizer(sshd.close)
    request.addfinalizer(behind_ssh.close)
    (tmp_path / "codex").mkdir()
    codex = Spawned(tmp_path / "codex", model)
    with AdkServer(tmp_path, model) as adk, Relay(sshd.port) as link:
        agcon.configure(ops=adk.agent(), coder=codex.agent())
        add_host(agcon, "tls", far.table())
        add_host(agcon, "ssh", sshd.table(behind_ssh, through=link))
        far.model.script(Reply("Over TLS."))
        behind_ssh.model.script(Reply("Over ", cut := Gate(), "ssh, ", back := Gate(), "whole."))
        model.script(Reply("The pool is full."), codex.reply(["Codex has it."], TOKENS))
        far("run", "on tls")
        async with console(agcon, agent="ops") as operator:
            await operator.sees("[local ●] tls ● ssh ●", "Message ops", "tls on tls")
            operator.send("Why is it slow?")
            await operator.sees("The pool is full.", "✓ completed")
            operator.press("escape")
            await operator.act("h")
            await operator.sees("Hand off from ops", "coder")
            operator.press("/", *"coder", "enter", "enter")
            await operator.sees("Codex has it.")
            assert "The pool is full." in str(model.requests[-1])

            agcon("run", "on ssh", "--host", "ssh", "--detach")
            await operator.sees("ssh on ssh")
            await operator.choose("go to on ssh")
            await operator.sees("[ssh ●]", "Over")
            link.cut()
            await operator.sees("ssh ○ stale")
            cut.set()
            until(back.reached.is_set)
            link.restore()
            back.set()
            await operator.sees("[ssh ●]", "Over ssh, whole.", "✓ completed")
