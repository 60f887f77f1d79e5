"""Text from standard input.

It is only read when it is asked for, by `-` or by leaving the text out. A pipe beside a text may
be a log for the agent, or the rest of a `while read` loop's lines, and nothing tells which.
"""

import codecs
import contextlib
import os
import select
import stat
import sys
from argparse import Namespace

from agcon.cli.leaving import AbandonedError
from agcon.cli.progress import note, progress, warn
from agcon.model.errors import UsageError

DASH = "-"
LARGEST_BYTES = 4 * 2**20
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def fill(args: Namespace) -> None:
    """Put the input in place. This comes before the event loop, which would hold back ctrl+c."""
    if "message_name" in args:
        args.text = _message(args.text, args.message_name, with_input=args.dash is not None)
        return
    named = [name for name in args.from_stdin if getattr(args, name) == DASH]
    if len(named) > 1:
        raise UsageError(f"Only one of --{' and --'.join(named)} can be read from standard input.")
    for name in named:
        setattr(args, name, _read())


def decoded(data: bytes) -> str:
    if len(data) > LARGEST_BYTES:
        raise UsageError(
            f"Standard input is over {LARGEST_BYTES // 2**20} MB. "
            "Save it in the workspace, and name the file instead."
        )
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), "utf-8-sig")
    text = data.decode(encoding, "backslashreplace")
    if "\0" in text:
        raise UsageError("Standard input is not text. Save it in the workspace, and name the file.")
    if text != data.decode(encoding, "ignore"):
        name = encoding.removesuffix("-sig").upper()
        warn(f"Some bytes of standard input are not {name}. They are sent as \\xNN.")
    return text.replace("\r\n", "\n").rstrip("\n")


def _message(text: str | None, name: str, *, with_input: bool) -> str:
    if text is None and _source() not in ("pipe", "file"):
        raise UsageError(f"Give a {name}, or pipe one in.")
    if text is None or text == DASH:
        return _read()
    if with_input:
        return f"{text}\n\n{_read()}"
    if _may_hold_input():
        warn(
            f"Standard input is not sent. To send it too, put - after the {name}. "
            "`</dev/null` silences this."
        )
    return text


def _read() -> str:
    if (source := _source()) is None:
        raise UsageError("Standard input is closed.")
    if source == "terminal":
        note("Type the text. ctrl+d on an empty line ends it.")
    try:
        with progress("" if source == "terminal" else "Reading standard input"):
            data = sys.stdin.buffer.read(LARGEST_BYTES + 1)
    except KeyboardInterrupt:
        raise AbandonedError("Nothing was sent.") from None
    except OSError as error:
        raise UsageError(f"Cannot read standard input: {error.strerror}.") from None
    if not (text := decoded(data or b"")).strip():
        raise UsageError("Standard input is empty, so nothing was sent.")
    return text


def _source() -> str | None:
    with contextlib.suppress(AttributeError, OSError, ValueError):
        mode = os.fstat(sys.stdin.fileno()).st_mode
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
            return "pipe"
        return "file" if stat.S_ISREG(mode) else "terminal" if sys.stdin.isatty() else "device"
    return None


def _may_hold_input() -> bool:
    """Told without reading or waiting. A file that is partly read belongs to a loop."""
    match _source():
        case "file":
            descriptor = sys.stdin.fileno()
            return os.lseek(descriptor, 0, os.SEEK_CUR) == 0 < os.fstat(descriptor).st_size
        case "pipe":
            (poll := select.poll()).register(sys.stdin, select.POLLIN)
            return all(events & select.POLLIN for _, events in poll.poll(0))
    return False
