"""Turns and approvals, through a real host, with the fake agent."""

import json
from pathlib import Path

import pytest

from tests.runtimes.acp.scripting import OPTIONS, ask, cost, end, say, start, texts, update
from tests.runtimes.record import notes, results
from tests.support.rig import is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


def test_turns_share_one_process_and_unreported_usage_is_unknown(agcon, fake):
    fake.turns([say("One"), say(".")], [say("Two.")])

    first = agcon("run", "first")
    second = agcon("send", first["id"], "second")

    assert (first["answer"], second["answer"]) == ("One.", "Two.")
    assert fake.prompts() == ["first", "second"]
    (opened,) = fake.received("session/new")
    assert opened["params"]["cwd"] == str(agcon.workspace)
    usage = second["usage"]
    assert (usage["model_calls"], usage["input_tokens"], usage["cost_usd"]) == (None, None, None)
    assert usage["unmetered_calls"] == 2


def test_always_is_kept_by_agcon_and_covers_only_the_same_command(agcon, fake):
    fake.turns([ask("1", "ls"), end("1"), ask("2", "ls"), end("2"), ask("3", "rm f"), say("Oh.")])
    waiting = agcon("run", "go", status=3)
    assert waiting["inbox"][0]["actions"] == ["allow", "always", "deny"]

    waiting = agcon.answer(waiting, "always", status=3)
    assert waiting["inbox"][0]["arguments"] == {"command": "rm f"}
    done = agcon.answer(waiting, "deny")

    assert fake.choices() == ["yes", "yes", "no"]
    assert [result["outcome"] for result in results(agcon, done)] == ["ok", "ok", "denied"]


def test_the_reason_for_a_denial_follows_as_a_prompt(agcon, fake):
    fake.turns([ask("1", "deploy"), {"result": {"stopReason": "cancelled"}}], [say("I'll wait.")])

    done = agcon.answer(agcon("run", "go", status=3), "deny", "--text", "Not on Friday.")

    assert done["answer"] == "I'll wait."
    assert fake.prompts()[1] == "The operator denied your call (shell deploy): Not on Friday."


def test_a_wider_permission_than_was_asked_for_is_announced(agcon, fake):
    fake.turns([ask("1", "ls", OPTIONS[:1]), end("1"), ask("2", "ls", OPTIONS[2:]), say("Done.")])
    waiting = agcon("run", "go", status=3)
    assert "cannot allow this call only once" in notes(agcon, waiting)[0]

    done = agcon.answer(waiting, "allow")

    assert fake.choices() == ["forever", "no"]
    assert results(agcon, done)[1]["output"] == "Not run. The agent offered no way to allow it."


def test_an_approval_that_the_agent_gives_up_on_expires(agcon, fake):
    impatient = ask("1", "ls") | {"waits": False}
    fake.turns([impatient, {"until": "bored"}, end("1", "failed"), {"until": "cancelled"}])
    waiting = agcon("run", "go", status=3)

    fake.release("bored")

    assert agcon.until(waiting["id"], lambda now: not now["inbox"])["state"] == "running"
    assert until(fake.choices) == ["cancelled"]


def test_a_message_sent_in_mid_turn_is_the_next_prompt(agcon, fake):
    fake.turns([{"until": "sent"}, say("One.")], [say("Two.")])
    started = agcon("run", "first", "--detach")
    until(fake.prompts)

    agcon("send", started["id"], "second", "--detach")
    assert fake.prompts() == ["first"]
    fake.release("sent")

    assert agcon("wait", started["id"])["answer"] == "Two."
    assert fake.prompts() == ["first", "second"]


def test_stop_withdraws_the_question_ends_commands_and_keeps_the_session(agcon, fake):
    command = [start("1", "serve"), {"spawn": "command", "apart": True}]
    fake.turns([*command, ask("2", "ls"), {"until": "cancelled"}, cost(0.25)], [say("Here.")])
    waiting = agcon("run", "go", status=3)
    command = fake.spawned("command")

    agcon.cli("stop", waiting["id"])

    stopped = agcon("show", waiting["id"])
    assert (stopped["state"], stopped["usage"]["cost_usd"]) == ("cancelled", 0.25)
    assert fake.choices() == ["cancelled"]
    assert results(agcon, stopped)[0]["output"].startswith("Not run.")
    assert not is_alive(command)
    assert agcon("send", waiting["id"], "still there?")["answer"] == "Here."
    assert len(fake.received("initialize")) == 1


def test_a_stalled_command_can_be_ended_without_its_agent(agcon, fake):
    agcon.configure(a=fake.agent(stall_after_s=0.3))
    fake.turns([start("1", "serve"), {"spawn": "command", "apart": True}, {"until": "cancelled"}])
    started = agcon("run", "go", "--detach")
    command = fake.spawned("command")
    stalled = agcon.until(started["id"], lambda now: [i for i in now["inbox"] if i["tool"]])

    agcon.answer(stalled, "kill", "--detach")

    assert (is_alive(command), is_alive(fake.process())) == (False, True)


