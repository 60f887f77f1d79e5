import asyncio
import contextlib
import sqlite3
import subprocess
import zlib
from pathlib import Path

import pytest

from agcon.model import events as ev
from agcon.model.base import new_conversation_id
from agcon.protocol import commands as c
from agcon.protocol.frames import Appended, Changed
from agcon.store import graves, log, schema, snapshots, sums
from tests.keeping.scenes import exported, files_with, said, saved, spilled_call, spilling
from tests.support.model_server import Reply, call, shell
from tests.support.rig import AGCON, CALL_USD
from tests.support.waiting import eventually, until

shared = pytest.mark.shared_host


def copies(agcon, word):
    """The first word of each copied file that holds this one."""
    with contextlib.closing(sqlite3.connect(agcon.home.data_dir / "snapshots.sqlite")) as db:
        texts = [zlib.decompress(row[0]) for row in db.execute("SELECT deflated FROM contents")]
    return {text.split()[0].decode() for text in texts if word.encode() in text}


def edited(agcon, text):
    agcon.model.script(Reply(call("write_file", path="note", content=text)), Reply("Ok."))
    conversation = agcon("run", "edit")["id"]
    assert f"+{text}" in agcon.cli("diff", conversation).out  # Which waits for the last scan.
    return conversation


async def private(agcon, prompt):
    async with await agcon.connect() as client:
        started = await client.call(c.Start(text=prompt))
        return await client.call(c.Wait(conversation=started.id))


@shared
async def test_no_file_of_the_home_holds_a_deleted_conversations_text(agcon, model, word):
    agcon.configure(a={"approval": "auto", "handoffs": ["b"]}, b={})
    model.script(
        Reply(spilling(word), shell(f"echo {word} > {word}.txt; mkdir ro; chmod 500 ro")),
        Reply(call("delegate", target="b", task=word)),
        Reply(f"child {word}"),
        Reply(f"parent {word}"),
    )
    done = await private(agcon, word)
    assert agcon("search", word)
    until(lambda: len(files_with(agcon.home, word)) >= 5)
    child = done.children[0].id
    assert done.id in agcon.error("delete", child, "--yes", status=5)
    assert "Add --yes" in agcon.error("delete", done.id, status=2)

    agcon("delete", done.id, "--yes")

    assert files_with(agcon.home, word) == []
    assert not Path(done.workspace.path).exists()
    assert agcon("search", word) == []
    assert "no conversation" in agcon.error("show", child, status=2)


@shared
def test_a_users_folder_stays_and_only_copies_that_nobody_needs_go(agcon, model, word):
    agcon.configure(a={"approval": "auto"})
    note = agcon.workspace / "note"
    note.write_text(f"first {word}")
    conversations = [edited(agcon, f"{text} {word}") for text in ("second", "third")]
    assert copies(agcon, word) == {"first", "second", "third"}

    agcon("delete", conversations[0], "--yes")
    assert copies(agcon, word) == {"second", "third"}
    assert f"-second {word}" in agcon.cli("diff", conversations[1]).out

    agcon("delete", conversations[1], "--yes")
    assert (copies(agcon, word), note.read_text()) == (set(), f"third {word}")


@shared
def test_a_turns_diff_lasts_until_its_last_fork_goes_whatever_becomes_of_imports(agcon, word):
    agcon.configure(a={"approval": "auto"})
    (agcon.workspace / "note").write_text(f"first {word}")
    source = edited(agcon, f"second {word}")
    fork, diff = agcon("fork", source)["id"], agcon.cli("diff", source).out

    agcon("delete", agcon("import", saved(agcon, exported(agcon, source)))["id"], "--yes")
    assert agcon.cli("diff", source).out == diff

    agcon("import", saved(agcon, exported(agcon, source)))
    agcon("delete", source, "--yes")
    assert agcon.cli("diff", fork).out == diff

    agcon("delete", fork, "--yes")
    assert copies(agcon, word) == set()


@shared
async def test_commits_go_on_while_a_deletion_waits_for_a_backup_to_finish_reading(agcon, word):
    doomed, other = said(agcon, word), said(agcon, "other")

    def is_nearly_swept():
        with contextlib.closing(schema.connect(agcon.home.database)) as db:
            return not db.execute("SELECT 1 FROM prompts WHERE text = ?", [word]).fetchone()

    async with await agcon.connect() as client:
        with contextlib.closing(sqlite3.connect(agcon.home.database)) as backup:
            backup.execute("BEGIN")
            backup.execute("SELECT * FROM meta").fetchall()
            deletion = asyncio.create_task(client.call(c.Delete(conversation=doomed)))
            await eventually(is_nearly_swept)
            await client.call(c.Rename(conversation=other, title="Meanwhile"))
        await deletion

    assert files_with(agcon.home, word) == []


