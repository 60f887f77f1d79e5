"""When frames are drawn, on a clock that only the test moves."""

import asyncio
from types import SimpleNamespace

import pytest

from agcon.ui.frames import Frames


class Clock:
    """Stands in for the event loop, in whole milliseconds."""

    def __init__(self):
        self.now, self.timers = 0, []

    def time(self):
        return self.now / 1_000

    def call_at(self, when, callback):
        self.timers.append(timer := (round(when * 1_000), callback))
        return SimpleNamespace(cancel=lambda: self.timers.remove(timer))

    def tick(self):
        self.now += 1
        for timer in [one for one in self.timers if one[0] <= self.now]:
            self.timers.remove(timer)
            timer[1]()


@pytest.fixture
def drawn(monkeypatch):
    """When it draws, for changes, letters and other keys at the given moments."""

    def play(changes, letters=(), others=()):
        clock, moments = Clock(), []
        monkeypatch.setattr(asyncio, "get_running_loop", lambda: clock)
        frames = Frames(lambda: moments.append(clock.now))
        while clock.now <= max([*changes, *letters]) or clock.timers:
            if clock.now in letters or clock.now in others:
                frames.pressed(is_typing=clock.now in letters)
            if clock.now in changes:
                frames.ask()
            clock.tick()
        return moments

    return play


def test_a_change_after_a_quiet_spell_is_drawn_at_once_and_none_is_drawn_unasked(drawn):
    assert drawn([0, 2, 500], letters=[900]) == [4, 504]


def test_a_flood_is_drawn_twenty_times_a_second_and_so_is_its_end(drawn):
    assert drawn(range(160)) == [4, 54, 104, 154, 204]


def test_a_frame_follows_each_letter_and_few_come_between(drawn):
    assert drawn(range(600), letters=[50, 170, 470]) == [4, 65, 185, 385, 485, 685]


def test_a_held_letter_does_not_starve_the_screen(drawn):
    assert drawn(range(200), letters=range(30, 200, 30)) == [4, 75, 135, 195, 395]


def test_another_key_ends_the_slower_pace(drawn):
    assert drawn(range(200), letters=[50], others=[130]) == [4, 65, 134, 184, 234]


def test_the_usual_pace_returns_when_typing_stops(drawn):
    assert drawn(range(700), letters=[0]) == [15, 215, 415, 615, 665, 715]
