import pytest

from tests.host.scenes import effects, only_item, quick, slow, started
from tests.support.model_server import Refusal, Reply, call, shell
from tests.support.rig import CALL_USD, is_alive

pytestmark = pytest.mark.shared_host

A = {"handoffs": ["b", "c"]}
B = {"name": "helper", "instructions": "You are B."}
C = {"name": "helper", "instructions": "You are C."}


def speaker(model):
    return model.sent("system")[0].partition("You are an agent")[2].split("You are ")[1][0]


@pytest.fixture
def proposed(agcon, model):
    agcon.configure(a=A, b=B, c=C)
    model.script(Reply(call("handoff", target="b", note="Check the pool.")), Reply("Over to me."))
    waiting = agcon("run", "find the leak", status=3)
    item = only_item(waiting, "handoff")
    assert (waiting["agent"], item["target"], item["detail"]) == ("a", "b", "Check the pool.")
    assert item["actions"] == ["accept", "redirect", "deny"]
    return waiting


def test_an_accepted_handoff_carries_history_note_and_spend(agcon, model, proposed):
    done = agcon.answer(proposed, "accept")

    assert (done["id"], done["agent"], speaker(model)) == (proposed["id"], "b", "B")
    assert model.sent("user")[0] == "find the leak"
    assert "Check the pool." in model.sent("user")[-1]
    assert done["usage"]["cost_usd"] == 2 * CALL_USD
    assert [spend["agent"] for spend in done["spend"]] == ["a", "b"]


def test_a_handoff_can_be_redirected(agcon, model, proposed):
    agcon.answer(proposed, "redirect", status=2)

    done = agcon.answer(proposed, "redirect", "--agent", "c")

    assert (done["agent"], speaker(model), model.sent("tool")) == ("c", "C", ["Handed off to c."])


def test_a_denied_handoff_leaves_the_work_with_its_agent(agcon, model, proposed):
    assert agcon.answer(proposed, "deny", "--text", "Do it yourself.")["agent"] == "a"
    assert "Do it yourself." in model.sent("tool")[0]


def test_the_target_is_bound_by_id_whatever_its_name_and_place(agcon, model, proposed):
    agcon.configure(c=C, b=B | {"name": "renamed"}, a=A)
    agcon.kill_host()

    assert agcon.answer(proposed, "accept")["agent"] == "b"
    assert speaker(model) == "B"


def test_a_removed_target_is_named_and_never_replaced_by_its_namesake(agcon, model, proposed):
    agcon.configure(a=A, c=C)
    assert "'b'" in agcon.answer(proposed, "accept", status=2)["error"]["message"]

    agcon.configure(a={"handoffs": ["c"]}, c=C)
    refusal = agcon.answer(proposed, "accept", status=5)["error"]["message"]

    assert "'b' is no longer in the settings" in refusal
    assert "one of: c" in refusal
    assert len(model.requests) == 1
    assert agcon.answer(proposed, "redirect", "--agent", "c")["agent"] == "c"


def test_a_target_that_changed_while_waiting_is_put_to_the_operator(agcon, model, proposed):
    agcon.configure(a=A, b=B | {"approval": "auto"}, c=C)

    again = agcon.answer(proposed, "accept", status=3)

    assert "b changed" in only_item(again, "handoff")["title"]
    assert (again["agent"], len(model.requests)) == ("a", 1)
    assert agcon.answer(again, "accept")["agent"] == "b"
    assert "Check the pool." in model.sent("user")[-1]


@pytest.fixture
def handed_over(agcon, model):
    """b has taken over unasked, and waits for an approval."""
    agcon.configure(a=A | {"handoff_approval": "auto"}, b=B, c=C)
    model.script(Reply(call("handoff", target="b")), Reply(quick()), Reply("Done."))
    waiting = agcon("run", "go", status=3)
    assert (waiting["agent"], only_item(waiting, "approval")["agent"]) == ("b", "b")
    return waiting


