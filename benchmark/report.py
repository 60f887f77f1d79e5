"""Medians, verdicts, and the table of them."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmark.stage import Figures
from benchmark.subjects import PEERS
from benchmark.targets import Source, Target

NOT_RUN = "not run"
_UNITS = {"s": " s", "ms": " ms", "mb": " MB", "percent": "%"}

Reading = float | str
"""A figure, or why there is none."""


@dataclass(frozen=True)
class Run:
    subject: str
    trial: str
    figures: Figures
    failure: str | None = None


@dataclass(frozen=True)
class Row:
    group: str
    measure: str
    unit: str
    figure: Reading
    against: Reading | None
    against_name: str
    ratio: float | None
    limit: float
    met: bool
    peers: dict[str, Reading] = field(default_factory=dict)
    """As multiples of `against`."""


def judge(target: Target, runs: Sequence[Run]) -> Row:
    figure = _median(target.source, runs)
    against = _median(target.against, runs) if target.against else None
    ratio = _ratio(figure, against)
    held = figure if against is None else ratio
    return Row(
        group=target.group,
        measure=target.measure,
        unit=_UNITS[target.source.figure.rpartition("_")[2]],
        figure=figure,
        against=against,
        against_name=target.against_name,
        ratio=None if isinstance(ratio, str) else ratio,
        limit=target.limit,
        met=not isinstance(held, str) and held <= target.limit,
        peers={
            peer: _ratio(_median(target.source._replace(subject=peer), runs), against)
            for peer in target.peers
        },
    )


def table(rows: Sequence[Row]) -> str:
    """In Markdown, padded so that it also reads well in a terminal."""
    heading = ["Measure", "agcon", "Against", "Ratio", "Target", "Verdict", *map(str.title, PEERS)]
    lines = [heading, *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _median(source: Source, runs: Sequence[Run]) -> Reading:
    """One failure voids them all, or the median would be of the lucky runs."""
    own = [run for run in runs if (run.subject, run.trial) == source[:2]]
    if failure := next((run.failure for run in own if run.failure), None):
        return failure
    return statistics.median(run.figures[source.figure] for run in own) if own else NOT_RUN


def _ratio(figure: Reading, against: Reading | None) -> Reading:
    if isinstance(figure, str):
        return figure
    return figure / against if against and not isinstance(against, str) else NOT_RUN


def _shown(reading: Reading | None, unit: str) -> str:
    return (reading or "") if isinstance(reading, str | None) else number(reading) + unit


def _cells(row: Row) -> list[str]:
    is_relative = row.against is not None
    return [
        row.measure,
        _shown(row.figure, row.unit),
        f"{_shown(row.against, row.unit)}, {row.against_name}" if is_relative else "",
        _shown(row.ratio, "x"),
        f"≤ {row.limit:g}{'x' if is_relative else row.unit}",
        "met" if row.met else "missed",
        *(_shown(row.peers.get(peer), "x") for peer in PEERS),
    ]