@shared
async def test_a_fork_keeps_its_output_and_workspace_until_it_goes_too(agcon, model, word):
    agcon.configure(a={"approval": "auto"})
    model.script(Reply(spilling(word), shell("echo kept > file")), Reply("Done."))
    source = await private(agcon, "go")
    fork, entry = agcon("fork", source.id)["id"], spilled_call(agcon, source.id)
    model.script(Reply(spilling(f"later{word}")), Reply("Done."))
    agcon("send", source.id, "again")

    agcon("delete", source.id, "--yes")

    assert word in agcon.cli("output", fork, entry).out
    assert agcon.cli("cat", fork, "file").out == "kept\n"
    assert files_with(agcon.home, f"later{word}") == []
    model.script(Reply("Still here."))
    assert agcon("send", fork, "hello")["answer"] == "Still here."
    agcon("delete", fork, "--yes")
    assert files_with(agcon.home, word) == []
    assert not Path(source.workspace.path).exists()


@shared
async def test_watchers_and_followers_are_told(agcon):
    conversation, frames = said(agcon, "brief"), []
    async with await agcon.connect(on_push=frames.append) as client:
        await client.call(c.Watch())
        await client.call(c.Follow(conversation=conversation, files=False))

        await client.call(c.Delete(conversation=conversation))

    assert [f.deleted for f in frames if isinstance(f, Changed) and f.deleted] == [(conversation,)]
    told = [r.event for f in frames if isinstance(f, Appended) for r in f.records]
    assert told == [ev.ConversationDeleted()]


@shared
def test_tail_ends_when_what_it_follows_is_deleted(agcon):
    conversation = said(agcon, "brief")
    command = [*AGCON, "tail", conversation, "--follow"]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as tail:
        try:
            assert "[completed]\n" in iter(tail.stdout.readline, "")
            agcon("delete", conversation, "--yes")
            assert tail.wait(60) == 2
        finally:
            tail.kill()
        assert "was deleted" in tail.stderr.read()


@shared
async def test_prune_takes_only_what_is_old_and_was_confirmed(agcon):
    plain, first, second = (said(agcon, "old") for _ in range(3))
    agcon("archive", first), agcon("archive", second)

    def doomed(*flags):
        return {one["id"] for one in agcon("prune", *flags)["conversations"]}

    assert doomed("--older-than", "1h", "--dry-run") & {plain, first, second} == set()
    assert doomed("--older-than", "0s", "--dry-run") >= {plain, first, second}
    assert "such as 30d" in agcon.error("prune", "--older-than", "30", "--yes", status=2)
    async with await agcon.connect() as client:
        removal = await client.call(c.Prune(older_than_s=0, only=(first,)))
    assert [one.id for one in removal.conversations] == [first]
    assert doomed("--older-than", "0s", "--archived", "--yes") & {plain, first, second} == {second}
    assert agcon("show", plain)["state"] == "completed"


def test_the_next_host_ends_a_deletion_and_neither_spend_nor_seq_goes_back(agcon, word):
    done = agcon("show", said(agcon, word))
    agcon("search", word)
    half = new_conversation_id()
    agcon.kill_host()
    with contextlib.closing(schema.connect(agcon.home.database)) as db:
        graves.bury(db, list(snapshots.family_of(db, done["id"]).values()))
        graves.dig(db, [half])  # And an import that never ended.
        first = log.records(db, done["id"])[0]
        arrived = first.model_copy(update={"conversation": half, "seq": log.head(db) + 1})
        log.append(db, log.Batch(imported=[arrived]))
        with db:  # As after an upgrade, every cache has to be rebuilt.
            db.execute("DELETE FROM meta WHERE key IN ('fold', 'ledger')")

    assert agcon("ls") == []
    until(lambda: is_swept(agcon))
    assert files_with(agcon.home, word) == []
    (row,) = agcon("usage", "--by", "conversation")["rows"]
    assert (row["label"], row["cost_usd"]) == ("(deleted)", CALL_USD)
    with contextlib.closing(schema.connect(agcon.home.database)) as db:
        assert log.head(db) == arrived.seq
        quarters = sums.day_book(db, 0).quarters.values()
        assert float(sum(quarter.cost for quarter in quarters)) == CALL_USD


def is_swept(agcon):
    with contextlib.closing(schema.connect(agcon.home.database)) as db:
        return not graves.unfinished(db)
