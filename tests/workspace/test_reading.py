import os
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agcon.host.workspace import searching
from agcon.host.workspace.windows import Text
from agcon.model.errors import UsageError
from agcon.protocol import files as f

UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
LETTERS = st.text("aB \né漢😀\u0a0a\u0a00", max_size=120)


@given(LETTERS, st.sampled_from(UNICODE), st.integers(16, 60))
def test_windows_join_to_the_whole_text_in_both_directions(text, encoding, length):
    with tempfile.TemporaryFile(buffering=0) as file:
        size = file.write(f"\ufeff{text}".encode(encoding))
        forward, backward = [Text(file).window("", 0, None, length)], []
        while forward[-1].more:
            forward.append(Text(file).window("", forward[-1].end, None, length))
        while end := backward[0].start if backward else size:
            backward.insert(0, Text(file).window("", 0, end, length))
        anywhere = [Text(file).window("", at, None, length) for at in range(-size, size + 2)]

    assert "".join(one.text for one in forward) == "".join(one.text for one in backward) == text
    assert all(one.text in text for one in anywhere)


@given(
    LETTERS, st.text("aB é漢\n", min_size=1, max_size=2), st.sampled_from(UNICODE), st.booleans()
)
def test_a_search_finds_every_match_across_blocks(text, wanted, encoding, backward):
    text = f"\ufeff{text}"
    folded = text.lower() if wanted == wanted.lower() else text
    expected = [
        len(text[:n].encode(encoding)) for n in range(len(text)) if folded.startswith(wanted, n)
    ]
    found = []
    with tempfile.TemporaryFile(buffering=0) as file, pytest.MonkeyPatch.context() as bounds:
        bounds.setattr(searching, "BLOCK_BYTES", 7)
        bounds.setattr(searching, "REQUEST_SECONDS", -1)
        at = file.write(text.encode(encoding)) * backward
        while at is not None:
            query = f.SearchFile(
                conversation="c", path="", text=wanted, start=at, backward=backward
            )
            result = searching.search(Text(file), query)
            found += [result.match.start] if result.match else []
            at = result.match.start + (not backward) if result.match else result.resume

    assert found == sorted(expected, reverse=backward)


async def test_windows_end_on_lines_and_know_their_number(bench):
    bench.write("log", "".join(f"line {number:03}\n" for number in range(1, 101)))

    first = await bench.ask(f.ReadFile, path="log", length=22)
    jump = await bench.ask(f.ReadFile, path="log", start=454, align=True, length=22)
    before = await bench.ask(f.ReadFile, path="log", end=jump.start, length=22)
    tail = await bench.ask(f.ReadFile, path="log", start=-22)

    assert (first.text, first.line) == ("line 001\nline 002\n", 1)
    assert (jump.text, jump.line) == ("line 051\nline 052\n", 51)
    assert (before.text, before.line) == ("line 049\nline 050\n", 49)
    assert (tail.text, tail.more) == ("line 099\nline 100\n", False)


async def test_the_far_end_of_a_huge_file_opens_and_is_searched(bench):
    with bench.write("huge", "start\n" * 20_000).open("r+b") as file:
        file.seek(2**32)
        file.write(b"\nthe End\n")

    tail = await bench.ask(f.ReadFile, path="huge", start=-12)
    found = await bench.ask(f.SearchFile, path="huge", text="end", start=2**40, backward=True)

    assert (tail.text, tail.start, tail.line) == ("the End\n", 2**32 + 1, None)
    assert found.match == f.Match(start=2**32 + 5, end=2**32 + 8)


async def test_half_a_character_waits_for_its_other_half_while_the_file_grows(bench):
    log = bench.write("log", "a漢".encode()[:-1])
    os.utime(log, (1, 1))
    assert (await bench.ask(f.ReadFile, path="log")).text == "a\ufffd"

    os.utime(log)
    first = await bench.ask(f.ReadFile, path="log")
    bench.write("log", "a漢")
    second = await bench.ask(f.ReadFile, path="log", start=first.end)

    assert (first.text, first.more, second.text) == ("a", False, "漢")
    assert first.version != second.version


@pytest.mark.parametrize(
    ("data", "description", "text"),
    [
        (b"", "UTF-8 text", ""),
        (b"\x1b[31mred\x1b[0m\r\x08\x07", "UTF-8 text", "\x1b[31mred\x1b[0m\r\x08\x07"),
        ("né 漢 ".encode() + b"\xff.", "UTF-8 text", "né 漢 \ufffd."),
        ("café au lait\n".encode("latin-1"), "Latin-1 text", "café au lait\n"),
        ("漢字\n".encode("utf-16"), "UTF-16 text", "漢字\n"),
        ("no mark\n".encode("utf-16-be"), "UTF-16 text", "no mark\n"),
        (
            b"\xcf\xf0\xe8\xe2\xe5\xf2" * 2,
            "text in an unknown encoding, shown as Latin-1",
            "Ïðèâåò" * 2,
        ),
        (b"%PDF-1.7\n", "PDF document", None),
        (bytes(100), "binary data", None),
    ],
)
async def test_encodings_and_binaries_are_named(bench, data, description, text):
    os.utime(bench.write("file", data), (1, 1))

    window = await bench.ask(f.ReadFile, path="file")

    assert (window.description, window.binary) == (description, text is None)
    assert window.text == (text or "")


async def test_latin_1_far_into_a_plain_file_is_read_and_found(bench):
    bench.write("file", b"plain\n" * 20_000 + "CAFÉ noir\n".encode("latin-1"))

    found = await bench.ask(f.SearchFile, path="file", text="café")

    assert (await bench.ask(f.ReadFile, path="file", start=found.match.start)).text == "CAFÉ noir\n"


async def test_a_binary_is_copied_in_chunks_and_not_searched(bench):
    data = bytes(range(256))
    bench.write("file", data)

    chunks = [await bench.ask(f.ReadBytes, path="file", start=at, length=200) for at in (0, 200)]
    bench.write("file", data[:250])
    shrunk = await bench.ask(f.ReadBytes, path="file", start=2**63 - 1)

    assert b"".join(chunk.data for chunk in chunks) == data
    assert chunks[1].continues(chunks[0])
    assert not shrunk.continues(chunks[0])
    with pytest.raises(UsageError, match="not text"):
        await bench.ask(f.SearchFile, path="file", text="a")
