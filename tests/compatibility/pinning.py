"""Comparing lines with those on record in `pins/`."""

import os
from pathlib import Path

FOLDER = Path(__file__).with_name("pins")
RECORDING = bool(os.environ.get("RECORD_PINS"))
"""Read on import, since tests get an environment of their own."""


def check(name, lines, folder=FOLDER, *, recording=RECORDING):
    file, now = folder / f"{name}.txt", set(lines)
    pinned = set(file.read_text().splitlines()) if file.exists() else set()
    if gone := sorted(pinned - now):
        raise AssertionError(
            f"This is a BREAK: released scripts, data or settings rely on these lines of {file}. "
            "Keep them, and add the new beside them. See docs/compatibility.md.\n" + "\n".join(gone)
        )
    if (new := sorted(now - pinned)) and not recording:
        raise AssertionError(
            "These are new, and a promise for good once released. To record them, run\n"
            "RECORD_PINS=1 pytest tests/compatibility\n" + "\n".join(new)
        )
    if new:
        file.write_text("".join(f"{line}\n" for line in sorted(now)))
