"""The real VeADK, on each of its runtimes."""

import pytest

from agcon_conformance import Refusal, Response
from tests.runtimes.adk.reading import Effects, notes, outcomes, texts
from tests.support.adk import VeadkServer
from tests.support.model_server import Reply, call, shell
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]

OWN_TOOL = {
    "adk": lambda command: call("unasked", command=command),
    "codex": lambda command: call("exec_command", cmd=command, login=False),
    "piagent": lambda command: call("bash", command=command),
}


@pytest.fixture(scope="module")
def server(lasting_model, tmp_path_factory):
    with VeadkServer(tmp_path_factory.mktemp("veadk"), lasting_model) as started:
        yield started


def reply(runtime, *parts):
    """For Codex, VeADK asks for a whole response, not a stream."""
    if runtime != "codex":
        return Reply(*parts)
    return Refusal(200, "", body=list(Response(*parts).frames())[-1]["response"])


@pytest.mark.parametrize("runtime", OWN_TOOL)
def test_text_and_usage_are_counted_once_over_two_turns(agcon, ops, model, runtime):
    ops(app=f"on_{runtime}")
    # It takes long enough for its output to be streamed, which VeADK does as text.
    model.script(
        reply(runtime, "Look", "ing.", OWN_TOOL[runtime]("sleep 0.3; echo seen; sleep 0.3"))
    )
    model.script(reply(runtime, "Do", "ne."), reply(runtime, "Yes."))
    first = agcon("run", "Look")
    assert first["answer"] == "Done."

    done = agcon("send", first["id"], "Sure?")

    assert texts(agcon, done) == ["Looking.", "Done.", "Yes."]
    assert len(agcon.events(done["id"], "tool_ended")) == 1
    usage = done["usage"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (3000, 60)
    assert (usage["model_calls"], usage["unmetered_calls"]) == (3 if runtime == "adk" else None, 0)


@pytest.mark.parametrize("runtime", OWN_TOOL)
def test_an_approved_tool_is_shown_as_run_only_if_it_ran(agcon, ops, model, runtime):
    ops(app=f"on_{runtime}")
    effects = Effects(agcon)
    model.script(reply(runtime, shell(effects.command("a"))))
    model.script(*[reply(runtime, "I wait.")] * (runtime != "adk"), reply(runtime, "It ran."))
    waiting = agcon("run", "Go", status=3)
    assert effects() == []

    done = agcon.answer(waiting, "allow")

    assert done["answer"] == "It ran."
    if runtime == "piagent":
        assert (effects(), outcomes(agcon, done)) == ([], ["cancelled"])
        assert "shell was approved, but the server did not run it." in notes(agcon, done)
    else:
        assert (effects(), outcomes(agcon, done)) == (["a"], ["ok"])


@pytest.mark.parametrize("runtime", ["adk", "codex"])
def test_a_transfer_switches_the_agent_and_spend_that_it_hides_is_unmetered(
    agcon, ops, model, runtime
):
    ops(app=f"on_{runtime}")
    model.script(reply(runtime, call("transfer_to_agent", agent_name="dba")))
    model.script(reply(runtime, "Mine."))

    done = agcon("run", "Go")

    assert (done["agent"], done["answer"], outcomes(agcon, done)) == ("ops/dba", "Mine.", ["ok"])
    spent = done["usage"]["input_tokens"], done["usage"]["unmetered_calls"]
    assert spent == ((2000, 0) if runtime == "adk" else (1000, 1))


def test_codex_works_on_after_a_stop_and_the_operator_is_warned(agcon, ops, model):
    ops(app="on_codex")
    effects = Effects(agcon)
    command = f"{effects.held('a')}; {effects.command('b')}"
    model.script(reply("codex", call("unasked", command=command)), reply("codex", "Unheard."))
    started = agcon("run", "Go", "--detach")
    until(effects)

    agcon("stop", started["id"])

    assert "did not confirm the stop" in notes(agcon, started)
    effects.release()
    until(lambda: len(model.requests) == 2)
    assert (effects(), texts(agcon, started)) == (["a", "b"], [])
