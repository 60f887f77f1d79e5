import os

import pytest

from agcon.runtimes.builtin.tools import reading
from tests.support.model_server import Reply, call, shell

BOM = b"\xef\xbb\xbf"


def edit(old, new, path="f"):
    return call("edit_file", path=path, old_text=old, new_text=new)


@pytest.fixture
def file(bench):
    return bench.workspace / "f"


@pytest.fixture
def outside(bench):
    path = bench.workspace.with_name("work-other") / "private"
    path.parent.mkdir()
    path.write_text("secret\n")
    (bench.workspace / "link").symlink_to(path)
    (bench.workspace / "linked").symlink_to(path.parent)
    bench.environment["HOME"] = str(path.parent)
    return path


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        (b"a\r\nb\r\n", "\nb", "\nx", b"a\r\nx\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "a\r\nb", "a\nb", b"a\nb\r\n"),
        (b"a\r\nb\nc\nd\r\n", "b\nc", "x\ny", b"a\r\nx\ny\nd\r\n"),
        (BOM + b"a\nb", "a", "é", BOM + "é\nb".encode()),
        (b"caf\xe9\nport=1\n", "port=1", "port=2", b"caf\xe9\nport=2\n"),
        (b"a\x0cb\rc (.*)\n", "(.*)", r"\1", b"a\x0cb\rc \\1\n"),
    ],
)
async def test_an_edit_changes_no_other_byte(bench, file, before, old, new, after):
    file.write_bytes(before)

    (result,) = await bench.use(edit(old, new))

    assert (result.outcome, file.read_bytes()) == ("ok", after)


@pytest.mark.parametrize(
    ("content", "old", "new", "words"),
    [
        (b"a", "b", "", "does not occur"),
        (b"aaa", "aa", "", "more than once"),
        (b"\x7fELF\0a", "a", "b", "binary"),
        ("a".encode("utf-16"), "a", "b", "binary"),
        (b"caf\xe9 a!", "a!", "é", "only ASCII"),
    ],
)
async def test_an_edit_that_cannot_be_made_is_refused_before_anyone_is_asked(
    bench, file, content, old, new, words
):
    bench.approval = "ask"
    file.write_bytes(content)

    (result,) = await bench.use(edit(old, new))

    assert words in result.output
    assert (result.outcome, file.read_bytes(), bench.asked) == ("error", content, [])


async def test_a_rewritten_file_keeps_its_form_and_the_model_is_told(bench, file):
    file.write_bytes(BOM + b"a\r\nb\r\n")

    (result,) = await bench.use(call("write_file", path="f", content="a\nc\n"))

    assert file.read_bytes() == BOM + b"a\r\nc\r\n"
    assert result.output == "Wrote f (+1 -1). It keeps its line endings and byte order mark."


async def test_a_new_file_gets_its_folders_and_the_usual_mode(bench, file):
    file.touch()

    (result,) = await bench.use(call("write_file", path="a/b/é.txt", content="x"))

    made = bench.workspace / "a/b/é.txt"
    assert (made.read_text(), made.stat().st_mode) == ("x", file.stat().st_mode)
    assert list(made.parent.iterdir()) == [made]
    assert (result.diffs[0].path, result.diffs[0].added) == ("a/b/é.txt", 1)


@pytest.mark.parametrize("mode", [0o755, 0o600])
async def test_a_file_keeps_its_mode_and_gets_a_new_time(bench, file, mode):
    file.write_text("a")
    file.chmod(mode)
    os.utime(file, (0, 0))

    await bench.use(edit("a", "b"), call("write_file", path="f", content="c"))

    assert (file.read_text(), file.stat().st_mode & 0o7777) == ("c", mode)
    assert file.stat().st_mtime > 0


async def test_links_to_an_edited_file_stay_links(bench, file):
    file.write_text("a")
    (hard := file.with_name("hard")).hardlink_to(file)
    (soft := file.with_name("soft")).symlink_to(file)

    await bench.use(edit("a", "b", "soft"))

    assert (hard.read_text(), soft.is_symlink()) == ("b", True)


