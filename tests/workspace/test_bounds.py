"""No path and no link leads outside the workspace, and nothing blocks."""

import os
import shutil

import pytest

from agcon.host.workspace import restoring
from agcon.host.workspace.root import Root
from agcon.model.errors import NotFoundError, UsageError
from agcon.protocol import files as f

READERS = [(f.ReadFile, {}), (f.ReadBytes, {}), (f.SearchFile, {"text": "not"})]
OTHERS = [f.ListDirectory, f.ListChanges, f.ShowDiff, f.ListFileCalls, f.PlanRestore]


async def test_no_command_takes_a_path_that_leaves(bench, outside):
    bench.write("sub/a")
    leaving = [outside / "file", "../outside/file", "sub/../../outside", r"\x2e\x2e/outside", "a\0"]
    for path in map(str, leaving):
        for kind, fields in [*READERS, *((kind, {}) for kind in OTHERS)]:
            with pytest.raises(UsageError, match="outside the workspace"):
                await bench.ask(kind, path=path, **fields)
        with pytest.raises(UsageError, match="outside the workspace"):
            await bench.restore(path, force=True)


async def test_links_are_followed_inside_and_never_out(bench, outside):
    async with bench.turn():
        bench.write("sub/a", "inside\n")
        for name, target in {"in": "sub", "out": outside, "file": outside / "file"}.items():
            (bench.root / name).symlink_to(target)
        (bench.root / "loop").symlink_to("loop")

    assert (await bench.ask(f.ReadFile, path="in/a")).text == "inside\n"
    assert "not for clients" not in (await bench.ask(f.ShowDiff)).model_dump_json()
    assert [one.path for one in (await bench.ask(f.FindFiles, text="file")).files] == ["file"]
    for kind, fields in [*READERS, (f.ListDirectory, {})]:
        for path in ("out", "out/file", "file", "out/missing"):
            with pytest.raises(UsageError, match="outside the workspace"):
                await bench.ask(kind, path=path, **fields)
        with pytest.raises(NotFoundError):
            await bench.ask(kind, path="loop", **fields)


@pytest.mark.parametrize("swapped", ["", "sub", "sub/file"])
async def test_a_link_swapped_in_after_the_check_leads_nowhere(
    bench, outside, monkeypatch, swapped
):
    bench.write("sub/file")
    shutil.copytree(outside, outside / "sub")
    real = Root.followed

    def check_then_swap(root, path):
        checked = real(root, path)
        (bench.root / swapped).rename(outside.with_name("moved"))
        (bench.root / swapped).symlink_to(outside / swapped)
        return checked

    monkeypatch.setattr(Root, "followed", check_then_swap)

    with pytest.raises(NotFoundError, match="Cannot read sub/file"):
        await bench.ask(f.ReadFile, path="sub/file")


async def test_restoring_never_writes_through_a_link(bench, outside):
    bench.write("sub/file", "ours\n")
    bench.write("top", "ours\n")
    async with bench.turn():
        shutil.rmtree(bench.root / "sub")
        (bench.root / "sub").symlink_to(outside)
        (bench.root / "top").unlink()
        (bench.root / "top").symlink_to(outside / "file")

    with pytest.raises(UsageError, match="outside the workspace"):
        await bench.restore("sub/file", force=True)
    await bench.restore("top")

    assert bench.read("top") == "ours\n"
    assert [one.read_text() for one in outside.iterdir()] == ["not for clients\n"]


async def test_a_link_swapped_in_after_the_plan_stops_the_restore(bench, outside, monkeypatch):
    bench.write("sub/new")
    async with bench.turn():
        shutil.rmtree(bench.root / "sub")
    real = restoring.carry_out

    def swap_then_write(*arguments):
        (bench.root / "sub").symlink_to(outside)
        real(*arguments)

    monkeypatch.setattr(restoring, "carry_out", swap_then_write)

    with pytest.raises(NotFoundError, match="is a link"):
        await bench.restore("sub/new")
    assert not (outside / "new").exists()


async def test_a_pipe_is_listed_and_never_opened(bench):
    os.mkfifo(bench.root / "pipe")

    assert [one.kind for one in (await bench.ask(f.ListDirectory)).entries] == ["special"]
    for kind, fields in READERS:
        with pytest.raises(NotFoundError, match="not a regular file"):
            await bench.ask(kind, path="pipe", **fields)


async def test_agcons_own_data_is_no_part_of_a_workspace_around_it(bench, home):
    around = bench.another(home.data_dir.parent)
    async with around.turn():
        pass

    assert "home" not in await around.names()
    assert await around.marks() == {}
    with pytest.raises(NotFoundError, match="agcon's own data"):
        await around.ask(f.ReadBytes, path=f"home/{home.database.name}")
