"""Reading what a command printed, in bounded memory however much it was."""

import codecs
import os
import re

from agcon.model.text import as_a_terminal_leaves_it

RESULT_CHARACTERS = 16_000
WINDOW_BYTES = 2**20
"""Read from each end. It is far more than is kept, since progress bars fold into a line."""
TAIL_BYTES = 2_000
_REST_OF_A_CHARACTER = re.compile(rb"\A[\x80-\xbf]{1,3}")


def tail(file: int) -> str:
    """The latest output of a running command, which may be in the middle of a character."""
    return _text(file, max(os.fstat(file).st_size - TAIL_BYTES, 0), TAIL_BYTES, final=False)


def summary(file: int, path: str) -> tuple[str, bool]:
    """All of the output, or its two ends. The flag says that it is all."""
    size, half = os.fstat(file).st_size, RESULT_CHARACTERS // 2
    if size <= 2 * WINDOW_BYTES:
        start = end = _text(file, 0, size, final=True)
        if len(start) <= RESULT_CHARACTERS:
            return start, True
    else:
        start = _text(file, 0, WINDOW_BYTES, final=False)
        end = _text(file, size - WINDOW_BYTES, WINDOW_BYTES, final=True)
    gap = f"[… The middle is left out. All {size:,} bytes are in {path} …]"
    return f"{start[:half]}\n{gap}\n{end[-half:]}", False


def _text(file: int, start: int, length: int, *, final: bool) -> str:
    data = os.pread(file, length, start)
    whole = _REST_OF_A_CHARACTER.sub(b"", data) if start else data
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    return as_a_terminal_leaves_it(decoder.decode(whole, final))
