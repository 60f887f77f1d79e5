from decimal import Decimal

import pytest

from agcon.model.notices import Folder, Noticer
from agcon.ui import terminal
from tests.daily.summaries import item, summary


def kinds(noticer, *summaries):
    return [notice.kind for one in summaries for notice in noticer.see(one)]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (summary("c", "completed"), ["finish"]),
        (summary("c", "cancelled"), []),
        (summary("c", "failed"), ["failure"]),
        (summary("c", "failed", inbox=[item("i", "failed")]), ["failure"]),
        (summary("c", "waiting", inbox=[item("i"), item("j", "question")]), ["need", "need"]),
        (summary("c", "running", usd="0.79", budget={"usd": 1}), []),
        (summary("c", "running", usd="0.8", budget={"usd": 1}), ["budget"]),
        (
            summary("c", "waiting", usd=1, budget={"usd": 1}, inbox=[item("i", "budget")]),
            ["budget"],
        ),
    ],
)
def test_each_change_is_news_once(after, expected):
    assert kinds(Noticer("local"), summary("c", "running"), after, after) == expected


def test_an_old_ending_is_no_news_and_nor_is_a_dismissed_failure():
    noticer, failed = Noticer("local"), summary("d", "failed", inbox=[item("i", "failed")])

    assert kinds(noticer, summary("c", "completed"), summary("c", "completed", cursor=9)) == []
    assert kinds(noticer, failed, summary("d", "failed")) == ["failure"]
    assert kinds(noticer, summary("c", "completed", execution="next")) == ["finish"]


def test_the_day_warns_once_for_each_cap():
    noticer = Noticer("prod")
    days = [(7, 10), (8, 10), (9, 10), (9, 11), (0, 11), (9, 11), (9, None)]

    told = [len(noticer.see_day(Decimal(usd), cap and Decimal(cap))) for usd, cap in days]

    assert told == [0, 1, 0, 1, 0, 1, 0]


def test_a_burst_is_told_at_once_and_then_together_without_what_was_settled():
    noticer, folder = Noticer("local"), Folder()

    def arrive(*names):
        for name in names:
            folder.add(noticer.see(summary(name, "waiting", inbox=[item(name)])))

    arrive("first")
    (first,) = folder.due(100, 30, noticer.still_holds)
    arrive(*"abcdef")
    noticer.see(summary("a", "running"))
    early = folder.due(129, 30, noticer.still_holds)
    (rest,) = folder.due(130, 30, noticer.still_holds)

    assert (first.headline, first.text) == ("Needs you: first", "Approval: about first")
    assert (early, rest.headline, rest.text) == ([], "5 need you", "b; c; d and 2 more")
    assert folder.is_empty


@pytest.mark.parametrize(
    ("environment", "start"),
    [
        ({"TERM": "xterm-kitty"}, "\x1b]99;"),
        ({"TERM": "foot"}, "\x1b]777;notify;agcon: "),
        ({"TERM": "xterm-256color"}, "\x1b]9;agcon: "),
        ({"TMUX": "x"}, "\x1bPtmux;\x1b\x1b]9;"),
    ],
)
def test_outside_text_cannot_end_a_sequence_or_begin_another(environment, start):
    hostile = "a\x07\x1b]52;c;eA==\x07\x1b\\\x9c\nb"

    sent = terminal.notification(hostile, hostile, "auto", environment) + terminal.title(hostile)
    plain = terminal.notification("a", "b", "auto", environment) + terminal.title("c")

    assert sent.startswith(start)
    assert [c for c in sent if not c.isprintable()] == [c for c in plain if not c.isprintable()]
