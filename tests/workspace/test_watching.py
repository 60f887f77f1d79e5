import errno
import os
import shutil

import pytest
import watchfiles

from agcon.host.workspace import tree, watching
from agcon.protocol import files as f
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("large")


class Follower:
    def __init__(self, bench):
        self.frames = []
        self.leave = bench.workspaces.follow(bench.live.state, self.frames.append)

    @classmethod
    async def of(cls, bench):
        follower = cls(bench)
        await eventually(lambda: any(frame.more for frame in follower.frames))
        return follower

    async def hears_of(self, path):
        await eventually(lambda: any(path in one.paths for one in self.frames), lambda: self.frames)
        self.frames.clear()


@pytest.fixture
def no_polling(monkeypatch):
    monkeypatch.setattr(watching, "RECHECK_SECONDS", 3_600)


@pytest.fixture
def watches(monkeypatch):
    """The folders that are being watched."""
    real, active = watchfiles.awatch, []

    async def counted(*places, **options):
        active.extend(places)
        try:
            async for events in real(*places, **options):
                yield events
        finally:
            for place in places:
                active.remove(place)

    monkeypatch.setattr(watchfiles, "awatch", counted)
    return active


async def test_changes_are_pushed_from_new_moved_and_remade_folders(bench, no_polling):
    follower = await Follower.of(bench)

    bench.write("new/deep/a")
    await follower.hears_of("new/deep/a")
    bench.write("new/deep/b")
    await follower.hears_of("new/deep/b")
    (bench.root / "new").rename(bench.root / "moved")
    bench.write("new/deep/c")
    await follower.hears_of("new/deep/c")
    for path in ("moved/deep/d", "new/deep/e"):
        bench.write(path)
        await follower.hears_of(path)
    shutil.rmtree(bench.root / "new")
    bench.write("new/deep/f")
    await follower.hears_of("new/deep/f")
    bench.write("new/deep/g")
    await follower.hears_of("new/deep/g")

    assert await bench.names("new/deep") == ["f", "g"]
    assert await bench.names("moved/deep") == ["a", "b", "d"]


async def test_a_changed_ignore_file_takes_effect_below(bench, no_polling):
    bench.write("sub/a.log")
    follower = await Follower.of(bench)

    bench.write(".gitignore", "*.log\n")
    await follower.hears_of("sub/a.log")

    assert await bench.names("sub") == []


async def test_only_what_shows_is_watched_and_only_while_followed(bench, watches, outside):
    bench.write(".gitignore", "node_modules/\n")
    bench.write("node_modules/a/b")
    bench.write("src/a")
    (bench.root / "link").symlink_to(outside)
    await bench.names()
    assert watches == []

    first = await Follower.of(bench)
    second = await Follower.of(bench.another(bench.root))
    assert sorted(watches) == [f"{bench.root}/", f"{bench.root}/src/"]
    first.leave()
    bench.write("src/b")
    await second.hears_of("src/b")
    second.leave()

    await eventually(lambda: not watches)
    bench.write("src/c")
    assert await bench.names("src") == ["a", "b", "c"]


async def test_a_follower_is_answered_from_the_index(bench, no_polling, monkeypatch):
    bench.write("sub/a")
    await Follower.of(bench)
    scans, real = [], tree.Tree.scan
    monkeypatch.setattr(tree.Tree, "scan", lambda it, only: scans.append(only) or real(it, only))

    assert await bench.names("sub") == ["a"]
    assert (await bench.ask(f.FindFiles, text="a")).total == 1
    assert None not in scans


async def test_it_polls_when_watches_run_out(bench, no_polling, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "OS file watch limit reached")

    monkeypatch.setattr(watchfiles, "awatch", refuse)
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.05)
    follower = await Follower.of(bench)

    for path in ("a", "sub/b", "sub/c"):
        bench.write(path)
        await follower.hears_of(path)


async def test_names_that_are_not_utf_8_do_not_end_the_watching(bench, no_polling, monkeypatch):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.05)
    follower = await Follower.of(bench)
    odd = os.fsdecode(b"\xff")
    try:
        bench.write(f"{odd}/a")
    except OSError:
        pytest.skip("this file system refuses the name")

    await follower.hears_of(r"\xff/a")
    for path, shown in ((f"{odd}/b", r"\xff/b"), ("plain", "plain")):
        bench.write(path)
        await follower.hears_of(shown)
