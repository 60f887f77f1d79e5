"""codex-acp and opencode themselves. Only the model is scripted."""

import json

import psutil
import pytest

from tests.runtimes.acp import opencode
from tests.runtimes.acp.scripting import texts
from tests.runtimes.record import notes, results
from tests.support import codex_acp
from tests.support.model_server import Gate, Reasoning, Refusal, Reply
from tests.support.responses_server import Response, outputs, said
from tests.support.rig import children_of, is_alive
from tests.support.waiting import until

pytestmark = [pytest.mark.outside, pytest.mark.shared_host]

LONG_COMMAND = "echo $$ > pid; exec sleep 600"


@pytest.fixture
def codex(agcon, model, tmp_path):
    agcon.configure(a=codex_acp.agent(tmp_path, model))


def long_command(agcon):
    path = agcon.workspace / "pid"
    return psutil.Process(int(until(lambda: path.exists() and path.read_text())))


def agent_processes(agcon):
    """The host's children that work in this test's workspace, and theirs."""
    found = children_of(agcon.host(), lambda one: one.cwd() == str(agcon.workspace), recursive=True)
    assert found
    return found


@pytest.mark.usefixtures("codex")
def test_codex_plans_runs_an_approved_command_and_edits_a_file(agcon, model):
    (agcon.workspace / "note.txt").write_text("old\n")
    add_line = "echo one >> effects"
    model.script(
        Response(Reasoning("Hm."), "On ", "it.", codex_acp.plan(("Add lines", "in_progress"))),
        Response(codex_acp.shell(add_line)),
        Response(codex_acp.shell(add_line)),
        Response(codex_acp.patch("note.txt", "old", "new")),
        Response("All done."),
    )

    waiting = agcon("run", "go", status=3)
    assert waiting["inbox"][0]["arguments"] == {"command": add_line}
    assert waiting["plan"] == [{"text": "Add lines", "status": "in_progress"}]
    assert not (agcon.workspace / "effects").exists()
    waiting = agcon.answer(waiting, "always", status=3)
    assert "-old\n+new\n" in waiting["inbox"][0]["diff"]
    done = agcon.answer(waiting, "allow")

    assert texts(agcon, done) == ["Hm.", "On it.", "All done."]
    assert (agcon.workspace / "effects").read_text() == "one\none\n"
    assert (agcon.workspace / "note.txt").read_text() == "new\n"
    assert (done["usage"]["cost_usd"], done["context"]["used"]) == (None, 1020)
    assert done["spend"][0]["model"] == "gpt-5.5"


@pytest.mark.usefixtures("codex")
def test_codex_hears_why_it_was_denied_and_reports_its_models_refusal(agcon, model):
    model.script(Response(codex_acp.shell("touch effects")), Refusal(400, "Unwell."))

    failed = agcon.answer(agcon("run", "go", status=3), "deny", "--text", "Frozen.", status=1)

    assert failed["error"] == "a failed: Unwell."
    assert said(model.requests[-1])[-1].endswith("(shell touch effects): Frozen.")
    assert not (agcon.workspace / "effects").exists()


@pytest.mark.usefixtures("codex")
def test_stop_ends_the_command_that_codex_leaves_running(agcon, model):
    model.script(Response(codex_acp.shell(LONG_COMMAND)), Response("Stopped."))
    started = agcon.answer(agcon("run", "go", status=3), "allow", "--detach")
    command = long_command(agcon)

    agcon.cli("stop", started["id"])

    assert not is_alive(command)
    assert agcon("send", started["id"], "and now?")["answer"] == "Stopped."


def test_codex_goes_on_in_its_own_session_after_the_host_is_killed(agcon, model, tmp_path):
    agcon.configure(a=codex_acp.agent(tmp_path, model, approval="auto", instructions="Be brief."))
    model.script(
        Response(codex_acp.shell("echo one >> effects")),
        Response("Half", Gate()),
        Response("Finished."),
    )
    started = agcon("run", "add a line", "--detach")
    until(lambda: texts(agcon, started))
    processes = agent_processes(agcon)

    agcon.kill_host()

    until(lambda: not any(map(is_alive, processes)))
    assert agcon("wait", started["id"], status=3)["state"] == "pending"
    done = agcon("resume", started["id"])
    assert (texts(agcon, done), notes(agcon, done)) == (["Half", "Finished."], [])
    assert (agcon.workspace / "effects").read_text() == "one\n"
    assert len(outputs(model.requests[-1])) == len(results(agcon, done)) == 1
    assert "".join(said(model.requests[-1])).count("Be brief.") == 1


def test_opencode_edits_is_killed_in_a_command_and_goes_on(agcon, model, tmp_path):
    agcon.configure(a=opencode.agent(tmp_path, model))
    note = agcon.workspace / "note.txt"
    note.write_text("old\n")
    model.script(
        Reply(opencode.edit(note, "old", "new")),
        Reply("Edited."),
        Reply(opencode.shell(LONG_COMMAND)),
        Reply("Understood."),
    )
    waiting = agcon("run", "edit the note", status=3)
    assert "-old\n+new\n" in waiting["inbox"][0]["diff"]
    done = agcon.answer(waiting, "allow")
    assert (done["answer"], note.read_text()) == ("Edited.", "new\n")
    assert done["usage"]["cost_usd"] == 2 * opencode.CALL_USD

    waiting = agcon("send", done["id"], "now wait", status=3)
    program = agent_processes(agcon)[0]
    agcon.answer(waiting, "allow", "--detach")
    command = long_command(agcon)
    program.kill()

    pending = agcon.until(done["id"], lambda now: now["state"] == "pending")
    assert pending["inbox"][0]["actions"] == ["done", "failed", "kill"]
    agcon.answer(pending, "kill", status=3)
    assert not is_alive(command)
    done = agcon.answer(pending, "failed", "--text", "I ended it.")
    assert texts(agcon, done) == ["Edited.", "Understood."]
    last = json.dumps(next(r for r in reversed(model.requests) if r["model"] == "m"))
    assert "edit the note" in last
    assert "I ended it." in last
    assert "session that is lost" not in last
    assert done["usage"]["cost_usd"] == pytest.approx(3 * opencode.CALL_USD)


def test_codex_takes_a_key_from_the_environment_only_by_auth_method(agcon, model, tmp_path):
    table = codex_acp.agent(tmp_path, model)
    config = tmp_path / "codex" / "config.toml"
    openai_on_loopback = f'openai_base_url = "{model.url}"'
    config.write_text(config.read_text().replace('model_provider = "scripted"', openai_on_loopback))
    table["env"] |= {"OPENAI_API_KEY": "sk-test", "HTTPS_PROXY": model.origin}
    # A cap of nothing lets it open a session, and send no prompt.
    agcon.configure(a=table | {"budget": {"usd": 0}})

    failed = agcon("run", "go", status=1)

    assert failed["error"].startswith("a is not signed in")
    agcon.configure(a=table | {"auth_method": "openai-api-key"})
    assert agcon("resume", failed["id"], status=3)["inbox"][0]["kind"] == "budget"
    assert "sk-test" in (tmp_path / "codex" / "auth.json").read_text()
