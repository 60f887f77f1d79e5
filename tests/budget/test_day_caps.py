from decimal import Decimal

import pytest

from agcon.protocol import commands as c
from agcon.protocol.spending import ReadSpending
from tests.support.model_server import Gate, Reply
from tests.support.waiting import eventually, until

ZONE = "Asia/Kathmandu"


@pytest.fixture(autouse=True)
def _at_noon(clock):
    clock.set("2031-03-04 12:00", ZONE)


def cap_the_day(agcon, caps, **agent):
    agcon.configure(f'[host]\ntime_zone = "{ZONE}"\ndaily_budget = {{ {caps} }}', a=agent)


def states(agcon):
    return sorted(summary["state"] for summary in agcon("ls"))


def warnings(agcon):
    notes = [note for one in agcon("ls") for note in agcon.events(one["id"], "noted")]
    return [note["text"] for note in notes if note["level"] == "warning"]


def test_n_calls_are_exactly_n_across_conversations_and_restarts(agcon, model):
    cap_the_day(agcon, "model_calls = 5")
    gate = Gate()
    model.script(*(Reply(gate, "Done.") for _ in range(10)))

    for number in range(8):
        agcon("run", f"job {number}", "--detach")
    until(lambda: len(agcon("inbox")) == 3 and len(model.requests) == 5)
    gate.set()
    until(lambda: states(agcon) == 5 * ["completed"] + 3 * ["waiting"])
    agcon.kill_host()
    late = agcon("run", "after a restart", status=3)

    assert len(model.requests) == 5
    assert warnings(agcon) == ["80% of today's cap is spent: 4 of 5 model calls."]
    (item,) = late["inbox"]
    about = {"scope": "day", "conversation": None, "day": "2031-03-04"}
    assert item["caps"] == [about | {"name": "model_calls", "cap": 5, "spent": 5}]
    raising = ("answer", item["id"], "raise")
    assert "not an increment" in agcon.error(*raising, "--model-calls", 4, status=2)
    assert "daily_budget" in agcon.error(*raising, "--model-calls", 9, "--usd", 1, status=2)

    assert agcon(*raising, "--model-calls", 10)["budget"]["model_calls"] is None
    until(lambda: states(agcon) == 9 * ["completed"])
    agcon.kill_host()
    agcon("run", "the tenth")
    assert "10 of 10" in agcon("run", "the eleventh", status=3)["inbox"][0]["title"]
    assert len(model.requests) == 10


async def test_paused_work_goes_on_when_the_day_turns_and_a_raise_does_not_outlast_it(
    agcon, model, clock
):
    cap_the_day(agcon, "usd = 0.001")
    model.script(*(Reply("Done.") for _ in range(4)))
    assert agcon("run", "overshoots, and is kept")["answer"] == "Done."
    agcon.answer(agcon("run", "raised", status=3), "raise", "--usd", "0.003")
    sleeper, resumed = (agcon("run", name, status=3) for name in ("sleeper", "resumed"))
    assert agcon("resume", resumed["id"], status=3)["inbox"] == resumed["inbox"]
    pushed = []

    async with await agcon.connect(on_push=pushed.append) as client:
        await client.call(c.Watch())
        listing = await client.call(c.ListConversations())
        assert (listing.today_usd, listing.today_cap_usd) == (Decimal("0.00312"), Decimal("0.003"))

        clock.set("2031-03-05 00:00:01", ZONE)
        await eventually(lambda: pushed)
        assert (pushed[-1].today_usd, pushed[-1].today_cap_usd) == (0, Decimal("0.001"))
        assert agcon("resume", resumed["id"])["answer"] == "Done."

        again = agcon.answer(sleeper, "wait", status=3)
        assert again["inbox"][0]["caps"][0]["day"] == "2031-03-05"
        clock.set("2031-03-05 23:59:58", ZONE)
        agcon.answer(again, "wait", "--detach")
        agcon.until(sleeper["id"], lambda summary: summary["answer"] == "Done.")
        today = (await client.call(ReadSpending(conversation=sleeper["id"]))).today

    assert (str(today.day), today.time_zone, today.usage.model_calls) == ("2031-03-06", ZONE, 1)
    days = [(row["key"], row["model_calls"]) for row in agcon("usage")["rows"]]
    assert days == [("2031-03-04", 2), ("2031-03-05", 1), ("2031-03-06", 1)]
    one_day = agcon("usage", "--since", "2031-03-05", "--until", "2031-03-05", "--by", "turn")
    assert [row["label"] for row in one_day["rows"] if row["model_calls"]] == ["resumed"]


def test_a_raise_acts_on_one_scope_and_wakes_those_that_wait_for_the_day(agcon, model):
    cap_the_day(agcon, "model_calls = 1", budget={"model_calls": 1})
    model.script(*(Reply("Done.") for _ in range(3)))
    conversation = agcon("run", "first")["id"]
    sleeper = agcon.answer(agcon("run", "sleeper", status=3), "wait", "--detach")

    own = agcon("send", conversation, "second", status=3)
    daily = agcon.answer(own, "raise", "--model-calls", 2, status=3)
    done = agcon.answer(daily, "raise", "--model-calls", 50)

    scopes = [summary["inbox"][0]["caps"][0]["scope"] for summary in (own, daily)]
    assert (scopes, done["budget"]["model_calls"]) == (["conversation", "day"], 2)
    assert agcon("wait", sleeper["id"])["answer"] == "Done."


def test_settings_that_cannot_be_honoured_are_refused_before_any_call(agcon, model):
    cap_the_day(agcon, "usd = 20", model="openai-compatible:unlisted")
    message = agcon.error("run", "go", status=2)
    assert "daily money cap" in message
    assert '[prices."unlisted"]' in message

    agcon.configure('[host]\ntime_zone = "Europe/Berln"', a={})
    message = agcon.error("run", "go", status=2)
    assert "host.time_zone" in message
    assert "Did you mean 'Europe/Berlin'?" in message
    assert not model.requests
