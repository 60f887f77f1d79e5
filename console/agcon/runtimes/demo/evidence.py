"""Figures from tool results. Anyone may have edited them, so what does not parse is left out."""

import contextlib
import csv
import functools
import itertools
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

WINDOW = timedelta(minutes=30)
BUCKET = timedelta(minutes=5)
ALARM = 0.1
"""The share of failures that makes a spike, and the rise in it that convicts a deploy."""


class Rate(NamedTuple):
    failed: int
    requests: int

    @property
    def share(self) -> float:
        return self.failed / self.requests if self.requests else 0

    def __str__(self) -> str:
        return f"{self.share:.1%}" if self.requests else "no data"


class Bucket(NamedTuple):
    start: datetime
    rate: Rate


class Spike(NamedTuple):
    start: datetime
    end: datetime
    during: Rate
    otherwise: Rate


@dataclass(frozen=True)
class Deploy:
    logged: datetime
    service: str
    version: str
    change: str

    def __str__(self) -> str:
        return f"{self.service} {self.version}"


class Impact(NamedTuple):
    """The failures in the half hours on either side of a deploy."""

    deploy: Deploy
    utc: datetime
    before: Rate
    after: Rate

    @property
    def rise(self) -> float:
        return self.after.share - self.before.share


class Offset(NamedTuple):
    text: str
    delta: timedelta


class Outbox(NamedTuple):
    failed: int
    requeued: int
    duplicates: int

    @property
    def waiting(self) -> int:
        return self.failed - self.requeued


def buckets_in(metrics: str) -> list[Bucket]:
    buckets = []
    for row in _rows(metrics):
        with contextlib.suppress(KeyError, ValueError):
            rate = Rate(int(row["errors"]), int(row["requests"]))
            buckets.append(Bucket(_moment(row["time_utc"]), rate))
    return buckets


def spike_in(buckets: Sequence[Bucket]) -> Spike | None:
    """The unbroken run of alarming buckets that holds the most failures."""
    runs = [list(run) for alarming, run in itertools.groupby(buckets, _is_alarming) if alarming]
    if not runs:
        return None
    worst = max(runs, key=lambda run: _total(run).failed)
    rest = _total(bucket for bucket in buckets if bucket not in worst)
    return Spike(worst[0].start, worst[-1].start + BUCKET, _total(worst), rest)


def deploys_in(history: str) -> list[Deploy]:
    deploys = []
    for row in _rows(history):
        with contextlib.suppress(KeyError, ValueError):
            logged = _moment(row["time"])
            deploys.append(Deploy(logged, row["service"], row["version"], row["change"]))
    return deploys


def offset_in(pipeline: str) -> Offset | None:
    text = (setting_in(pipeline, "utc_offset") or "").strip("\"'")
    if not (match := re.fullmatch(r"([+-])([01]\d):([0-5]\d)", text)):
        return None
    delta = timedelta(hours=int(match[2]), minutes=int(match[3]))
    return Offset(text, -delta if match[1] == "-" else delta)


def setting_line(config: str, key: str) -> re.Match[str] | None:
    """The line that sets a key, with its line end. Group 1 is the value."""
    return re.search(rf"^[ \t]*{re.escape(key)}[ \t]*=[ \t]*([^\s#]+).*\n?", config, re.MULTILINE)


def setting_in(config: str, key: str) -> str | None:
    line = setting_line(config, key)
    return line[1] if line else None


def impacts_by_metrics(
    buckets: Sequence[Bucket], deploys: Sequence[Deploy], offset: Offset
) -> list[Impact]:
    def rate(start: datetime) -> Rate:
        return _total(bucket for bucket in buckets if start <= bucket.start < start + WINDOW)

    moments = {deploy: deploy.logged - offset.delta for deploy in deploys}
    return [Impact(deploy, at, rate(at - WINDOW), rate(at)) for deploy, at in moments.items()]


def impacts_by_log(output: str, deploys: Sequence[Deploy], offset: Offset) -> list[Impact]:
    """From the output of `correlate.py`. Empty unless it covers every deploy, in the right zone."""
    counted = {fields.get("deploy"): fields for fields in _records(output)}
    impacts = []
    try:
        for deploy in deploys:
            fields, at = counted[f"{deploy.service}/{deploy.version}"], deploy.logged - offset.delta
            if fields["utc"] != f"{at:%H:%M}":
                return []
            impacts.append(Impact(deploy, at, _rate(fields["before"]), _rate(fields["after"])))
    except (KeyError, ValueError):
        return []
    return impacts


def field_in(output: str, name: str) -> str | None:
    """The first `name=value` of a script's output."""
    return next((fields[name] for fields in _records(output) if name in fields), None)


def outbox_in(output: str) -> Outbox | None:
    """From the output of `requeue.py --status`."""
    try:
        return Outbox(*(int(field_in(output, name) or "") for name in Outbox._fields))
    except ValueError:
        return None


def _is_alarming(bucket: Bucket) -> bool:
    # At night, one or two stray failures are already a tenth of a bucket.
    return bucket.rate.share >= ALARM and bucket.rate.failed > 2


def _total(buckets: Iterable[Bucket]) -> Rate:
    rates = [bucket.rate for bucket in buckets]
    return Rate(sum(rate.failed for rate in rates), sum(rate.requests for rate in rates))


def _rate(text: str) -> Rate:
    failed, requests = text.split("/")
    return Rate(int(failed), int(requests))


@functools.lru_cache(maxsize=1024)  # Each reply reads the same day again.
def _moment(text: str) -> datetime:
    return datetime.strptime(text.strip(), "%Y-%m-%d %H:%M")


def _rows(text: str) -> Iterator[dict[str, str]]:
    with contextlib.suppress(csv.Error):
        yield from csv.DictReader(text.splitlines(), restval="")


def _records(output: str) -> Iterator[dict[str, str]]:
    for line in output.splitlines():
        with contextlib.suppress(ValueError):
            yield dict(word.split("=", 1) for word in shlex.split(line))
