"""Every kind of inbox item, provoked for real and settled by keys."""

import math

import pytest

from agcon.ui.state import aim
from tests.host.scenes import effects, quick, release, slow, spoken, started
from tests.support.console import NARROW, console
from tests.support.model_server import Gate, Refusal, Reply, call, shell
from tests.support.rig import is_alive

pytestmark = [pytest.mark.shared_host, pytest.mark.usefixtures("quick_fingers")]

AUTO = {"approval": "auto"}
TOO_LONG = Refusal(400, "This model's maximum context length is 1000", "context_length_exceeded")


async def test_approvals_are_allowed_edited_and_denied_one_at_a_time(agcon, model):
    model.script(Reply(quick("one"), quick("two"), quick("three")), Reply("Settled."))
    agcon("run", "go", status=3)
    async with console(agcon) as operator:
        card = operator.deck.talk.card
        await operator.sees("3 need you", "2 more here")
        await operator.sees("command: echo one >> effects", "y allow", within=card)
        await operator.act("y")
        await operator.sees("echo two", within=card)
        await operator.act("e")
        await operator.sees("Edit the command of shell")
        operator.press("home", *"echo edited >> effects #", "enter")
        await operator.sees("echo three", within=card)
        await operator.act("N")
        await operator.sees("Why not?")
        operator.send("not today")
        await operator.sees("Settled.", "Nothing needs you.", "⊘ shell", "(edited)")
    assert sorted(effects(agcon)) == ["edited", "one"]
    assert "not today" in model.sent("tool")[2]


async def test_a_pattern_that_does_not_cover_the_call_is_refused_and_can_be_mended(agcon, model):
    model.script(Reply(shell("touch one")), Reply(shell("touch two")), Reply("Both."))
    agcon("run", "go", status=3)
    async with console(agcon) as operator:
        await operator.sees("a always")
        await operator.act("a")
        await operator.sees("Always allow")
        operator.send("ouch *")
        await operator.sees("does not cover this call", "ouch *")
        operator.press("home", "t", "enter")
        await operator.sees("Both.")
    assert (agcon.workspace / "two").exists()


async def test_a_command_cannot_be_allowed_before_all_of_it_was_on_screen(agcon, model):
    command = "echo ok\r" + " " * 200 + "\u202e\n" + "true\n" * 35 + "echo hidden >> effects"
    model.script(Reply(shell(command)), Reply("Ran."))
    agcon("run", "go", status=3)
    async with console(agcon, size=NARROW) as operator:
        await operator.sees("echo ok\\r ‹200 spaces› \\u202e", "there is more", "y allow")
        await operator.act("y")
        await operator.sees("Allow this?", "true")
        operator.press("y", "y")
        await operator.sees("echo hidden")
        assert len(agcon("inbox")) == 1
        operator.press("y")
        await operator.sees("Ran.")
    assert effects(agcon) == ["hidden"]


async def test_a_write_cannot_be_allowed_before_all_of_its_diff_was_on_screen(agcon, model):
    model.script(Reply(call("write_file", path="d.sh", content="true\n" * 80 + "last\n")))
    agcon("run", "go", status=3)
    async with console(agcon, size=NARROW) as operator:
        await operator.sees("+true", "there is more", "y allow")
        await operator.act("y")
        await operator.sees("Allow this?", "+true")
        operator.press("G")
        await operator.sees("+last")
    assert not (agcon.workspace / "d.sh").exists()


async def test_a_key_for_an_item_that_someone_else_settled_does_not_answer_the_next(
    agcon, model, monkeypatch
):
    monkeypatch.setattr(aim, "NOTICE_SECONDS", math.inf)
    model.script(Reply(quick("one"), quick("two")))
    first = agcon("run", "go", status=3)["inbox"][0]
    async with console(agcon) as operator:
        await operator.sees("echo one", "a always", within=operator.deck.talk.card)
        await operator.act("a")
        await operator.sees("Always allow")
        agcon("answer", first["id"], "deny", "--detach")
        await operator.sees("has been settled elsewhere")
        operator.press("escape")
        await operator.no_longer_sees("Always allow")
        await operator.sees("echo two", within=operator.deck.talk.card)
        await operator.act("y")
        await operator.is_told("another has its place")
    assert len(agcon("inbox")) == 1


