"""A prompt from standard input, and input that is not meant as one."""

import os

import pytest

from agcon.cli.parser import build
from agcon.cli.stdin import LARGEST_BYTES, decoded, fill
from agcon.model.errors import UsageError
from tests.support.model_server import Reply


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as writer:
        monkeypatch.setattr("sys.stdin", stdin)
        yield writer


def text_of(line):
    fill(args := build().parse_args(line.split()))
    return args.text


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("run", "log"),
        ("run -", "log"),
        ("run Why? -", "Why?\n\nlog"),
        ("run Why? --detach -", "Why?\n\nlog"),
        ("send c", "log"),
        ("send c --json Why? -", "Why?\n\nlog"),
        ("answer i reply --text -", "log"),
    ],
)
def test_it_is_read_when_it_is_asked_for(pipe, capsys, line, text):
    pipe.write(b"log\n")
    pipe.close()

    assert (text_of(line), capsys.readouterr().err) == (text, "")


@pytest.mark.parametrize("waiting", [b"", b"next line\n"])
def test_a_pipe_beside_a_prompt_is_named_but_never_read_or_awaited(pipe, capsys, waiting):
    pipe.write(waiting)

    assert text_of("run Why?") == "Why?"

    assert "put - after the PROMPT" in capsys.readouterr().err
    pipe.write(b"end")
    pipe.close()
    assert text_of("run") == f"{waiting.decode()}end"


def test_a_pipe_that_has_ended_empty_is_no_prompt_and_needs_no_word(pipe, capsys):
    pipe.close()

    assert (text_of("run Why?"), capsys.readouterr().err) == ("Why?", "")
    with pytest.raises(UsageError, match="is empty"):
        text_of("run Why? -")


@pytest.mark.parametrize(("offset", "warned"), [(0, True), (2, False)])
def test_a_file_that_a_loop_is_reading_needs_no_word(monkeypatch, tmp_path, capsys, offset, warned):
    (tmp_path / "list").write_text("a\nb\n")
    with (tmp_path / "list").open() as stdin:
        stdin.seek(offset)
        monkeypatch.setattr("sys.stdin", stdin)

        assert (text_of("run a"), bool(capsys.readouterr().err)) == ("a", warned)
        assert stdin.tell() == offset


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_marks_and_line_ends_are_not_sent(encoding, capsys):
    assert decoded("  é\r\n漢\r\n".encode(encoding)) == "  é\n漢"
    assert not capsys.readouterr().err


def test_stray_bytes_are_kept_and_named(capsys):
    assert decoded(b"caf\xe9") == r"caf\xe9"
    assert "not UTF-8" in capsys.readouterr().err


def test_what_cannot_be_a_prompt_is_refused():
    with pytest.raises(UsageError, match="not text"):
        decoded(b"\x1f\x8b\x08\x00")
    with pytest.raises(UsageError, match="over 4 MB"):
        decoded(b"y" * (LARGEST_BYTES + 1))


@pytest.mark.shared_host
def test_the_agent_gets_it(agcon, model, pipe):
    model.script(Reply("Read."))
    pipe.write(b"disk full\r\n")
    pipe.close()

    (message,) = agcon.events(agcon("run", "Why?", "-")["id"], "message_delivered")

    assert message["text"] == "Why?\n\ndisk full"
