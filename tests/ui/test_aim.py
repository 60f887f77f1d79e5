import contextlib

import pytest

from agcon.model.errors import ConflictError
from agcon.model.inbox import Item
from agcon.ui.state.aim import Aim

FIRST, SECOND = (
    Item(id=name, conversation="c", agent="a", kind="approval", title="", actions=(), opened_at=0)
    for name in ("first", "second")
)


class Clock:
    now = 100.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def aim(clock):
    aim = Aim(clock)
    aim.follow([FIRST])
    return aim


def test_an_arriving_item_does_not_replace_the_one_on_show(aim):
    aim.follow([SECOND, FIRST])
    assert aim.take() is FIRST


@pytest.mark.parametrize("steps", [[[SECOND]], [[], [SECOND]]], ids=["at once", "after a gap"])
def test_a_key_meant_for_an_item_that_went_away_does_not_answer_the_next(aim, clock, steps):
    for items in steps:
        aim.follow(items)
        clock.now += 1
    with pytest.raises(ConflictError, match="another has its place"):
        aim.take()
    clock.now += 1
    assert aim.take() is SECOND


def test_an_item_that_comes_long_after_another_expired_is_answered_at_once(aim, clock):
    aim.follow([])
    clock.now += 60
    aim.follow([SECOND])
    assert aim.take() is SECOND


def test_a_held_key_answers_one_item_only(aim, clock):
    aim.pressed("y")
    assert aim.take() is FIRST
    with aim.changing():
        aim.follow([SECOND])
    for pause in [0.66, *[0.03] * 50]:
        clock.now += pause
        aim.pressed("y")
        with pytest.raises(ConflictError, match="too soon"):
            aim.take()
    clock.now += 1
    aim.pressed("y")
    assert aim.take() is SECOND


def test_a_key_that_only_opened_a_dialog_makes_no_swap_the_operators_own(aim, clock):
    aim.take()
    aim.follow([SECOND])
    clock.now += 60
    aim.uncovered()
    with pytest.raises(ConflictError, match="another has its place"):
        aim.take()


def test_losing_a_race_for_an_item_counts_as_a_swap(aim):
    with contextlib.suppress(ConflictError), aim.changing():
        aim.follow([SECOND])
        raise ConflictError("Already settled.")
    with pytest.raises(ConflictError, match="another has its place"):
        aim.take()


def test_a_swap_that_has_long_been_on_show_costs_no_key(aim, clock):
    aim.follow([SECOND])
    clock.now += 20
    assert aim.take() is SECOND


def test_an_item_that_the_operator_moved_to_is_answered_at_once(aim):
    aim.follow([SECOND])
    aim.point_at(SECOND)
    assert aim.take() is SECOND
