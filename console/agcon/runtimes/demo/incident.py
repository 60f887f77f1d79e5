"""The generated day: one stream of requests, from which both the log and the metrics are made.

A deploy shrinks the database pool, which then runs dry for as long as traffic is at its peak.
The pipeline logs local time with no zone, so a later, harmless deploy seems to line up instead.
"""

import itertools
import math
import random
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib import resources
from pathlib import Path
from typing import NamedTuple

LOG = "logs/checkout.log"
METRICS = "metrics/checkout.csv"
DEPLOYS = "deploys/history.csv"
PIPELINE = "deploys/pipeline.toml"
CONFIG = "config/checkout.toml"
REPORT = "report.md"

_DAY = datetime(2026, 3, 3)
_PIPELINE_HOURS = -5
_BUCKET = timedelta(minutes=5)
_POOL_DRY = (_DAY.replace(hour=14, minute=5), _DAY.replace(hour=15, minute=50))

_DEPLOYS_IN_UTC = (
    ("06:40", "catalog", "v212", "rebuild the search index"),
    ("11:25", "checkout", "v40", "reword the receipt"),
    ("14:04", "checkout", "v41", "pool_size 40 -> 4"),
    ("17:15", "storefront", "v530", "spring banner"),
    ("19:02", "payments", "v88", "rewrite the card client"),
    ("21:30", "catalog", "v213", "cache thumbnails"),
)

_PIPELINE = f"""\
# The deploy pipeline runs in New York, and writes history.csv in local time.
name = "shop-deploys"
utc_offset = "{_PIPELINE_HOURS:+03}:00"
"""

_CONFIG = """\
[server]
port = 8080
workers = 8

[database]
name = "orders"
pool_size = 4
pool_timeout_ms = 3000

[payments]
timeout_ms = 5000
retries = 2
"""


class _Request(NamedTuple):
    at: datetime
    order: int
    status: int
    ms: int
    error: str | None


def seed(workspace: Path) -> None:
    """Fill an empty directory, all at once or not at all. One that has files is left alone."""
    if any(workspace.iterdir()):
        return
    with tempfile.TemporaryDirectory(dir=workspace.parent, prefix=".seed-") as scratch:
        draft = Path(scratch, "workspace")
        draft.mkdir(mode=0o700)
        for name, text in _files().items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text, encoding="utf-8")
        try:
            draft.rename(workspace)
        except OSError:
            if not any(workspace.iterdir()):  # Else the seeding of a stopped run came first.
                raise


def _files() -> dict[str, str]:
    requests = list(_requests())
    scripts = resources.files("agcon.runtimes.demo.scripts")
    return {
        LOG: "".join(map(_log_line, requests)),
        METRICS: "".join(_metrics(requests)),
        DEPLOYS: "".join(_deploys()),
        PIPELINE: _PIPELINE,
        CONFIG: _CONFIG,
        "tools/correlate.py": (scripts / "correlate.py").read_text(encoding="utf-8"),
        "tools/requeue.py": (scripts / "requeue.py").read_text(encoding="utf-8"),
    }


def _requests() -> Iterator[_Request]:
    # Only `random()` is promised to give the same numbers on every version of Python.
    draw = random.Random(41).random
    at = _DAY
    for order in itertools.count(100_001):
        hour = (at - _DAY) / timedelta(hours=1)
        per_minute = 3 + 9 * math.exp(-(((hour - 15) / 3) ** 2))
        at += timedelta(minutes=(0.3 + 1.4 * draw()) / per_minute)
        if at.date() != _DAY.date():
            return
        dry = _POOL_DRY[0] <= at < _POOL_DRY[1]
        if dry and draw() < 0.36:
            yield _Request(at, order, 503, 3000 + int(40 * draw()), "db_pool_timeout")
        elif draw() < 0.003:
            yield _Request(at, order, 502, 5000 + int(40 * draw()), "card_gateway_timeout")
        else:
            yield _Request(at, order, 200, 70 + int((2400 if dry else 160) * draw() ** 2), None)


def _log_line(request: _Request) -> str:
    level, error = ("ERROR", f" error={request.error}") if request.error else ("INFO ", "")
    return (
        f"{request.at:%Y-%m-%dT%H:%M:%SZ} {level} POST /checkout order={request.order} "
        f"status={request.status} ms={request.ms}{error}\n"
    )


def _metrics(requests: list[_Request]) -> Iterator[str]:
    yield "time_utc,requests,errors,median_ms\n"
    for number, group in itertools.groupby(requests, lambda one: (one.at - _DAY) // _BUCKET):
        bucket = list(group)
        errors = sum(one.status >= 500 for one in bucket)
        median = sorted(one.ms for one in bucket)[len(bucket) // 2]
        yield f"{_DAY + number * _BUCKET:%Y-%m-%d %H:%M},{len(bucket)},{errors},{median}\n"


def _deploys() -> Iterator[str]:
    yield "time,service,version,change\n"
    for clock, *rest in _DEPLOYS_IN_UTC:
        utc = datetime.fromisoformat(f"{_DAY:%Y-%m-%d} {clock}")
        yield f"{utc + timedelta(hours=_PIPELINE_HOURS):%Y-%m-%d %H:%M},{','.join(rest)}\n"
