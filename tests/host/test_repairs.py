"""`refused_history` and `context_full`, and the repairs that need no item."""

import json

import pytest

from tests.host.scenes import effects, only_item, quick, slow, started
from tests.support.model_server import Call, Refusal, Reply, shell

pytestmark = pytest.mark.shared_host

REPAIRS = {"drop", "edit", "compact", "trim", "rewind", "redirect"}


@pytest.fixture(autouse=True)
def unasked(agcon):
    agcon.configure(a={"approval": "auto"}, b={})


def entry_with(agcon, conversation, text):
    lines = agcon("history", conversation)["lines"]
    return next(line["entry"] for line in lines if text in line["text"])


@pytest.fixture
def refused(agcon, model):
    def picky(request):
        if "POISON" in json.dumps(request["messages"]):
            return Refusal(400, "Invalid content in messages[3], the result of call_bad.")
        return Reply("Accepted.")

    (agcon.workspace / "data").write_text("POISON")
    bad = Call("shell", {"command": "cat data"}, "call_bad")
    model.script(Reply(bad, shell("echo harmless")), picky, picky, picky)
    waiting = agcon("run", "read the data", status=3)
    item = only_item(waiting, "refused_history")
    assert waiting["state"] == "waiting"
    assert set(item["actions"]) >= REPAIRS
    assert item["entry"] == entry_with(agcon, waiting["id"], "POISON")
    return waiting


def test_dropping_the_refused_call_changes_future_requests_only(agcon, model, refused):
    assert agcon.answer(refused, "drop")["answer"] == "Accepted."

    assert model.sent("tool") == ["harmless\n"]
    assert "POISON" in agcon.cli("export", refused["id"]).out


def test_the_refused_result_can_be_edited(agcon, model, refused):
    agcon.answer(refused, "edit", status=2)
    agcon.answer(refused, "edit", "--text", "(binary)", "--arguments", "{}", status=2)

    agcon.answer(refused, "edit", "--text", "(binary)")

    assert model.sent("tool") == ["(binary)", "harmless\n"]


def test_a_refused_history_can_be_rewound(agcon, model, refused):
    assert "--entry" in agcon.answer(refused, "rewind", status=2)["error"]["message"]

    agcon.answer(refused, "rewind", "--entry", entry_with(agcon, refused["id"], "read the data"))

    assert model.requests[-1]["messages"] == model.requests[0]["messages"]


def test_a_repair_that_does_not_help_brings_the_item_back(agcon, refused):
    harmless = entry_with(agcon, refused["id"], "harmless")

    again = agcon.answer(refused, "drop", "--entry", harmless, status=3)

    only_item(again, "refused_history")
    assert agcon.answer(again, "stop", status=1)["state"] == "cancelled"


@pytest.fixture
def overflowing(agcon, model):
    """The model takes 1,000 tokens of history, at four characters each, and has 1,200."""

    def small(request):
        history = [m for m in request["messages"] if m["role"] != "system"]
        if len(json.dumps(history)) > 4_000:
            return Refusal(400, "Over the maximum context length.", "context_length_exceeded")
        return Reply("Fits.")

    (agcon.workspace / "big").write_text("0123456789" * 450)
    model.script(Reply(quick("deployed"), shell("cat big")), small, small, small)
    waiting = agcon("run", "find the leak", status=3)
    assert waiting["state"] == "waiting"
    assert set(only_item(waiting, "context_full")["actions"]) >= REPAIRS
    return waiting


def test_compaction_asks_no_model_and_keeps_the_goal_and_the_effects(agcon, model, overflowing):
    assert agcon.answer(overflowing, "compact")["answer"] == "Fits."

    (summary,) = model.sent("user")
    assert "find the leak" in summary
    assert "echo deployed" in summary.partition("must not be repeated")[2]
    assert (len(model.requests), effects(agcon)) == (3, ["deployed"])
    assert str(agcon.workspace) in model.sent("system")[0]


def test_a_second_compaction_still_knows_what_the_first_did(agcon, model, overflowing):
    agcon.answer(overflowing, "compact")

    agcon("repair", overflowing["id"], "compact")

    (line,) = agcon("history", overflowing["id"])["lines"]
    assert "## Goal\n- find the leak" in line["text"]
    assert "echo deployed" in line["text"].partition("must not be repeated")[2]


def test_the_operator_can_write_the_summary(agcon, model, overflowing):
    agcon.answer(overflowing, "compact", "--text", "The leak is in the pool.")

    assert model.sent("user") == ["The leak is in the pool."]


def test_trimming_shortens_large_results(agcon, model, overflowing):
    agcon.answer(overflowing, "trim", "--limit", 9_000, status=5)

    assert agcon.answer(overflowing, "trim", "--limit", 200)["answer"] == "Fits."

    assert "4,300 characters left out" in model.sent("tool")[1]


