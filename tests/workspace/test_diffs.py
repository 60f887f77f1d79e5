import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agcon.host.workspace import lines, patches
from agcon.model.errors import NotFoundError
from agcon.protocol import files as f


async def test_each_turn_has_its_own_diff_and_the_conversation_their_sum(bench):
    bench.write("a", "one\ntwo\n")
    async with bench.turn("First things\nfirst"):
        bench.write("a", "one\n2\n")
        bench.write("scratch")
    async with bench.turn("Second"):
        bench.write("a", "one\n2\nthree")
        (bench.root / "scratch").unlink()

    first, whole = await bench.patch("a", turn=1), await bench.patch("a")
    turns = (await bench.ask(f.ListTurns)).turns

    assert first.text == "--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
    assert whole.text.endswith("+2\n+three\n\\ No newline at end of file\n")
    assert (whole.added_lines, whole.removed_lines) == (2, 1)
    assert await bench.marks(1) == {"a": "modified", "scratch": "added"}
    assert await bench.marks(2) == {"a": "modified", "scratch": "deleted"}
    assert await bench.marks() == {"a": "modified"}
    assert [(t.number, t.prompt, t.changed_files) for t in turns] == [
        (1, "First things", 2),
        (2, "Second", 2),
    ]
    with pytest.raises(NotFoundError, match=r"no turn 3\. The conversation has 2 turns"):
        await bench.marks(3)


async def test_an_edit_between_turns_or_in_a_pause_belongs_to_no_turn(bench):
    async with bench.turn():
        bench.write("a", "agent\n")
    bench.write("a", "user\n")
    bench.begin()
    async with bench.run():
        pass
    bench.write("paused")
    async with bench.run(), bench.call():
        bench.write("a", "agent again\n")
    bench.end()

    assert (await bench.patch("a", turn=1)).text.endswith("+agent\n")
    assert (await bench.patch("a", turn=2)).text.endswith("-user\n+agent again\n")
    assert await bench.marks(2) == {"a": "modified"}
    assert await bench.marks() == {"a": "added", "paused": "added"}


async def test_a_running_turn_shows_its_changes_so_far(bench):
    async with bench.turn():
        for text in ("1\n", "2\n", "3\n"):
            bench.write("a", text)
            assert (await bench.patch("a", turn=1)).text.endswith(f"@@\n+{text}")


async def test_content_decides_and_not_times(bench):
    touched, forged = bench.write("touched"), bench.write("forged", "aaa\n")
    status = forged.stat()

    async with bench.turn():
        os.utime(touched, (1, 1))
        forged.write_text("bbb\n")
        os.utime(forged, ns=(status.st_atime_ns, status.st_mtime_ns))

    assert await bench.marks(1) == {"forged": "modified"}


async def test_a_moved_folder_and_a_file_that_became_a_folder(bench):
    bench.write("old/deep/a")
    bench.write("b")

    async with bench.turn():
        (bench.root / "old").rename(bench.root / "new")
        (bench.root / "b").unlink()
        bench.write("b/c")

    assert await bench.marks(1) == {
        "b": "deleted",
        "b/c": "added",
        "new/deep/a": "added",
        "old/deep/a": "deleted",
    }


async def test_what_is_not_lines_is_named(bench):
    bench.write("image", b"\x89PNG\r\n\x1a\n1")
    bench.write("wide", "é\n".encode("utf-16"))
    bench.write("recoded", "café\n".encode("latin-1"))
    script = bench.write("script")
    script.chmod(0o644)

    async with bench.turn():
        bench.write("image", b"\x89PNG\r\n\x1a\n2")
        bench.write("wide", "é\n漢\n".encode("utf-16"))
        bench.write("recoded", "café\n")
        script.chmod(0o755)
        (bench.root / "link").symlink_to("script")
        os.mkfifo(bench.root / "pipe")

    assert {path: one.note for path, one in (await bench.changes()).items()} == {
        "image": "Binary file: PNG image.",
        "link": "A link. Its line is its target.",
        "pipe": "No diff: it is not a regular file.",
        "recoded": "Only its encoding differs.",
        "script": "Mode 644 became 755.",
        "wide": None,
    }
    assert (await bench.patch("wide")).text.endswith(" é\n+漢\n")


async def test_a_long_diff_is_cut_short_and_counted_in_full(bench, monkeypatch):
    monkeypatch.setattr(patches, "PATCH_CHARACTERS", 100)
    async with bench.turn():
        bench.write("a", "line\n" * 100)

    patch = await bench.patch("a")

    assert (patch.added_lines, len(patch.text) <= 100) == (100, True)
    assert "cut short" in patch.note


def applied(old, hunks):
    result, at = [], 0
    for line in hunks:
        if header := re.match(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?", line):
            start = int(header[1]) - (header[2] != "0")
            result, at = result + old[at:start], start
            assert len(result) == int(header[3]) - (header[4] != "0")
            continue
        if line[0] != "+":
            assert old[at] == line[1:]
            at += 1
        if line[0] != "-":
            result.append(line[1:])
    return result + old[at:]


TEXTS = st.lists(st.sampled_from([f"{letter}\n" for letter in "aaabbcdefghij"]), max_size=40)


@given(TEXTS, TEXTS, st.sampled_from([0, lines.EXACT_PAIRS]), st.sampled_from([50, lines.WORK]))
def test_a_diff_turns_the_old_text_into_the_new_whatever_its_bounds(old, new, pairs, work):
    with pytest.MonkeyPatch.context() as bounds:
        bounds.setattr(lines, "EXACT_PAIRS", pairs)
        bounds.setattr(lines, "WORK", work)
        assert applied(old, lines.hunks(old, new, lines.edits(old, new))) == new


@pytest.mark.parametrize("distinct", [2, 50_000])
def test_scattered_edits_of_a_large_file_stay_small(distinct):
    old = [f"{number % distinct}\n" for number in range(50_000)]
    new = ["edited\n" if number % 1_000 == 1 else line for number, line in enumerate(old)]

    assert lines.edits(old, new) == [(n, n + 1, n, n + 1) for n in range(1, 50_000, 1_000)]
