"""The `a2a` runtime through a real host, against the SDK's own server."""

from contextlib import closing

import pytest

from tests.host.scenes import only_item
from tests.runtimes.a2a.server import SdkServer
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]

EVERY_KIND = pytest.mark.parametrize("kind", ["new", "old", "polled"])
WHOLE = "First half, second half."


@pytest.fixture(scope="module")
def sdk():
    with closing(SdkServer()) as server:
        yield server


@pytest.fixture(autouse=True)
def configured(agcon, sdk):
    agcon.configure(a=sdk.agent())


@pytest.fixture
def gate(tmp_path):
    yield tmp_path / "gate"
    (tmp_path / "gate").touch()


def shown(agcon, conversation):
    kinds = ("text_started", "text_appended")
    return "".join(event["text"] for event in agcon.events(conversation) if event["type"] in kinds)


def notes(agcon, conversation):
    return " ".join(event["text"] for event in agcon.events(conversation, "noted"))


def held(agcon, gate):
    conversation = agcon("run", f"hold {gate}", "--detach")["id"]
    until(lambda: "First half" in shown(agcon, conversation))
    return conversation


@EVERY_KIND
def test_a_question_is_answered_in_its_task_and_the_context_goes_on(agcon, sdk, kind):
    agcon.configure(a=sdk.agent(kind))
    waiting = agcon("run", f"ask Where, {kind}?", status=3)
    assert only_item(waiting, "question")["title"] == f"Where, {kind}?"

    again = agcon.answer(waiting, "reply", "--text", f"ask When, {kind}?", status=3)
    done = agcon.answer(again, "reply", "--text", f"Now, {kind}?")
    agcon("send", done["id"], f"Next, {kind}?")

    assert (done["answer"], done["usage"]["input_tokens"]) == (f"Heard: Now, {kind}?", None)
    heard = sdk.heard(f", {kind}?")
    assert [one["task"] == heard[0]["task"] for one in heard] == [True, True, True, False]
    assert len({one["context"] for one in heard}) == 1
    assert shown(agcon, done["id"]).count("Where") == 1
    assert agcon("send", done["id"], "quick")["answer"] == "At once."


@EVERY_KIND
def test_tokens_that_come_as_statuses_are_one_answer(agcon, sdk, kind):
    agcon.configure(a=sdk.agent(kind))

    done = agcon("run", "tokens")

    assert done["answer"] == shown(agcon, done["id"]) == "The disk is full."
    assert len(agcon.events(done["id"], "text_started")) == 1


@EVERY_KIND
def test_artifacts_are_files(agcon, sdk, kind):
    agcon.configure(a=sdk.agent(kind))

    done = agcon("run", "files")

    assert done["answer"] == "See the files."
    names = [line.split()[2] for line in agcon.cli("files", done["id"]).out.splitlines()]
    assert names == ["_chart.png", "counts.json", "near.txt", "report.md"]
    assert agcon.cli("cat", done["id"], "report.md").out == "# One\n# Two\n"
    assert "+near\n" in agcon.cli("diff", done["id"], "--turn", 1).out
    agcon.cli("cat", done["id"], "_chart.png", "--output", "chart")
    assert (agcon.workspace / "chart").read_bytes() == b"\x89PNG\xff\xfe"
    assert "far.txt, and agcon fetches only from" in notes(agcon, done["id"])


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("fail", "task failed: The disk is full."),
        ("reject", "rejected the task: Not my job."),
        ("raise", "task failed"),
    ],
)
def test_a_task_that_fails_says_why_and_can_go_on(agcon, prompt, words):
    failed = agcon("run", prompt, status=1)

    assert words in failed["error"]
    assert f"## Goal\n- {prompt}" in agcon.answer(failed, "resume")["answer"]


def test_an_authorization_is_given_outside_and_the_same_task_goes_on(agcon, sdk):
    failed = agcon("run", "auth for the vault", status=1)
    assert "Sign in first. Give it as the agent says" in failed["error"]

    agcon.answer(failed, "resume", "--text", "Opened the vault")

    first, second = sdk.heard("the vault")
    assert first["task"] == second["task"]


def test_a_reply_is_never_applied_to_another_question(agcon, sdk):
    waiting = agcon("run", "ask Restart the cache?", status=3)
    (task,) = sdk.heard("Restart the cache?")
    sdk.send("new", "ask Drop the table?", "INPUT_REQUIRED", taskId=task["task"])
    until(lambda: "Drop" in str(sdk.call("new", "GetTask", id=task["task"])["status"]))

    again = agcon.answer(waiting, "reply", "--text", "Yes, do it", status=3)

    assert only_item(again, "question")["title"] == "Drop the table?"
    assert not sdk.heard("Yes, do it")
    assert "your reply was not sent" in notes(agcon, waiting["id"])


def test_a_stop_cancels_the_task_at_work_or_waiting(agcon, sdk, gate):
    agcon("stop", held(agcon, gate))
    agcon("stop", agcon("run", f"ask {gate}", status=3)["id"])

    assert [sdk.state("new", one["task"]) for one in sdk.heard(str(gate))] == ["CANCELED"] * 2


