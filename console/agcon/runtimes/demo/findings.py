"""What the evidence in a notebook adds up to, and the Markdown that more than one reply needs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agcon.model.text import one_line
from agcon.model.values import ToolResult
from agcon.runtimes.demo import evidence
from agcon.runtimes.demo.evidence import Deploy, Impact, Offset, Spike
from agcon.runtimes.demo.notebook import Notebook, Step


class Regression(NamedTuple):
    """A setting of the checkout service that a deploy changed."""

    key: str
    good: str
    bad: str


@dataclass(frozen=True)
class Findings:
    spike: Spike
    offset: Offset
    impacts: Sequence[Impact]
    from_log: bool
    """Otherwise the impacts come from the metrics, which are coarser."""

    @property
    def culprit(self) -> Impact | None:
        worst = max(self.impacts, key=lambda impact: impact.rise)
        return worst if worst.rise >= evidence.ALARM else None

    @property
    def decoy(self) -> Impact | None:
        """The deploy that a reader who ignores the zones would wrongly blame."""
        suspect = suspect_of([impact.deploy for impact in self.impacts], self.spike)
        innocent = (impact for impact in self.impacts if impact != self.culprit)
        return next((impact for impact in innocent if impact.deploy == suspect), None)

    @property
    def regression(self) -> Regression | None:
        if self.culprit is None or self.culprit.deploy.service != "checkout":
            return None
        match = re.fullmatch(r"(\w+) (\d+) -> (\d+)", self.culprit.deploy.change.strip())
        return Regression(*match.groups()) if match else None

    def verdict(self) -> str:
        if culprit := self.culprit:
            text = (
                f"**The cause is {culprit.deploy}** ({code(culprit.deploy.change)}), live at "
                f"{culprit.utc:%H:%M} UTC: failures went from {culprit.before} to {culprit.after}."
            )
        else:
            text = "**No deploy explains the spike:** failures did not jump after any of them."
        if decoy := self.decoy:
            text += (
                f" {decoy.deploy} only looked guilty. It is logged at {decoy.deploy.logged:%H:%M}, "
                f"but that is {decoy.utc:%H:%M} UTC."
            )
        return text

    def impact_table(self) -> str:
        def row(one: Impact) -> list[str]:
            cells = [one.deploy, f"{one.deploy.logged:%H:%M}", f"{one.utc:%H:%M}"]
            style = "**{}**" if one == self.culprit else "{}"
            return [style.format(cell) for cell in (*cells, one.before, one.after)]

        return table(("Deploy", "Logged", "UTC", "Before", "After"), map(row, self.impacts))


def findings_of(notes: Notebook, spike: Spike, offset: Offset) -> Findings:
    deploys = evidence.deploys_in(notes.output(Step.DEPLOYS))
    if impacts := evidence.impacts_by_log(notes.output(Step.CORRELATE), deploys, offset):
        return Findings(spike, offset, impacts, from_log=True)
    buckets = evidence.buckets_in(notes.output(Step.METRICS))
    impacts = evidence.impacts_by_metrics(buckets, deploys, offset)
    return Findings(spike, offset, impacts, from_log=False)


def suspect_of(deploys: Iterable[Deploy], spike: Spike) -> Deploy | None:
    """The last deploy shortly before the spike, with its time taken at face value."""
    near = [one for one in deploys if spike.start - evidence.WINDOW <= one.logged <= spike.start]
    return max(near, key=lambda deploy: deploy.logged, default=None)


def spike_in_words(spike: Spike) -> str:
    return (
        f"From **{spike.start:%H:%M} to {spike.end:%H:%M} UTC**, {spike.during.failed:,} of "
        f"{spike.during.requests:,} checkouts failed. That is **{spike.during}**, against "
        f"{spike.otherwise} for the rest of the day."
    )


def mishap(what: str, result: ToolResult | None) -> str:
    """A sentence on why a call gave nothing of use. `what` is in lower case."""
    match result:
        case None:
            return f"I have no result from {what}."
        case ToolResult(outcome="denied"):
            return f"You denied {what}."
        case ToolResult(outcome="error", by_operator=True):
            return f"You marked {what} as failed."
        case ToolResult(outcome="error", output=output):
            last_words = " ".join(output.splitlines()[-2:])
            return f"{what[0].upper()}{what[1:]} failed: {code(last_words)}"
    return f"I cannot make sense of what {what} gave."


def code(text: str) -> str:
    """Outside text as a code span, where it cannot be taken for Markdown."""
    return f"`{one_line(text, 160).replace('`', chr(39))}`"


def block(language: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip()}\n{fence}"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column holds names, and the others figures."""
    lines = [heads, ["---", *["--:"] * (len(heads) - 1)], *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', '/') for c in line)} |" for line in lines)


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))
