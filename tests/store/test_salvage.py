"""A damaged log is kept, salvaged as far as it goes, and never lets a tool run twice unasked."""

import contextlib
import os
import shutil
import sqlite3
from pathlib import Path

import pytest

from agcon.home import Home
from agcon.model.errors import StoreError
from agcon.model.summary import summarise
from agcon.store import health, log, schema, snapshots, soundness, wal
from agcon.store.pages import bytes_used, rewrite
from agcon.store.raw import RawFile
from agcon.store.salvage import replacing
from agcon.store.salvage.replacing import salvage
from tests.compatibility.archives import ARCHIVES, Released, unpack
from tests.host.scenes import effects, only_item, quick
from tests.support.model_server import Reply

PAGE = wal.PAGE_BYTES
FRAME = 24 + PAGE


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    """With its own paths, since the length of ours would decide which events share a page."""
    unpack(ARCHIVES[0], folder := tmp_path_factory.mktemp("released"), relocated=False)
    return folder / "home"


@pytest.fixture
def home(pristine, tmp_path):
    return Home.under(shutil.copytree(pristine, tmp_path / "copy"))


def sql(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement, values).fetchall()


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def files_of(folder):
    return {file.name: file.read_bytes() for file in Path(folder).glob("log.sqlite*")}


def events_in(path):
    return dict(sql(path, "SELECT seq, json_array(conversation, type, entry, at) FROM events"))


def refold(path):
    """A released home's snapshots may be of an earlier fold."""
    with contextlib.closing(schema.connect(path)) as db:
        snapshots.refresh(db)


def leaves(path):
    with RawFile(path) as file:
        return sorted(file.leaves(2))


def salvaged(home, pristine):
    """Salvage it, and check the report and the new log against what there really was."""
    damaged = files_of(home.data_dir)["log.sqlite"]
    report = salvage(home, dry_run=False)
    assert files_of(report.original)["log.sqlite"] == damaged
    before, after = events_in(pristine / "log.sqlite"), events_in(home.database)
    lost = [seq for seq in before if after.get(seq) != before[seq]]
    assert report.kept_events == len(before) - report.lost_events or not report.exact
    assert report.lost_events <= len(before) - report.kept_events
    owners = dict(sql(pristine / "log.sqlite", "SELECT seq, conversation FROM events"))
    harmed = {owners[seq] for seq in lost}
    assert harmed <= {one.id for one in report.conversations} or not report.exact
    soundness.require_fit(home.database)
    with contextlib.closing(schema.connect(home.database)) as db:
        assert health.faults(db) == []
        for family in snapshots.families(db, None, archived=True):
            for state in family.values():
                summarise(state, family, {})
                if state.id in harmed and not state.followed:
                    require_nothing_to_run(state)
                    log.entries(db, state.id)
    return report


def require_nothing_to_run(state):
    assert state.phase in ("unknown", "completed", "failed", "cancelled")
    assert (state.open_calls, state.grants) == ([], [])
    assert state.execution is None or state.execution.resume_at is None
    assert all(item.kind == "interrupted" and item.reruns for item in state.items.values())
    assert all(message.text.startswith("The log was damaged") for message in state.queue)


def test_a_sound_log_is_left_as_it_is(home):
    schema.connect(home.database).close()
    before = home.database.read_bytes()

    report = salvage(home, dry_run=False)

    assert (report.damaged, report.original, report.conversations) == (False, None, ())
    assert home.database.read_bytes() == before


def test_a_log_is_sound_after_a_kill_between_its_rewrite_and_the_checkpoint(home, tmp_path):
    with contextlib.closing(schema.connect(home.database)) as db:
        db.executescript("CREATE TABLE gone AS SELECT zeroblob(99999); DROP TABLE gone")
        with db:
            db.execute("CREATE TEMP TABLE moved AS SELECT * FROM events")
            db.execute("DELETE FROM events")
            db.execute("INSERT INTO events SELECT * FROM moved")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        rewrite(db)
        assert bytes_used(db) < home.database.stat().st_size
        killed = Home.under(shutil.copytree(home.data_dir, tmp_path / "killed"))

    report = salvage(killed, dry_run=False)

    assert (report.damaged, report.conversations) == (False, ())


@pytest.mark.parametrize(("offset", "length"), [(0, 16), (60, 4), (68, 4), (0, 100)])
def test_a_bad_header_costs_nothing(home, pristine, offset, length):
    expected = shutil.copy(home.database, home.data_dir / "expected.sqlite")
    refold(expected)
    overwrite(home.database, offset, bytes(length))

    report = salvaged(home, pristine)

    assert (report.exact, report.conversations, report.also_lost) == (True, (), ())
    for table in ("events", "requests", "graves", "remains", "calls", "snapshots"):
        rows = f"SELECT * FROM {table} ORDER BY 1, 2"
        assert sql(home.database, rows) == sql(expected, rows), table


