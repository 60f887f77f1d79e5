"""What a host tells an operator who is away."""

import asyncio
import json

import pytest

from agcon.model.errors import SettingsError
from agcon.model.preferences import NotifyKeys
from agcon.model.tables import checked
from agcon.protocol import commands as c
from tests.host.scenes import quick
from tests.settings.hooks import Chat, Recorder, notify
from tests.support.model_server import Gate, Refusal, Reply
from tests.support.waiting import eventually, until

pytestmark = pytest.mark.shared_host


@pytest.fixture
def hook(agcon, tmp_path):
    recorder = Recorder(tmp_path)
    agcon.configure(notify(command=recorder.command), a={})
    return recorder


@pytest.fixture
def chat():
    server = Chat()
    yield server
    server.close()


def test_a_command_gets_each_kind_as_data_with_no_secret(agcon, model, hook, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-value-of-a-key")
    answer = "$(touch ran) `touch ran`; the-value-of-a-key"
    model.script(Reply(answer), Reply(quick()), Refusal(400, "No."))

    runs = [agcon("run", "go", status=status) for status in (0, 3, 1)]
    (finish,), (need,), (failure,) = map(hook.about, runs)

    assert [one["kind"] for one in (finish, need, failure)] == ["finish", "need", "failure"]
    assert finish["text"] == "$(touch ran) `touch ran`; [secret:OPENAI_API_KEY]"
    assert finish["text"] in hook.texts
    assert need["item"] == runs[1]["inbox"][0]["id"]


async def test_only_a_live_console_that_may_act_keeps_the_hooks_quiet(agcon, model, hook):
    model.script(Reply("Seen."), Reply("On the wall."), Reply("Lost."))
    async with await agcon.connect() as console:
        await console.call(c.Watch())
        pinged, pong = asyncio.Event(), console._socket.protocol.send_frame
        console._socket.protocol.send_frame = lambda f: (pong(f), f.opcode == 10 and pinged.set())
        seen = await asyncio.to_thread(agcon, "run", "go")
        await eventually(pinged.is_set)
    async with await agcon.connect(watch_only=True) as wall:
        await wall.call(c.Watch())
        hook.about(await asyncio.to_thread(agcon, "run", "go"))
    async with await agcon.connect() as dead:
        await dead.call(c.Watch())
        dead._socket.transport.pause_reading()
        lost = await asyncio.to_thread(agcon, "run", "go")
        dead._socket.transport.abort()
    hook.about(lost)

    assert seen["id"] not in [one["conversation"] for one in hook.told]


def test_notices_that_follow_closely_are_told_together(agcon, model, chat, tmp_path):
    def fold_for(seconds):
        agcon.configure(notify(webhook=chat.url, fold_s=seconds), a={})

    model.script(*(Reply("Done.") for _ in range(3)))
    fold_for(0)
    agcon("run", "first")
    until(lambda: chat.posts)
    at_once = agcon.home.settings.rename(tmp_path / "at_once.toml")
    fold_for(3600)

    agcon("run", "second")
    agcon("run", "third")
    at_once.replace(agcon.home.settings)

    until(lambda: len(chat.posts) == 2)
    assert chat.posts[1]["text"].endswith(": 2 finished. second; third")


def test_work_under_broken_settings_is_told(agcon, model, hook):
    model.script(Reply("Done."))
    agcon("agents")
    with agcon.home.settings.open("a") as settings:
        settings.write("\n[hosts.prod]\nulr = 1")

    hook.about(agcon("run", "go"))

    (told,) = until(lambda: [one for one in hook.told if one["kind"] == "failure"])
    assert "hosts.prod.ulr: unknown key" in told["text"]


def test_a_webhook_is_tried_again_and_its_text_cannot_ping(agcon, model, chat, monkeypatch):
    monkeypatch.setenv("CHAT", chat.url)
    agcon.configure(notify(webhook_env="CHAT", on=["finish"]), a={})
    model.script(Reply("<!channel> @all *now* [x](https://evil.example)"))
    chat.statuses.append(503)
    chat.may_answer.clear()

    done = agcon("run", "go")  # While the server keeps the host waiting.
    chat.may_answer.set()
    until(lambda: len(chat.posts) == 2 and not agcon("host", "status")["notify_problem"])

    first, again = chat.posts
    assert first == again
    assert first["notices"][0]["conversation"] == done["id"]
    said = first["text"].partition(": ")[2]
    assert said.startswith("Finished: go. ")
    assert "channel" in said
    assert not any(mark in said for mark in ("<", "@", "*", "[", "://"))


def test_a_dead_hook_shows_in_status_and_doctor_until_a_test_passes(agcon, chat, tmp_path):
    (tmp_path / "url").write_text(chat.url)
    secret = f'\n[secrets.CHAT]\nfile = "{tmp_path / "url"}"'
    agcon.configure(notify(webhook_secret="CHAT", text_only=True) + secret, a={})
    chat.statuses.append(404)

    (tried,) = agcon("notify", "--test", status=1)
    (found,) = [one for one in agcon("doctor", status=1) if not one["ok"]]

    assert "answers HTTP 404" in tried["detail"]
    assert tried["detail"] in found["detail"]
    assert f"notify: {tried['detail']}" in agcon.cli("host", "status").out
    assert "secret-part" not in json.dumps(found) + agcon.host_log()
    assert agcon("notify", "--test")[0]["detail"] == "delivered"
    assert agcon("host", "status")["notify_problem"] is None
    assert list(chat.posts[0]) == ["text"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"command": ["sh", "-c", "echo No mail. >&2; exit 7"]}, "status 7: No mail."),
        ({"command": ["sleep", "600"], "timeout_s": 0.05}, "it took over 0.05 s"),
        ({"command": ["no-such-program"]}, "'no-such-program' is not on PATH"),
        ({"webhook_env": "UNSET"}, "UNSET is not set"),
    ],
)
def test_a_test_names_what_is_wrong(agcon, keys, words):
    agcon.configure(notify(**keys), a={})
    assert words in agcon("notify", "--test", status=1)[0]["detail"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"command": "notify-send hi"}, "command: expected a list"),
        ({"command": ["./hook"]}, "as a full path"),
        ({"webhook": "chat.example/hunter2"}, "webhook: expected an address"),
        ({"webhook": "https://a:hunter2@chat.example"}, "no user or password"),
        ({"webhook_env": "https://chat.example/hunter2"}, "never the secret itself"),
        ({"webhook": "https://chat.example", "webhook_env": "A"}, "only one of"),
    ],
)
def test_a_mistake_in_the_table_is_named(keys, words):
    with pytest.raises(SettingsError, match=words) as raised:
        checked(NotifyKeys, keys)
    assert "hunter2" not in str(raised.value)


def test_after_a_crash_only_the_pending_work_is_news_and_the_host_stays_to_tell_it(
    agcon, model, hook
):
    model.script(Reply(quick()), Reply("Half", gate := Gate()))
    waiting = agcon("run", "old", status=3)
    hook.about(waiting)
    cut = agcon("run", "cut", "--detach")
    until(gate.reached.is_set)
    agcon.kill_host()
    slow = ["sh", "-c", 'sleep 1; exec "$@"', "sh", *hook.command]
    agcon.configure(notify(command=slow, timeout_s=60) + "\n[host]\nidle_exit_s = 0.01", a={})

    agcon.cli("ls")
    (pending,) = hook.about(cut)
    until(lambda: not agcon.home.socket.exists())

    assert pending["text"].startswith("Interrupted")
    assert len(hook.about(waiting)) == 1
