import contextlib

import pytest

from agcon.host.recording.abridging import ANSWER_CHARACTERS, LastText, unabridged
from agcon.model import events as ev
from agcon.model.summary import summarise
from agcon.store import ledger, log, schema
from tests.model.stories import Story
from tests.support.model_server import Reply

pytestmark = pytest.mark.shared_host

LONG = "é word\n" * (ANSWER_CHARACTERS // 6) + "end"


def test_a_very_long_answer_is_stored_once_cut_in_lists_and_whole_elsewhere(agcon, model):
    agcon.configure(a={})
    model.script(Reply(LONG))

    ended = agcon("run", "go")

    assert ended["answer"] == agcon("show", ended["id"])["answer"] == LONG
    assert agcon("rename", ended["id"], "Long")["answer"] == LONG
    assert "answer_in" not in ended
    (listed,) = (one["answer"] for one in agcon("ls") if one["id"] == ended["id"])
    assert f"{len(LONG) - ANSWER_CHARACTERS:,} characters left out" in listed
    assert listed.endswith("word\nend")
    events = agcon.events(ended["id"])
    texts = [one for one in events if one["type"] in ("text_started", "text_appended")]
    assert "".join(one["text"] for one in texts) == LONG
    (ending,) = (one for one in events if one["type"] == "execution_ended")
    assert (ending["answer"], ending["answer_in"]) == (listed, texts[0]["id"])


@pytest.mark.parametrize(
    ("parts", "answer", "is_named"),
    [
        ([LONG], LONG, True),
        ([" ", "\n" + LONG[:7], LONG[7:], " ", "\n"], LONG, True),
        ([LONG], f"\n{LONG}\n", True),
        ([LONG[:6], LONG[7:]], LONG, False),
        ([LONG, "."], LONG, False),
        ([LONG], LONG + " " * ANSWER_CHARACTERS, False),
        (["short"], "short", False),
    ],
    ids=["same", "spaced text", "spaced answer", "inner space", "longer", "blank end", "short"],
)
def test_an_ending_names_only_a_text_that_gives_its_answer_back(tmp_path, parts, answer, is_named):
    story, last = Story(), LastText()
    events = [ev.TextStarted(id="t", channel="text", text=parts[0])]
    events += [ev.TextStarted(id="r", channel="reasoning", text="hm")]
    for number, part in enumerate(parts[1:], 1):
        events += [ev.TextAppended(id="t", offset=len("".join(parts[:number])), text=part)]
        events += [ev.TextAppended(id="r", offset=1 + number, text="m")]
    events += [ev.ExecutionEnded(id=story.state.turn.id, state="completed", answer=answer)]

    for event in events:
        story.add(last.as_stored(event))

    summary = summarise(story.state, {}, {})
    assert summary.answer_in == ("t" if is_named else None)
    with contextlib.closing(schema.connect(tmp_path / "log.sqlite")) as db:
        ledger.refresh(db)
        log.append(db, log.Batch(story.records))
        assert unabridged(db, summary).answer == answer
        db.execute("DELETE FROM events WHERE type = 'text_appended'")
        assert unabridged(db, summary).answer in (answer, summary.answer)
