"""The agent's process dies, or the host does."""

import pytest

from tests.runtimes.acp.scripting import ask, cost, end, error, say, start, texts
from tests.runtimes.record import notes, results
from tests.support.rig import is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host


def test_a_crash_is_pending_and_the_replayed_history_is_not_shown_twice(agcon, fake):
    history = [say("Starting."), start("1", "deploy"), end("1"), cost(0.5)]
    fake.turns([*history, {"stderr": "out of memory"}, {"exit": 9}], [say("Done."), cost(0.75)])
    fake.on("session/load", history)

    pending = agcon("run", "go", status=3)

    assert (pending["state"], pending["inbox"][0]["kind"]) == ("pending", "interrupted")
    assert "exited with status 9: out of memory" in pending["error"]
    done = agcon("resume", pending["id"])
    assert (texts(agcon, done), len(results(agcon, done))) == (["Starting.", "Done."], 1)
    assert done["usage"]["cost_usd"] == 0.75
    assert fake.prompts()[1].startswith("Your last turn was interrupted.")
    assert len(fake.received("session/new")) == 1


def test_a_command_that_outlives_the_agent_is_the_operators_to_settle(agcon, fake):
    children = [{"spawn": "command", "apart": True}, {"spawn": "own", "apart": False}]
    fake.turns([start("1", "migrate"), *children, {"until": "die"}, {"exit": 1}], [say("Noted.")])
    started = agcon("run", "go", "--detach")
    command, own = fake.spawned("command"), fake.spawned("own")

    fake.release("die")

    pending = agcon("wait", started["id"], status=3)
    (item,) = pending["inbox"]
    assert (item["kind"], item["actions"]) == ("unknown_outcome", ["done", "failed", "kill"])
    assert (is_alive(command), is_alive(own)) == (True, False)
    agcon.answer(pending, "kill", status=3)
    assert not is_alive(command)
    agcon.answer(pending, "done", "--text", "12 rows moved.")
    assert "do not run it again. 12 rows moved." in fake.prompts()[1]


@pytest.mark.parametrize("victim", ["agent", "host"])
def test_an_approval_dies_with_its_process_and_never_serves_another_call(agcon, fake, victim):
    fake.turns([start("1", "ls"), ask("1", "ls")], [ask("1", "rm -r data"), say("Fine.")])
    waiting = agcon("run", "go", status=3)
    process = fake.process()

    process.kill() if victim == "agent" else agcon.kill_host()

    pending = agcon.until(waiting["id"], lambda now: now["state"] == "pending")
    assert [item["kind"] for item in pending["inbox"]] == ["interrupted"]
    assert not is_alive(process)
    assert results(agcon, pending)[0]["output"].startswith("Not run.")
    again = agcon("resume", waiting["id"], status=3)
    assert "expired" in agcon.answer(waiting, "allow", status=5)["error"]["message"]
    assert again["inbox"][0]["arguments"] == {"command": "rm -r data"}
    assert fake.choices() == []


@pytest.mark.parametrize(
    ("method", "step", "why"),
    [
        ("initialize", {"result": {"protocolVersion": 1}}, "it cannot load sessions"),
        ("session/load", error(-32002, "Resource not found"), "Resource not found"),
        ("session/load", {"exit": 3}, "it exited with status 3"),
    ],
)
def test_a_lost_session_is_announced_and_replaced_by_a_brief(agcon, fake, method, step, why):
    agcon.configure(a=fake.agent(instructions="Be brief."))
    fake.turns([start("1", "deploy v2"), end("1"), say("Out."), cost(1)], [say("Ok."), cost(2)])
    first = agcon("run", "ship it")
    fake.on(method, *[[]] * len(fake.received(method)), [step])
    process = fake.process()
    process.kill()
    until(lambda: not process.is_running())

    done = agcon("send", first["id"], "now verify")

    assert f"could not be restored ({why})" in notes(agcon, done)[0]
    prompt = fake.prompts()[1]
    for words in ("Be brief.", "## Goal\n- ship it", "shell deploy v2 (done)"):
        assert words in prompt
    assert prompt.count("now verify") == 1
    assert done["usage"]["cost_usd"] == 3


def test_a_prompt_that_the_agent_died_on_is_sent_again(agcon, fake):
    fake.turns([say("One.")], [{"exit": 1}], [say("Two.")])
    pending = agcon("send", agcon("run", "first")["id"], "second", status=3)

    assert agcon("resume", pending["id"])["answer"] == "Two."
    assert fake.prompts() == ["first", "second", "second"]


def test_a_host_that_stops_takes_busy_and_idle_agents_with_it(agcon, fake):
    fake.turns([say("Idle.")], [start("1", "migrate"), {"until": "never"}])
    agcon("run", "one")
    idle = fake.process()
    busy = agcon("run", "two", "--detach")
    until(lambda: agcon.events(busy["id"], "tool_started"))
    processes = [idle, fake.process()]

    agcon("host", "stop", "--force")

    until(lambda: not any(map(is_alive, processes)))
    assert agcon("wait", busy["id"], status=3)["inbox"][0]["kind"] == "unknown_outcome"
