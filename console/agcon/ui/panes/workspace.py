"""The workspace pane: the files that changed, above the tree of all."""

from collections.abc import Hashable
from dataclasses import dataclass

from textual.message import Message

from agcon.model.text import counted, in_full
from agcon.protocol.files import ChangedFile, DirectoryEntry, FoundFile
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import Line, Span, line
from agcon.ui.state.browsing import Browsing, FileRow, Listing, MoreRow
from agcon.ui.widgets.canvas import caption
from agcon.ui.widgets.keys import bind
from agcon.ui.widgets.rows import RowList

Row = FileRow | MoreRow

_MARKS: dict[str | None, Span] = {
    "added": ("A ", "ok"),
    "modified": ("M ", "warning"),
    "deleted": ("D ", "error"),
    None: ("  ", ""),
}


class WorkspacePane(RowList[Row]):
    BINDINGS = [
        bind("enter", "choose", "open", name="workspace.open", shown=True),
        bind("d", "screen.file('diff')", "diff", name="workspace.diff", shown=True),
        bind("slash", "filter", "find", name="workspace.find", shown=True),
        bind("c", "changed_only", "changed only", name="workspace.changed_only", shown=True),
        bind("t", "screen.file('turn')", "turn", name="workspace.turn", shown=True),
        bind("D", "screen.file('diff_all')", "diff of all", name="workspace.diff_all"),
        bind("U", "screen.file('restore')", "restore", name="workspace.restore", shown=True),
        bind("e", "screen.file('edit')", "open in $EDITOR", name="workspace.edit"),
        bind("at", "screen.file('mention')", "mention in the composer", name="workspace.mention"),
        bind("s", "screen.file('save')", "save a copy", name="workspace.save"),
        bind("right", "unfold(True)"),
        bind("left", "unfold(False)"),
    ]

    @dataclass
    class Pointed(Message):
        path: str

    class Opened(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.browsing: Browsing | None = None
        self._listing: Listing | None = None
        self._linked: tuple[str, ...] = ()
        self._has_moved = False

    @property
    def file(self) -> FileRow | None:
        """None while the rows are still those from before the filter changed."""
        is_current = self._listing is not None and self._listing.needle == self.needle
        return self.current if is_current and isinstance(self.current, FileRow) else None

    def show_files(self, browsing: Browsing | None) -> None:
        if browsing is not self.browsing:
            self.browsing, self.needle, self._linked, self._has_moved = browsing, "", (), False
        listing = browsing.listing.value if browsing else None
        problem = (browsing and browsing.listing.problem) or (listing and listing.problem) or ""
        facts = ["2 Workspace"]
        if browsing and browsing.turn:
            facts.append(f"turn {browsing.turn}")
        if listing and listing.changed:
            facts.append(f"{listing.changed:,} changed")
        only = bool(browsing and browsing.changed_only)
        caption(self, title=" · ".join(facts))
        self.footnote = problem if listing and listing.rows and problem else "changed only" * only
        nothing = "Nothing matches." if self.needle else "No changes." if only else "No files."
        self.empty = problem or (nothing if listing else "Reading the files…" * bool(browsing))
        if listing is not self._listing:
            self._listing = listing
            if not self._has_moved:
                self.cursor = None
            self.show(listing.rows if listing else ())
        self.redraw()

    def link(self, paths: tuple[str, ...]) -> None:
        """Mark the files of the call that was chosen elsewhere."""
        self._linked = paths
        if paths and any(self.point_at((part, paths[0])) for part in ("changes", "tree")):
            self._has_moved = True
        self.redraw()

    def key_of(self, row: Row) -> Hashable:
        return (row.part, row.path) if isinstance(row, FileRow) else (row.part, row.path, "more")

    def matches(self, row: Row, needle: str) -> bool:
        return True  # The host does the finding.

    def line_of(self, row: Row, width: int) -> Line:
        indent = ("  " * row.depth, "")
        if isinstance(row, MoreRow):
            what = "more change" if row.part == "changes" else "more file"
            return line(indent, (f"  … {counted(row.count, what)}", "muted"))
        linked = row.path in self._linked
        style, link = ("heading", " ◆") if linked else ("", "")
        match entry := row.entry:
            case ChangedFile():
                counts = figures.line_counts(entry.added_lines, entry.removed_lines)
                name = _end_of(
                    in_full(entry.path), width - 3 - sum(len(text) for text, _ in counts)
                )
                return line(_MARKS[entry.change], (name + link, style), right=counts)
            case FoundFile():
                name = _end_of(entry.path, width - 2)
                cut = len(entry.path) - len(name)
                hits = set(entry.positions)
                letters = (
                    (in_full(c), "key" if n + cut in hits else "") for n, c in enumerate(name)
                )
                return line(_MARKS[entry.change], *letters)
            case DirectoryEntry(kind="directory"):
                unfolded = self.browsing is not None and entry.path in self.browsing.unfolded
                below = f"{entry.changes_below} changed" * (entry.changes_below > 0)
                mark = ("− " if unfolded else "+ ", "muted")
                return line(
                    indent, mark, (f"{in_full(entry.name)}/", "accent"), right=((below, "muted"),)
                )
        size = figures.size(entry.size) if entry.kind == "file" else entry.kind
        facts = _MARKS[entry.change], (size, "muted")
        return line(indent, (f"  {in_full(entry.name)}{link}", style or "muted"), right=facts)

    def moved(self) -> None:
        self._has_moved, self._linked = True, ()
        if (row := self.file) and not _is_directory(row):
            self.post_message(self.Pointed(row.path))

    def chosen(self, row: Row) -> None:
        assert self.browsing
        if self._listing is None or self._listing.needle != self.needle:
            return
        if isinstance(row, MoreRow):
            self.browsing.show_more(row)
        elif _is_directory(row):
            self.action_unfold(row.path not in self.browsing.unfolded)
        else:
            self.post_message(self.Opened())

    def filtered(self) -> None:
        if self.browsing:
            self.browsing.needle, self._has_moved = self.needle, False
            self.browsing.listing.hurry()

    def action_unfold(self, unfold: bool) -> None:
        if not (self.browsing and (row := self.file) and row.part == "tree"):
            return
        self._has_moved = True
        if _is_directory(row) and unfold != (row.path in self.browsing.unfolded):
            self.browsing.unfolded ^= {row.path}
            self.browsing.listing.hurry()
        elif not unfold:
            self.point_at(("tree", row.path.rpartition("/")[0]))

    def action_changed_only(self) -> None:
        if self.browsing:
            self.browsing.changed_only = not self.browsing.changed_only
            self.browsing.listing.hurry()


def _is_directory(row: FileRow) -> bool:
    return isinstance(row.entry, DirectoryEntry) and row.entry.is_directory


def _end_of(path: str, room: int) -> str:
    """A file's name says more than its folders do."""
    return path if len(path) <= room else f"…{path[1 - max(room, 2) :]}"
