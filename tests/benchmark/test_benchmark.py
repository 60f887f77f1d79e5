"""That the benchmark still runs, and judges fairly. Nothing here is about speed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmark.report import Run, judge, table
from benchmark.targets import TARGETS
from benchmark.trials import TRIALS

LAUNCH = TARGETS[0]


def launches(subject, *seconds):
    return [Run(subject, "launch", {"ready_s": one}) for one in seconds]


@pytest.mark.parametrize(("middle", "met"), [(2.0, True), (2.1, False)])
def test_medians_are_held_to_the_limit(middle, met):
    row = judge(LAUNCH, [*launches("floor", 9, 1, 1), *launches("agcon", 0.1, middle, 9)])
    assert (row.ratio, row.met) == (middle, met)
    assert row.peers == {"codex": "not run", "toad": "not run"}


@pytest.mark.parametrize("subject", ["floor", "agcon"])
def test_one_failed_run_is_a_miss(subject):
    runs = [*launches("floor", 1, 1), *launches("agcon", 1, 1)]
    row = judge(LAUNCH, [*runs, Run(subject, "launch", {}, "timed out")])
    assert not row.met
    assert "timed out" in table([row])


def test_every_trial_serves_a_target():
    assert {s.trial for t in TARGETS for s in (t.source, t.against) if s} == set(TRIALS)


@pytest.mark.skipif(sys.platform != "linux", reason="The benchmark reads /proc.")
def test_it_runs(tmp_path):
    options = ["--only", "ls", "--runs", "1", "--scale", "0.02", "--cache", tmp_path]
    # With this variable, the benchmark would compile everything again into its own folder.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run(
        [sys.executable, "-m", "benchmark", "--json", *options],
        cwd=Path(__file__).parents[2],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.stdout, done.stderr
    runs = json.loads(done.stdout)["runs"]
    assert {run["subject"] for run in runs} == {"floor", "agcon"}
    assert not any(run["failure"] for run in runs), done.stderr
