import contextlib
import os
import sqlite3
import threading
from pathlib import Path

import pytest

from agcon.host.workspace import index, recorder, tracking, tree, vault
from agcon.host.workspace.versions import FILE_BYTES
from agcon.host.workspace.workspaces import Workspaces
from agcon.model.errors import ConflictError, StoreError
from agcon.model.values import FileDiff
from agcon.protocol import files as f
from tests.support.waiting import eventually
from tests.workspace.bench import tick


def copies(home):
    with contextlib.closing(sqlite3.connect(home.data_dir / "snapshots.sqlite")) as db:
        return db.execute("SELECT count(*) FROM contents").fetchone()[0]


async def restart(bench, home):
    await bench.workspaces.close()
    bench.workspaces = Workspaces(home)


@contextlib.contextmanager
def held(monkeypatch, owner, name):
    """Make a step of the snapshot wait, as it would on a slow disk."""
    reached, release, real = threading.Event(), threading.Event(), getattr(owner, name)

    def slow(*args):
        reached.set()
        release.wait()
        return real(*args)

    monkeypatch.setattr(owner, name, slow)
    try:
        yield reached
    finally:
        release.set()


async def test_equal_contents_are_stored_once_and_ignored_ones_never(bench, home, outside):
    bench.write(".gitignore", "not for clients\nout/\n")
    bench.write("out/big", "ignored")
    bench.write("a", "not for clients\n")
    bench.write("b", "not for clients\n")

    for one in (bench, bench.another(bench.root), bench.another(outside)):
        async with one.turn():
            pass

    assert copies(home) == 2
    assert (home.data_dir / "snapshots.sqlite").stat().st_mode & 0o077 == 0


async def test_a_file_that_keeps_changing_leaves_no_trail_of_copies(bench, home):
    async with bench.turn():
        for number in range(10):
            bench.write("log", f"{number}\n")
            await bench.changes()

    assert copies(home) == 1


async def test_files_beyond_the_limits_are_said_to_have_no_baseline(bench, monkeypatch):
    monkeypatch.setattr(recorder, "SNAPSHOT_BYTES", 100)
    os.truncate(bench.write("large"), FILE_BYTES + 1)
    os.utime(bench.write("older", "x" * 60), (1, 1))
    bench.write("newer", "x" * 60)
    bench.write(".env", "KEY=1\n")

    async with bench.turn():
        for path in ("large", "older", "newer", ".env"):
            bench.write(path, "changed\n")

    assert {path: one.note for path, one in (await bench.changes()).items()} == {
        ".env": "No baseline: files of that name may hold keys, so they are not copied.",
        "large": "No baseline: it is over 4 MB.",
        "newer": None,
        "older": "No baseline: the workspace holds more than one snapshot copies.",
    }
    with pytest.raises(ConflictError, match="No baseline: it is over 4 MB"):
        await bench.restore("large", force=True)


async def test_an_ignored_file_that_a_tool_wrote_is_listed_with_no_baseline(bench):
    bench.write(".gitignore", "*.local\n")
    bench.write("other.local")
    bench.begin()
    diff = FileDiff(path="a.local", patch="", added=1, removed=0)
    async with bench.run(), bench.call("write_file", diffs=[diff]):
        bench.write("a.local")

    assert "No baseline: it was ignored" in (await bench.changes(1))["a.local"].note
    assert "No baseline" in (await bench.ask(f.ShowDiff, path="other.local")).problem


async def test_a_home_directory_is_copied_sparingly(bench, home):
    at_home = bench.another(Path.home().resolve())
    at_home.write(".config/tool/token", "secret\n")
    at_home.write("notes.txt")

    async with at_home.turn():
        at_home.write(".config/tool/token", "other\n")

    assert copies(home) == 1
    assert "hidden files of a home" in (await at_home.patch(".config/tool/token")).note


async def test_past_the_stores_limit_the_oldest_copies_go(bench, monkeypatch):
    monkeypatch.setattr(vault, "MOST_BYTES", 1_000_000)
    for _ in range(8):
        async with bench.turn():
            bench.write("a", os.urandom(200_000))

    assert "dropped" in (await bench.patch("a", turn=2)).note
    assert (await bench.patch("a", turn=8)).restorable


async def test_old_snapshots_expire_and_the_turn_says_so(bench, home, monkeypatch):
    bench.write("a", "old\n")
    async with bench.turn():
        bench.write("a", "new\n")
    await bench.workspaces.close()
    monkeypatch.setattr(vault, "KEPT_DAYS", 0)
    with contextlib.closing(vault.Vault(home.data_dir / "snapshots.sqlite")) as stored:
        stored.expire(in_use=[])
    assert copies(home) == 0
    bench.workspaces = Workspaces(home)

    assert "no snapshot of turn 1" in (await bench.ask(f.ListChanges, turn=1)).problem
    assert (await bench.ask(f.ListTurns)).turns[0].changed_files is None


