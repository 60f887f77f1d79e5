"""Large tool output lives in a file. The log keeps an excerpt and the file's path."""

import contextlib
from pathlib import Path

from agcon.model.events import ToolEnded
from agcon.model.text import excerpt

INLINE_CHARACTERS = 40_000


def spilled(end: ToolEnded, folder: Path) -> ToolEnded:
    result = end.result
    if len(result.output) <= INLINE_CHARACTERS:
        return end
    path = Path(result.output_file or folder / f"{end.id}.out")
    ends = excerpt(result.output, INLINE_CHARACTERS // 2)
    short = {"output": ends, "output_file": str(path)}
    if not result.output_file:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_text(result.output, encoding="utf-8")
        except OSError as error:  # The call has run, and without a result it might run again.
            with contextlib.suppress(OSError):
                path.unlink()
            short = {"output": f"{ends}\n[The middle could not be saved: {error.strerror}.]"}
    return end.model_copy(update={"result": result.model_copy(update=short)})