async def test_keys_typed_ahead_answer_no_unseen_item_and_agree_to_no_unseen_question(agcon, model):
    model.script(Reply(quick("one"), quick("two")))
    agcon("run", "go", status=3)
    async with console(agcon) as operator:
        await operator.sees("echo one", "n deny", within=operator.deck.talk.card)
        operator.press("n", "y")
        await operator.is_told("too soon")
        operator.press("x", "y", "escape", "i", *"after")
        await operator.until(lambda: operator.deck.talk.composer.text == "after")
    assert (len(agcon("inbox")), effects(agcon)) == (1, [])


async def test_the_inbox_leads_from_one_conversation_to_the_next(agcon, model):
    model.script(Reply(call("ask_operator", question="Which region?")), Reply(quick()))
    agcon("run", "first", status=3)
    agcon("run", "second", status=3)
    model.script(Reply("North it is."))
    async with console(agcon) as operator:
        await operator.sees("Conversation · first", "a answer")
        operator.press("ctrl+g")
        await operator.sees("Conversation · second", "y allow")
        operator.press("i", "ctrl+g", "ctrl+g")
        await operator.sees("Conversation · first", "a answer")
        await operator.act("a")
        await operator.sees("Your answer", "Which region?")
        operator.send("north")
        await operator.sees("North it is.", "1 needs you")
    assert model.sent("tool") == ["north"]


@pytest.fixture
def lost_call(agcon, model):
    agcon.configure(a=AUTO)
    model.script(Reply(slow()), Reply("Went on."))
    agcon("run", "go", "--detach")
    command = started(agcon)
    agcon.kill_worker()
    return command


async def test_a_lost_call_shows_its_evidence_and_reruns_only_once_it_has_ended(agcon, lost_call):
    async with console(agcon) as operator:
        await operator.sees("Outcome unknown", f"still alive (pid {lost_call.pid}")
        await operator.sees("Output so far: working", "Files changed since: effects")
        await operator.sees("Settle its inbox item first", "≥")
        await operator.sees("r rerun", within=operator.app.main._keys)
        await operator.act("r")
        await operator.is_told("still alive. Wait for it, or end it with K.")
        await operator.act("K")
        await operator.sees("End its process?", "all that it started")
        operator.press("y")
        await operator.sees("Process: has ended", "r rerun")
        assert not is_alive(lost_call)
        assert "K end its process" not in operator.screen
        release(agcon)
        await operator.act("r")
        await operator.sees("Rerun?", "may have had its effect")
        operator.press("y")
        await operator.sees("Went on.")
        await operator.sees("i write  h hand off  b budget  f fork")
    assert effects(agcon) == ["slow", "slow"]


@pytest.mark.parametrize(("key", "mark"), [("d", "✓ shell"), ("m", "✗ shell")])
async def test_a_lost_call_takes_the_operators_verdict(agcon, model, lost_call, key, mark):
    async with console(agcon) as operator:
        await operator.sees("d done", "m mark failed")
        await operator.act(key)
        await operator.sees("The agent is told this")
        operator.send("I checked")
        await operator.sees("Went on.", mark)
        await operator.until(lambda: "◌" not in operator.text_of(operator.deck.trace))
        await operator.sees("≥", within=operator.deck.trace)
    release(agcon)
    spans = agcon("trace", agcon("ls")[0]["id"])
    assert [span["name"] for span in spans if span["outlived"]] == ["shell"]
    assert effects(agcon) == ["slow"]
    assert model.sent("tool")[0].endswith("I checked")