async def test_a_new_host_knows_the_history_and_what_changed_meanwhile(bench, home):
    bench.write("a", "old\n")
    bench.write("b")
    async with bench.turn():
        bench.write("a", "new\n")

    await restart(bench, home)
    (bench.root / "b").unlink()
    bench.write("c")

    assert await bench.marks() == {"a": "modified", "b": "deleted", "c": "added"}
    assert await bench.marks(1) == {"a": "modified"}
    await bench.restore("a")
    assert bench.read("a") == "old\n"


async def test_a_slow_snapshot_holds_back_the_first_tool_and_not_the_run(bench, monkeypatch):
    bench.write("a", "old\n")
    bench.begin()
    async with contextlib.AsyncExitStack() as stack:
        with held(monkeypatch, recorder, "read_small"):
            await stack.enter_async_context(bench.run())
        async with bench.call():
            bench.write("a", "new\n")

    assert (await bench.patch("a", turn=1)).text.endswith("-old\n+new\n")


async def test_the_files_that_a_call_names_are_copied_first(bench, monkeypatch):
    monkeypatch.setattr(tracking, "TOOL_SECONDS", 0)
    os.utime(bench.write("old/named"), (1, 1))
    for name in "abc":
        bench.write(name)
    order, real = [], recorder.read_small
    monkeypatch.setattr(recorder, "read_small", lambda *a: order.append(a[0]) or real(*a))
    bench.begin()
    async with contextlib.AsyncExitStack() as stack:
        with held(monkeypatch, tree, "read_folder"):
            await stack.enter_async_context(bench.run())
            await stack.enter_async_context(bench.call(command="sed -i s/a/b/ './old/named'"))
        await bench.changes()

    assert order[0] == "named"


@pytest.mark.parametrize("step", [(recorder, "read_small"), (tree, "read_folder")])
@pytest.mark.parametrize("seen_before", [False, True])
async def test_a_write_that_overtakes_the_snapshot_gets_no_false_baseline(
    bench, monkeypatch, step, seen_before
):
    monkeypatch.setattr(tracking, "START_SECONDS", 0)
    if seen_before:
        bench.write("a", "long ago\n")
        await bench.names()
    bench.write("a", "as the turn began\n")
    bench.begin()
    async with contextlib.AsyncExitStack() as stack:
        with held(monkeypatch, *step) as reached:
            await stack.enter_async_context(bench.run())
            await eventually(reached.is_set)
            await tick()
            bench.write("a", "the agent's\n")

    patch = await bench.patch("a", turn=1)
    assert (patch.change, patch.restorable) == ("modified", False)
    assert patch.note.startswith("No baseline")


async def test_a_first_snapshot_that_broke_off_makes_no_file_look_new(bench, home, monkeypatch):
    bench.write("a")
    with monkeypatch.context() as full_disk:
        full_disk.setattr(vault.Vault, "add", lambda *_: (_ for _ in ()).throw(StoreError("Full.")))
        async with bench.turn():
            assert (await bench.ask(f.ListChanges)).problem == "Full."

    await restart(bench, home)

    assert await bench.marks() == {}


async def test_with_a_damaged_store_turns_run_and_files_are_listed(bench, home):
    (home.data_dir / "snapshots.sqlite").write_text("not a database, " * 100)

    async with bench.turn():
        bench.write("a")

    listing = await bench.ask(f.ListDirectory)
    assert [one.name for one in listing.entries] == ["a"]
    assert "Cannot use the snapshots" in listing.problem


async def test_a_large_workspace_gives_the_same_diffs(bench, large):
    bench.write("a", "0\n")
    for text in ("1\n", "2\n"):
        async with bench.turn():
            bench.write("a", text)

    assert (await bench.patch("a", turn=1)).text.endswith("-0\n+1\n")
    assert (await bench.patch("a", turn=2)).text.endswith("-1\n+2\n")


async def test_after_a_scan_that_found_nothing_a_flood_of_calls_waits_for_one_that_is_needed(
    bench, monkeypatch
):
    monkeypatch.setattr(index, "REST_SECONDS", 3_600)
    async with bench.turn():
        shared = bench.tracker._index
        await shared.finish()
        with held(monkeypatch, recorder.Recorder, "finish_whole_scan") as reached:
            fruitless = shared.scan(can_wait=True)
            await eventually(reached.is_set)
            bench.write("late")
            put_off = shared.scan(can_wait=True)
        await fruitless.wait()

        assert shared._next.done is put_off
        await shared.scan().wait()
        assert put_off.is_set()

    assert await bench.marks() == {"late": "added"}
