"""A thread of the real Codex over several turns: instructions, world, forks, compaction, tools."""

import shutil

import pytest

from agcon.model.usage import Tokens
from agcon_conformance import Response, Stream
from tests.runtimes.codex.scripting import notes, results, shell
from tests.runtimes.record import heard
from tests.support.model_server import Gate, Reasoning, Refusal, Reply, call
from tests.support.responses_server import outputs, said
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]


def tools(request):
    return {tool.get("name") for tool in request.get("tools") or []}


def test_instructions_add_to_codexs_own_and_a_change_reaches_a_running_thread(agcon, codex, model):
    own = 'developer_instructions = "Mind the pager."'
    codex(top=own, instructions="Be brief.", reasoning="low")
    model.script(*(Response("Fine.") for _ in range(3)))

    first = agcon("run", "Hello.")
    codex(top=own, instructions="Be thorough.")
    agcon("send", first["id"], "Again.")
    agcon("send", first["id"], "And again.")

    base, ours = said(model.requests[0], "developer")[:2]
    assert base.startswith("You are a coding agent")
    assert ours.startswith("Mind the pager.\n\nBe brief.")
    assert model.requests[0]["reasoning"]["effort"] == "low"
    assert heard(model, "Be thorough.") == 1
    assert tools(model.requests[0]).isdisjoint({"handoff", "create_goal"})


def test_reasoning_and_the_plan_are_shown(agcon, codex, model):
    codex()
    plan = call("update_plan", plan=[{"step": "Look", "status": "in_progress"}])
    model.script(Response(Reasoning("Hmm."), plan), Response("Planned."))

    done = agcon("run", "Plan.")

    texts = [(e["channel"], e["text"]) for e in agcon.events(done["id"], "text_started")]
    assert texts == [("reasoning", "Hmm."), ("text", "Planned.")]
    (update,) = agcon.events(done["id"], "plan_updated")
    assert update["steps"] == [{"text": "Look", "status": "in_progress"}]


def test_codexs_world_state_is_in_our_view_and_only_its_changes_are_added(agcon, codex, model):
    codex(sandbox="workspace-write")
    model.script(*(Response("Fine.") for _ in range(3)))

    first = agcon("run", "Hello.")
    agcon("send", first["id"], "Nothing has changed.")
    codex(sandbox="read-only")
    agcon("send", first["id"], "Now it has.")

    whole, change = (event["text"] for event in agcon.events(first["id"], "world_shown"))
    assert f"directory {agcon.workspace}, shell " in whole
    assert "network: closed by a sandbox" in whole
    assert change == "files (changed): read only, in a sandbox"
    assert "files: read only, in a sandbox" in agcon("world", first["id"])["now"]
    delivered = [event["text"] for event in agcon.events(first["id"], "message_delivered")]
    assert delivered == ["Hello.", "Nothing has changed.", "Now it has."]


def test_a_fork_has_the_real_history_up_to_its_turn_and_within_a_turn_a_brief(agcon, codex, model):
    codex()
    model.script(Response(shell("printf 'did-%s' it")), Response("First."), Response("Second."))
    original = agcon("run", "One.")["id"]
    agcon("send", original, "Two.")
    (answer, _), (tool,) = (agcon.events(original, kind) for kind in ("text_started", "tool_ended"))
    model.script(Response("Between."), Response("Within."), Response("Third."))

    between = agcon("fork", original, "--entry", answer["id"])["id"]
    assert agcon("send", between, "Other.")["usage"]["model_calls"] == 1
    within = agcon("fork", original, "--entry", tool["id"])["id"]
    agcon("send", within, "Another.")
    agcon("send", original, "Three.")

    forked, briefed, kept = model.requests[-3:]
    assert "did-it" in outputs(forked)[0]
    assert [text for text in said(forked) if text[0] != "<"] == ["One.", "Other."]
    assert (outputs(briefed), heard(model, "did-it", -2), heard(model, "First.", -2)) == ([], 1, 0)
    assert [text for text in said(kept) if text[0] != "<"] == ["One.", "Two.", "Three."]


def test_compact_is_a_counted_call_with_no_tools(agcon, codex, model):
    codex()
    model.script(Response(shell("echo long-output")), Response("First."))
    model.script(Response("The summary."), Response("Second."))
    first = agcon("run", "One.")

    compacted = agcon("send", first["id"], "/compact")
    agcon("send", first["id"], "Two.")

    assert (compacted["answer"], compacted["usage"]["model_calls"]) == (None, 3)
    assert not tools(model.requests[2])
    assert "Codex compacted its history." in notes(agcon, first["id"])
    assert [heard(model, text) for text in ("The summary.", "long-output", "/compact")] == [1, 0, 0]


def test_a_full_context_is_compacted_by_a_retry(agcon, codex, model):
    codex()
    full = Refusal(400, "The input exceeds the context window", "context_length_exceeded")
    model.script(full, Response("The summary."), Response("It fits."))

    waiting = agcon("run", "A long one.", status=3)

    assert [item["kind"] for item in waiting["inbox"]] == ["context_full"]
    assert agcon.answer(waiting, "retry")["answer"] == "It fits."
    assert heard(model, "The summary.") == 1


