"""Each model call of the real Codex is counted once, through the relay and without it."""

import psutil
import pytest

from agcon_conformance import Response
from tests.runtimes.codex.scripting import (
    OWN_SIGN_IN,
    by_thread,
    notes,
    results,
    shell,
    spawn,
    wait_for_spawned,
)
from tests.runtimes.record import heard
from tests.support.rig import CALL_USD, is_alive
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]
both_ways = pytest.mark.parametrize("tail", ["", OWN_SIGN_IN], ids=["relayed", "own sign-in"])


def spent(summary):
    usage = summary["usage"]
    return usage["model_calls"], usage["input_tokens"], usage["unmetered_calls"]


def test_the_providers_key_reaches_it_and_neither_codex_nor_its_commands(
    agcon, codex, model, monkeypatch
):
    monkeypatch.setenv("PROVIDER_PASS", "sk-the-real-one")
    codex(tail='env_key = "PROVIDER_PASS"\n', sandbox="danger-full-access")
    model.script(Response(shell("echo [$PROVIDER_PASS] [$AGCON_RELAY_TOKEN]")), Response("Done."))

    done = agcon("run", "Look.")

    assert {headers["Authorization"] for headers in model.headers} == {"Bearer sk-the-real-one"}
    assert results(agcon, done["id"])[0]["output"] == "[] []\n"
    ended = agcon.events(done["id"], "model_call_ended")
    assert [event["first_token_after"] > 0 for event in ended] == [True, True]


@both_ways
def test_a_fork_pays_only_for_itself_and_compaction_is_counted(agcon, codex, model, tail):
    codex(tail=tail)
    model.script(Response(shell("true")), *(Response("Fine.") for _ in range(5)))
    original = agcon("run", "One.")["id"]
    agcon("send", original, "Two.")

    fork = agcon("fork", original)["id"]
    agcon("send", fork, "/compact")

    assert spent(agcon("send", fork, "Other.")) == (2, 2000, 0)
    again = agcon("send", original, "Three.")
    assert spent(again) == (4, 4000, 0)
    assert again["usage"]["cost_usd"] == pytest.approx(4 * CALL_USD)


@both_ways
def test_a_sub_agent_asks_and_spends_as_part_of_its_parent(agcon, codex, model, tail):
    codex(tail=tail, approval="ask")
    parent = [spawn("Count the lines"), wait_for_spawned, Response("It counted 3.")]
    by_thread(model, parent, [Response(shell("touch counted")), Response("Three lines.")])

    waiting = agcon("run", "Have it counted.", status=3)

    assert waiting["inbox"][0]["title"].startswith("shell [sub-agent ")
    done = agcon.answer(waiting, "allow")
    assert (done["answer"], spent(done)) == ("It counted 3.", (5, 5000, 0))
    assert (agcon.workspace / "counted").exists()
    assert [e["text"] for e in agcon.events(done["id"], "text_started")] == ["It counted 3."]
    assert any(note.endswith(": Three lines.") for note in notes(agcon, done["id"]))


def test_the_turn_lasts_while_a_sub_agent_works_and_stop_ends_its_command(agcon, codex, model):
    codex(sandbox="danger-full-access")
    endless = shell("echo $$ > pid.new; mv pid.new pid; exec sleep 600")
    by_thread(model, [spawn("Count the lines"), Response("It is at work.")], [Response(endless)])
    running = agcon("run", "Have it counted.", "--detach")["id"]
    until((agcon.workspace / "pid").exists)
    command = psutil.Process(int((agcon.workspace / "pid").read_text()))

    assert agcon.until(running, lambda now: now["usage"]["model_calls"] == 3)["state"] == "running"
    agcon.cli("stop", running)

    until(lambda: not is_alive(command))
    assert agcon("show", running)["state"] == "cancelled"


def test_a_cap_that_a_sub_agent_meets_is_one_item_and_no_error(agcon, codex, model):
    codex(budget={"model_calls": 3}, approval="ask")
    parent = [spawn("Count the lines"), wait_for_spawned, Response("Giving up.")]
    by_thread(model, parent, [Response(shell("true"))])
    asked = agcon("run", "Have it counted.", status=3)
    until(lambda: len(model.requests) == 3)

    agcon.answer(asked, "allow", status=3)
    until(lambda: agcon.events(asked["id"], "execution_paused"))

    capped = agcon("show", asked["id"])
    assert ([item["kind"] for item in capped["inbox"]], capped["error"]) == (["budget"], None)
    assert not any("failed" in note for note in notes(agcon, asked["id"]))
    assert agcon.answer(capped, "raise", "--model-calls", 9)["answer"] == "Giving up."
    assert heard(model, "It can go on now") == 1


def test_with_a_sign_in_of_codexs_own_the_cap_is_soft_and_says_so_once(agcon, codex, model):
    codex(tail=OWN_SIGN_IN, budget={"model_calls": 1})
    model.script(Response(shell("true")), Response("Over it."))

    done = agcon("run", "Spend.")
    held = agcon("send", done["id"], "More.", status=3)

    assert (spent(done), held["inbox"][0]["kind"]) == ((2, 2000, 0), "budget")
    assert model.headers[0]["Authorization"] == "Bearer kept-by-codex"
    assert sum("cap is soft" in note for note in notes(agcon, done["id"], "warning")) == 1


def test_a_repeated_call_is_a_loop_item(agcon, codex, model):
    codex()
    model.script(*(Response(shell("echo same")) for _ in range(4)), Response("Unstuck."))

    waiting = agcon("run", "Poll.", status=3)

    assert [item["kind"] for item in waiting["inbox"]] == ["loop"]
    assert agcon.answer(waiting, "steer", "--text", "Try another way")["answer"] == "Unstuck."
    assert heard(model, "Try another way") == 1
