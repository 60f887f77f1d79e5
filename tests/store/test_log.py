import contextlib
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agcon.model import events as ev
from agcon.model.base import new_conversation_id
from agcon.model.errors import StoreError
from agcon.model.values import FileDiff, ToolResult
from agcon.store import ledger, log, schema, snapshots
from agcon.store.database import Database
from agcon.store.spill import spilled
from tests.model.stories import Story, stories


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.sqlite"


@pytest.fixture
def db(path):
    with contextlib.closing(schema.connect(path)) as connection:
        snapshots.refresh(connection)
        ledger.refresh(connection)
        yield connection


@given(story=stories(), limit=st.integers(1, 5))
def test_pages_in_either_direction_add_up_to_the_whole_timeline(db, story, limit):
    name, head = new_conversation_id(), log.head(db)
    story.records = [
        record.model_copy(update={"conversation": name, "seq": head + record.seq})
        for record in story.records
    ]
    log.append(db, log.Batch(story.records))
    forward, backward, after, before = [], [], 0, log.END

    while page := log.page(db, name, after, forward=True, limit=limit):
        forward, after = forward + page, page[-1].position
    while page := log.page(db, name, before, forward=False, limit=limit):
        backward, before = page + backward, page[0].position

    assert forward == backward == story.entries


def test_landmarks_are_turns_prompts_children_and_edits_whatever_an_output_says(db):
    story, diff = Story(), FileDiff(path="a.py", patch="", added=1, removed=0)
    story.say("Go.")
    story.reply("Running.", calls=[("cat log", '{"child":"c2","diffs":[{"path":"a.py"}]}')])
    story.add(ev.ToolStarted(id="delegation", child="c2"))
    story.add(ev.ToolEnded(id="edit", result=ToolResult(outcome="ok", diffs=(diff,))))
    log.append(db, log.Batch(story.records))

    assert log.landmarks(db, "c", 0, 10) == [*story.records[1:3], *story.records[-2:]]
    assert log.landmarks(db, "c", 2, 2) == [story.records[2], story.records[-2]]


def test_a_batch_is_written_whole_or_not_at_all(db):
    first, second = Story().records
    log.append(db, log.Batch([first]))

    with pytest.raises(sqlite3.IntegrityError):
        log.append(db, log.Batch([second, first], {log.Receipt("r", "digest", "c")}))

    assert (log.records(db, "c"), log.receipt(db, "r")) == ([first], None)


def test_the_log_is_durable_and_carries_its_format(db):
    def pragma(name):
        return db.execute(f"PRAGMA {name}").fetchone()[0]

    assert (pragma("journal_mode"), pragma("synchronous")) == ("wal", 2)
    assert pragma("user_version") == schema.FORMAT


def test_a_newer_format_is_refused(db, path):
    db.execute(f"PRAGMA user_version = {schema.FORMAT + 1}")

    with pytest.raises(StoreError, match=rf"format {schema.FORMAT + 1}.*Upgrade agcon"):
        schema.connect(path)


def test_another_programs_database_is_refused_untouched(path):
    with contextlib.closing(sqlite3.connect(path)) as other:
        other.execute("CREATE TABLE recipes (name)")
    before = path.read_bytes()

    with pytest.raises(StoreError, match="not an agcon log"):
        schema.connect(path)

    assert path.read_bytes() == before


def test_snapshots_of_another_fold_are_rebuilt_from_the_events(db, monkeypatch):
    story = Story()
    story.reply("Hello", calls=[("ls", "x")])
    stale = ("c", "c", 1, False, "listed", 0, "an older shape")
    log.append(db, log.Batch(story.records, snapshots=[stale]))
    monkeypatch.setattr(snapshots, "FOLD", "next")

    snapshots.refresh(db)

    (family,) = snapshots.families(db, 0)
    assert family["c"].model_dump() == story.state.model_dump()


async def test_a_damaged_record_is_an_error_that_locates_it(db, path):
    log.append(db, log.Batch(Story().records))
    with db:
        db.execute("UPDATE events SET record = substr(record, 1, 40) WHERE seq = 2")
    reader = Database(path)

    with pytest.raises(StoreError, match=r'cannot read.*"seq":2,"conversation":"c"'):
        await reader.run(log.records, "c")

    await reader.close()


def test_large_output_goes_to_a_file_and_the_log_keeps_both_ends(tmp_path):
    output = f"first{'x' * 100_000}last"
    end = ev.ToolEnded(id="t", result=ToolResult(outcome="ok", output=output))

    result = spilled(end, tmp_path).result

    assert (tmp_path / "t.out").read_text() == output
    assert result.output_file == str(tmp_path / "t.out")
    assert (result.output[:5], result.output[-4:]) == ("first", "last")
    assert len(result.output) < 25_000
