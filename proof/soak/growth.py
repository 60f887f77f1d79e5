"""The rule that tells a leak from a program that has warmed up."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from proof.soak.gauges import GAUGES, PARTS, Sample

ALLOWED = {"memory_mb": 4.0, "descriptors": 2.0, "threads": 1.0, "processes": 0.5}
FEWEST_SAMPLES = 15
RULE = (
    "The first third of the samples is warm-up. From the median of the second third to that of "
    f"the last, no part may gain over {ALLOWED['memory_mb']:g} MB, {ALLOWED['descriptors']:g} "
    f"descriptors or {ALLOWED['threads']:g} thread, or any process."
)


@dataclass(frozen=True)
class Growth:
    part: str
    gauge: str
    middle: float
    last: float

    @property
    def leaks(self) -> bool:
        return self.last - self.middle > ALLOWED[self.gauge]


def judge(samples: Sequence[Sample]) -> list[Growth]:
    """Nothing, if there are too few samples to tell."""
    if len(samples) < FEWEST_SAMPLES:
        return []
    third = len(samples) // 3
    spans = samples[-2 * third : -third], samples[-third:]
    return [
        Growth(part, gauge, *(median(sample[part][gauge] for sample in span) for span in spans))
        for part in PARTS
        for gauge in GAUGES
    ]


def table(growths: Sequence[Growth]) -> str:
    rows = [["Part", "Memory, MB", "Descriptors", "Threads", "Processes"], ["---"] * 5]
    for part in dict.fromkeys(growth.part for growth in growths):
        rows.append([part, *(_cell(growth) for growth in growths if growth.part == part)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(growth: Growth) -> str:
    return f"{round(growth.middle, 1):g} → {round(growth.last, 1):g}" + " LEAK" * growth.leaks
