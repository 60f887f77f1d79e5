import json
import os
import uuid

import pytest

from agcon.model import events as ev
from agcon.model.errors import NotFoundError
from agcon.model.history import text_of, visible_history
from agcon.model.timeline import Timeline
from agcon.model.usage import Tokens
from agcon.runtimes.codex.archive import CodexArchive
from agcon.runtimes.elsewhere.story import Story
from agcon.runtimes.pi.archive import PiArchive
from tests.elsewhere.histories import Histories


@pytest.fixture
def codex(tmp_path):
    return Histories("codex", tmp_path)


@pytest.fixture
def pi(tmp_path):
    return Histories("pi", tmp_path)


@pytest.fixture(params=["codex", "pi"])
def either(request):
    return request.getfixturevalue(request.param)


def archive(home):
    if home.program == "codex":
        return CodexArchive(home.environment)
    return PiArchive(("pi",), home.environment)


async def read(home, key):
    return await archive(home).trail(key).read()


def events(news, kind):
    return [one.event for one in news.happenings if isinstance(one.event, kind)]


def words(news):
    """What the model would be told of it: messages, replies and results."""
    records = (
        ev.Record(seq=seq, conversation="c", at=one.at, agent="a", event=one.event)
        for seq, one in enumerate(news.happenings, 1)
    )
    return [text for e in visible_history(Timeline.replay(records).entries) if (text := text_of(e))]


def pi_message(entry, parent, role, text, **more):
    message = {"role": role, "content": [{"type": "text", "text": text}], **more}
    return {"type": "message", "id": entry, "parentId": parent, "message": message}


async def test_a_rollout_gives_its_words_calls_diffs_and_usage(codex):
    news = await read(codex, codex.add("finished"))

    assert words(news) == [
        *("Why is it slow?", "Looking first.", "hello\n[exit status 3]"),
        *("n.txt +1 -0\na.txt +1 -1", "The disk is full.", "And now?", "Again."),
    ]
    assert events(news, ev.ToolProposed)[0].call.arguments == {"command": "echo hello; exit 3"}
    assert [end.result.outcome for end in events(news, ev.ToolEnded)] == ["error", "ok"]
    spent = [end.tokens for end in events(news, ev.ModelCallEnded)]
    assert spent == [Tokens(input=1000, cached=400, output=20)] * 4
    assert (news.turn.answer, news.sighting.directory) == ("Again.", "/srv/app")


async def test_a_pi_session_gives_its_words_calls_diffs_and_usage(pi):
    news = await read(pi, pi.add("finished"))

    assert words(news)[:3] == ["Why is it slow?", "Hmm.", "Looking first."]
    failed, edit = (end.result for end in events(news, ev.ToolEnded))
    assert (failed.outcome, edit.diffs[0].path, edit.diffs[0].added) == ("error", "a.txt", 1)
    first = events(news, ev.ModelCallEnded)[0]
    assert (first.tokens, str(first.cost)) == (Tokens(input=1000, cached=400, output=20), "0.00084")
    assert news.turn.answer == "The disk is full."


async def test_finished_and_crashed_are_told_apart(either):
    finished, crashed = either.add("finished"), either.add("crashed")
    os.utime(either.path(finished), (1, 1))

    listed = await archive(either).recent(None)

    assert [(one.key, one.standing, one.title) for one in listed] == [
        (crashed, "crashed", "Deploy it"),
        (finished, "finished", "Why is it slow?"),
    ]
    assert "sleep 60" in (await read(either, crashed)).turn.calls[0].call.title


async def test_a_refused_request_is_a_failure_in_the_providers_words(codex):
    news = await read(codex, codex.add("failed"))

    assert (news.sighting.state, news.turn.error) == ("failed", "No such model")


