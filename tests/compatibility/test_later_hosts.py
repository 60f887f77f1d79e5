"""A client reads what a later host adds: keys, states, kinds, actions, events and entries."""

import json

import pytest
from pydantic import ValidationError

from agcon.model import events as ev
from agcon.model.inbox import Item
from agcon.model.summary import summarise
from agcon.protocol import frames, results
from agcon.protocol.tolerance import tolerantly
from tests.model.stories import Story


@pytest.fixture
def story():
    story = Story()
    about = {"id": "i", "conversation": "c", "agent": "a", "title": "t", "opened_at": 1}
    story.add(ev.ItemOpened(id="i", item=Item(kind="loop", actions=("stop", "steer"), **about)))
    return story


def later(value, **words):
    """Its JSON with other words, and a new key in every object."""
    text = value.model_dump_json()
    for old, new in words.items():
        text = text.replace(f'"{old}"', f'"{new}"')
    return json.loads(text, object_hook=lambda keys: keys and keys | {"novelty": 1})


def test_a_new_state_kind_and_action_reach_the_reader_as_they_came(story):
    summary = summarise(story.state, {"c": story.state}, {})
    changed = frames.Changed(conversations=(summary,), today_usd=0)
    sent = later(changed, waiting="dozing", loop="riddle", steer="nudge")

    (read,) = frames.parse_host_frame(json.dumps(sent)).conversations

    printed = read.model_dump(mode="json")
    (item,) = printed["inbox"]
    assert (printed["state"], item["kind"], item["actions"]) == (
        "dozing",
        "riddle",
        ["stop", "nudge"],
    )


def test_a_new_event_keeps_its_place_and_says_that_it_cannot_be_read(story):
    sent = later(results.Records(records=story.records), execution_started="dawned", loop="riddle")

    created, new, opened = tolerantly(results.Records, sent).records

    assert (created, new.seq, new.event.level) == (story.records[0], 2, "warning")
    assert new.event.text == "Upgrade agcon to read this: the host has recorded 'dawned' here."
    assert opened.event.item.kind == "riddle"


def test_so_does_a_new_entry(story):
    sent = later(results.Page(entries=story.entries, more=False), loop="riddle")
    sent["entries"][0]["kind"] = "picture"

    new, item = tolerantly(results.Page, sent).entries

    assert (new.id, new.position, item.item.kind) == (story.entries[0].id, 2, "riddle")
    assert "'picture'" in new.event.text


def test_no_other_word_is_guessed(story):
    story.reply(calls=[("ls", "x")])

    with pytest.raises(ValidationError, match="outcome"):
        tolerantly(results.Records, later(results.Records(records=story.records), ok="halfway"))
