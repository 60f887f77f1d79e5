"""That the soak runs, and that its rule can fail. Nothing here is about speed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from proof.soak.gauges import GAUGES, PARTS
from proof.soak.growth import FEWEST_SAMPLES, judge, table

ROOT = Path(__file__).parents[2]
ROUNDS = 300


def samples(part, gauge, extra, rounds=ROUNDS):
    made = [{part: dict.fromkeys(GAUGES, 50.0) for part in PARTS} for _ in range(rounds)]
    for number, sample in enumerate(made):
        sample[part][gauge] += extra(number)
    return made


def leaks(made):
    return [(one.part, one.gauge) for one in judge(made) if one.leaks]


@pytest.mark.parametrize(
    ("part", "gauge", "extra"),
    [
        ("host", "memory_mb", lambda number: number * 0.05),
        ("workers", "descriptors", lambda number: number // 20),
        ("console", "threads", lambda number: number // 50),
        ("strays", "processes", lambda number: number // 100),
    ],
)
def test_a_slow_leak_is_found_and_named(part, gauge, extra):
    made = samples(part, gauge, extra)

    assert leaks(made) == [(part, gauge)]
    assert [row.split()[1] for row in table(judge(made)).splitlines() if "LEAK" in row] == [part]


@pytest.mark.parametrize(
    "extra",
    [lambda number: min(number, 100), lambda number: 40 * (number == 290), lambda n: n % 5],
    ids=["warming up", "one peak", "a pool that breathes"],
)
def test_what_does_not_go_on_growing_is_no_leak(extra):
    assert leaks(samples("host", "descriptors", extra)) == []


def test_a_short_run_gets_no_verdict_on_growth():
    assert judge(samples("host", "threads", float, FEWEST_SAMPLES - 1)) == []


def test_it_plays_every_kind_of_turn_and_leaves_nothing():
    options = ["--minutes", "0.001", "--conversations", "2", "--cores", "100", "--json"]

    done = subprocess.run(
        [sys.executable, "-m", "proof.soak", *options], cwd=ROOT, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout + done.stderr
    last = json.loads(done.stdout)["samples"][-1]
    assert [last[part]["processes"] for part in ("host", "workers")] == [1, 1]
    assert all(last[part][gauge] for part in PARTS if part != "strays" for gauge in GAUGES)
