"""Large tool output lives in a file. The log keeps an excerpt and the file's path."""

from pathlib import Path

from agcon.model.events import ToolEnded
from agcon.model.text import excerpt

INLINE_CHARACTERS = 40_000


def spilled(end: ToolEnded, folder: Path) -> ToolEnded:
    result = end.result
    if len(result.output) <= INLINE_CHARACTERS:
        return end
    path = Path(result.output_file or folder / f"{end.id}.out")
    if not result.output_file:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_text(result.output, encoding="utf-8")
    short = {"output": excerpt(result.output, INLINE_CHARACTERS // 2), "output_file": str(path)}
    return end.model_copy(update={"result": result.model_copy(update=short)})