async def test_a_held_lock_means_live_and_one_that_is_left_over_does_not(codex, hold):
    lock = hold(codex, key := codex.add("crashed"))
    assert (await read(codex, key)).sighting.state == "running"

    lock.close()

    assert (await read(codex, key)).sighting.standing == "crashed"


async def test_a_lock_that_cannot_be_tested_means_unknown(codex):
    key = codex.add("crashed")
    (codex.home / "thread-writer-locks" / f"{key}.lock").mkdir(parents=True)

    (one,) = await archive(codex).recent(None)

    assert (one.standing, one.reason) == ("unknown", "Its lock cannot be tested: Is a directory.")


async def test_a_fork_that_was_reverted_twice_is_one_thread_with_the_history_that_is_left(codex):
    codex.add("finished")
    key = codex.add("forked")

    told = words(await read(codex, key))

    assert told[0] == "Why is it slow?"
    assert told[4:] == ["The disk is full.", "Free some space", "Freed.", "Keep the rest", "Kept."]
    assert len(await archive(codex).recent(None)) == 2


async def test_a_fork_whose_source_is_gone_says_so(codex):
    news = await read(codex, codex.add("forked"))

    assert words(news)[0] == "Free some space"
    assert "which is gone" in events(news, ev.Noted)[0].text


async def test_an_older_rollout_has_its_words_and_usage_in_other_records(codex):
    key = codex.add("finished")
    older = []
    for record in map(json.loads, codex.lines(key)):
        match record["payload"].get("item"):
            case {"type": "UserMessage" | "AgentMessage" as kind, "content": [{"text": text}]}:
                name = "user_message" if kind == "UserMessage" else "agent_message"
                older.append(record | {"payload": {"type": name, "message": text}})
            case None if record["type"] != "token_usage_record":
                older.append(record)
    codex.rewrite(key, (f"{json.dumps(record)}\n" for record in older))

    news = await read(codex, key)

    assert words(news)[:3] == ["Why is it slow?", "Looking first.", "hello\n[exit status 3]"]
    assert len(events(news, ev.ModelCallEnded)) == 4


@pytest.mark.parametrize(
    ("was", "now"),
    [('"codex_exec"', '"agcon"'), ('"source":"exec"', '"source":{"subagent":"review"}')],
)
async def test_threads_of_agcon_and_of_sub_agents_are_left_out(codex, was, now):
    key = codex.add("finished")
    codex.rewrite(key, (line.replace(was, now) for line in codex.lines(key)))

    assert await archive(codex).recent(None) == []
    with pytest.raises(NotFoundError, match="began in agcon"):
        await read(codex, key)


async def test_a_branch_that_pi_left_is_rewound(pi):
    key = pi.add("finished")
    answer = json.loads(pi.lines(key)[-1])["id"]
    pi.append(
        key,
        pi_message("u1", answer, "user", "Delete it all"),
        pi_message("u2", answer, "user", "Keep it"),
        pi_message("a2", "u2", "assistant", "Kept.", stopReason="stop"),
    )

    assert words(await read(pi, key))[-3:] == ["The disk is full.", "Keep it", "Kept."]


async def test_a_record_cut_inside_a_string_costs_only_itself_and_is_located(either):
    key = either.add("finished")
    whole = words(await read(either, key))
    line = either.cut(key, "Why is it slow?" if either.program == "pi" else "UserMessage")
    before = either.fingerprint()

    (listed,) = await archive(either).recent(None)
    news = await read(either, key)

    offset = len("".join(either.lines(key)[: line - 1]).encode())
    (damage,) = listed.damage
    assert (damage.file, damage.line, damage.offset) == (str(either.path(key)), line, offset)
    assert (listed.standing, words(news)) == ("finished", whole[1:])
    assert f"line {line}, byte {offset}" in events(news, ev.Noted)[0].text
    assert either.fingerprint() == before


