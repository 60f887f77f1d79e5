import csv
import io

import pytest

from agcon.cli.usage import as_text, total_of
from agcon.model.usage import Usage
from agcon.protocol.spending import ReadSpending
from tests.support.model_server import Reply, call, shell
from tests.support.rig import CALL_USD

pytestmark = pytest.mark.shared_host


def notes(agcon, conversation):
    return [note["text"] for note in agcon.events(conversation, "noted")]


def test_the_three_formats_hold_the_same_figures(agcon, model):
    model.script(Reply("One."), Reply("Two.", usage=None))
    conversation = agcon("run", '=HYPERLINK("x"), \x1b[2Jy')["id"]
    agcon("send", conversation, "unmetered")

    metered, unmetered = agcon("usage", conversation)["rows"]
    first, second = csv.DictReader(
        io.StringIO(agcon.cli("usage", conversation, "--format", "csv").out)
    )
    table = agcon.cli("usage", conversation).out.splitlines()

    figures = ("model_calls", "fresh_tokens", "cached_tokens", "output_tokens", "cost_usd")
    assert [metered[name] for name in figures] == [1, 600, 400, 20, CALL_USD]
    assert [unmetered[name] for name in figures] == [1, None, None, None, None]
    assert [first[name] for name in figures] == ["1", "600", "400", "20", "0.00156"]
    assert [second[name] for name in figures] == ["1", "", "", "", ""]
    assert first["label"] == '\'=HYPERLINK("x"), y'
    assert table[0].split()[1:7] == ["1", "600", "400", "20", "0", "$0.0016"]
    assert table[1].split()[1:7] == ["1", "?", "?", "?", "?", "$?"]
    assert "1 unmetered" in table[-1]


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r\n=1", " =1"])
def test_no_cell_begins_like_a_formula(cell):
    assert as_text(cell) == f"'{cell.strip()}"


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--since", "yesterday"], "--since"),
        (["--until", "9999-12-31"], "--until"),
        (["--since", "2031-01-02", "--until", "2031-01-01"], "before it begins"),
        (["--format", "csv"], "either"),
        (["nope"], "no conversation"),
    ],
)
def test_a_report_that_cannot_be_made_says_why(agcon, flags, named):
    assert named in agcon.error("usage", *flags, status=2)


def test_a_count_that_cannot_be_true_is_unknown(agcon, model):
    count = 10**30
    usage = {"prompt_tokens": count, "completion_tokens": 1, "total_tokens": count + 1}
    model.script(Reply("Done.", usage=usage))

    total = agcon("usage", agcon("run", "go")["id"])["total"]

    assert (total["unmetered_calls"], total["input_tokens"], total["cost_usd"]) == (1, None, None)


def test_each_cap_warns_once_at_four_fifths(agcon, model):
    agcon.configure(a={"approval": "auto", "budget": {"model_calls": 5}})
    model.script(*(Reply(shell(f"echo {number}")) for number in range(8)), Reply("Done."))

    waiting = agcon("run", "go", status=3)
    assert len(model.requests) == 5
    agcon.answer(waiting, "raise", "--model-calls", 10)

    assert notes(agcon, waiting["id"]) == [
        "80% of the cap is spent: 4 of 5 model calls.",
        "80% of the cap is spent: 8 of 10 model calls.",
    ]


async def test_a_childs_item_names_and_raises_the_parents_cap(agcon, model):
    agcon.configure(a={"handoffs": ["b"], "budget": {"tokens": 1_000}}, b={})
    model.script(Reply(call("delegate", target="b", task="look")), Reply("Seen."), Reply("Done."))
    waiting = agcon("run", "go", status=3)
    (item,), (child,) = waiting["inbox"], waiting["children"]

    async with await agcon.connect() as client:
        (gauge,) = (await client.call(ReadSpending(conversation=child["id"]))).caps
    done = agcon.answer(waiting, "raise", "--tokens", 50_000)

    assert (item["conversation"], item["caps"][0]["conversation"]) == (child["id"], done["id"])
    assert (gauge.conversation, gauge.spent, gauge.seconds_left) == (done["id"], 1_020, 0)
    assert (done["budget"]["tokens"], done["children"][0]["budget"]["tokens"]) == (50_000, None)


async def test_a_cap_is_shown_as_soft_once_a_call_reports_no_usage(agcon, model):
    agcon.configure(a={"budget": {"usd": 2, "model_calls": 50}})
    model.script(Reply("One."), Reply("Two.", usage=None), Reply("Three.", usage=None))
    conversation = agcon("run", "one")["id"]

    async with await agcon.connect() as client:
        before = await client.call(ReadSpending(conversation=conversation))
        agcon("send", conversation, "two")
        agcon("send", conversation, "three")
        usd, calls = (await client.call(ReadSpending(conversation=conversation))).caps

    assert [gauge.soft for gauge in before.caps] == [None, None]
    assert before.caps[1].seconds_left == pytest.approx(49 * 3_600 / before.burn.model_calls)
    assert (usd.soft, calls.soft) == ("It leaves out 2 calls of unknown cost.", None)
    (note,) = notes(agcon, conversation)
    assert "reported no cost" in note
    assert "Soft: It leaves out 2 calls" in agcon.cli("budget", conversation).out


def test_a_total_over_hosts_sums_what_is_known_and_invents_no_zero():
    unknown = Usage(model_calls=1, unmetered_calls=1, input_tokens=None, cost_usd=None)
    known = Usage(model_calls=2, input_tokens=10, cost_usd="0.25")

    assert total_of([unknown, known]) == known.model_copy(
        update={"model_calls": 3, "unmetered_calls": 1}
    )
    assert total_of([unknown, unknown]).cost_usd is None
