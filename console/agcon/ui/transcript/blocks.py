"""A timeline as the blocks of a viewport. An entry is laid out again only when it changes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from agcon.model.base import EntryId
from agcon.model.entries import Entry, MessageEntry, ModelCallEntry, TextEntry, ToolEntry
from agcon.model.summary import Summary
from agcon.ui.paint.pieces import BLANK, Line, Patch, Piece, line
from agcon.ui.state.reading import Reading
from agcon.ui.transcript.entries import entry_pieces, folded, is_plan
from agcon.ui.transcript.sequences import joined
from agcon.ui.transcript.splitter import GAP, Splitter
from agcon.ui.transcript.tools import status, tool_pieces

LAYOUTS_KEPT = 300
UNREAD_LINE = Line((("── ", "warning"), ("new ", "urgent")), filler=("─", "warning"))
_OPERATOR = ""
"""The speaker of the operator's messages. No agent has this id."""


@dataclass
class _Layout:
    entry: Entry
    made_from: Hashable = None
    pieces: Sequence[Piece] = ()
    body: Sequence[Piece] = ()
    parts: list[range] | None = None
    splitter: Splitter = field(default_factory=Splitter)


class TranscriptBlocks:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.summary: Summary | None = None
        self.toggled: set[EntryId] = set()
        self.first_unread: int | None = None
        """The position of the entry that has the unread line above it."""
        self._layouts: dict[EntryId, _Layout] = {}

    @property
    def entries(self) -> list[Entry]:
        return self.reading.timeline.entries

    @property
    def more_after(self) -> bool:
        return self.reading.more_after

    def __len__(self) -> int:
        return len(self.entries)

    def __bool__(self) -> bool:
        """A conversation is there even before its first page is."""
        return True

    def position(self, index: int) -> int:
        return self.entries[index].position

    def index_of(self, position: int) -> int:
        return self.reading.timeline.index_of(position)

    def entry_at(self, position: int) -> Entry | None:
        index = self.index_of(position)
        found = self.entries[index : index + 1]
        return found[0] if found and found[0].position == position else None

    def pieces(self, index: int) -> Sequence[Piece]:
        return self._layout(index).pieces

    def body(self, entry: Entry) -> Sequence[Piece]:
        """Its pieces as they show now, without those that only set it off from the one before."""
        return self._layout(self.index_of(entry.position)).body

    def lead_length(self, entry: Entry) -> int:
        layout = self._layout(self.index_of(entry.position))
        return len(layout.pieces) - len(layout.body)

    def whole_body(self, entry: Entry) -> Sequence[Piece]:
        """As it would show with nothing folded away."""
        if (entry.id in self.toggled) != is_plan(entry) or _is_prose(entry):
            return self.body(entry)
        return self._body(_Layout(entry), unfolded=not is_plan(entry))

    def unfold(self, entry: Entry) -> None:
        if is_plan(entry):
            self.toggled.discard(entry.id)
        else:
            self.toggled.add(entry.id)

    def parts(self, entry: Entry) -> list[range]:
        """The pieces of each paragraph, code block or diff."""
        layout = self._layout(self.index_of(entry.position))
        if layout.parts is None:
            layout.parts = _parts(layout.body)
        return layout.parts

    def _layout(self, index: int) -> _Layout:
        entry = self.entries[index]
        layout = self._layouts.pop(entry.id, None)
        if layout is None or layout.entry is not entry:
            layout = _Layout(entry)
        self._layouts[entry.id] = layout
        if len(self._layouts) > LAYOUTS_KEPT:
            del self._layouts[next(iter(self._layouts))]
        lead, unfolded = self._lead(index), entry.id in self.toggled
        made_from = (entry.seq, lead, unfolded, self._unstored(entry))
        if made_from != layout.made_from:
            layout.body = body = self._body(layout, unfolded=unfolded)
            layout.parts = None
            layout.made_from, layout.pieces = made_from, joined(lead, body) if body else ()
        return layout

    def _body(self, layout: _Layout, *, unfolded: bool) -> Sequence[Piece]:
        match entry := layout.entry:
            case TextEntry(channel="reasoning"):
                live = entry is self.entries[-1]
                return folded("thinking", entry.text, unfolded=unfolded, latest=live)
            case TextEntry():
                pieces = layout.splitter.pieces(entry.text)
                if self._broke_off(entry):
                    return joined(pieces, [line(("… this reply broke off", "warning"))])
                return pieces
            case ToolEntry():
                return tool_pieces(entry, status(entry, self.summary), unfolded=unfolded)
        return entry_pieces(entry, unfolded=unfolded)

    def _unstored(self, entry: Entry) -> Hashable:
        """Whatever changes how an entry looks without changing its `seq`."""
        match entry:
            case TextEntry():
                return len(entry.text), self._broke_off(entry), entry is self.entries[-1]
            case ToolEntry(result=None):
                return entry.tail, status(entry, self.summary)
        return None

    def _broke_off(self, entry: TextEntry) -> bool:
        call = self.reading.timeline.get(entry.model_call) if entry.model_call else None
        return isinstance(call, ModelCallEntry) and not call.inferred and call.error is not None

    def _lead(self, index: int) -> tuple[Piece, ...]:
        lead = self._spacing(index)
        if self.entries[index].position != self.first_unread:
            return lead
        return UNREAD_LINE, *(piece for piece in lead if piece != BLANK)

    def _spacing(self, index: int) -> tuple[Piece, ...]:
        """Space where the speaker or the kind of text changes, and the name of a new agent."""
        entry = self.entries[index]
        if (speaker := _speaker(entry)) is None:
            return ()
        earlier = (self.entries[number] for number in reversed(range(index)))
        before = next((one for one in earlier if _speaker(one) is not None), None)
        space = (BLANK,) if before or self.reading.more_before else ()
        if speaker == _OPERATOR:
            return space
        if before is None or _speaker(before) != speaker:
            return *space, line((speaker, "speaker"))
        return space if _is_prose(entry) or _is_prose(before) else ()


def _parts(body: Sequence[Piece]) -> list[range]:
    parts, start = [], 0
    for number, piece in enumerate(body):
        if piece is GAP or isinstance(piece, Patch) != isinstance(body[start], Patch):
            parts.append(range(start, number))
            start = number + (piece is GAP)
    return [part for part in (*parts, range(start, len(body))) if part]


def _speaker(entry: Entry) -> str | None:
    match entry:
        case MessageEntry(origin="operator"):
            return _OPERATOR
        case ToolEntry():
            return entry.agent
        case TextEntry() if not entry.text.isspace():
            return entry.agent
    return None


def _is_prose(entry: Entry) -> bool:
    return isinstance(entry, TextEntry) and entry.channel == "text"
