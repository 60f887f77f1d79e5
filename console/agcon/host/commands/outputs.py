"""A tool call's whole output, read and searched as a file is."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from agcon.host.workspace import encodings
from agcon.host.workspace.root import in_words, open_regular
from agcon.host.workspace.searching import search
from agcon.host.workspace.windows import Text
from agcon.model.base import Frozen
from agcon.model.entries import ToolEntry
from agcon.protocol.files import ReadOutput, SearchOutput


def answer(entry: ToolEntry, query: ReadOutput | SearchOutput) -> Frozen:
    """It blocks."""
    with in_words("read", "the output"), _opened(entry) as output:
        if isinstance(query, SearchOutput):
            return search(output, query)
        return output.window("", query.start, query.end, query.length, align=query.align)


@contextlib.contextmanager
def _opened(entry: ToolEntry) -> Iterator[Text]:
    """Always as text: a stray zero byte must not hide the rest."""
    if entry.output_file and Path(entry.output_file).exists():
        with open_regular(entry.output_file) as file:
            yield Text(file, encodings.UTF8)
        return
    with tempfile.TemporaryFile() as file:
        file.write(entry.result.output.encode() if entry.result else b"")
        file.flush()
        yield Text(file, encodings.UTF8)