def test_an_agent_that_ignores_a_stop_is_ended(agcon, fake):
    fake.turns([say("Busy."), {"until": "never"}])
    started = agcon("run", "go", "--detach")
    until(fake.prompts)
    process = fake.process()

    agcon.cli("stop", started["id"])

    assert agcon("show", started["id"])["state"] == "cancelled"
    assert not is_alive(process)


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("refusal", "refused"),
        ("max_tokens", "token limit"),
        ("max_turn_requests", "limit of model calls"),
        ("cancelled", "by itself"),
        ("sulking", "sulking"),
    ],
)
def test_only_end_turn_finishes_a_turn(agcon, fake, reason, words):
    fake.turns([say("Half"), {"result": {"stopReason": reason}}], [say("The rest.")])

    failed = agcon("run", "go", status=1)

    assert (failed["state"], failed["answer"]) == ("failed", None)
    assert words in failed["error"]
    assert texts(agcon, failed) == ["Half"]
    assert agcon("resume", failed["id"])["answer"] == "The rest."
    assert fake.prompts()[1].startswith("Your last turn was interrupted.")


def test_a_turn_with_nothing_in_it_fails_and_resume_sends_the_prompt_again(agcon, fake):
    fake.turns([], [say("Hello.")])

    failed = agcon("run", "go", status=1)

    assert "without a word" in failed["error"]
    assert agcon("resume", failed["id"])["answer"] == "Hello."
    assert fake.prompts() == ["go", "go"]


def test_a_money_cap_pauses_between_turns_on_steps_of_the_running_total(agcon, fake):
    agcon.configure(a=fake.agent(budget={"usd": 0.25}))
    fake.turns(*([say("Ok."), cost(total)] for total in (0.1, 0.3, 0.05)))
    conversation = agcon("run", "one")["id"]
    agcon("send", conversation, "two")

    paused = agcon("send", conversation, "three", status=3)

    assert (paused["inbox"][0]["kind"], paused["usage"]["cost_usd"]) == ("budget", 0.3)
    assert fake.prompts() == ["one", "two"]
    assert agcon.answer(paused, "raise", "--usd", "1")["usage"]["cost_usd"] == 0.35
    assert fake.prompts() == ["one", "two", "three"]


def test_a_cap_that_cannot_hold_is_refused_or_reported(agcon, fake):
    agcon.configure(a=fake.agent(budget={"tokens": 5}))
    assert "It can take: usd" in agcon.error("run", "go", status=2)

    agcon.configure(a=fake.agent(budget={"usd": 5}))
    fake.turns([say("Free?")])
    assert "reported no cost" in notes(agcon, agcon("run", "go"))[0]


def test_instructions_go_once_to_each_session_and_again_when_they_change(agcon, fake):
    fake.turns(*[[say("Ok.")]] * 4)
    agcon.configure(a=fake.agent(instructions="Be brief."))
    conversation = agcon("run", "one")["id"]
    agcon("send", conversation, "two")
    agcon.configure(a=fake.agent(instructions="Be kind."))
    agcon("send", conversation, "three")
    agcon.configure(a=fake.agent())
    agcon("send", conversation, "four")

    one, two, three, four = fake.prompts()
    assert one.endswith("Be brief.\n</instructions>\n\none")
    assert two == "two"
    assert "in place of the earlier ones:\n<instructions>\nBe kind." in three
    assert "withdrawn" in four


def test_a_handoff_target_gets_a_brief_in_a_session_of_its_own(agcon, fake):
    agcon.configure(a=fake.agent(), b=fake.agent())
    fake.turns([start("1", "deploy v2"), end("1"), say("Deployed.")], [say("Checked.")])
    first = agcon("run", "ship the release")

    done = agcon("handoff", first["id"], "b", "--note", "Check it.")

    assert (done["agent"], done["answer"]) == ("b", "Checked.")
    for words in ("Check it.", "ship the release", "shell deploy v2 (done)"):
        assert words in fake.prompts()[1]
    assert len({frame["params"]["sessionId"] for frame in fake.received("session/prompt")}) == 2


def test_malformed_frames_cost_only_themselves(agcon, fake):
    deep = json.loads("[" * 240 + "NaN" + "]" * 240)
    stranger = {"method": "session/update", "params": {"sessionId": "other"} | say("Not ours.")}
    lines = ["Welcome!", '{"jsonrpc": "2.0", "meth', "[1]", "[" * 100_000, json.dumps(stranger)]
    fake.turns(
        [
            *({"line": line} for line in lines),
            {"update": 7},
            {"ask": {"options": "none"}},
            update("tool_call", toolCallId="1", rawInput={"deep": deep}, status="completed"),
            update("usage_update", used=10**40, cost={"amount": float("inf"), "currency": "USD"}),
            say("Whole \ud800."),
        ],
        [say("Hm."), {"result": "done"}],
    )

    done = agcon("run", "go")

    assert texts(agcon, done) == ["Whole \ufffd."]
    assert "malformed" in notes(agcon, done)[0]
    assert fake.received(None)[0]["error"]["code"] == -32602
    assert "not valid ACP" in agcon("send", done["id"], "again", status=1)["error"]


def test_a_flood_of_chunks_and_a_long_line_arrive_whole(agcon, fake):
    output = {"toolCallId": "1", "status": "completed", "rawOutput": "x" * 2**20}
    fake.turns([update("tool_call", **output), say("word ") | {"times": 20_000}])

    done = agcon("run", "go")

    assert texts(agcon, done) == ["word " * 20_000]
    assert Path(results(agcon, done)[0]["output_file"]).read_text() == output["rawOutput"]
