"""What agcon is held to: each figure, what it is compared with, and the most that it may be."""

from dataclasses import dataclass
from typing import NamedTuple

from benchmark.subjects import PEERS

PACE_SECONDS = 1.0


class Source(NamedTuple):
    subject: str
    trial: str
    figure: str


@dataclass(frozen=True)
class Target:
    group: str
    """Its name for `--only`."""
    measure: str
    source: Source
    against: Source | None
    """Without one, `limit` is in the figure's own unit."""
    against_name: str
    limit: float
    peers: tuple[str, ...] = ()


def _floor(
    group: str,
    measure: str,
    trial: str,
    figure: str,
    limit: float,
    peers: tuple[str, ...] = (),
    *,
    of: str | None = None,
) -> Target:
    against = Source("floor", of or trial, figure)
    return Target(group, measure, Source("agcon", trial, figure), against, "floor", limit, peers)


def _with_memory(target: Target) -> list[Target]:
    assert target.against
    own, of = target.source.trial, target.against.trial
    return [target, _floor(target.group, "… peak memory", own, "peak_mb", 4, target.peers, of=of)]


def _itself(
    group: str, measure: str, trial: str, figure: str, limit: float, of: str, named: str
) -> Target:
    source, against = Source("agcon", trial, figure), Source("agcon", of, figure)
    return Target(group, measure, source, against, named, limit)


def _tenfold(trial: str, measure: str) -> list[Target]:
    return [
        _itself("tenfold", measure, f"{trial}-x10", "turn_s", 12, trial, "a tenth"),
        _itself("tenfold", "… peak memory", f"{trial}-x10", "peak_mb", 1.3, trial, "a tenth"),
    ]


def _bulk(shape: str, measure: str) -> list[Target]:
    trial, many = f"bulk-{shape}", ("bulk-many", "many small")
    return [
        _itself("bulk", measure, trial, "turn_s", 1.5, *many),
        _itself("bulk", "… key echo p95 after it", trial, "echo_p95_ms", 2, *many),
        _itself("bulk", "… peak memory", trial, "peak_mb", 1.3, *many),
    ]


def _browsing(measure: str, figure: str) -> Target:
    return _itself("items", measure, "items-100k", figure, 1.5, "items-100", "100 items")


def _ls(group: str, measure: str, trial: str) -> Target:
    source, against = Source("agcon", trial, "ls_s"), Source("floor", "launch", "ready_s")
    return Target(group, measure, source, against, "floor's launch", 0.5)


_STORED = "Launch, host running, 10,000 conversations stored"
_PACED = "Key echo p95 during `stream 6000 200`"
_AFTER = "Key echo p95 after `history 20000`"
_SEARCH = "Search 1,000,000 events for a rare word"
_CROWD = "50 conversations at 20 chunks a second: the latest ends late by"
_CODEX, _TOAD = PEERS[:1], PEERS[1:]
_AGAINST_FLOOR = [
    _floor("launch", "Launch to ready, host not running", "launch", "ready_s", 2, PEERS),
    _floor("stored", _STORED, "launch-stored", "ready_s", 1.5, of="launch"),
    _floor("stream", "`stream 20000 0`", "stream", "turn_s", 3, PEERS),
    _floor("history", "`history 2000`", "history", "turn_s", 5, _TOAD),
    _floor("paced", _PACED, "paced", "echo_p95_ms", 0.4, _CODEX),
    _floor("after", _AFTER, "history-x10", "echo_p95_ms", 2),
]
TARGETS = [
    *(row for target in _AGAINST_FLOOR for row in _with_memory(target)),
    _floor("idle", "Idle CPU", "idle", "idle_percent", 1.5, PEERS),
    *_tenfold("stream", "`stream 200000 0`"),
    *_tenfold("history", "`history 20000`"),
    _browsing("Open 100,000 items", "open_ms"),
    _browsing("… resize", "resize_ms"),
    _browsing("… jump to the top", "top_ms"),
    _itself("search", _SEARCH, "search-1m", "search_ms", 3, "search-10k", "10,000 events"),
    Target("crowd", _CROWD, Source("agcon", "crowd", "lag_s"), None, "", PACE_SECONDS),
    _itself("crowd", "… key echo p95", "crowd", "echo_p95_ms", 3, "idle", "idle"),
    _ls("ls", "`agcon ls`, host running, 100 conversations", "ls"),
    _ls("ls-stored", "`agcon ls`, listing all of 10,000", "ls-stored"),
    *_bulk("message", "10 MB as one message"),
    *_bulk("code", "10 MB as one code block"),
    *_bulk("line", "10 MB as one line"),
    *_bulk("output", "10 MB as one line of a tool's output"),
]
GROUPS = list(dict.fromkeys(target.group for target in TARGETS))
