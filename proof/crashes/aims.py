"""Whom to kill, and when."""

import itertools
import random
from collections.abc import Iterator
from typing import Literal, NamedTuple

Victim = Literal["host", "worker", "console"]
Side = Literal["before", "after"]
SIDES: tuple[Side, ...] = ("before", "after")

OPENING = "conversation_created"
RECOVERY = "execution_lost"
BOUNDARIES = (
    OPENING,
    "budget_set",
    "cap_noted",
    "context_measured",
    "execution_ended",
    "execution_paused",
    "execution_resumed",
    "execution_started",
    "granted",
    "handed_off",
    "item_opened",
    "item_settled",
    "message_delivered",
    "message_queued",
    "model_call_ended",
    "model_call_started",
    "noted",
    "text_appended",
    "text_started",
    "tool_cleared",
    "tool_ended",
    "tool_proposed",
    "tool_started",
    "world_shown",
)
"""The events that the work commits, besides that of a recovery."""
_WATCHED = (OPENING, "item_opened", "item_settled", "model_call_ended", "tool_started")
"""A console commits only its opening. These are the other moments at which it has most to do."""

_TURNS: tuple[Victim, ...] = ("host", "worker", "console", "host", "worker", "host", "worker")


class Aim(NamedTuple):
    victim: Victim
    side: Side | None = None
    """Of the next transaction that holds `event`. Without one: at a random moment."""
    event: str | None = None

    def __str__(self) -> str:
        return f"{self.victim} {f'{self.side} {self.event}' if self.side else 'at random'}"


def aims(chance: random.Random) -> Iterator[Aim]:
    """Without end. Each victim meets all of its boundaries before it meets one again."""
    decks = {
        "host": _dealt("host", (*BOUNDARIES, RECOVERY), 16, chance),
        "worker": _dealt("worker", BOUNDARIES, 16, chance),
        "console": _dealt("console", _WATCHED, 6, chance),
    }
    for victim in itertools.cycle(_TURNS):
        aim = next(decks[victim])
        if aim.event == RECOVERY:  # Only a kill in mid-turn brings one about.
            yield Aim(chance.choice(("host", "worker")), "after", "model_call_started")
        yield aim


def _dealt(
    victim: Victim, events: tuple[str, ...], moments: int, chance: random.Random
) -> Iterator[Aim]:
    deck = [Aim(victim, side, event) for event in events for side in SIDES]
    deck += [Aim(victim)] * moments
    while True:
        yield from chance.sample(deck, len(deck))
