import os
import shutil

import pytest

from agcon.host.workspace import restoring
from agcon.model import events as ev
from agcon.model.errors import ConflictError, NotFoundError, UsageError
from agcon.protocol import files as f
from tests.workspace.bench import tick


@pytest.fixture
async def edited(bench):
    bench.write("a", "0\n")
    for text in ("1\n", "2\n"):
        async with bench.turn():
            bench.write("a", text)
    return bench


async def test_a_plan_shows_the_diff_and_changes_nothing(edited):
    plan = await edited.ask(f.PlanRestore, path="a", turn=2)

    assert (plan.action, plan.conflict) == ("rewrite", None)
    assert plan.patch.text.endswith("-2\n+1\n")
    assert edited.read("a") == "2\n"


async def test_restoring_steps_back_turn_by_turn(edited):
    await edited.restore("a", turn=2)
    assert edited.read("a") == "1\n"
    await edited.restore("a", turn=1)
    assert edited.read("a") == "0\n"

    assert await edited.marks() == {}
    assert await edited.marks(2) == {"a": "modified"}
    with pytest.raises(ConflictError, match="already as it was before the conversation"):
        await edited.restore("a")


async def test_an_add_a_delete_a_mode_and_a_link_are_undone(bench):
    bench.write("bin/deep/run", b"\0\xff").chmod(0o751)
    (bench.root / "link").symlink_to("bin")
    async with bench.turn():
        shutil.rmtree(bench.root / "bin")
        (bench.root / "link").unlink()
        bench.write("link")
        bench.write("new")

    for path in ("bin/deep/run", "link", "new"):
        await bench.restore(path, turn=1)

    run = bench.root / "bin/deep/run"
    assert (run.read_bytes(), run.stat().st_mode & 0o777) == (b"\0\xff", 0o751)
    assert str((bench.root / "link").readlink()) == "bin"
    assert sorted(one.name for one in bench.root.iterdir()) == ["bin", "link"]


async def test_a_newer_outside_change_needs_force(edited):
    edited.write("a", "mine\n")

    assert "outside this conversation" in (await edited.ask(f.PlanRestore, path="a")).conflict
    with pytest.raises(ConflictError, match="Add --force"):
        await edited.restore("a", turn=2)
    assert edited.read("a") == "mine\n"

    await edited.restore("a", turn=2, force=True)
    assert edited.read("a") == "1\n"


async def test_an_outside_change_under_a_later_turn_still_counts(edited):
    edited.write("a", "mine\n")
    async with edited.turn():
        edited.write("a", "mine\nand the agent's\n")

    assert (await edited.ask(f.PlanRestore, path="a", turn=2)).conflict
    await edited.restore("a", turn=3)
    assert edited.read("a") == "mine\n"


async def test_an_edit_while_the_model_thinks_is_an_outside_change(bench):
    bench.write("a", "0\n")
    bench.begin()
    async with bench.run():
        async with bench.call():
            bench.write("b")
        await tick()
        bench.write("a", "mine\n")
        async with bench.call():
            bench.write("a", "mine\nand the agent's\n")
    bench.end()

    assert (await bench.ask(f.PlanRestore, path="a", turn=1)).conflict
    assert not (await bench.ask(f.PlanRestore, path="b", turn=1)).conflict


async def test_another_conversations_work_is_an_outside_change(edited):
    other = edited.another(edited.root)
    async with other.turn():
        other.write("a", "3\n")

    assert (await edited.ask(f.PlanRestore, path="a", turn=2)).conflict
    assert not (await other.ask(f.PlanRestore, path="a", turn=1)).conflict


async def test_force_covers_only_what_was_confirmed(edited):
    plan = await edited.ask(f.PlanRestore, path="a")
    edited.write("a", "after the confirmation\n")

    with pytest.raises(ConflictError, match="changed since it was shown"):
        await edited.restore("a", force=True, version=plan.version)


async def test_a_write_at_the_last_moment_is_kept(edited, monkeypatch):
    real = restoring.carry_out
    monkeypatch.setattr(restoring, "carry_out", lambda *a: (edited.write("a", "late\n"), real(*a)))

    with pytest.raises(ConflictError, match="has just changed"):
        await edited.restore("a", force=True)

    assert [one.read_text() for one in edited.root.iterdir()] == ["late\n"]


async def test_a_failed_write_leaves_the_file_whole(edited, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)

    with pytest.raises(NotFoundError, match="Cannot restore a: No space left"):
        await edited.restore("a")
    assert [one.read_text() for one in edited.root.iterdir()] == ["2\n"]


async def test_what_cannot_be_restored_is_refused_with_the_reason(edited):
    edited.write("folder/.gitignore", "x\n")
    edited.write("folder/x")

    with pytest.raises(UsageError, match="not a file"):
        await edited.restore("folder")
    with pytest.raises(ConflictError, match="No baseline: it was ignored"):
        await edited.restore("folder/x", force=True)
    with pytest.raises(NotFoundError, match="had none"):
        await edited.restore("never")
    edited.live.commit(ev.ExecutionStarted())
    with pytest.raises(ConflictError, match="is running"):
        await edited.restore("a", force=True)
