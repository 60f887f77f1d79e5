from hypothesis import given
from hypothesis import strategies as st

from agcon.model import events as ev
from agcon.model.brief import write_brief
from agcon.model.conversation import Conversation
from agcon.model.entries import ModelCallEntry
from agcon.model.history import text_of, visible_history
from agcon.model.timeline import Timeline
from agcon.model.usage import Tokens
from tests.model.stories import Story, draw_repair, stories


@given(stories())
def test_a_snapshot_at_every_record_leads_to_the_same_state_as_a_replay(story):
    first, *rest = story.records
    state, unbroken = Conversation.created_by(first), Conversation.created_by(first)

    for record in rest:
        state = Conversation.model_validate_json(state.model_dump_json())
        state.apply(ev.Record.model_validate_json(record.model_dump_json()))
        unbroken.apply(record)

        assert state.model_dump() == unbroken.model_dump()


@given(stories(), st.data())
def test_folding_live_equals_a_replay_whatever_comes_early_or_twice(story, data):
    page = data.draw(st.integers(0, len(story.records)))
    cursor = data.draw(st.integers(0, page))
    view = Timeline(Timeline.replay(story.records[:page]).entries)

    for record in story.records[cursor:]:
        if isinstance(text := record.event, ev.TextAppended):
            early = text.model_copy(update={"text": text.text[: data.draw(st.integers(0, 12))]})
            view.apply(record.model_copy(update={"seq": 0, "event": early}))
        for _ in range(data.draw(st.integers(1, 2))):
            view.apply(record)

    assert view.entries == story.entries


@given(stories(), st.data())
def test_undoing_a_repair_restores_the_history_exactly(story, data):
    before = visible_history(story.entries)

    story.add(ev.RepairUndone(id=draw_repair(data.draw, story)))

    assert visible_history(story.entries) == before


@given(stories(), st.integers(200, 2_000))
def test_a_brief_keeps_its_bound(story, limit):
    assert len(write_brief(story.entries * 20, ["why?"] * 50, limit)) <= limit


def test_a_long_brief_keeps_the_goal_and_the_newest_effects_and_counts_the_rest():
    story = Story()
    story.say("the goal")
    for number in range(500):
        story.reply(calls=[(f"deploy {number}", "x" * 500)])
    story.say("the latest request, " * 80 + "in full")

    brief = write_brief(story.entries)

    effects = brief.partition("must not be repeated")[2]
    assert brief.startswith("## Goal\n- the goal")
    assert "in full" in brief
    assert "earlier left out" in effects
    assert "deploy 499" in effects


def test_a_reply_that_broke_off_is_not_in_the_history():
    story = Story()
    story.say("go")
    story.reply("Half", error="cut")
    story.reply("Whole")

    assert [text for e in visible_history(story.entries) if (text := text_of(e))] == ["go", "Whole"]


def test_only_an_altered_reply_loses_its_exact_form():
    story = Story()
    story.reply("One")
    story.reply("Two")
    story.repair("edit", entry=story.entries[-1].id, text="Other")

    replies = [e for e in visible_history(story.entries) if isinstance(e, ModelCallEntry)]

    assert [reply.native for reply in replies] == ["exact", None]


def looping(*rounds):
    story = Story()
    for one in rounds:
        story.say(one) if isinstance(one, str) else story.reply(calls=one)
    return story.state.turn.is_looping


def test_a_loop_is_a_short_cycle_of_calls_and_results_four_times_over():
    a, b = ("ls", "same"), ("pwd", "same")

    assert looping(*[[a]] * 4)
    assert looping(*[[a], [b]] * 4)
    assert looping(*[[a, b], [b, a]] * 2)
    assert not looping(*[[a]] * 3)
    assert not looping([a] * 4)
    assert not looping(*([("ls", str(number))] for number in range(30)))
    assert not looping([a], [a], "keep polling", [a], [a])


def test_totals_sum_what_is_known_and_are_none_when_nothing_is():
    story = Story()
    story.reply("x")
    unknown = story.state.tally.usage()
    story.reply("x", tokens=Tokens(input=7))
    partly = story.state.tally.usage()

    assert (unknown.input_tokens, unknown.cost_usd, unknown.unmetered_calls) == (None, None, 1)
    assert (partly.input_tokens, partly.model_calls, partly.unmetered_calls) == (7, 2, 1)
