"""The search index, on a real log but with no host."""

import contextlib
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agcon.model import events as ev
from agcon.model.base import new_conversation_id
from agcon.model.values import ToolCall
from agcon.store import ledger, log, schema, snapshots
from agcon.store.search import finding, index, shards
from agcon.store.search.matching import searchable
from tests.model.stories import Story


class Shelf:
    def __init__(self, folder):
        self.log = schema.connect(folder / "log.sqlite")
        self.log.execute("PRAGMA synchronous = OFF")
        snapshots.refresh(self.log)
        ledger.refresh(self.log)
        self.index = index.connect(folder / "search.sqlite")

    def store(self, story, *, one_by_one=False):
        """One by one, every record is indexed before the next is stored."""
        name, head = new_conversation_id(), log.head(self.log)
        story.records = [
            record.model_copy(update={"conversation": name, "seq": head + number})
            for number, record in enumerate(story.records, 1)
        ]
        snapshot = snapshots.Snapshot.of(story.state, {})
        for batch in [[one] for one in story.records] if one_by_one else [story.records]:
            log.append(self.log, log.Batch(batch, snapshots=[snapshot]))
            while index.advance(self.index, self.log) < log.head(self.log):
                pass
        return name

    def find(self, *question, **more):
        return finding.find(self.index, self.log, finding.Question(*question, **more))

    def matches(self, *question):
        return [found.line.match for found in self.find(*question)]

    def blocks(self):
        """The bytes of each trigram table."""
        return [
            b"".join(row[0] for row in self.index.execute(f"SELECT block FROM trigrams_{n}_data"))
            for n in shards.upto(index.cursor(self.index))
        ]

    def close(self):
        self.index.close()
        self.log.close()


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BITS", 4)
    with contextlib.closing(Shelf(tmp_path)) as made:
        yield made


def saying(*texts):
    story = Story()
    for text in texts:
        story.say(text)
    return story


LITERALS = ['"', '"a b"', "a*", "-x", "NEAR(a b)", "a OR b", "%", "_", "^y", "tag:", "\\", "'"]
LITERALS += ["字", "漢字", "数据库", "🙂", "👩‍💻", "é", "  ", "z"]


def test_any_text_is_a_query_and_is_taken_literally(shelf):
    shelf.store(saying("a b ab", *(f"<{text}>" for text in LITERALS)))

    for text in LITERALS:
        holders = [f"<{other}>" for other in reversed(LITERALS) if text in other]
        assert ["".join(found.line) for found in shelf.find(text)] == holders
    assert shelf.find("") == shelf.find("a AND b") == []


@pytest.mark.parametrize(
    ("text", "query", "line"),
    [
        ("Große STRASSE, ÉTÉ.", "été", ("Große STRASSE, ", "ÉTÉ", ".")),
        ("Große Mauer", "GROSSE", ("", "Große", " Mauer")),
        (unicodedata.normalize("NFD", "où café!"), "CAFÉ", ("ou\u0300 ", "cafe\u0301", "!")),
        ("İİ ΟΔΟΣ", "οδος", ("İİ ", "ΟΔΟΣ", "")),
        ("a\0b", "\0", ("a", r"\x00", "b")),
        ("one\n\x1b[31merror\x1b[0m: full\ntwo", "error: f", ("", "error: f", "ull")),
        ("ends with 字", "字", ("ends with ", "字", "")),
        ("café", "cafe", None),
    ],
)
def test_a_hit_shows_the_text_as_it_was_written(shelf, text, query, line):
    shelf.store(saying(text))

    assert [found.line for found in shelf.find(query)] == ([line] if line else [])


@given(
    chunks=st.lists(st.text('aAb "é字\n', min_size=1, max_size=90), min_size=1, max_size=5),
    one_by_one=st.booleans(),
    data=st.data(),
)
def test_a_text_is_found_by_just_what_it_holds_however_it_was_cut(
    shelf, monkeypatch, chunks, one_by_one, data
):
    monkeypatch.setattr(index, "PIECE_CHARACTERS", 25)
    monkeypatch.setattr(index, "LEAD_CHARACTERS", finding.KEY_CHARACTERS)
    story, whole = Story(), "".join(chunks)
    story.reply(*chunks)
    name = shelf.store(story, one_by_one=one_by_one)
    start = data.draw(st.integers(0, len(whole) - 1))
    held = whole[start : data.draw(st.integers(start + 1, len(whole)))]

    for query in (held, held + "b", "A" + held):
        assert len(shelf.find(query, name)) == (searchable(query) in searchable(whole))


