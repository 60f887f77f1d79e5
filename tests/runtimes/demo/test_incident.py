"""The generated day, checked against counts that use none of the demo's code."""

import csv
import re
import tomllib
from collections import Counter
from datetime import datetime, timedelta

from agcon.runtimes.demo.incident import seed

HALF_HOUR = timedelta(minutes=30)


def requests_in(workspace):
    lines = (workspace / "logs/checkout.log").read_text().splitlines()
    return [(datetime.fromisoformat(line[:19]), " ERROR " in line) for line in lines]


def rows_in(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def counts(requests, start, end):
    within = [failed for at, failed in requests if start <= at < end]
    return sum(within), len(within)


def shares_around(requests, moment):
    sides = (counts(requests, at, at + HALF_HOUR) for at in (moment - HALF_HOUR, moment))
    return [failed / total for failed, total in sides]


def deploys_in(workspace, *, reconciled):
    offset = tomllib.loads((workspace / "deploys/pipeline.toml").read_text())["utc_offset"]
    shift = timedelta(hours=int(offset[:3]) if reconciled else 0)
    return {
        f"{row['service']} {row['version']}": datetime.fromisoformat(row["time"]) - shift
        for row in rows_in(workspace / "deploys/history.csv")
    }


def blamed(workspace, *, reconciled):
    requests = requests_in(workspace)
    deploys = deploys_in(workspace, reconciled=reconciled)
    around = {name: shares_around(requests, at) for name, at in deploys.items()}
    return [name for name, (before, after) in around.items() if after - before > 0.05]


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_decoy_is_guilty_only_until_the_zones_are_reconciled(pristine):
    assert blamed(pristine, reconciled=False) == ["payments v88"]
    assert blamed(pristine, reconciled=True) == ["checkout v41"]


def test_the_metrics_are_the_log_in_five_minute_buckets(pristine):
    requests = requests_in(pristine)
    bucketed = [(f"{at:%Y-%m-%d %H}:{at.minute // 5 * 5:02}", failed) for at, failed in requests]
    totals = Counter(bucket for bucket, _ in bucketed)
    errors = Counter(bucket for bucket, failed in bucketed if failed)

    rows = rows_in(pristine / "metrics/checkout.csv")

    assert len(rows) == 24 * 12
    assert {row["time_utc"]: (int(row["requests"]), int(row["errors"])) for row in rows} == {
        bucket: (total, errors[bucket]) for bucket, total in totals.items()
    }


def test_every_stated_figure_equals_an_independent_count(desk):
    requests, log = requests_in(desk.workspace), desk.read("logs/checkout.log")
    desk.play()
    report = desk.read("report.md")

    edges = re.search(r"From \*\*(\S+) to (\S+) UTC", report).groups()
    start, end = (datetime.fromisoformat(f"2026-03-03 {clock}") for clock in edges)
    failed, total = counts(requests, start, end)
    all_failed = log.count(" ERROR ")
    otherwise = (all_failed - failed) / (len(requests) - total)
    assert f"{failed} of {total:,} checkouts failed" in report
    assert f"**{failed / total:.1%}**, against {otherwise:.1%}" in report
    timeouts = [line[:19] for line in log.splitlines() if "db_pool_timeout" in line]
    assert start.isoformat() <= timeouts[0] < timeouts[-1] < end.isoformat()
    assert f"{all_failed} failures, {len(timeouts)} are `db_pool_timeout`" in desk.said
    assert f"{all_failed} of {all_failed} failed orders are requeued" in report
    for name, at in deploys_in(desk.workspace, reconciled=True).items():
        before, after = shares_around(requests, at)
        row = rf"\| {name} \| \S+ \| {at:%H:%M} \| {before:.1%} \| {after:.1%} \|"
        assert re.search(row, report.replace("*", ""))


def test_seeding_gives_the_same_day_each_time_and_leaves_no_draft(pristine, tmp_path):
    (again := tmp_path / "parent" / "again").mkdir(parents=True)

    seed(again)

    assert files_in(again) == files_in(pristine)
    assert list(again.parent.iterdir()) == [again]
    assert again.stat().st_mode & 0o077 == 0


def test_a_directory_with_files_in_it_is_never_seeded(tmp_path):
    (used := tmp_path / "used").mkdir()
    (used / "notes.txt").write_text("mine")

    seed(used)

    assert [path.name for path in used.iterdir()] == ["notes.txt"]
