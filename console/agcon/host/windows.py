"""Reading a stretch of a file of any size."""

import codecs
from pathlib import Path

from agcon.model.errors import NotFoundError
from agcon.protocol.results import Window

WINDOW_BYTES = 128 * 1024


def read_window(path: Path, start: int, length: int = WINDOW_BYTES) -> Window:
    if not path.is_file():  # A pipe or a device could block for ever.
        raise NotFoundError(f"{path.name} is not a regular file, or is gone.")
    try:
        with path.open("rb") as file:
            size = file.seek(0, 2)
            start = file.seek(max(size + start, 0) if start < 0 else min(start, size))
            data = file.read(length)
    except OSError as error:
        raise NotFoundError(f"Cannot read {path.name}: {error.strerror}.") from error
    end = start + len(data)
    if b"\0" in data:
        return Window(text="", start=start, end=end, size=size, binary=True)
    skipped = 0
    while start and skipped < min(3, len(data)) and data[skipped] & 0xC0 == 0x80:
        skipped += 1
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    text = decoder.decode(data[skipped:], final=end >= size)
    return Window(text=text, start=start + skipped, end=end - len(decoder.getstate()[0]), size=size)