def test_work_does_not_resume_unasked_on_a_target_that_has_changed(agcon, handed_over):
    agcon.configure(a=A, b=B | {"instructions": "You are X."}, c=C)
    doubt = agcon.answer(handed_over, "allow", status=3)
    agcon.configure(a=A, b=B | {"instructions": "You are Y."}, c=C)

    doubt = agcon.answer(doubt, "accept", status=3)

    assert only_item(doubt, "handoff")["actions"] == ["accept", "redirect", "stop"]
    assert effects(agcon) == []
    assert agcon.answer(doubt, "accept")["answer"] == "Done."
    assert effects(agcon) == ["quick"]


def test_work_whose_target_is_gone_can_be_redirected(agcon, model, handed_over):
    agcon.configure(a={}, c=C)

    doubt = agcon.answer(handed_over, "allow", status=3)

    assert only_item(doubt, "handoff")["actions"] == ["redirect", "stop"]
    assert agcon.answer(doubt, "redirect", "--agent", "c")["agent"] == "c"
    assert effects(agcon) == []


def test_a_forced_handoff_expires_the_open_approval(agcon, model, handed_over):
    done = agcon("handoff", handed_over["id"], "c", "--note", "Do not run that.")

    assert (done["agent"], speaker(model), effects(agcon)) == ("c", "C", [])
    assert "Do not run that." in model.sent("user")[-1]
    assert "has expired" in agcon.answer(handed_over, "allow", status=5)["error"]["message"]


@pytest.mark.parametrize(("first", "status"), [(Refusal(401, "No."), 1), (Reply("Done."), 0)])
def test_an_ended_execution_can_be_handed_off(agcon, model, first, status):
    agcon.configure(a={}, b=B)
    model.script(first, Reply("Taken."), Reply("Still me."))
    ended = agcon("run", "go", status=status)

    done = agcon("handoff", ended["id"], "b")

    assert (done["answer"], done["inbox"]) == ("Taken.", [])
    assert agcon("send", ended["id"], "who?")["agent"] == "b"


def test_a_handoff_that_cannot_work_changes_nothing(agcon, model):
    agcon.configure(a={"approval": "auto"}, b={}, keyless={"api_key_env": "ABSENT_KEY"})
    model.script(Reply(slow()))
    conversation = agcon("run", "go", "--detach")["id"]
    started(agcon)
    assert "is running" in agcon.error("handoff", conversation, "b", status=5)
    stopped = agcon("stop", conversation)

    assert "already has" in agcon.error("handoff", conversation, "a", status=5)
    assert "no agent 'z'" in agcon.error("handoff", conversation, "z", status=2)
    assert "ABSENT_KEY" in agcon.error("handoff", conversation, "keyless", status=2)
    assert "AGENT" in agcon.error("handoff", conversation, status=2)
    assert agcon("show", conversation) == stopped


def test_an_agent_cannot_hand_off_beyond_its_targets(agcon, model):
    agcon.configure(a={"approval": "auto", "handoffs": ["b"]}, b=B, c=C)
    model.script(Reply(call("handoff", target="c"), call("handoff", target="helper")), Reply("Oh."))

    assert agcon("run", "go")["agent"] == "a"
    assert all("not one of your targets" in result for result in model.sent("tool"))


def test_a_handoff_spares_what_a_finished_call_left_running(agcon, model):
    agcon.configure(a={"approval": "auto"}, b={})
    model.script(Reply(shell("sleep 600 & echo $! > server.pid")), Refusal(401, "No."), Reply("Hi"))
    failed = agcon("run", "go", status=1)

    agcon("handoff", failed["id"], "b")

    server = started(agcon, "server")
    assert is_alive(server)
    server.kill()


def test_the_choices_show_model_readiness_and_what_stays_behind(agcon, model):
    agcon.configure(a={"handoffs": ["c"]}, b={"api_key_env": "ABSENT_KEY"}, c={})
    model.script(Reply(quick()))
    waiting = agcon("run", "go", status=3)

    c, b = agcon("handoff", waiting["id"], "--preview")

    assert (c["agent"]["id"], c["declared"], c["agent"]["ready"]) == ("c", True, True)
    assert (b["declared"], b["agent"]["ready"]) == (False, False)
    assert c["left_behind"] == ["open approvals and questions"]
    text = agcon.cli("handoff", waiting["id"], "b", "--preview").out
    assert all(fact in text for fact in ("builtin", "openai-compatible:m", "ABSENT_KEY"))
    assert agcon("show", waiting["id"]) == waiting
