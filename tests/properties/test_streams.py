"""What is shown of a reply does not depend on the pieces that it came in."""

import contextlib
import io

from hypothesis import given
from hypothesis import strategies as st

from agcon.cli.narration import Narrator
from agcon.model.timeline import Timeline
from agcon.ui.widgets.viewport import Viewport
from tests.model.stories import Story
from tests.support.fuzzing import chunkings, examples, made_of
from tests.ui.test_painting import PAINTER
from tests.ui.test_spots import Page

TEXTS = made_of(
    *("word ", "\n", "\n\n", "\r", "\r\n", "```", "~~~", "- ", "1. ", "    ", "# ", "> ", "**"),
    *("|a|b|\n", "|-|-|\n", "[b]", "漢", "e\u0301", "\x1b", "\x1b[2J", "\x1b[1 q", "\x1b[31m"),
    *("\x1b]0;title\x07", "\x1b]52;c;eA==\x1b\\", "\x1b]", "\x07"),
).filter(bool)


def records_of(pieces):
    story = Story()
    story.reply(*pieces)
    return [record for record in story.records if record.event.type.startswith("text_")]


def on_screen(records, width):
    """Drawn after each record, so that whatever is cached along the way counts."""
    (entry,) = (timeline := Timeline.replay(records[:1])).entries
    blocks = Page(entry).blocks
    for record in records:
        timeline.apply(record)
        rows = Viewport(blocks, lambda piece: PAINTER.paint(piece, width), follows=False).rows(200)
    return [list(row.strip) for row in rows]


def printed(records):
    narrator = Narrator()
    with contextlib.redirect_stdout(io.StringIO()) as out:
        for record in records:
            narrator.tell(record, stored=False)
        narrator.end_text()
    return out.getvalue()


@given(TEXTS, st.integers(8, 40), st.data())
def test_the_transcript_draws_the_same_rows(text, width, data):
    pieces = data.draw(chunkings(text))

    assert on_screen(records_of(pieces), width) == on_screen(records_of([text]), width)


@examples(200)
@given(TEXTS, st.data())
def test_the_command_line_prints_the_same_text(text, data):
    assert printed(records_of(data.draw(chunkings(text)))) == printed(records_of([text]))
