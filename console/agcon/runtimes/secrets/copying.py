"""What the scribe runs when there are secrets to mask. It has only the standard library."""

import json
import os
import sys

from agcon.model.masking import Mask, MaskedStream

CHUNK_BYTES = 2**16


def copy(pipe: int, file: int) -> None:
    """The values come on standard input, where no other process can see them."""
    mask, stream = Mask(json.load(sys.stdin), raw=True), MaskedStream()
    os.write(1, b"ready")
    os.close(1)
    with os.fdopen(file, "ab") as output:
        while data := os.read(pipe, CHUNK_BYTES):
            output.write(stream.feed(mask, data.decode("latin-1")).encode("latin-1"))
            output.flush()
        output.write(stream.flush(mask).encode("latin-1"))