def test_with_the_list_of_tables_gone_every_event_is_still_found(home, pristine):
    overwrite(home.database, 0, bytes(PAGE))

    report = salvaged(home, pristine)

    assert (report.exact, report.lost_events, report.conversations) == (True, 0, ())


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_truncated_log_keeps_what_is_before_the_cut(home, pristine, share):
    page = (pages := leaves(home.database))[int(len(pages) * share)]
    os.truncate(home.database, page * PAGE - 1_000)

    report = salvaged(home, pristine)

    assert not report.exact
    assert 0 < report.kept_events < len(events_in(pristine / "log.sqlite"))


@pytest.mark.parametrize("place", [0, 0.2, 0.4, 0.6, 0.8, 0.999])
def test_a_zeroed_page_costs_its_own_events_and_the_report_counts_them(home, pristine, place):
    page = (pages := leaves(home.database))[int(len(pages) * place)]
    held = int.from_bytes(home.database.read_bytes()[(page - 1) * PAGE + 3 :][:2])
    overwrite(home.database, (page - 1) * PAGE, bytes(PAGE))

    report = salvaged(home, pristine)

    assert report.lost_events == held == sum(one.lost_events for one in report.conversations)
    assert report.kept_events == len(events_in(pristine / "log.sqlite")) - held


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("conversation_created", '"parent":null'),
        ("conversation_created", '"parent":{'),
        ("execution_started", ""),
        ("execution_ended", ""),
        ("message_delivered", ""),
        ("tool_started", '"child":"'),
        ("tool_ended", ""),
        ("item_settled", ""),
        ("grant_revoked", ""),
    ],
)
def test_a_broken_record_harms_only_its_own_family(home, pristine, kind, words):
    query = "SELECT seq, conversation FROM events WHERE type = ? AND instr(record, ?)"
    seq, conversation = sql(home.database, query, kind, words)[0]
    sql(home.database, "UPDATE events SET record = substr(record, 1, 40) WHERE seq = ?", seq)
    with contextlib.closing(schema.connect(home.database)) as db:
        assert health.faults(db) == [f"record {seq} is not JSON"]

    report = salvaged(home, pristine)

    assert report.exact
    assert [(one.id, one.lost_events) for one in report.conversations] == [(conversation, 1)]
    titles = "SELECT conversation, json_extract(state, '$.title') FROM snapshots ORDER BY 1"
    assert sql(home.database, titles) == sql(pristine / "log.sqlite", titles)


def test_events_of_which_no_index_knows_are_counted_by_the_gap_that_they_leave(home):
    last = max(events_in(home.database))
    sql(home.database, "DELETE FROM events WHERE seq IN (?, ?)", last - 2, last - 3)

    report = salvage(home, dry_run=True)

    assert (report.damaged, report.lost_events, report.exact) == (True, 2, False)


def test_a_dry_run_reports_and_changes_nothing(home):
    overwrite(home.database, (leaves(home.database)[3] - 1) * PAGE, bytes(PAGE))
    before = {path: path.stat().st_mtime_ns for path in home.data_dir.rglob("*")}

    dry = salvage(home, dry_run=True)

    assert {path: path.stat().st_mtime_ns for path in home.data_dir.rglob("*")} == before
    assert dry.conversations == salvage(home, dry_run=False).conversations != ()


@pytest.mark.parametrize("marks", ["user_version = 99", "application_id = 7"])
def test_a_newer_log_or_another_programs_database_is_not_salvaged(home, marks):
    if "application" in marks:
        home.database.unlink()
    sql(home.database, f"PRAGMA {marks}")
    before = files_of(home.data_dir)

    with pytest.raises(StoreError, match=r"Upgrade agcon|not an agcon log"):
        salvage(home, dry_run=False)

    assert files_of(home.data_dir) == before


def test_a_crash_while_the_files_change_places_is_finished_by_the_next_host(home, monkeypatch):
    overwrite(home.database, 0, bytes(16))
    wal.beside(home.database, "-wal").write_bytes(b"not to be applied to the new log" * 2)
    calls = iter([lambda path: None, lambda path: 1 / 0])
    monkeypatch.setattr(replacing, "finish_replacing", lambda path: next(calls)(path))
    with pytest.raises(ZeroDivisionError):
        salvage(home, dry_run=False)

    soundness.require_fit(home.database)

    assert files_of(home.data_dir).keys() == {"log.sqlite"}
    assert sql(home.database, "PRAGMA integrity_check") == [("ok",)]


