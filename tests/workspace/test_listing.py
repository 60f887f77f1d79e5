import os
import shutil

import pytest

from agcon.host.workspace import tree
from agcon.model.errors import NotFoundError
from agcon.protocol import files as f


async def test_a_directory_shows_marks_and_counts_the_changes_below(bench):
    for path in ("b.txt", "A.txt", "gone.txt", "src/x/1", "src/2", "old/deep/3", "still/4"):
        bench.write(path)

    async with bench.turn():
        bench.write("b.txt", "longer\n")
        bench.write("src/x/1", "y\n")
        bench.write("src/new")
        (bench.root / "gone.txt").unlink()
        shutil.rmtree(bench.root / "old")

    entries = (await bench.ask(f.ListDirectory)).entries
    assert [(e.name, e.is_directory, e.size, e.change, e.changes_below) for e in entries] == [
        ("old", True, 0, "deleted", 1),
        ("src", True, 0, None, 2),
        ("still", True, 0, None, 0),
        ("A.txt", False, 2, None, 0),
        ("b.txt", False, 7, "modified", 0),
        ("gone.txt", False, 0, "deleted", 0),
    ]
    assert await bench.names("old/deep") == ["3"]
    with pytest.raises(NotFoundError, match="Cannot list nowhere"):
        await bench.names("nowhere")


async def test_pages_join_up(bench):
    names = [f"{number:02}" for number in range(25)]
    async with bench.turn():
        for name in names:
            bench.write(name)

    pages = [await bench.names(offset=offset, limit=10) for offset in (0, 10, 20, 30)]
    last = await bench.ask(f.ListChanges, offset=20, limit=10)

    assert pages == [names[:10], names[10:20], names[20:], []]
    assert ([one.path for one in last.files], last.total) == (names[20:], 25)


async def test_past_the_limit_files_are_listed_on_demand_and_not_taken_for_new(bench, monkeypatch):
    monkeypatch.setattr(tree, "MOST_ENTRIES", 3)
    for path in ("a", "b", "deep/c"):
        bench.write(path)

    async with bench.turn():
        listing = await bench.ask(f.ListDirectory, path="deep")
        (bench.root / "a").unlink()

    assert [one.name for one in listing.entries] == ["c"]
    assert listing.problem == "Only the 3 files nearest the top are tracked."
    assert await bench.marks() == {"a": "deleted"}


async def test_find_ranks_names_before_paths_and_says_what_matched(bench):
    ranked = ["x/conf.py", "config.py", "app/my_conf.py", "conf/a.py", "coin_flip", "c/o/n/f.txt"]
    for path in [*ranked, "nothing.txt"]:
        bench.write(path)

    found = await bench.ask(f.FindFiles, text="Conf")
    best = await bench.ask(f.FindFiles, text="conf", limit=2)

    assert [one.path for one in found.files] == ranked
    assert {"".join(one.path[at] for at in one.positions) for one in found.files} == {"conf"}
    assert (len(best.files), best.total) == (2, 6)


async def test_find_takes_any_text_and_sees_new_files(bench):
    assert (await bench.ask(f.FindFiles, text="[^]\\")).total == 0

    async with bench.turn():
        bench.write("İ/[^]\\.txt")
        bench.write("other.txt")
    (found,) = (await bench.ask(f.FindFiles, text="[^]\\", changed=True)).files

    assert (found.positions, found.change) == ((2, 3, 4, 5), "added")
    assert (await bench.ask(f.FindFiles, text="txt", path="İ")).total == 1


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (b"a\nb", "a\nb"),
        (b"caf\xe9", r"caf\xe9"),
        (rb"caf\xe9", r"caf\x5cxe9"),
        (b"-[b] ", "-[b] "),
    ],
)
async def test_any_name_can_be_listed_read_diffed_and_restored(bench, name, shown):
    try:
        file = bench.write(f"{os.fsdecode(name)}/{os.fsdecode(name)}", "old\n")
    except OSError:
        pytest.skip("this file system refuses the name")
    async with bench.turn():
        file.write_text("new\n")

    (entry,) = (await bench.ask(f.ListDirectory, path=shown)).entries

    assert entry.path == f"{shown}/{shown}"
    assert (await bench.ask(f.ReadFile, path=entry.path)).text == "new\n"
    assert (await bench.patch(entry.path)).text.split("\n")[2:] == [
        "@@ -1 +1 @@",
        "-old",
        "+new",
        "",
    ]
    await bench.restore(entry.path)
    assert file.read_text() == "old\n"


async def test_a_workspace_that_is_gone_or_elsewhere_says_so(bench):
    bench.root.rmdir()
    served = bench.another(None)

    assert "is gone" in (await bench.ask(f.ListDirectory)).problem
    assert "not on this host" in (await served.ask(f.ListChanges)).problem
    with pytest.raises(NotFoundError, match="not on this host"):
        await served.ask(f.ReadFile, path="a")