def test_a_full_context_can_go_to_a_larger_model(agcon, model, overflowing):
    model.script(Reply("Roomy."), model="large")

    done = agcon.answer(overflowing, "redirect", "--model", "openai-compatible:large")

    assert done["answer"] == "Roomy."
    assert len(model.sent("tool")[1]) == 4_500


def test_a_preview_changes_nothing_and_matches_the_repair_which_can_be_undone(agcon, overflowing):
    conversation = overflowing["id"]
    before = agcon("history", conversation)

    preview = agcon("repair", conversation, "trim", "--preview")

    assert preview["characters"] < preview["characters_before"] == before["characters"]
    assert agcon("history", conversation) == before
    assert "not undone" in agcon.cli("repair", conversation, "trim").out
    assert agcon("history", conversation)["lines"] == preview["lines"]
    agcon("repair", conversation, "undo")
    assert agcon("history", conversation) == before
    assert "no repair to undo" in agcon.error("repair", conversation, "undo", status=5)

    agcon("repair", conversation, "trim")
    assert agcon.answer(overflowing, "retry")["answer"] == "Fits."


@pytest.fixture
def chat(agcon, model):
    model.script(Reply(quick()), Reply("Answer one."), Reply("Answer two."), Reply("Afresh."))
    conversation = agcon("run", "question one")["id"]
    agcon("send", conversation, "question two")
    return conversation


def test_a_rewind_forgets_what_came_after_and_leaves_its_effects(agcon, model, chat):
    agcon("repair", chat, "rewind", "--entry", entry_with(agcon, chat, "Answer one."))

    agcon("send", chat, "question three")

    assert model.sent("user") == ["question one", "question three"]
    assert effects(agcon) == ["quick"]


def test_an_earlier_message_is_edited_and_answered_again(agcon, model, chat):
    first = entry_with(agcon, chat, "question one")
    agcon("repair", chat, "edit", "--entry", first, "--text", "a better question")
    agcon("repair", chat, "rewind", "--entry", first)

    assert agcon("resume", chat)["answer"] == "Afresh."

    assert [m["content"] for m in model.requests[-1]["messages"][1:]] == ["a better question"]


def test_a_fork_goes_on_from_its_point_and_leaves_the_original_alone(agcon, model, chat):
    original = agcon("show", chat)

    fork = agcon("fork", chat, "--entry", entry_with(agcon, chat, "question two"))

    assert (fork["forked_from"], fork["workspace"]) == (chat, original["workspace"])
    assert agcon("resume", fork["id"])["answer"] == "Afresh."
    assert model.requests[-1]["messages"] == model.requests[-2]["messages"]
    assert (agcon("show", chat), effects(agcon)) == (original, ["quick"])


def test_a_fork_can_begin_at_every_entry(agcon, model, chat):
    lines = agcon("history", chat)["lines"]
    model.script(*[Reply("Afresh.")] * len(lines))

    for count, line in enumerate(lines, 1):
        fork = agcon("fork", chat, "--entry", line["entry"])["id"]

        assert agcon("history", fork)["lines"] == lines[:count]
        assert agcon("send", fork, "go on")["answer"] == "Afresh."


def test_a_fork_belongs_to_the_agent_that_had_the_conversation_at_its_point(agcon, chat):
    early = entry_with(agcon, chat, "Answer one.")
    agcon("handoff", chat, "b")

    assert agcon("fork", chat, "--entry", early)["agent"] == "a"
    assert agcon("fork", chat)["agent"] == "b"


def test_a_fork_never_runs_a_call_that_waits_in_the_original(agcon, model):
    model.script(Reply(quick()), Reply("Fork."), Reply("Original."))
    waiting = agcon("run", "--agent", "b", "go", status=3)

    fork = agcon("fork", waiting["id"])

    assert agcon("send", fork["id"], "and you?")["inbox"] == []
    assert effects(agcon) == []
    assert agcon.answer(waiting, "allow")["id"] == waiting["id"]
    assert effects(agcon) == ["quick"]


def test_a_repair_that_names_nothing_usable_is_refused(agcon, chat):
    entry = entry_with(agcon, chat, "question one")

    assert "no entry 'nope'" in agcon.error("repair", chat, "drop", "--entry", "nope", status=2)
    assert "no entry 'nope'" in agcon.error("fork", chat, "--entry", "nope", status=2)
    assert "takes no entry" in agcon.error("repair", chat, "compact", "--entry", entry, status=2)
    assert agcon("history", chat)["undoable"] is None


def test_a_running_conversation_is_not_repaired(agcon, model):
    model.script(Reply(slow()))
    conversation = agcon("run", "go", "--detach")["id"]
    started(agcon)

    assert "is running" in agcon.error("repair", conversation, "compact", status=5)