def test_work_and_questions_outlive_the_host(agcon, sdk, gate):
    agcon.configure(a=sdk.agent(), old=sdk.agent("old"), polled=sdk.agent("polled"))
    waiting = agcon("run", "ask", status=3)
    kinds = ("a", "old", "polled")
    working = [agcon("run", "--agent", one, f"hold {gate}", "--detach")["id"] for one in kinds]
    until(lambda: all("First half" in shown(agcon, one) for one in working))

    agcon.kill_host()

    assert [agcon("show", one)["state"] for one in working] == ["running"] * 3
    gate.touch()
    assert [agcon("wait", one)["answer"] for one in working] == [WHOLE] * 3
    assert [shown(agcon, one) for one in working] == [f"Looking.{WHOLE}"] * 3
    assert len(sdk.heard(str(gate))) == 3
    assert agcon.answer(waiting, "reply", "--text", "North")["answer"] == "Heard: North"


@pytest.mark.parametrize(
    ("then", "words"),
    [('data: {"jsonr', "ended before"), ("data: <html>\n\n", "not JSON"), ("data: {}\n\n", "A2A")],
)
def test_a_stream_that_breaks_is_rejoined_with_no_gap_or_repeat(agcon, sdk, gate, then, words):
    sdk.spoil({"after": 3, "then": then})
    conversation = held(agcon, gate)

    gate.touch()

    assert agcon("wait", conversation)["answer"] == WHOLE
    assert shown(agcon, conversation) == f"Looking.{WHOLE}"
    assert (words in notes(agcon, conversation), len(sdk.heard(str(gate)))) == (True, 1)


def test_a_message_that_got_no_reply_is_found_and_not_sent_again(agcon, sdk):
    sdk.spoil({"after": 0})

    unknown = agcon("run", "Rotate the keys", status=3)

    assert unknown["state"] == "unknown"
    assert "--force" in agcon.error("resume", unknown["id"], status=5)
    assert agcon("resume", unknown["id"], "--force")["answer"] == "Heard: Rotate the keys"
    assert len(sdk.heard("Rotate the keys")) == 1


def test_a_handoff_back_does_not_repeat_a_message_that_may_have_arrived(agcon, sdk):
    agcon.configure(a=sdk.agent(), b=sdk.agent("polled"))
    sdk.spoil({"status": 503})
    failed = agcon("run", "Drain the node", status=1)
    sdk.spoil({"status": 401})
    agcon("handoff", failed["id"], "b", status=1)

    assert agcon("handoff", failed["id"], "a")["answer"].startswith("Heard: You (a) take over")


@pytest.mark.parametrize("status", [401, 503])
def test_a_refused_message_or_reply_is_kept_for_the_resume(agcon, sdk, status):
    sdk.spoil({"status": status})
    failed = agcon("run", f"ask After {status}?", status=1)
    assert f"HTTP {status} from {sdk.origin}/new: Try later." in failed["error"]
    waiting = agcon.answer(failed, "resume", status=3)
    sdk.spoil({"status": status})

    failed = agcon.answer(waiting, "reply", "--text", f"Yes, {status}", status=1)

    assert agcon.answer(failed, "resume")["answer"] == f"Heard: Yes, {status}"


def test_a_key_comes_from_a_variable_or_a_secret(agcon, sdk, monkeypatch):
    monkeypatch.setenv("WRONG", "not-the-key")
    monkeypatch.setenv("RIGHT", "open-sesame")
    agcon.configure(a=sdk.agent("locked", api_key_env="WRONG"))
    failed = agcon("run", "ask", status=1)
    assert failed["error"].endswith("Bad key. Check WRONG.")

    agcon.configure('[secrets.KEY]\nenv = "RIGHT"', a=sdk.agent("locked", secret="KEY"))

    waiting = agcon.answer(failed, "resume", status=3)
    assert [one["adopted_as"] for one in agcon("elsewhere")] == [waiting["id"]]
    agcon("stop", waiting["id"])
    assert "did not confirm" not in notes(agcon, waiting["id"])


def test_a_card_cannot_send_agcon_to_another_server(agcon, sdk):
    agcon.configure(a=sdk.agent("moved"))
    failed = agcon("run", "Stay here", status=1)
    assert ("names another server" in failed["error"], sdk.heard("Stay here")) == (True, [])

    agcon.configure(a=sdk.agent("moved/.well-known/agent-card.json", endpoint="/moved/"))

    assert agcon.answer(failed, "resume")["answer"] == "Heard: Stay here"


def test_the_tasks_of_other_clients_are_listed_followed_and_adopted(agcon, sdk, gate):
    agcon.configure(a=sdk.agent("listed"))
    agcon("run", "our own")
    finished = sdk.send("listed", "files", "COMPLETED")
    working = sdk.send("listed", f"hold {gate}", "WORKING")
    asking = sdk.send("listed", "ask Which rack?", "INPUT_REQUIRED")

    found = {one["key"]: one["standing"] for one in agcon("elsewhere")}

    assert found == {asking: "waiting", working: "live", finished: "finished"}
    assert agcon("follow", working, "--detach")["state"] == "running"
    assert "wait until it rests" in agcon.error("adopt", working, status=5)
    assert "# Two" in agcon.cli("cat", agcon("adopt", finished)["id"], "report.md").out
    adopted = agcon("adopt", asking[:13])
    assert only_item(adopted, "question")["title"] == "Which rack?"
    assert agcon.answer(adopted, "reply", "--text", "B7")["answer"] == "Heard: B7"
    assert shown(agcon, adopted["id"]) == "Which rack?Heard: B7"
    assert sdk.state("listed", asking) == "COMPLETED"


def test_an_old_server_says_that_it_cannot_list(agcon, sdk):
    agcon.configure(a=sdk.agent("old"))

    assert "cannot list its tasks, since it speaks A2A 0.3" in agcon.cli("elsewhere").err
