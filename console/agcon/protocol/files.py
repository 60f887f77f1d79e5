"""What a client can ask about a conversation's files, and the replies.

A path is relative to the workspace, with `/` between its parts, and `""` is the workspace itself.
A byte of a name that is not UTF-8 is written `\\xNN`. Turns are numbered from 1, and where a
command's `turn` is None it is about the whole conversation: its start against the files now.
"""

import base64
from typing import Annotated, Literal

from pydantic import Field

from agcon.model.base import ConversationId, EntryId, Frozen
from agcon.model.summary import Summary
from agcon.protocol.base import About, Returns
from agcon.protocol.results import Window

CHUNK_BYTES = 2**20

Mark = Literal["added", "modified", "deleted"]
Offset = Annotated[int, Field(ge=0, lt=2**63)]


class DirectoryEntry(Frozen):
    name: str
    path: str
    kind: Literal["file", "directory", "link", "special"]
    """A link is never a directory, whatever it points to."""
    size: int = 0
    change: Mark | None = None
    """Deleted files are listed too, and so are the directories that held them."""
    changes_below: int = 0

    @property
    def is_directory(self) -> bool:
        return self.kind == "directory"


class Directory(Frozen):
    entries: tuple[DirectoryEntry, ...] = ()
    """Directories first, then by name."""
    total: int = 0
    problem: str | None = None
    """Why this is empty or incomplete."""


class ChangedFile(Frozen):
    path: str
    change: Mark
    size: int = 0
    added_lines: int | None = None
    removed_lines: int | None = None
    note: str | None = None
    """Why there are no lines to count or show: "Binary file.", "No baseline: …"."""
    restorable: bool = True


class ChangedFiles(Frozen):
    files: tuple[ChangedFile, ...] = ()
    """By path. There are fewer than were asked for if they take long to count."""
    total: int = 0
    problem: str | None = None


class Patch(ChangedFile):
    text: str = ""
    """A unified diff. `note` says why if it is empty or cut short."""


class Diff(Frozen):
    patches: tuple[Patch, ...] = ()
    """By path. There are fewer than were asked for if they are large."""
    total: int = 0
    problem: str | None = None


class FoundFile(Frozen):
    path: str
    positions: tuple[int, ...]
    """The characters of `path` that matched."""
    size: int = 0
    change: Mark | None = None


class FoundFiles(Frozen):
    files: tuple[FoundFile, ...] = ()
    """The best first."""
    total: int = 0
    problem: str | None = None


class Turn(Frozen):
    execution: EntryId
    number: int
    prompt: str
    """Its first line."""
    started_at: float
    changed_files: int | None
    """None if no snapshot of it is kept."""


class Turns(Frozen):
    turns: tuple[Turn, ...] = ()


class CallFiles(Frozen):
    paths: tuple[str, ...] = ()
    turn: int | None = None
    inferred: bool = False
    """The call reported no diffs, so these are the files that changed while it ran."""


class FileCall(Frozen):
    call: EntryId
    conversation: ConversationId
    """The one that was asked about, or a child of it."""
    turn: int
    tool: str
    title: str
    inferred: bool


class FileCalls(Frozen):
    calls: tuple[FileCall, ...] = ()
    """The oldest first."""


class RestorePlan(Frozen):
    path: str
    action: Literal["rewrite", "recreate", "delete", "nothing"]
    patch: Patch | None
    """From the file as it is to the file as it would be."""
    conflict: str | None
    """The outside change that restoring would lose. With one, `RestoreFile` needs `force`."""
    version: str
    """Names the file's present state."""


class FileWindow(Window):
    path: str
    encoding: str | None
    """`utf-8`, `utf-16-le`, `utf-16-be`, `utf-32-le`, `utf-32-be` or `latin-1`. None if binary."""
    description: str
    """Such as "UTF-16 text" or "PNG image"."""
    more: bool
    """Whether reading on from `end` would give more now."""
    line: int | None
    """The number of the line at `start`. None far into a large file."""
    version: str
    """Differs once the file is written to or replaced."""
    problem: str | None = None
    """Why this copy of a served file may be out of date."""


class Match(Frozen):
    start: int
    end: int


