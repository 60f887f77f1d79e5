import asyncio
import json
import uuid

import pytest

from agcon.model import events as ev
from agcon.protocol import commands as c
from agcon.protocol.elsewhere import Adopt, FollowElsewhere
from tests.support.waiting import eventually

pytestmark = pytest.mark.shared_host

PROGRAMS = pytest.mark.parametrize("program", ["codex", "pi"])


def add(home, kind):
    return home.add(kind, str(uuid.uuid4()))


def test_each_home_is_listed_once_and_nothing_is_stored(agcon, homes):
    codex, pi = homes.values()
    agcon.configure(codex=codex.agent, twin=codex.agent, pi=pi.agent, a={})
    assert str(pi.home) in agcon.cli("elsewhere").err
    keys, before = [add(codex, "crashed"), add(pi, "finished")], agcon("ls")
    line = pi.cut(keys[1], "Looking first.")

    listed = {one["key"]: (one["agent"], one["standing"]) for one in agcon("elsewhere")}

    assert listed == {keys[0]: ("codex", "crashed"), keys[1]: ("pi", "finished")}
    assert f"damaged: {pi.path(keys[1])}, line {line}" in agcon.cli("elsewhere").err
    assert [one["agent"] for one in agcon("elsewhere", "--agent", "twin")] == ["twin"]
    assert "There are older ones" in agcon.cli("elsewhere", "--limit", 1).err
    assert "cannot list" in agcon.error("elsewhere", "--agent", "a", status=2)
    assert agcon("ls") == before


def test_with_no_settings_the_programs_on_the_path_are_asked(agcon, homes, tmp_path, monkeypatch):
    key = add(homes["pi"], "finished")
    (tmp_path / "user/.pi").mkdir()
    homes["pi"].home.rename(tmp_path / "user/.pi/agent")
    (tmp_path / "user/pi").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "user"))
    agcon.home.settings.write_text("")

    assert [(one["key"], one["agent"]) for one in agcon("elsewhere")] == [(key, "pi")]


def test_a_key_may_be_shortened_while_it_stays_unique(agcon, homes):
    homes["pi"].add("finished", "abc-1")
    homes["pi"].add("crashed", "abc-22")

    assert agcon("follow", "abc-2", "--detach")["title"] == "Deploy it"
    assert "begins 2 keys" in agcon.error("adopt", "abc", status=2)
    assert "agcon elsewhere" in agcon.error("adopt", "../abc", status=2)


@PROGRAMS
def test_a_finished_one_is_adopted_once_with_its_history_and_none_of_its_spend(
    agcon, homes, program
):
    key = add(homes[program], "finished")
    files, spent = homes[program].fingerprint(), agcon("usage")

    adopted = agcon("adopt", key)

    assert (adopted["state"], adopted["inbox"], adopted["followed"]) == ("completed", [], None)
    assert adopted["answer"] in ("Again.", "The disk is full.")
    assert adopted["workspace"]["path"] == str(agcon.workspace)
    assert (adopted["usage"]["model_calls"], agcon("usage")) == (0, spent)
    assert "Looking first." in agcon.cli("export", adopted["id"]).out
    assert agcon("adopt", key) == agcon("follow", key, "--detach") == adopted
    assert agcon("elsewhere")[0]["adopted_as"] == agcon("ls")[0]["id"] == adopted["id"]
    assert homes[program].fingerprint() == files


@PROGRAMS
def test_a_crash_in_a_call_leaves_its_outcome_to_the_operator(agcon, homes, program):
    adopted = agcon("adopt", add(homes[program], "crashed"))

    (item,) = adopted["inbox"]
    assert (adopted["state"], item["kind"]) == ("pending", "unknown_outcome")
    assert (item["actions"], "sleep 60" in item["title"]) == (["done", "failed"], True)
    assert len(agcon.events(adopted["id"], "tool_proposed")) == 1
    agcon("send", adopted["id"], "hello", status=5)


@PROGRAMS
def test_a_crash_between_calls_is_an_interruption(agcon, homes, program):
    home = homes[program]
    key = add(home, "crashed")
    lines = home.lines(key)
    home.rewrite(key, lines[: next(n for n, line in enumerate(lines) if "Deploying." in line)])

    adopted = agcon("adopt", key)

    assert (adopted["state"], adopted["inbox"][0]["kind"]) == ("pending", "interrupted")
    assert agcon.answer(adopted, "dismiss", status=1)["state"] == "cancelled"


