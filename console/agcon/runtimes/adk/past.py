"""A whole session as a history of agcon's, with one execution for each prompt. Pure."""

from typing import NamedTuple

from agcon.model import events as ev
from agcon.model.base import EntryId
from agcon.model.values import Ending
from agcon.runtimes.adk import wire
from agcon.runtimes.adk.story import Story
from agcon.runtimes.adk.translation import Move, Step, Translation, Words
from agcon.runtimes.elsewhere import Happening

_ENDINGS: dict[str, Ending] = {"finished": "completed", "failed": "failed"}


class Past(NamedTuple):
    story: Story
    happenings: list[Happening]
    turn: ev.LastTurn | None


def past_of(session: wire.Session, model: str | None) -> Past:
    translation = Translation(model)
    story, speaker = translation.story, None
    happenings: list[Happening] = []
    turn: EntryId | None = None
    at = 0.0
    for event in session.events:
        at = event.timestamp or at or session.last_update_time
        before = _last_turn(turn, story) if turn else None
        steps = translation.tell(event)
        told = [one for step in steps if (one := _stored(step))]
        if event.is_prompt:
            closing = [*told, *([_ended(before)] if before else [])]
            happenings += [Happening(at, turn, one) for one in closing]
            turn, text = None, "\n\n".join(event.texts) or "(no text)"
            told = [ev.MessageDelivered(id=event.entry("prompt"), text=text, origin="operator")]
        if told and turn is None:
            turn = event.entry("turn")
            told.insert(0, ev.ExecutionStarted(id=turn))
        for name in [step.name for step in steps if isinstance(step, Move)]:
            if speaker not in (None, name):
                note = ev.Noted(id=event.entry("move", name), text=f"{name} takes over.")
                told.insert(0 if name == event.author else len(told), note)
            speaker = name
        happenings += [Happening(at, turn, one) for one in told]
    last = _last_turn(turn, story) if turn else None
    if last and last.ending:
        happenings.append(Happening(at, turn, _ended(last)))
    return Past(story, happenings, last)


def _stored(step: Step) -> ev.Event | None:
    match step:
        case Move():
            return None
        case Words(block, channel, text, model_call):
            return ev.TextStarted(id=block, channel=channel, text=text, model_call=model_call)
    return step


def _last_turn(turn: EntryId, story: Story) -> ev.LastTurn:
    calls = tuple(
        ev.ToolProposed(id=call.entry, call=call.tool.model_copy(update={"owned": call.waits}))
        for call in story.calls.values()
    )
    ending = None if calls else _ENDINGS.get(story.standing)
    return ev.LastTurn(id=turn, ending=ending, answer=story.answer, error=story.error, calls=calls)


def _ended(turn: ev.LastTurn) -> ev.ExecutionEnded:
    state = turn.ending or "cancelled"
    return ev.ExecutionEnded(id=turn.id, state=state, answer=turn.answer, error=turn.error)
