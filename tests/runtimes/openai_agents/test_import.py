"""`agcon import`, on RunStates that the real SDK saved."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agcon.model.agents import Member
from agcon.model.errors import UsageError
from agcon.runtimes.openai_agents import run_state
from agcon_conformance import Response
from tests.support.model_server import call
from tests.support.responses_server import outputs
from tests.support.rig import AGCON

pytestmark = pytest.mark.shared_host

CODE = """
@function_tool(needs_approval=True)
def ship(context: RunContextWrapper, word: str) -> str:
    return effect(word + context.context["suffix"])

eu = Agent("worker", instructions="EU", model="m")
us = Agent("worker", instructions="US", model="m")
desk = Agent("Desk", instructions="desk", model="m", tools=[note, ship], handoffs=[eu, us])
agent = Agent("Shop", model="m", handoffs=[desk])

async def main():
    from agents import Runner, set_tracing_disabled

    set_tracing_disabled(True)
    result = Runner.run_streamed(agent, "Ship it", context={"suffix": "!"})
    async for _ in result.stream_events():
        pass
    state = result.to_state()
    state.reject(result.interruptions[1], rejection_message="Not that one")
    Path("state.json").write_text(state.to_string())

if __name__ == "__main__":
    asyncio.run(main())
"""
SMALL = {
    "$schemaVersion": "1.26",
    "current_agent": {"name": "Shop"},
    "original_input": "Hi",
    "generated_items": [],
    "model_responses": [],
    "context": {},
}
NAMES = {"shop": "Shop", "shop/eu": "worker", "shop/us": "worker"}


def read(changes, agent="shop"):
    members = [Member(id=id, name=name) for id, name in NAMES.items()]
    return run_state.read(json.dumps(SMALL | changes), agent, members, Path("/state"))


@pytest.mark.outside
def test_a_paused_run_goes_on_from_the_inbox_and_is_claimed_once(agcon, project, model):
    project.use(CODE, approval="auto")
    calls = call("note", word="free"), call("ship", word="a"), call("ship", word="b")
    model.script(Response(call("transfer_to_desk")))
    model.script(Response("On it.", *calls, call("transfer_to_worker")), Response("Shipped."))
    subprocess.run(["python-openai-agents", project.folder / "shop.py"], check=True)

    def import_it(_):
        command = [*AGCON, "import", "state.json", "--json"]
        return subprocess.run(command, capture_output=True, env=os.environ, check=False)

    with ThreadPoolExecutor(2) as threads:
        won, lost = sorted(threads.map(import_it, "12"), key=lambda one: one.returncode)

    assert (won.returncode, lost.returncode) == (0, 5), won
    imported = json.loads(won.stdout)
    assert f"already imported, as conversation {imported['id']}" in lost.stdout.decode()
    assert (imported["agent"], imported["state"], project.effects) == (
        "shop/desk",
        "waiting",
        ["free"],
    )
    assert [item["arguments"] for item in imported["inbox"]] == [{"word": "a"}]
    assert "On it." in agcon.cli("export", imported["id"]).out
    doubted = agcon.answer(imported, "allow", status=3)
    assert "does not say which of shop/eu, shop/us" in doubted["inbox"][0]["title"]
    done = agcon.answer(doubted, "accept")
    assert (done["answer"], project.effects) == ("Shipped.", ["free", "a!"])
    assert outputs(model.requests[-1])[1:4] == ["did free", "did a!", "Not that one"]
    assert [item.get("content") for item in model.requests[-1]["input"]].count("Ship it") == 1


@pytest.mark.outside
def test_a_run_between_steps_is_an_interrupted_item(agcon, project, model):
    project.use(CODE)
    model.script(Response("Hello."))
    Path("new.json").write_text(json.dumps(SMALL | {"$schemaVersion": "2.0"}))
    Path("state.json").write_text(json.dumps(SMALL))

    assert 'the schema "2.0"' in agcon.error("import", "new.json", status=2)
    imported = agcon("import", "state.json")

    assert (imported["state"], model.requests) == ("pending", [])
    assert agcon.answer(imported, "resume")["answer"] == "Hello."


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"$schemaVersion": "1.28"}, "which agcon does not know"),
        ({"$schemaVersion": 1.2}, "which agcon does not know"),
        ({"generated_items": 3}, "damaged at generated_items"),
        ({"previous_response_id": "resp_1"}, "on OpenAI's servers"),
        ({"current_agent": {"name": "Gone"}}, "has no agent of that name"),
        ({"current_agent": {"name": "worker", "identity": "worker#2"}}, "shop/eu, shop/us"),
        ({"original_input": [{"role": "assistant", "content": "Bye."}]}, "has finished"),
    ],
)
def test_a_state_that_cannot_be_trusted_is_refused(changes, words):
    with pytest.raises(UsageError, match=words):
        read(changes)


def test_the_operator_names_the_twin_that_a_run_stopped_in():
    assert read({"current_agent": {"name": "worker"}}, "shop/us").agent == "shop/us"


def test_files_that_are_no_saved_run_are_refused(agcon):
    Path("notes.txt").write_text("hello")
    Path("state.json").write_text(json.dumps(SMALL))

    assert "Cannot read missing.json" in agcon.error("import", "missing.json", status=2)
    assert "in no format that can be imported" in agcon.error("import", "notes.txt", status=2)
    assert "No agent in the settings can" in agcon.error("import", "state.json", status=2)