@pytest.mark.parametrize(
    "junk",
    ["[1]", "\0\0\0", "[" * 100_000, '{"type":"message","id":"x","message":7,"payload":7}', "{}"],
    ids=["array", "zeros", "deep", "shape", "empty"],
)
async def test_any_line_can_be_junk(pi, codex, junk):
    for home in (pi, codex):
        key = home.add("finished")
        lines = home.lines(key)
        junk = junk.replace('"message","id"', '"event_msg","id"') if home is codex else junk
        for at in range(len(lines)):
            home.rewrite(key, [*lines[:at], f"{junk}\n", *lines[at + 1 :]])
            (listed,) = await archive(home).recent(None)
            assert [one.line for one in listed.damage] == [at + 1]
            assert len(words(await read(home, key))) >= 4


async def test_with_its_last_record_damaged_the_end_is_unknown(either):
    key = either.add("finished")
    either.rewrite(key, [*either.lines(key)[:-1], '{"type":"\n'])

    assert (await read(either, key)).sighting.standing == "unknown"


async def test_half_a_line_is_waited_for_while_live_and_is_damage_after_a_crash(codex, hold):
    key = codex.add("finished")
    *lines, last = codex.lines(key)
    codex.rewrite(key, [*lines, last[:40]])
    assert (await read(codex, key)).sighting.damage[0].problem == "cut short"
    hold(codex, key)
    trail = archive(codex).trail(key)
    assert (await trail.read()).sighting.damage == ()

    codex.append(key, last[40:])

    (news,) = (await trail.read()).happenings
    assert news.event.answer == "Again."


async def test_the_copy_for_pi_closes_the_gap_that_a_damaged_call_leaves(pi, tmp_path):
    key = pi.add("finished")
    pi.cut(key, "Looking first.")
    trail = archive(pi).trail(key)
    await trail.read()

    copy = tmp_path / (await trail.checkpoint(str(tmp_path / "output")))["session_file"]

    _, *entries = map(json.loads, copy.read_text().splitlines())
    assert [one["parentId"] for one in entries[1:]] == [one["id"] for one in entries[:-1]]
    roles = [one["message"]["role"] for one in entries if "message" in one]
    assert roles == ["system", "user", "user", "assistant", "toolResult", "assistant"]


async def test_pi_may_keep_its_sessions_in_another_folder(pi, tmp_path):
    key = pi.add("finished")
    pi.folder.rename(tmp_path / "kept")
    (pi.home / "settings.json").write_text('{"sessionDir": "~/kept"}')

    found = PiArchive(("pi",), pi.environment | {"HOME": str(tmp_path)})

    assert await found.matching(key[:8]) == [key]


@pytest.fixture
def lines_read(monkeypatch):
    read, feed = [], Story.feed
    monkeypatch.setattr(Story, "feed", lambda *given: read.append(given[2]) or feed(*given))
    return read


async def test_of_thousands_of_files_only_the_listed_are_opened_and_only_once(pi, lines_read):
    text = pi.path(pi.add("finished")).read_text()
    for _ in range(3_000):
        (pi.folder / f"{uuid.uuid4()}.jsonl").write_text(text)

    for _ in range(2):
        assert len(await archive(pi).recent(20)) == 20

    assert (len(set(lines_read)), len(lines_read)) == (20, 20 * text.count("\n"))


@pytest.mark.parametrize("padding", [0, 300_000])
async def test_a_listing_skips_the_middle_of_a_long_file(codex, lines_read, padding):
    key = codex.add("finished")
    crashed = codex.path(codex.add("crashed"))
    lines = codex.lines(key)
    filler = json.dumps({"type": "world_state", "payload": {"state": "x" * padding}}) + "\n"
    codex.rewrite(key, [*lines, *lines[1:] * 200, *crashed.read_text().splitlines(True), filler])
    crashed.unlink()

    (one,) = await archive(codex).recent(None)

    assert (one.title, one.standing) == ("Why is it slow?", "crashed")
    assert len(lines_read) < len(codex.lines(key)) / 3
