"""Files carry the data: a large result is saved, and the model gets its path and both ends."""

from pathlib import Path

from agcon.model.base import EntryId, storable
from agcon.model.masking import Mask
from agcon.model.values import ToolResult
from agcon.runtimes.output import RESULT_CHARACTERS


def bounded(call: EntryId, result: ToolResult, folder: Path, mask: Mask) -> ToolResult:
    """It blocks. Secrets go first, so that no cut can split one."""
    text = mask.text(storable(result).output)
    if len(text) <= RESULT_CHARACTERS:
        return result.model_copy(update={"output": text})
    path, half, data = folder / f"{call}.out", RESULT_CHARACTERS // 2, text.encode()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:  # The call has happened, so it still has to have its result.
        where, file = f"It could not be saved: {error.strerror}", None
    else:
        where, file = f"All {len(data):,} bytes are in {path}", str(path)
    output = f"{text[:half]}\n[… The middle is left out. {where} …]\n{text[-half:]}"
    return result.model_copy(update={"output": output, "output_file": file})
