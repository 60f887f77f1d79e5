import pytest

from tests.host.scenes import effects, only_item, quick, release, slow, started
from tests.support.model_server import Gate, Refusal, Reply, shell
from tests.support.rig import is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


@pytest.fixture(autouse=True)
def unasked(agcon):
    agcon.configure(a={"approval": "auto"})


def test_a_second_message_continues_the_history_in_a_new_execution(agcon, model):
    model.script(Reply("One."), Reply("Two."))
    first = agcon("run", "first")

    second = agcon("send", first["id"], "second")

    assert (second["id"], second["answer"]) == (first["id"], "Two.")
    assert second["execution"] != first["execution"]
    assert (model.sent("user"), model.sent("assistant")) == (["first", "second"], ["One."])


def test_a_message_steers_the_running_turn_after_its_tool(agcon, model):
    model.script(Reply(slow()), Reply("Steered."))
    running = agcon("run", "go", "--detach")
    started(agcon)

    agcon("send", running["id"], "only staging", "--detach")
    release(agcon)

    assert agcon("wait", running["id"])["execution"] == running["execution"]
    assert [m["role"] for m in model.requests[-1]["messages"]][-2:] == ["tool", "user"]
    assert model.sent("user") == ["go", "only staging"]


def test_a_message_sent_during_the_last_reply_is_answered_too(agcon, model):
    model.script(Reply("First.", gate := Gate()), Reply("Second."))
    running = agcon("run", "go", "--detach")
    until(gate.reached.is_set)

    agcon("send", running["id"], "and then?", "--detach")
    gate.set()

    assert agcon("wait", running["id"])["answer"] == "Second."


def test_conversations_run_at_once(agcon, model):
    model.script(Reply(gate := Gate(), "Slow."), Reply("Quick."))
    held = agcon("run", "one", "--detach")
    until(gate.reached.is_set)

    assert agcon("run", "two")["answer"] == "Quick."
    assert agcon("show", held["id"])["state"] == "running"


def test_a_call_stopped_in_mid_run_is_paired_before_the_next_request(agcon, model):
    model.script(Reply(slow()), Reply("Hello."))
    running = agcon("run", "go", "--detach")
    command = started(agcon)

    assert agcon("stop", running["id"])["state"] == "cancelled"
    until(lambda: not is_alive(command))
    agcon("host", "stop")

    assert agcon("send", running["id"], "hi")["answer"] == "Hello."
    assert "may have run in part" in model.sent("tool")[0]
    assert effects(agcon) == ["slow"]


def test_a_turn_stopped_in_mid_stream_keeps_its_text_and_can_be_resumed(agcon, model):
    model.script(Reply("Half a tho", Gate()), Reply("Whole."))
    running = agcon("run", "go", "--detach")
    until(lambda: agcon.events(running["id"], "text_started"))

    agcon("stop", running["id"])

    assert agcon("wait", running["id"], status=1)["state"] == "cancelled"
    assert "Half a tho" in agcon.cli("export", running["id"]).out
    resumed = agcon("resume", running["id"])
    assert (resumed["answer"], resumed["execution"]) == ("Whole.", running["execution"])
    assert (model.sent("user"), model.sent("assistant")) == (["go"], [])


def test_stopping_expires_an_open_approval_for_good(agcon, model):
    agcon.configure(a={})
    model.script(Reply(quick()))
    waiting = agcon("run", "go", status=3)

    assert agcon("stop", waiting["id"])["inbox"] == []

    assert "has expired" in agcon.answer(waiting, "allow", status=5)["error"]["message"]
    assert effects(agcon) == []


def test_a_wait_returns_every_approval_of_a_batch(agcon, model):
    agcon.configure(a={})
    model.script(Reply(*(quick(f"call{n}") for n in range(5))))

    assert len(agcon("run", "go", status=3)["inbox"]) == 5


def test_resuming_a_running_conversation_does_nothing_and_says_why(agcon, model):
    model.script(Reply(slow()), Reply("Done."))
    running = agcon("run", "go", "--detach")
    started(agcon)

    assert "is running" in agcon.error("resume", running["id"], "--force", status=5)

    release(agcon)
    agcon("wait", running["id"])
    assert (effects(agcon), len(model.requests)) == (["slow"], 2)


def test_resuming_or_stopping_a_finished_conversation_does_nothing_and_says_why(agcon, model):
    model.script(Reply("Done."))
    done = agcon("run", "go")

    assert "has finished" in agcon.error("resume", done["id"], status=5)
    assert "nothing to stop" in agcon.error("stop", done["id"], status=5)
    assert agcon("show", done["id"]) == done


def test_a_failure_holds_the_providers_words_and_resumes_without_rerunning(agcon, model):
    model.script(Reply(quick()), Refusal(401, "Your key was revoked."), Reply("Back."))
    failed = agcon("run", "go", status=1)

    assert failed["state"] == "failed"
    assert "Your key was revoked." in failed["error"]
    assert "Your key was revoked." in only_item(failed, "failed")["detail"]

    done = agcon.answer(failed, "resume")
    assert (done["answer"], done["error"], effects(agcon)) == ("Back.", None, ["quick"])


def test_dismissing_a_failure_only_clears_the_inbox(agcon, model):
    model.script(Refusal(401, "No."), Reply("Back."))
    failed = agcon("run", "go", status=1)

    dismissed = agcon.answer(failed, "dismiss", status=1)

    assert (dismissed["state"], dismissed["inbox"], len(model.requests)) == ("failed", [], 1)
    assert agcon("resume", failed["id"])["answer"] == "Back."


def test_a_new_message_replaces_a_failure(agcon, model):
    model.script(Refusal(401, "No."), Reply("Fine."))
    failed = agcon("run", "go", status=1)

    assert agcon("send", failed["id"], "again")["inbox"] == []


def test_half_a_surrogate_pair_in_edited_arguments_harms_nothing(agcon, model):
    agcon.configure(a={})
    model.script(Reply(shell("true")), Reply("Done."))

    edit = '{"command": "echo a\\ud83db"}'
    agcon.answer(agcon("run", "go", status=3), "edit", "--arguments", edit)

    assert model.sent("tool")[0].endswith("a\ufffdb\n")


def test_a_workspace_that_is_gone_is_named_and_the_item_stays_open(agcon, model, tmp_path):
    agcon.configure(a={})
    model.script(Reply(quick()), Reply("Done."))
    (folder := tmp_path / "elsewhere").mkdir()
    waiting = agcon("run", "go", "--workspace", folder, status=3)
    folder.rmdir()

    assert "elsewhere is gone" in agcon.answer(waiting, "allow", status=2)["error"]["message"]

    folder.mkdir()
    agcon.answer(waiting, "allow")
    assert (folder / "effects").exists()
