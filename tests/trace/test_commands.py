import pytest

from agcon.protocol.traces import ReadSpan
from tests.support.model_server import Reasoning, Refusal, Reply, shell

pytestmark = pytest.mark.shared_host


def spans_of(agcon, conversation, kind):
    return [span for span in agcon("trace", conversation) if span["kind"] == kind]


def sections(detail):
    return {section["label"]: section["text"] for section in detail["sections"]}


def test_the_waterfall_and_the_details_of_a_turn(agcon, model):
    agcon.configure(a={"instructions": "Be brief."})
    model.script(Reply(Reasoning("Hm."), "Looking.", shell("echo one")), Reply("Found."))
    edit = '{"command": "printf \'two\\\\033[2J\'"}'
    done = agcon.answer(agcon("run", "look [/x]", status=3), "edit", "--arguments", edit)

    table = agcon.cli("trace", done["id"]).out.splitlines()
    execution, _, call, tool, wait, _ = agcon("trace", done["id"])

    assert len(table) == 6
    assert table[0].startswith(done["execution"])
    assert table[0].endswith("turn 1 look [/x]")
    assert "\t1020\t" in table[2]
    assert 0 <= call["first_token_after"] <= call["end"] - call["start"]
    assert (tool["about"], wait["about"]) == (call["id"], tool["id"])

    def detail(span):
        return sections(agcon("trace", done["id"], span["id"]))

    assert detail(execution) == {"Prompt": "look [/x]", "Answer": "Found."}
    assert detail(call) == {
        "Reasoning": "Hm.",
        "Reply": "Looking.",
        "Calls": 'shell {"command": "echo one"}',
    }
    assert "echo one" in detail(tool)["Arguments as proposed"]
    assert detail(wait)["Decision"].startswith("edit (by ")
    assert agcon("trace", done["id"], call["id"])["sent"]["instructions"] == "Be brief."
    printed = agcon.cli("trace", done["id"], tool["id"]).out
    assert "Result:\ntwo" in printed
    assert "\x1b" not in printed


def test_what_a_call_was_sent_is_the_history_of_its_time(agcon, model):
    model.script(Reply("One."), Reply("Two."), Reply("Three."))
    conversation = agcon("run", "first")["id"]
    agcon("repair", conversation, "compact", "--text", "A summary.")
    agcon("send", conversation, "second")
    agcon("repair", conversation, "undo")
    agcon("send", conversation, "third")

    def sent(call):
        lines = agcon("trace", conversation, call["id"])["sent"]["lines"]
        return [line["text"] for line in lines if line["role"] != "world"]

    assert [sent(call) for call in spans_of(agcon, conversation, "model_call")] == [
        ["first"],
        ["A summary.", "second"],
        ["first", "One.", "second", "Two.", "third"],
    ]


async def test_details_are_bounded_and_say_so(agcon, model):
    agcon.configure(a={"approval": "auto"})
    floods = [shell(f"yes {number} | head -c 500000") for number in range(20)]
    model.script(Reply(*floods), Reply("Done."))
    conversation = agcon("run", "flood")["id"]
    tool = spans_of(agcon, conversation, "tool")[0]
    call = spans_of(agcon, conversation, "model_call")[-1]

    async with await agcon.connect() as client:
        of_tool = await client.call(ReadSpan(conversation=conversation, span=tool["id"]))
        of_call = await client.call(ReadSpan(conversation=conversation, span=call["id"]))

    assert of_tool.more_output
    assert all(len(section.text) < 21_000 for section in of_tool.sections)
    assert of_call.sent.earlier
    assert sum(len(line.text) for line in of_call.sent.lines) <= 60_000
    assert "yes 19" in of_call.sent.lines[-1].label


def test_a_refused_request_is_an_error_of_unknown_cost(agcon, model):
    model.script(Refusal(401, "Bad key."))

    failed = agcon("run", "go", status=1)

    (call,) = spans_of(agcon, failed["id"], "model_call")
    assert (call["status"], call["tokens"], call["cost"]) == ("error", None, None)
    assert "Bad key." in call["error"]


def test_a_span_is_found_only_in_its_own_trace(agcon, model):
    model.script(Reply("One."), Reply("Two."))
    one, other = agcon("run", "one"), agcon("run", "two")

    assert "has no span" in agcon.error("trace", one["id"], other["execution"], status=2)
    assert "no conversation" in agcon.error("trace", "nope", status=2)