@pytest.fixture
def crashed(home, tmp_path):
    """A log as `kill -9` leaves it, with three commits of two frames in its write-ahead log."""
    with contextlib.closing(sqlite3.connect(home.database)) as db:
        for number in range(3):
            with db:
                db.execute("INSERT INTO meta VALUES (?, '')", [number])
        shutil.copytree(home.data_dir, tmp_path / "crashed")
    path = tmp_path / "crashed" / "log.sqlite"
    assert wal.beside(path, "-wal").stat().st_size == 32 + 6 * FRAME
    return path


@pytest.mark.parametrize(
    ("offset", "has_index", "is_damaged"),
    [
        (None, True, False),
        (0, False, True),
        (32 + 2 * FRAME + 99, False, True),
        (32 + 4 * FRAME + 99, True, True),
        (32 + 4 * FRAME + 99, False, False),  # As a power cut tears the last commit.
    ],
)
def test_lost_commits_are_told_from_a_torn_one(crashed, offset, has_index, is_damaged):
    if offset is not None:
        overwrite(wal.beside(crashed, "-wal"), offset, b"garbage!")
    if not has_index:
        wal.beside(crashed, "-shm").unlink()

    assert wal.read(crashed).is_damaged == is_damaged


@pytest.mark.parametrize(("suffix", "size"), [("-wal", 32 + 4 * FRAME), ("-wal", 0), ("", 0)])
def test_a_cut_that_sqlite_would_not_notice_is_refused(crashed, suffix, size):
    (file := wal.beside(crashed, suffix)).write_bytes(file.read_bytes()[:size])

    with pytest.raises(StoreError, match="agcon host salvage"):
        soundness.require_fit(crashed)


def test_a_damaged_wal_does_not_bring_back_an_approval_whose_tool_has_run(agcon, model):
    model.script(Reply(quick()), Reply("Done."), Reply("Checked."))
    waiting = agcon("run", "go", status=3)
    cut = (journal := wal.beside(agcon.home.database, "-wal")).stat().st_size
    agcon.answer(waiting, "always")
    assert "Stop it first" in agcon.error("host", "salvage", status=5)
    agcon.kill_host()
    overwrite(journal, cut, bytes(journal.stat().st_size - cut))
    damaged = files_of(agcon.home.data_dir)

    assert "`agcon host salvage`" in agcon.error("ls", status=4)
    assert files_of(agcon.home.data_dir) == damaged
    printed = agcon.cli("host", "salvage").out

    (kept,) = (agcon.home.data_dir / "backups").iterdir()
    assert files_of(kept) == damaged
    assert "More may be gone without a trace" in printed
    assert f"{waiting['id']}\t0\thalted\tgo\n" in printed
    assert f"The damaged files are in {kept}." in printed
    halted = agcon("show", waiting["id"])
    assert (halted["state"], agcon("resume", "--all", "--yes")) == ("unknown", [])
    agcon("answer", waiting["inbox"][0]["id"], "allow", status=5)
    agcon("answer", only_item(halted, "interrupted")["id"], "resume", status=5)
    assert agcon("resume", halted["id"], "--force")["answer"] == "Checked."
    assert "Outcome unknown" in model.sent("tool")[0]
    assert "check whether it has been done" in model.sent("user")[-1]
    assert effects(agcon) == ["quick"]


def test_damage_that_a_host_meets_names_the_salvage_and_caches_mend_themselves(
    agcon, model, monkeypatch
):
    released, path = Released(ARCHIVES[0], agcon, monkeypatch), agcon.home.database
    refold(path)
    named = "SELECT conversation FROM snapshots WHERE json_extract(state, '$.title') = ?"
    (done,), (waiting,) = (sql(path, named, title)[0] for title in ("finished", "approval"))
    sql(path, "UPDATE snapshots SET state = '{' WHERE conversation = ?", waiting)
    broken = "UPDATE events SET record = '{' WHERE conversation = ? AND type = 'tool_proposed'"
    sql(path, broken, done)
    for name in ("search.sqlite", "snapshots.sqlite"):
        (agcon.home.data_dir / name).write_bytes(b"garbage!" * 1_000)

    only_item(agcon("show", waiting), "approval")
    for command in ("history", "diff"):
        assert "`agcon host salvage`" in agcon.cli(command, done, "--json").out
    assert "`agcon host salvage`" in agcon.cli("doctor").out
    agcon("host", "stop")
    report = agcon("host", "salvage")

    assert (report["lost_events"], report["also_lost"]) == (4, ["workspace_copies"])
    assert Path(report["original"], "snapshots.sqlite").read_bytes() == b"garbage!" * 1_000
    assert done in [hit["conversation"] for hit in agcon("search", "disk is full")]
    model.script(Reply("Still here."), Reply("Approved."))
    assert agcon("send", done, "and now?")["answer"] == "Still here."
    assert agcon.answer(released["approval"], "allow")["answer"] == "Approved."