def test_a_rate_limit_has_its_reset_and_the_model_can_be_switched(agcon, codex, model):
    codex()
    model.script(Refusal(429, "Slow down", headers={"Retry-After": "3600"}), Response("Here."))

    waiting = agcon("run", "Go.", status=3)

    (item,) = waiting["inbox"]
    assert (item["kind"], round(item["retry_at"] - item["opened_at"], -1)) == ("rate_limited", 3600)
    assert agcon.answer(waiting, "redirect", "--model", "spare")["answer"] == "Here."
    assert [request["model"] for request in model.requests] == ["m", "spare"]


def test_a_stream_that_just_stops_is_a_failure(agcon, codex, model):
    codex()
    model.script(Stream(*list(Response("Half").frames())[:-2]))

    failed = agcon("run", "Go.", status=1)

    assert (failed["answer"], "stopped before it was finished" in failed["error"]) == (None, True)


def test_a_steer_during_the_last_reply_neither_cuts_it_nor_is_lost(agcon, codex, model):
    codex()
    model.script(Response("To ", gate := Gate(), "prod."), Response("To staging."))
    running = agcon("run", "Deploy.", "--detach")
    until(gate.reached.is_set)

    agcon("send", running["id"], "Use staging", "--detach")
    agcon.until(running["id"], lambda summary: not summary["queued"])
    gate.set()

    done = agcon("wait", running["id"])
    assert (done["answer"], done["usage"]["unmetered_calls"]) == ("To staging.", 0)
    assert (heard(model, "Use staging"), heard(model, "To prod.")) == (1, 1)


def test_a_wrong_target_is_corrected_and_a_denied_handoff_is_heard(agcon, codex, model):
    codex(handoffs=["other"], handoff_approval="ask")
    wrong, right = (call("handoff", target=name, note="Yours") for name in ("othre", "other"))
    model.script(Response(wrong), Response(right), Response("I will do it."))

    waiting = agcon("run", "Go.", status=3)
    done = agcon.answer(waiting, "deny", "--text", "Do it yourself")

    assert "Did you mean 'other'?" in outputs(model.requests[1])[0]
    assert (done["agent"], done["answer"]) == ("c", "I will do it.")
    assert heard(model, "Do it yourself") == 1
    assert [result["outcome"] for result in results(agcon, done["id"])] == ["error", "denied"]


def test_delegate_returns_the_answer_of_a_child_on_another_runtime(agcon, codex, model):
    codex(handoffs=["other"])
    model.script(Response(call("delegate", target="other", task="Count")), Response("It is 42."))
    model.script(Reply("Forty-two."), model="other")

    done = agcon("run", "Ask.")

    assert (done["answer"], done["usage"]["model_calls"]) == ("It is 42.", 3)
    assert heard(model, "Forty-two.") == 1


def test_a_thread_that_is_gone_is_replaced_with_a_brief_and_a_warning(
    agcon, codex, model, tmp_path
):
    table = codex()
    model.script(Response("The disk is full."), Response("Cleared."))
    first = agcon("run", "Why is it down?")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    shutil.copy(f"{table['env']['CODEX_HOME']}/config.toml", elsewhere)
    agcon.configure(c=table | {"env": table["env"] | {"CODEX_HOME": str(elsewhere)}})

    agcon("send", first["id"], "Clear it.")

    assert [heard(model, text) for text in ("The disk is full.", "Clear it.")] == [1, 1]
    assert any("could not be restored" in note for note in notes(agcon, first["id"], "warning"))


def test_a_background_command_outlives_its_turn_and_the_next_can_use_it(agcon, codex, model):
    codex()
    serve = "until [ -e ping ]; do sleep 0.05; done; touch pong"
    ask = "touch ping; until [ -e pong ]; do sleep 0.05; done"
    model.script(Response(shell(serve, yield_time_ms=250)), Response("Started."))
    model.script(Response(shell(ask)), Response("It answers."))

    first = agcon("run", "Start it.")

    assert results(agcon, first["id"])[0]["output"] == "[still running in the background]"
    assert agcon("send", first["id"], "Try it.")["answer"] == "It answers."
    assert (agcon.workspace / "pong").exists()


def test_a_message_that_codex_refuses_does_not_block_the_next(agcon, codex, model):
    codex()
    model.script(Response("Short is fine."))

    failed = agcon("run", "x" * 1_100_000, status=1)

    assert "Codex refused" in failed["error"]
    assert agcon("send", failed["id"], "Hello.")["answer"] == "Short is fine."


def test_a_compaction_in_mid_turn_is_counted_and_its_summary_is_not_the_answer(agcon, codex, model):
    codex(top="model_auto_compact_token_limit = 50000")
    large = Response(shell("true"), usage=Tokens(input=60_000, output=10))
    model.script(large, Response("The summary."), Response("Done."))

    done = agcon("run", "Go.")

    assert (done["answer"], done["usage"]["model_calls"]) == ("Done.", 3)
    assert "Codex compacted its history." in notes(agcon, done["id"])
