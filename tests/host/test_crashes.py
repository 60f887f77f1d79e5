"""`interrupted` and `unknown_outcome`: the host or its worker is killed in mid-turn."""

import pytest

from tests.host.scenes import effects, only_item, quick, release, slow, started
from tests.support.model_server import Gate, Reply, call
from tests.support.rig import is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


@pytest.fixture(autouse=True)
def unasked(agcon):
    agcon.configure(a={"approval": "auto"})


def streaming(agcon, model, prompt="go"):
    """Start a conversation, and leave it in the middle of a reply."""
    model.script(Reply("Thinking it ", "over", Gate()))
    running = agcon("run", prompt, "--detach")
    until(lambda: "Thinking it over" in agcon.cli("export", running["id"]).out)
    return running["id"]


def test_a_turn_cut_by_the_hosts_death_resumes_with_no_invented_message(agcon, model):
    model.script(Reply(quick()))
    conversation = streaming(agcon, model)
    execution = agcon("show", conversation)["execution"]

    agcon.kill_host()

    pending = agcon("wait", conversation, status=3)
    assert pending["state"] == "pending"
    assert only_item(pending, "interrupted")["actions"] == ["resume", "dismiss"]
    assert "Thinking it over" in agcon.cli("export", conversation).out
    assert "does not resume it" in agcon.error("send", conversation, "hi", status=5)
    agcon.kill_host()
    assert agcon("inbox") == pending["inbox"]

    model.script(Reply("Done."))
    done = agcon("resume", conversation)

    assert (done["answer"], done["execution"], done["inbox"]) == ("Done.", execution, [])
    assert model.requests[-1]["messages"] == model.requests[-2]["messages"]
    assert effects(agcon) == ["quick"]
    assert (done["usage"]["model_calls"], done["usage"]["unmetered_calls"]) == (3, 1)


def test_a_dead_worker_interrupts_each_of_its_turns_and_spares_the_host(agcon, model):
    noted, answered, dismissed = (streaming(agcon, model, name) for name in "abc")
    host = agcon.host()

    agcon.kill_worker()

    model.script(Reply("One."), Reply("Two."))
    assert "worker" in agcon("wait", noted, status=3)["error"]
    assert agcon("resume", noted, "--text", "Be brief.")["answer"] == "One."
    assert model.sent("user") == ["a\n\nBe brief."]
    assert agcon.answer(agcon("wait", answered, status=3), "resume")["answer"] == "Two."
    ended = agcon.answer(agcon("wait", dismissed, status=3), "dismiss", status=1)
    assert (ended["state"], ended["inbox"]) == ("cancelled", [])
    assert agcon.host() == host


def test_a_call_that_outlives_the_host_is_shown_and_rerun_only_once_it_has_ended(agcon, model):
    model.script(Reply(slow()), Reply("Done."))
    conversation = agcon("run", "go", "--detach")["id"]
    command = started(agcon)

    agcon.kill_host()

    pending = agcon("resume", conversation, status=3)
    item = only_item(pending, "unknown_outcome")
    assert (pending["state"], item["tool"]) == ("pending", "shell")
    assert item["actions"] == ["rerun", "done", "failed", "kill"]
    evidence = agcon("inspect", item["id"])
    assert command.pid in evidence["live_pids"]
    assert (evidence["output"], evidence["changed_files"]) == ("working\n", ["effects", "slow.pid"])
    assert "still alive" in agcon.cli("inspect", item["id"]).out
    assert "still alive" in agcon.answer(pending, "rerun", status=5)["error"]["message"]

    assert agcon.answer(pending, "kill", status=3)["inbox"] == [item]
    until(lambda: agcon("inspect", item["id"])["live_pids"] == [])
    assert effects(agcon) == ["slow"]
    release(agcon)

    assert agcon.answer(pending, "rerun")["answer"] == "Done."
    assert (effects(agcon), model.sent("tool")) == (["slow", "slow"], ["working\nfinished\n"])


def test_each_call_of_a_parallel_batch_is_settled_on_its_own(agcon, model):
    write = call("write_file", path="later", content="x")
    model.script(Reply(quick(), slow("one"), slow("two"), write), Reply("Done."))
    conversation = agcon("run", "go", "--detach")["id"]
    started(agcon, "one"), started(agcon, "two")
    until(lambda: agcon.events(conversation, "tool_ended"))

    agcon.kill_worker()

    one, two = agcon("wait", conversation, status=3)["inbox"]
    release(agcon)
    agcon("answer", one["id"], "done", "--text", "Deployed v41.", status=3)
    assert len(model.requests) == 1
    agcon("answer", two["id"], "failed", "--text", "It timed out.")

    assert model.sent("tool")[1:3] == ["Deployed v41.", "Failed: It timed out."]
    assert sorted(effects(agcon)) == ["one", "quick", "two"]
    assert (agcon.workspace / "later").read_text() == "x"


def test_a_forced_handoff_tells_of_an_unknown_outcome_and_leaves_its_process(agcon, model):
    agcon.configure(a={"approval": "auto"}, b={})
    model.script(Reply(slow()), Reply("Taken over."))
    conversation = agcon("run", "go", "--detach")["id"]
    command = started(agcon)
    agcon.kill_worker()
    agcon("wait", conversation, status=3)

    done = agcon("handoff", conversation, "b")

    assert (done["agent"], done["answer"], done["inbox"]) == ("b", "Taken over.", [])
    assert "may or may not have happened" in model.sent("tool")[0]
    assert is_alive(command)


def test_after_a_forced_stop_of_the_host_many_resume_with_one_confirmation(agcon, model):
    model.script(Reply(slow()))
    undecided = agcon("run", "go", "--detach")["id"]
    command = started(agcon)
    interrupted = {streaming(agcon, model) for _ in range(3)}
    assert "--drain" in agcon.error("host", "stop", status=5)
    agcon("host", "stop", "--force")
    model.script(*[Reply("Done.")] * 3)

    assert "Resume 3 pending conversations?" in agcon.error("resume", "--all", status=2)
    resumed = agcon("resume", "--all", "--yes", status=3)

    assert {one["id"]: one["answer"] for one in resumed} == dict.fromkeys(interrupted, "Done.")
    only_item(agcon("show", undecided), "unknown_outcome")
    assert agcon("stop", undecided)["state"] == "cancelled"
    until(lambda: not is_alive(command))
    assert agcon("resume", "--all") == []
