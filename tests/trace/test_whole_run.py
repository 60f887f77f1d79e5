"""Every figure, against the scripted server's own count."""

from decimal import Decimal
from typing import get_args

from agcon.model.spans import waterfall
from agcon.model.spending import Grouping
from agcon.protocol import commands as c
from agcon.protocol.spending import ReadSpending, ReportUsage
from agcon.protocol.traces import ReadSpan, ReadTrace
from tests.support.model_server import Gate, Reply, call, shell


class Meter:
    """Gives each reply a usage of its own, and counts it when the server sends it."""

    def __init__(self):
        self.served, self._made = [], 0

    def reply(self, *parts):
        self._made = number = self._made + 1
        counts = (1000 * number + 7, 100 * number, 10 * number + 3, number)
        usage = {
            "prompt_tokens": counts[0],
            "prompt_tokens_details": {"cached_tokens": counts[1]},
            "completion_tokens": counts[2],
            "completion_tokens_details": {"reasoning_tokens": counts[3]},
            "total_tokens": counts[0] + counts[2],
        }

        def step(_request):
            self.served.append(counts)
            return Reply(*parts, usage=usage)

        return step


def billed(served):
    sent, cached, output, reasoning = map(sum, zip(*served, strict=True))
    cost = ((sent - cached) * 2 + cached * Decimal("0.5") + output * 8) / 1_000_000
    return sent, cached, output, reasoning, cost


def reported(*usages):
    names = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "cost_usd")
    return tuple(sum(getattr(usage, name) or 0 for usage in usages) for name in names)


def traced(spans):
    metered = [span for span in spans if span.tokens]
    names = ("input", "cached", "output", "reasoning")
    counts = (sum(getattr(span.tokens, name) for span in metered) for name in names)
    return (*counts, sum(span.cost for span in metered))


class Follower:
    """Keeps a trace as a pane does: by asking for what is new, in small pages."""

    def __init__(self, conversation):
        self.conversation, self.cursor, self.spans = conversation, 0, {}

    async def catch_up(self, client):
        while True:
            query = ReadTrace(conversation=self.conversation, after=self.cursor, limit=2)
            page = await client.call(query)
            self.spans |= {span.id: span for span in page.spans}
            self.cursor = page.cursor
            if not page.more:
                assert len(self.spans) == page.total
                return self

    def of(self, kind):
        return [span for _, span in waterfall(self.spans.values()) if span.kind == kind]


async def test_figures_equal_the_servers_count_over_children_a_handoff_a_crash_and_a_fork(
    agcon, model
):
    agcon.configure(lead={"handoffs": ["scout", "fixer"], "approval": "auto"}, scout={}, fixer={})
    meter, crash = Meter(), Gate()
    model.script(
        meter.reply(*(call("delegate", target="scout", task=f"look {n}") for n in (1, 2))),
        meter.reply("Seen."),
        meter.reply("Seen."),
        meter.reply(call("handoff", target="fixer", note="Mend it.")),
        Reply("Starting", crash),
        meter.reply(shell("echo mended")),
        meter.reply("Mended."),
        meter.reply("In the fork."),
    )
    root = agcon("run", "find and fix", "--detach")["id"]
    assert crash.reached.wait(60)
    async with await agcon.connect() as client:
        trace = await Follower(root).catch_up(client)
    assert trace.of("model_call")[-1].status == "running"

    agcon.kill_host()
    async with await agcon.connect() as client:
        await trace.catch_up(client)
        assert not [span for span in trace.spans.values() if span.status == "running"]
        assert trace.of("model_call")[-1].status == "lost"
        agcon.answer(agcon("resume", root, status=3), "allow")
        original = list(meter.served)
        fork = agcon("fork", root)["id"]
        agcon("send", fork, "once more")

        await trace.catch_up(client)
        assert trace.spans == (await Follower(root).catch_up(client)).spans
        assert [(depth, s.kind, s.status) for depth, s in waterfall(trace.spans.values())] == [
            (0, "execution", "ok"),
            (1, "agent", "ok"),
            (2, "model_call", "ok"),
            *2
            * [
                (2, "tool", "ok"),
                (3, "execution", "ok"),
                (4, "agent", "ok"),
                (5, "model_call", "ok"),
            ],
            (2, "model_call", "ok"),
            (2, "tool", "ok"),
            (1, "handoff", "ok"),
            (1, "agent", "ok"),
            (2, "model_call", "lost"),
            (2, "gap", "ok"),
            (2, "wait", "ok"),
            (2, "model_call", "ok"),
            (2, "tool", "ok"),
            (2, "wait", "ok"),
            (2, "model_call", "ok"),
        ]
        assert len(trace.of("model_call")) == len(model.requests) - 1
        assert (
            traced(trace.of("model_call")) == traced(trace.of("execution")[:1]) == billed(original)
        )

        forked = await Follower(fork).catch_up(client)
        own = [span for span in forked.of("model_call") if not span.inherited]
        assert traced(own) == billed(meter.served[-1:])
        assert len(forked.of("model_call")) == 1 + 5  # The children's calls stay in the original.

        for by in get_args(Grouping):
            for conversation, served, cut in (
                (None, meter.served, 1),
                (root, original, 1),
                (fork, meter.served[-1:], 0),
            ):
                report = await client.call(ReportUsage(conversation=conversation, by=by))
                rows = [row.usage for row in report.rows]
                assert reported(*rows) == reported(report.total) == billed(served)
                assert sum(row.model_calls for row in rows) == len(served) + cut
                assert report.total.unmetered_calls == cut
        agents = await client.call(ReportUsage(conversation=root, by="agent"))
        calls = [(row.key, row.usage.model_calls) for row in agents.rows]
        assert calls == [("lead", 2), ("scout", 2), ("fixer", 3)]
        turns = await client.call(ReportUsage(by="turn"))
        assert [(row.conversation, row.label) for row in turns.rows] == [
            (root, "find and fix"),
            (fork, "once more"),
        ]

        spending = await client.call(ReadSpending(conversation=root))
        assert spending.usage == (await client.call(c.Show(conversation=root))).usage
        assert reported(spending.usage) == billed(original)
        assert (spending.series[0].usd, spending.series[-1].usd) == (0, billed(original)[-1])
        assert abs(spending.usage.working_s - agents.total.working_s) < 0.01
        assert reported(spending.today.usage) == billed(meter.served)
        assert spending.today.usage.model_calls == len(model.requests)
        assert (await client.call(c.ListConversations())).today_usd == billed(meter.served)[-1]

        last = await client.call(ReadSpan(conversation=root, span=trace.of("model_call")[-1].id))
        results = [line.text for line in last.sent.lines if line.role == "tool"]
        assert results == model.sent("tool", request=-2)
        assert "Starting" not in [line.text for line in last.sent.lines]
        assert [(one.label, one.text) for one in last.sections] == [("Reply", "Mended.")]
