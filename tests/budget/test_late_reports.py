"""A plug-in runtime that hides its calls, and tells only what each turn cost."""

import pytest

from agcon.protocol.spending import ReadSpending

PLUG_IN = """
from agcon.model.agents import Capabilities
from agcon.model.events import ModelCallEnded
from agcon.runtimes.interface import Completed, Paused, Runtime, RuntimeSettings

class Late(Runtime):
    settings, capabilities = RuntimeSettings, Capabilities(caps={"usd"})

    async def run(self, turn):
        if (call := await turn.begin_model_call("late", inferred=True)) is None:
            return Paused()
        await turn.take_messages()
        await turn.record(ModelCallEnded(id=call, cost="0.7"))
        return Completed(answer="Done.")
"""


@pytest.fixture(autouse=True)
def _installed(tmp_path, monkeypatch):
    (info := tmp_path / "site" / "late-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: late\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[agcon.runtimes]\nlate = late:Late\n")
    (info.parent / "late.py").write_text(PLUG_IN)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))


async def test_its_caps_are_soft_or_refused_and_its_spans_are_marked(agcon):
    agcon.configure(
        "[host]\ndaily_budget = { tokens = 1000 }",
        a={"runtime": "late", "budget": {"usd": 0.5, "working_time": "1h"}},
    )
    conversation = agcon("run", "one")["id"]

    async with await agcon.connect() as client:
        spending = await client.call(ReadSpending(conversation=conversation))
    paused = agcon("send", conversation, "two", status=3)

    assert [gauge.soft for gauge in spending.caps] == 2 * ["a is checked only between turns."]
    assert spending.today.caps[0].soft.startswith("a does not report tokens")
    assert paused["inbox"][0]["title"] == "Cap reached: $0.70 of $0.50"
    assert "does not report" in agcon.error("budget", conversation, "--tokens", 5, status=2)
    assert agcon.answer(paused, "raise", "--usd", 5)["usage"]["cost_usd"] == 1.4
    assert agcon("usage")["total"]["model_calls"] is None
    call = next(span for span in agcon("trace", conversation) if span["kind"] == "model_call")
    assert call["inferred"]
    assert agcon("trace", conversation, call["id"])["sent"] is None
