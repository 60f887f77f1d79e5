"""The state folder, resuming, and the two wires through the relay."""

import json
import shutil
import sys

import pytest

from tests.runtimes.antigravity.script import shell
from tests.runtimes.builtin.wires.gemini import Google
from tests.runtimes.builtin.wires.wire import Thought
from tests.support.model_server import Gate, Refusal, Reply, Stream
from tests.support.rig import children_of
from tests.support.waiting import until

pytestmark = pytest.mark.shared_host
needs_sdk = pytest.mark.outside


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"save_dir": "/tmp"}, "save_dir"),
        ({"app_data_dir": "/tmp"}, "app_data_dir"),
        ({"conversation_id": "a" * 32}, "conversation_id"),
        ({"model": "anthropic:claude"}, "with one of google"),
        ({"reasoning": "high"}, "only to a google: model"),
        ({"model": "google:gemini"}, "needs GOOGLE_API_KEY or GEMINI_API_KEY"),
        ({"python": "python-nowhere"}, "pip install 'google-antigravity>=0.1.22'"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(agcon, use, setting, words):
    use(**{"python": sys.executable} | setting)
    assert words in agcon.error("run", "Hi", status=2)
    use()


@needs_sdk
def test_each_conversation_has_its_own_state_folder_whatever_the_environment(agcon, use, model):
    elsewhere = agcon.workspace.parent / "elsewhere"
    elsewhere.mkdir()
    use(env=dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "TMPDIR"], str(elsewhere)))
    model.script(Reply("One."), Reply("Two."))

    conversations = [agcon("run", prompt)["id"] for prompt in ("First secret", "Second secret")]

    for conversation, own in zip(conversations, ("First", "Second"), strict=True):
        folder = agcon.home.conversation_dir(conversation) / "state" / "grav"
        assert len(list(folder.glob("sessions/*.db"))) == 1
        assert own in next(folder.rglob("transcript.jsonl")).read_text()
    assert "First secret" not in json.dumps(model.requests[1])
    strays = [file for file in elsewhere.rglob("*") if file.is_file()]
    assert [file for file in strays if b"First secret" in file.read_bytes()] == []
    assert not list(agcon.workspace.iterdir())


@needs_sdk
def test_a_binary_that_dies_is_resumed_by_an_empty_chat(agcon, use, model):
    use()
    gate = Gate()
    model.script(Reply("Half", gate, " a thought."), Reply("A whole thought."))
    started = agcon("run", "Think hard", "--detach")
    until(gate.reached.is_set)
    until(lambda: agcon.events(started["id"], "checkpointed"))

    binaries = children_of(agcon.host(), lambda one: one.name() == "localharness", recursive=True)
    max(binaries, key=lambda one: one.create_time()).kill()  # An earlier one may still be ending.

    lost = agcon("wait", started["id"], status=3)
    assert (lost["state"], lost["inbox"][0]["kind"]) == ("pending", "interrupted")
    assert agcon.answer(lost, "resume")["answer"] == "A whole thought."
    prompt, empty = model.sent("user")
    assert "Think hard" in prompt
    assert empty.startswith("<USER_REQUEST>\n\n</USER_REQUEST>")


@needs_sdk
def test_a_session_that_is_gone_is_replaced_by_a_brief_and_a_warning(agcon, use, model):
    use()
    model.script(Reply("The disk is full."), Reply("Cleared."))
    done = agcon("run", "Why is it down?")
    shutil.rmtree(agcon.home.conversation_dir(done["id"]) / "state")

    agcon("send", done["id"], "Clear it")

    (prompt,) = model.sent("user")
    assert (prompt.count("The disk is full."), prompt.count("Clear it")) == (1, 1)
    assert [note["level"] for note in agcon.events(done["id"], "noted")] == ["warning"]


@needs_sdk
def test_chat_requests_get_the_key_and_may_use_tools(agcon, use, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-key-for-the-test")
    use(api_key_env="MY_KEY", approval="auto", instructions="Be brief.", max_output_tokens=99)
    limited = Refusal(429, "Slow down", headers={"Retry-After": "3600"})
    model.script(Reply(shell('echo "[$MY_KEY]"')), limited, Reply("Over."))

    waiting = agcon("run", "Go", status=3)
    assert (waiting["inbox"][0]["kind"], len(model.requests)) == ("rate_limited", 2)
    assert agcon.answer(waiting, "retry")["answer"] == "Over."

    request = model.requests[0]
    assert (request.get("tool_choice"), request["max_completion_tokens"]) == (None, 99)
    assert (model.paths[0], model.headers[0]["Authorization"]) == (
        "/v1/chat/completions",
        "Bearer a-key-for-the-test",
    )
    assert "Be brief." in model.sent("system")[0]
    assert "[]" in model.sent("tool")[0]


@needs_sdk
def test_gemini_is_metered_and_capped_exactly(agcon, use, model, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "a-key-for-the-test")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    settings = {"model": "google:m", "base_url": model.origin, "reasoning": "low"}
    use(approval="auto", budget={"model_calls": 1}, **settings)
    frames = Google().frames
    model.script(Stream(*frames([Thought("Let me look."), shell("echo found")], "stop")))
    model.script(Stream(*frames(["It is there."], "stop")))

    capped = agcon("run", "Go", status=3)
    assert (capped["inbox"][0]["kind"], len(model.requests)) == ("budget", 1)
    done = agcon.answer(capped, "raise", "--model-calls", 5)

    usage = [done["usage"][f"{kind}_tokens"] for kind in ("input", "cached", "output", "reasoning")]
    assert (done["answer"], usage) == ("It is there.", [2000, 800, 40, 10])
    assert model.paths[0] == "/v1beta/models/m:streamGenerateContent?alt=sse"
    assert model.headers[0]["x-goog-api-key"] == "a-key-for-the-test"
    assert model.requests[0]["generationConfig"]["thinkingConfig"]["thinkingLevel"] == "low"
    assert "found" in json.dumps(model.requests[1]["contents"])
    assert agcon.events(done["id"], "text_started")[0]["channel"] == "reasoning"

    model.script(Stream(*frames([], "stop")))
    empty = agcon("send", done["id"], "And?", status=1)
    assert (empty["error"], len(model.requests)) == ("The model's reply was empty.", 3)