class SearchResult(Frozen):
    match: Match | None
    """In bytes."""
    resume: int | None
    """With no match yet: the `start` for searching on. None once the file's edge is reached."""


class Chunk(Frozen):
    base64: str
    size: int
    """Of the whole file."""
    version: str
    """Up to its first `-`, it differs only once the file is replaced."""
    problem: str | None = None
    """As in `FileWindow`."""

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.base64)

    def continues(self, first: "Chunk") -> bool:
        """Whether it is of the same file as an earlier chunk, unchanged or only grown."""
        same_file = self.version.partition("-")[0] == first.version.partition("-")[0]
        return self.version == first.version or (same_file and self.size > first.size)


class Scoped(About):
    turn: int | None = Field(default=None, ge=1)


class Paged(Scoped):
    offset: Offset = 0
    limit: int = Field(default=500, gt=0, le=5_000)


class ListDirectory(Paged, Returns[Directory]):
    type: Literal["list_directory"] = "list_directory"
    path: str = ""


class ListChanges(Paged, Returns[ChangedFiles]):
    type: Literal["list_changes"] = "list_changes"
    path: str = ""
    """Only this file, or what lies below this directory."""


class ShowDiff(Paged, Returns[Diff]):
    type: Literal["show_diff"] = "show_diff"
    path: str = ""
    """Only this file, or what lies below this directory."""


class FindFiles(Scoped, Returns[FoundFiles]):
    """Paths that hold the letters of `text` in order, in either case."""

    type: Literal["find_files"] = "find_files"
    text: str = Field(max_length=200)
    path: str = ""
    changed: bool = False
    """Look among the changed files only."""
    limit: int = Field(default=50, gt=0, le=1_000)


class ListTurns(About, Returns[Turns]):
    type: Literal["list_turns"] = "list_turns"


class ListCallFiles(About, Returns[CallFiles]):
    type: Literal["list_call_files"] = "list_call_files"
    call: EntryId


class ListFileCalls(Scoped, Returns[FileCalls]):
    type: Literal["list_file_calls"] = "list_file_calls"
    path: str


class Stretch(About):
    """The window at `start`, or the one that stops at `end`. Neighbours join with no overlap."""

    start: int = Field(default=0, gt=-(2**63), lt=2**63)
    """In bytes. A negative one counts from the end, and moves on to the start of a line."""
    end: Offset | None = None
    align: bool = False
    """For a jump: move `start` back to the start of its line."""
    length: int = Field(default=128 * 1024, ge=16, le=CHUNK_BYTES)


class ReadFile(Stretch, Returns[FileWindow]):
    type: Literal["read_file"] = "read_file"
    path: str


class ReadOutput(Stretch, Returns[FileWindow]):
    """Of a tool call, running or ended."""

    type: Literal["read_output"] = "read_output"
    call: EntryId


class Search(About):
    """The first match at or after `start`, or the last that begins before it.

    The text is literal. Case matters only if it has a capital.
    """

    text: str = Field(min_length=1, max_length=1_000)
    start: Offset = 0
    backward: bool = False


class SearchFile(Search, Returns[SearchResult]):
    type: Literal["search_file"] = "search_file"
    path: str


class SearchOutput(Search, Returns[SearchResult]):
    type: Literal["search_output"] = "search_output"
    call: EntryId


class ReadBytes(About, Returns[Chunk]):
    type: Literal["read_bytes"] = "read_bytes"
    path: str
    start: Offset = 0
    length: int = Field(default=CHUNK_BYTES, gt=0, le=CHUNK_BYTES)


class PlanRestore(Scoped, Returns[RestorePlan]):
    """What `RestoreFile` would do."""

    type: Literal["plan_restore"] = "plan_restore"
    path: str


class RestoreFile(Scoped, Returns[Summary]):
    """Put a file back as it was before a turn, or before the conversation."""

    type: Literal["restore_file"] = "restore_file"
    path: str
    force: bool = False
    version: str | None = None
    """Of the plan that the operator confirmed. If the file has changed since, even force fails."""


Reading = ReadFile | SearchFile | ReadBytes
Linking = ListTurns | ListCallFiles | ListFileCalls
FileQuery = ListDirectory | ListChanges | ShowDiff | FindFiles | Linking | Reading | PlanRestore