async def test_two_operators_who_adopt_at_once_get_one_conversation(agcon, homes):
    key = add(homes["pi"], "crashed")

    async with await agcon.connect() as client:
        first, second = await asyncio.gather(*(client.call(Adopt(key=key)) for _ in range(2)))

    assert (first.id, len(second.inbox)) == (second.id, 1)
    assert len(agcon.events(first.id, "message_delivered")) == 1


def test_one_that_may_still_run_needs_force(agcon, homes):
    key = add(homes["codex"], "crashed")
    (homes["codex"].home / "thread-writer-locks" / f"{key}.lock").mkdir(parents=True)

    assert "--force" in agcon.error("adopt", key, status=5)
    assert agcon("adopt", key, "--force")["state"] == "pending"


def test_a_directory_that_is_gone_has_to_be_replaced(agcon, homes, tmp_path):
    homes["pi"].workspace = tmp_path / "gone"
    key = add(homes["pi"], "finished")

    assert "gone is gone" in agcon.error("adopt", key, status=2)
    assert agcon("adopt", key, "--workspace", ".")["workspace"]["path"] == str(agcon.workspace)


def test_nothing_acts_on_one_that_is_only_followed(agcon, homes, hold):
    hold(codex := homes["codex"], key := add(codex, "crashed"))

    followed = agcon("follow", key, "--detach")

    assert (followed["state"], followed["inbox"]) == ("running", [])
    for verb, *rest in (
        *(["send", "hi"], ["resume", "--force"], ["stop"], ["fork"], ["handoff", "a"]),
        *(["budget", "--usd", 1], ["repair", "trim"], ["restore", "a.txt"]),
    ):
        assert f"agcon adopt {key}" in agcon.error(verb, followed["id"], *rest, status=5)
    assert "works on it" in agcon.error("adopt", key, "--force", status=5)
    assert followed["id"] not in [one["id"] for one in agcon("ls")]


async def test_a_follower_gets_each_record_once_as_the_file_grows(agcon, homes, hold):
    lock = hold(codex := homes["codex"], key := add(codex, "finished"))
    lines, pushed = codex.lines(key), []
    codex.rewrite(key, lines[:12])

    def said():
        events = (record.event for frame in pushed for record in frame.records)
        return [event.text for event in events if isinstance(event, ev.TextStarted)]

    async with await agcon.connect(on_push=pushed.append) as client:
        followed = await client.call(FollowElsewhere(key=key))
        await client.call(c.Follow(conversation=followed.id, after=0, files=False))
        await eventually(lambda: said() == ["Looking first."])
        codex.append(key, *lines[12:])
        await eventually(lambda: len(said()) == 3)
        lock.close()
        adopted = await client.call(Adopt(key=key))

    assert said() == ["Looking first.", "The disk is full.", "Again."]
    assert (adopted.id, adopted.state) == (followed.id, "completed")
    assert len(agcon.events(adopted.id, "text_started")) == 3


async def test_with_nobody_watching_it_is_not_read_and_not_called_running(agcon, homes, hold):
    hold(codex := homes["codex"], key := add(codex, "crashed"))
    pushed = []
    async with await agcon.connect(on_push=pushed.append) as client:
        await client.call(c.Watch())
        followed = (await client.call(FollowElsewhere(key=key))).id
        await eventually(lambda: pushed and pushed[-1].conversations[-1].state == "unknown")
        codex.append(key, {"type": "event_msg", "payload": {"type": "turn_aborted"}})
        stored = (await client.call(c.ReadRecords(conversation=followed))).records

    assert not any(isinstance(record.event, ev.ExecutionEnded) for record in stored)
    assert agcon("show", followed)["state"] == "cancelled"


def test_a_history_that_is_deleted_while_followed_is_unknown(agcon, homes):
    key = add(homes["pi"], "finished")
    followed = agcon("follow", key, "--detach")["id"]

    homes["pi"].path(key).unlink()

    shown = agcon("show", followed)
    assert (shown["state"], "is gone" in shown["followed"]["reason"]) == ("unknown", True)


def test_outside_text_is_inert_and_a_long_result_is_spilled(agcon, homes, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", secret := "sk-elsewhere-0123456789abcdef")
    key = add(pi := homes["pi"], "finished")
    asked = json.dumps(f"\x1b[2J\ud800 {secret} Why")[1:-1]
    text = "".join(pi.lines(key)).replace("Why", asked).replace("hello\\n", "x" * 100_000)
    pi.rewrite(key, text)

    printed = agcon.cli("elsewhere").out + agcon.cli("follow", key).out

    assert "The disk is full." in printed
    assert "\x1b" not in printed
    assert secret not in printed
    result = agcon.events(agcon("adopt", key)["id"], "tool_ended")[0]["result"]
    assert (len(result["output"]) < 40_000, result["output_file"] is not None) == (True, True)