async def test_a_write_that_fails_leaves_the_old_file_whole(bench, file, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    file.write_text("a")
    monkeypatch.setattr(os, "fsync", full)

    (result,) = await bench.use(edit("a", "b"))

    assert "No space left" in result.output
    assert (file.read_text(), list(bench.workspace.iterdir())) == ("a", [file])


async def test_what_is_no_usable_file_gives_an_error_and_never_blocks(bench, file):
    os.mkfifo(bench.workspace / "pipe")
    (bench.workspace / "loop").symlink_to("loop")
    file.write_text("a")
    file.chmod(0o444)
    paths = ["pipe", "loop", "f/below", "nul\0", "x" * 300]

    results = await bench.use(
        *(call("read_file", path=path) for path in [*paths, ".", "missing"]),
        *(call("search", pattern="a", path=path) for path in paths),
        *(call("write_file", path=path, content="b") for path in [*paths, ".", "f"]),
    )

    assert {result.outcome for result in results} == {"error"}
    assert file.read_text() == "a"


async def test_a_long_file_is_read_in_pages_that_join_up(bench, file):
    file.write_text(text := "".join(f"line {n}\n" for n in range(5000)))

    (first,) = await bench.use(call("read_file", path="f"))
    page, _, advice = first.output.rpartition("\n[Cut here. Go on with start_line=")
    (rest,) = await bench.use(call("read_file", path="f", start_line=int(advice[:-2])))

    assert page + rest.output == text


@pytest.mark.parametrize(
    ("content", "lines", "ending"),
    [
        (BOM + b"a\r\nb\r\nc", {"end_line": 2}, "a\r\nb\r\n"),
        (b"a\rb\ncaf\xe9", {"start_line": 2, "end_line": None}, "caf\ufffd"),
        (b"a\n", {"start_line": 5}, "[Nothing there. The file has 1 line.]"),
        (b"x" * 70_000 + b"\nb\n", {"start_line": 2}, "b\n"),
        (b"x" * 70_000, {}, "start_column=30001, or skip its rest with start_line=2.]"),
        (b"a\0", {}, "f is binary, or is not in UTF-8. Use the shell."),
    ],
    ids=range(6),
)
async def test_reading_says_what_it_cannot_give(bench, file, content, lines, ending):
    file.write_bytes(content)

    (result,) = await bench.use(call("read_file", path="f", **lines))

    assert result.output.endswith(ending)
    assert "\ufeff" not in result.output


async def test_a_search_skips_links_binaries_and_ignored_files_unless_named(bench, outside):
    files = {".gitignore": "logs/", "logs/a": "secret", "b.txt": "x\r\nsecret\r\n", "c": "\0secret"}
    (bench.workspace / "logs").mkdir()
    for name, text in files.items():
        (bench.workspace / name).write_bytes(text.encode())

    everywhere, named, by_glob = await bench.use(
        call("search", pattern="secret$"),
        call("search", pattern="secret", path="logs"),
        call("search", pattern="secret", glob="**/*.txt"),
    )

    assert everywhere.output == "b.txt:2: secret\n[Skipped 1 binary or unreadable file.]"
    assert (named.output, by_glob.output) == ("logs/a:1: secret", "b.txt:2: secret")


@pytest.mark.parametrize("column", [5_000, reading.READ_CHARACTERS - 3, 100_000])
async def test_a_match_deep_in_a_long_line_is_found_and_shown(bench, file, column):
    file.write_text("a\n" + "x" * column + "needle" + "x" * 1000)

    (result,) = await bench.use(call("search", pattern="needle"))

    assert result.output.startswith("f:2: …x")
    assert "needle" in result.output
    assert len(result.output) < 300


async def test_a_search_is_bounded_in_matches_and_in_time(bench, file, monkeypatch):
    file.write_text(("a" * 80 + "!\n") * 500)

    many, wrong = await bench.use(call("search", pattern="a"), call("search", pattern="("))
    monkeypatch.setattr(reading, "MATCH_SECONDS", 0.05)
    (slow,) = await bench.use(call("search", pattern="(a|aa)+$"))

    assert many.output.splitlines()[100:] == ["[Over 100 matches. Narrow the search.]"]
    assert slow.output == "The pattern is too slow on f."
    assert "not a regular expression" in wrong.output


@pytest.mark.parametrize("path", ["../work-other/private", "link", "linked/private", "~/private"])
@pytest.mark.parametrize("tool", [("read_file", {}), ("search", {"pattern": "."})], ids=str)
async def test_a_read_outside_the_workspace_needs_approval_and_shows_where_it_leads(
    bench, model, outside, tool, path
):
    bench.approval = "ask"
    model.script(Reply(call(tool[0], path=path, **tool[1])), Reply("Done."))

    assert (await bench.say()).kind == "paused"
    assert bench.state.open_calls[0].call.title == f"{path} → {outside}"

    await bench.allow()
    assert "secret" in model.sent("tool")[0]


async def test_a_link_made_earlier_in_the_batch_does_not_open_the_way(bench, model, outside):
    bench.approval = "ask"
    model.script(Reply(shell("ln -s ../work-other/private late"), call("read_file", path="late")))
    await bench.say()

    assert (await bench.allow()).kind == "paused"
    assert [question.call for question in bench.asked] == [bench.entries("tool")[1].id]


async def test_a_workspace_behind_a_link_is_still_read_freely(bench):
    bench.approval = "ask"
    real = bench.workspace.rename(bench.workspace.with_name("real"))
    bench.workspace.symlink_to(real)
    (real / "f").write_text("a")

    assert (await bench.use(call("read_file", path="f")))[0].output == "a"


async def test_a_write_through_a_link_shows_the_file_that_will_change(bench, model, outside):
    bench.approval = "ask"
    model.script(Reply(edit("secret", "public", "link")))

    await bench.say()

    assert f"+++ {outside}\n" in bench.asked[0].diff
    assert outside.read_text() == "secret\n"


async def test_a_long_line_is_read_to_its_end_in_pieces_of_bounded_bytes(bench, file):
    file.write_text(f"first\n{(line := 'é漢x' * 14_000)}\n")
    pieces, place = [], {"start_line": 2}

    while place:
        (result,) = await bench.use(call("read_file", path="f", **place))
        piece, _, advice = result.output.partition("\n[Line 2 is cut here. Go on with ")
        pieces.append(piece)
        named = (pair.split("=") for pair in advice.split(", ")[:2] if pair)
        place = {name: int(value) for name, value in named}

    assert "".join(pieces) == f"{line}\n"
    assert [len(piece.encode()) <= reading.READ_BYTES for piece in pieces] == [True] * 3