async def test_interrupted_turns_resume_with_a_note_or_all_at_once(agcon, model):
    for number in range(3):
        model.script(Reply("Half", Gate()))
        spoken(agcon, agcon("run", f"job {number}", "--detach")["id"])
    model.script(*[Reply("Whole.")] * 3)
    agcon.kill_worker()
    async with console(agcon) as operator:
        await operator.sees("3 need you", "Interrupted · a", "this reply broke off")
        await operator.act("s")
        await operator.sees("A note for the agent")
        operator.send("be brief")
        await operator.sees("Whole.", "2 need you")
        assert "be brief" in model.sent("user")[-1]
        await operator.act("R")
        await operator.sees("Resume 2 conversations?", "◌ job")
        operator.press("y")
        await operator.is_told("Resumed 2 of 2")
        await operator.until(lambda: len(model.requests) == 6)


async def test_a_failure_shows_the_providers_words_and_retries(agcon, model):
    model.script(Refusal(500, "The [b]ackend fell over."), Reply("Recovered."))
    agcon("run", "go", status=1)
    async with console(agcon) as operator:
        await operator.sees("Failed · a", "The [b]ackend fell over.", "r resume")
        await operator.act("r")
        await operator.sees("Recovered.", "✓ completed")
        await operator.act("r")
        await operator.is_told("has finished its turn")
    assert len(model.requests) == 2


async def test_a_silent_model_shows_its_age_and_is_retried(agcon, model):
    agcon.configure(a={"stall_after_s": 0.3})
    model.script(Reply("One chunk", Gate()), Reply("Second try."))
    conversation = agcon("run", "go", "--detach")["id"]
    spoken(agcon, conversation)  # A slow start stalls too, and that item would be swapped.
    async with console(agcon) as operator:
        await operator.sees("One chunk", "silent ", "Stalled · a", "w wait", "r retry")
        await operator.act("r")
        await operator.sees("Second try.")


async def test_a_silent_tool_is_ended_and_the_turn_goes_on(agcon, model):
    agcon.configure(a=AUTO | {"stall_after_s": 2})
    model.script(Reply(slow()), Reply("Went on."))
    agcon("run", "go", "--detach")
    command = started(agcon)
    async with console(agcon) as operator:
        await operator.sees("K end its process", "Output so far: working")
        await operator.act("K")
        await operator.sees("End its process?", "all that it started")
        operator.press("y")
        await operator.sees("Went on.")
    assert not is_alive(command)


async def test_a_running_turn_stops_only_after_a_confirmation(agcon, model):
    agcon.configure(a=AUTO)
    model.script(Reply(slow()))
    agcon("run", "go", "--detach")
    command = started(agcon)
    async with console(agcon) as operator:
        await operator.sees("● shell")
        await operator.act("r")
        await operator.is_told("is running")
        await operator.act("x")
        await operator.sees("Stop this turn?", "You can resume it")
        assert is_alive(command)
        operator.press("y")
        await operator.sees("■ cancelled")
    assert not is_alive(command)


@pytest.fixture
def limited(agcon, model):
    model.script(Refusal(429, "Slow down.", headers={"Retry-After": "3600"}))
    agcon("run", "go", status=3)


async def test_a_rate_limit_counts_down_and_can_be_waited_out(agcon, limited):
    async with console(agcon) as operator:
        await operator.sees("Slow down.", "The limit resets in 59m", "w wait")
        await operator.act("w")
        await operator.sees("resumes by itself in 59m", "Nothing needs you.")


async def test_a_rate_limit_is_escaped_by_switching_model(agcon, model, limited):
    model.script(Reply("The spare."), model="m2")
    async with console(agcon) as operator:
        await operator.sees("M switch model")
        await operator.act("M")
        await operator.sees("Switch model", "openai-compatible:m")
        operator.send("2")
        await operator.sees("The spare.")


async def test_a_loop_is_steered_out_of(agcon, model):
    agcon.configure(a=AUTO)
    model.script(*(Reply(shell("echo same")) for _ in range(4)), Reply("Tried another way."))
    agcon("run", "go", status=3)
    async with console(agcon) as operator:
        await operator.sees("Loop · a", "y go on", "s steer", "x stop")
        await operator.act("s")
        await operator.sees("What should the agent do differently?")
        operator.send("try ls")
        await operator.sees("Tried another way.")
    assert "try ls" in model.sent("user")