@pytest.mark.parametrize("query", ["needle", "ne"])
@pytest.mark.parametrize("rare", [2, 100])
def test_pages_in_either_direction_hold_each_entry_once(shelf, monkeypatch, query, rare):
    monkeypatch.setattr(finding, "RARE_OCCURRENCES", rare)
    shelf.store(saying("needle elsewhere"))
    story = saying("needle 1", "hay", "needle " * 2_000)
    story.reply(calls=[("grep needle", "needle"), ("ls", "a needle")])
    name = shelf.store(story, one_by_one=True)

    def walk(forward):
        seen = []
        while page := shelf.find(query, name, seen[-1] if seen else None, forward, 3):
            seen += [found.opening.seq for found in page]
        return seen

    assert len(walk(True)) == 4
    assert walk(True) == sorted(walk(True)) == walk(False)[::-1]
    assert shelf.find(query, name, 2**63 - 1, True) == shelf.find(query, name, -5) == []


def test_a_chunk_adds_only_itself_to_the_index(shelf):
    story = Story()
    story.reply("x" * 100_000, *["chunk "] * 20)
    shelf.store(story, one_by_one=True)

    written, last = shelf.index.execute(
        "SELECT sum(length(text)), max(stop) FROM pieces"
    ).fetchone()
    assert last == 100_120
    assert written < 110_000


@pytest.mark.parametrize("one_by_one", [False, True])
def test_a_revised_call_and_a_new_title_replace_the_old(shelf, one_by_one):
    story = saying("hello")
    call = story.add(ev.ToolProposed(call=ToolCall(name="run", arguments={"path": "draft"})))
    arguments = {"env": [{"dir": 'C:\\"x"'}], "port": 8080}
    story.add(ev.ToolRevised(id=call, call=ToolCall(name="run", arguments=arguments)))
    story.add(ev.Renamed(title="First name"))
    story.add(ev.Renamed(title="Second name"))
    name = shelf.store(story, one_by_one=one_by_one)

    assert shelf.find("draft") == shelf.find("story") == shelf.find("name", name) == []
    assert [found.line for found in shelf.find("name")] == [("Second ", "name", "")]
    assert shelf.matches('c:\\"x"') + shelf.matches("8080") == ['C:\\"x"', "8080"]


def test_a_title_is_no_second_hit_for_the_message_that_it_was_made_from(shelf):
    told, untold = shelf.store(saying("story")), shelf.store(saying("other"))

    found = [(one.opening.conversation, one.opening.event.type) for one in shelf.find("story")]

    assert found == [(untold, "conversation_created"), (told, "message_delivered")]


def test_an_index_of_another_version_or_log_is_not_used(shelf, tmp_path, monkeypatch):
    shelf.store(saying("needle"))
    assert index.is_of(shelf.index, shelf.log)
    shelf.log.execute("DELETE FROM events WHERE seq > 2")
    assert not index.is_of(shelf.index, shelf.log)

    shelf.index.close()
    monkeypatch.setattr(index, "VERSION", "next")
    shelf.index = index.connect(tmp_path / "search.sqlite")

    assert index.cursor(shelf.index) == 0


def test_a_file_that_is_no_index_is_replaced(tmp_path):
    (tmp_path / "search.sqlite").write_bytes(b"not a database" * 100)

    with contextlib.closing(Shelf(tmp_path)) as shelf:
        shelf.store(saying("needle"))
        assert shelf.matches("needle") == ["needle"]


def test_a_forgotten_conversation_leaves_no_trigram(shelf):
    kept, gone = shelf.store(saying("kept")), shelf.store(saying("漢字語"))

    index.forget(shelf.index, [gone])

    assert "字語".encode() not in b"".join(shelf.blocks())
    assert (shelf.find("漢字語"), shelf.matches("kept", kept)) == ([], ["kept"])


def test_forgetting_rewrites_only_the_stretches_that_ever_held_the_text(shelf):
    shelf.store(saying(*["earlier"] * 20), one_by_one=True)
    story = saying("hello")
    for title in ("漢字語", "Last"):
        for _ in range(40):
            story.add(ev.ArchivedSet(archived=False))
        story.add(ev.Renamed(title=title))
    gone = shelf.store(story, one_by_one=True)
    before = shelf.blocks()

    index.forget(shelf.index, [gone])

    assert "字語".encode() in b"".join(before)
    assert "字語".encode() not in b"".join(shelf.blocks())
    assert shelf.blocks()[0] == before[0]
    assert len(shelf.find("earlier")) == len(shelf.find("ea")) == 20
