"""One tool call of pi's, as agcon records it."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from agcon.model.base import EntryId, JsonObject, new_entry_id
from agcon.model.diffs import file_diff
from agcon.model.text import one_line
from agcon.model.values import FileDiff, ToolCall, ToolResult
from agcon.runtimes.arguments import as_arguments
from agcon.runtimes.attachments import Save, saved
from agcon.runtimes.pi import wire
from agcon.runtimes.results import diff_of

READERS = ("read", "grep", "find", "ls")
# pi expands these, and tries other spellings of a name that it cannot find.
_EXPANDED = re.compile(r"^(@|~|file://)|[^\S ]")
_RESPELT = re.compile(r"[^ -~]|'| [ap]m\.", re.I)


@dataclass
class Call:
    provider_id: str
    name: str
    arguments: JsonObject
    model_call: EntryId | None
    id: EntryId = field(default_factory=new_entry_id)
    builtin: bool = False
    nested: bool = False
    owned: bool = False
    proposed: bool = False
    cleared: bool = False
    started: bool = False
    diff: FileDiff | None = None

    @property
    def read_only(self) -> bool:
        return self.builtin and self.name in READERS

    def describe(self) -> ToolCall:
        names = ("command", "pattern", "path", "question", "target")
        titles = (self.arguments.get(name) for name in names)
        return ToolCall(
            name=one_line(self.name, 100),
            arguments=as_arguments(self.arguments),
            title=one_line(next((title for title in titles if isinstance(title, str)), ""), 500),
            model_call=self.model_call,
            provider_id=self.provider_id,
            read_only=self.read_only,
            owned=self.owned,
        )

    def reads_inside(self, workspace: str) -> bool:
        """Whether it does no more than read in the workspace, links resolved."""
        name = self.arguments.get("path", ".")
        if not self.read_only or not isinstance(name, str) or _EXPANDED.search(name):
            return False
        try:
            path = Path(os.path.normpath(Path(workspace, name)))  # As pi does, before any link.
            if _RESPELT.search(name) and not path.exists():
                return False
            return path.resolve().is_relative_to(Path(workspace).resolve())
        except (OSError, ValueError, RuntimeError):
            return False

    def expect(self, change: wire.Change | None, workspace: str) -> None:
        self.diff = None
        if change:
            self.diff = file_diff(_relative(change.path, workspace), change.before, change.after)

    def result(self, end: wire.ToolFinished, workspace: str, save: Save) -> ToolResult:
        output = "\n".join(
            saved(part.data, part.mime_type, save) if part.data else part.text
            for part in end.result.content
        )
        whole, diff = None, self.diff
        match end.result.details if self.builtin else None:
            case {"fullOutputPath": str(file)}:
                whole = file
            # An earlier call of the same reply may have changed the file since the preview.
            case {"patch": str(patch)}:
                path = diff.path if diff else _relative(str(self.arguments.get("path")), workspace)
                diff = diff_of(patch[patch.find("\n@@") + 1 :], path, path)
        return ToolResult(
            outcome="error" if end.is_error else "ok",
            output=output,
            output_file=whole,
            diffs=(diff,) if diff and diff.patch and not end.is_error else (),
        )


def _relative(path: str, workspace: str) -> str:
    for root in (Path(workspace), Path(workspace).resolve()):
        if Path(path).is_relative_to(root):
            return str(Path(path).relative_to(root))
    return path