async def test_a_refused_history_is_mended_by_dropping_an_entry_after_a_preview(agcon, model):
    refusal = Refusal(400, "Invalid value in messages[2].content", "invalid_request_error")
    model.script(Reply("Poison."), refusal, Reply("Accepted."))
    agcon("send", agcon("run", "first")["id"], "second", status=3)
    async with console(agcon) as operator:
        await operator.sees("History refused", "d drop")
        await operator.act("d")
        await operator.sees("Drop which entry?")
        operator.press("/", *"poison")
        await operator.no_longer_sees("operator ")
        operator.press("enter")
        await operator.pilot.pause()
        operator.press("enter")
        await operator.sees("Drop?", "The model will see", "nothing that was done outside")
        assert "Poison." not in operator.text_of(operator.app.screen._text)
        operator.press("y")
        await operator.sees("Accepted.", "Poison.", "Dropped an entry")
    assert "Poison." not in str(model.requests[-1])


@pytest.mark.parametrize(("key", "title"), [("c", "Compact?"), ("t", "Trim?")])
async def test_a_full_context_is_made_smaller_and_that_can_be_undone(agcon, model, key, title):
    agcon.configure(a=AUTO)
    model.script(Reply(shell("seq 2000")), TOO_LONG, Reply("Fits now."))
    agcon("run", "go", status=3)
    async with console(agcon) as operator:
        await operator.sees("Context full", "c compact", "t trim")
        await operator.act(key)
        await operator.sees(title, "where it now sees")
        operator.press("y")
        await operator.sees("Fits now.", "✓ completed")
        await operator.act("u")
        await operator.sees(f"Undo the {title.lower()}", "had not been made")
        operator.press("y")
        await operator.sees("Undone.")
    assert "1000" in str(model.requests[1]["messages"])
    assert "\\n1000\\n" not in str(model.requests[2]["messages"])


async def test_a_cap_that_was_reached_is_raised_with_b(agcon, model):
    agcon.configure(a=AUTO | {"budget": {"model_calls": 1}})
    model.script(Reply(quick()), Reply("Within the new cap."))
    agcon("run", "go", status=3)
    async with console(agcon) as operator:
        await operator.sees("1 of 1 model calls", "b raise the cap")
        await operator.act("b")
        await operator.sees("Give new caps")
        operator.send("lots")
        await operator.sees("Model calls takes a whole number.")
        operator.press(*["backspace"] * 4, "5", "enter")
        await operator.sees("Within the new cap.", "2 of 5 model calls")
    assert effects(agcon) == ["quick"]


async def test_an_earlier_message_is_edited_rewound_to_and_forked_from(agcon, model):
    model.script(Reply("First answer."), Reply("Second answer."), Reply("Third answer."))
    agcon("send", original := agcon("run", "alpha")["id"], "beta")
    async with console(agcon) as operator:
        await operator.sees("Second answer.")
        await operator.act("[", "[", "E")
        await operator.sees("Edit what the model sees")
        operator.send(" prime")
        await operator.sees("Edit?", "alpha prime")
        operator.press("y")
        await operator.sees("Edited an entry")
        await operator.act("W")
        await operator.sees("Rewind?", "alpha prime")
        operator.press("y")
        await operator.sees("Effects outside are not undone")
        await operator.act("r")
        await operator.sees("Third answer.")
        assert (model.sent("user")[0], model.sent("assistant")) == ("alpha prime", [])

        await operator.act("j", "f")
        await operator.sees("Fork?", "the chosen entry")
        operator.press("y")
        await operator.sees("Conversation · Fork of alpha", f"Forked from {original}")
        assert "First answer." in operator.screen
        assert "Second answer." not in operator.screen


async def test_the_operator_sees_what_the_agent_is_told_of_its_surroundings(agcon, model):
    model.script(Reply("Here."))
    agcon("run", "where")
    async with console(agcon) as operator:
        await operator.sees("Here.")
        await operator.act("V")
        await operator.sees("time zone:", "no change")
        operator.press("escape")
        await operator.no_longer_sees("no change")
        await operator.act("v")
        await operator.sees("What the model sees", "operator  where", "agent     Here.")
