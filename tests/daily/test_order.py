from hypothesis import given
from hypothesis import strategies as st

from agcon.ui.watch.columns import Columns, doing
from agcon.ui.watch.order import SORTS, arrange, key_of
from tests.daily.summaries import item, summary


def titles(rows):
    return [row.title for row in rows]


def test_those_that_need_a_person_come_first_whatever_the_sort():
    roots = [
        summary("done", "completed", usd=9, created_at=3),
        summary("busy", "running", usd=1, created_at=2),
        summary("stuck", "waiting", inbox=[item("i")], created_at=1),
    ]

    orders = {sort: titles(arrange(roots, sort, [], None, hold=False)) for sort in SORTS}

    assert orders["state"] == ["stuck", "busy", "done"]
    assert orders["spend"] == ["stuck", "done", "busy"]
    assert {order[0] for order in orders.values()} == {"stuck"}


def test_just_after_a_move_nothing_changes_place_and_newcomers_wait_at_the_end():
    before = [summary("a", "running"), summary("b", "running")]
    after = [before[0], summary("b", "waiting", inbox=[item("i")]), summary("c", "running")]

    rows = arrange(after, "state", [*map(key_of, before)], 0, hold=True)

    assert titles(rows) == ["a", "b", "c"]


STATES = st.lists(st.sampled_from(["running", "waiting", "completed"]), min_size=6, max_size=6)


@given(STATES, STATES, st.integers(0, 3), st.sampled_from(list(SORTS)), st.booleans())
def test_the_row_under_the_cursor_stays_where_it_is(first, then, cursor, sort, hold):
    def roots(states):
        return [
            summary(f"c{n}", state, inbox=[item("i")] * (state == "waiting"), created_at=n)
            for n, state in enumerate(states)
        ]

    before = [*map(key_of, arrange(roots(first[:4]), sort, [], None, hold=False))]
    after = [*map(key_of, arrange(roots(then), sort, before, cursor, hold=hold))]

    assert after[cursor] == before[cursor]
    assert len(set(after)) == 6


def test_a_row_says_what_a_child_is_doing_and_how_far_the_plan_is():
    child = summary("child", "running", agent="dba", activity="shell vacuum")
    plan = [{"text": "x", "status": status} for status in ("completed", "in_progress", "pending")]
    root = summary("漢字 [b]", "running", children=[child], plan=plan, usd="0.31")

    row = Columns(120, ["local"]).row(root, marked=False, unread=False, stale_since=None)

    assert doing(root)[0] == "dba: shell vacuum"
    assert all(part in row.text for part in ("running", "漢字 [b]", "1/3", "$0.31"))


def test_an_answer_is_shown_without_its_markup():
    done = summary("report", "completed", answer="# Disk\n\n| a | b |\n|---|:---:|\n| **1** | 2 |")

    assert doing(done)[0] == "Disk | a | b | | 1 | 2 |"
