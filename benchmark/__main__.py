"""Measure agcon against its targets. Exits with 1 if it misses any. See docs/performance.md."""

import argparse
import dataclasses
import json
import math
import os
import platform
import shutil
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import platformdirs

from agcon.model.errors import AgconError
from agcon.model.text import one_line
from benchmark import processes, report
from benchmark.report import Run
from benchmark.stage import Options, Stage, staged
from benchmark.subjects import PEERS
from benchmark.targets import GROUPS, TARGETS, Target
from benchmark.terminal import UnfinishedError
from benchmark.trials import TRIALS, warm_up


def main() -> int:
    args = _parser().parse_args()
    if sys.platform != "linux":
        sys.exit("The benchmark reads /proc, so it needs Linux.")
    sys.setswitchinterval(0.0005)  # So that output is timed promptly while the emulator works.
    for number in (signal.SIGTERM, signal.SIGHUP):  # Unwind, so that no host is left behind.
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    processes.adopt_orphans()
    options = Options(args.scale, args.cache.resolve())
    options.cache.mkdir(parents=True, exist_ok=True)
    targets = [target for target in TARGETS if target.group in args.only]
    peers = [] if args.no_peers else [peer for peer in PEERS if shutil.which(peer)]

    load = os.getloadavg()[0]
    plan = list(_plan(targets, peers, args.runs))
    for subject in dict.fromkeys(subject for subject, _ in plan):
        _run(subject, "warm-up", warm_up, dataclasses.replace(options, scale=min(args.scale, 0.5)))
    runs = [_run(subject, trial, TRIALS[trial].play, options) for subject, trial in plan]
    rows = [report.judge(target, runs) for target in targets]

    setting = (
        f"{processes.hardware()}, Python {platform.python_version()}. Load average {load:.1f} "
        f"before and {os.getloadavg()[0]:.1f} after. `--runs {args.runs} --scale {args.scale:g}`."
    )
    if args.json:
        whole = {"setting": setting, "rows": rows, "runs": runs}
        print(json.dumps(whole, default=dataclasses.asdict, indent=2, ensure_ascii=False))
    else:
        print(f"{setting}\n\n{report.table(rows)}")
    return 0 if all(row.met for row in rows) else 1


def _plan(targets: Sequence[Target], peers: Sequence[str], runs: int) -> Iterator[tuple[str, str]]:
    """Subjects and trials, round by round, so that a drift in speed affects all alike."""
    wanted = {source[:2] for t in targets for source in (t.source, t.against) if source}
    wanted |= {(peer, t.source.trial) for t in targets for peer in t.peers if peer in peers}
    counts = {name: max(1, round(runs * trial.share)) for name, trial in TRIALS.items()}
    for done in range(max(counts.values())):
        for trial, count in counts.items():
            for subject in ("floor", "agcon", *(PEERS if done == 0 else ())):
                if done < count and (subject, trial) in wanted:
                    yield subject, trial


def _run(subject: str, trial: str, play: Callable[[Stage], None], options: Options) -> Run:
    failure = None
    with staged(subject, options) as stage:
        try:
            play(stage)
        except (UnfinishedError, AgconError) as error:
            failure = one_line(str(error), 60)
            if subject not in PEERS:
                print(error, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
    figures = " ".join(f"{name}={report.number(value)}" for name, value in stage.figures.items())
    print(f"{subject} {trial}: {figures} {failure or ''}", file=sys.stderr, flush=True)
    return Run(subject, trial, stage.figures, failure)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmark", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=GROUPS, default=GROUPS, metavar="NAME", help=" ".join(GROUPS))
    add("--runs", type=_count, default=3, metavar="N", help="of a usual trial (default: 3)")
    add("--scale", type=_share, default=1.0, help="shrink every size and wait, for a quick look")
    add("--no-peers", action="store_true", help="leave out Codex and Toad")
    add("--json", action="store_true", help="print the rows, and every run's figures, as JSON")
    cache = platformdirs.user_cache_path("agcon-benchmark")
    add("--cache", type=Path, default=cache, metavar="DIR", help=f"for stores (default: {cache})")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _share(text: str) -> float:
    try:
        share = float(text)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0 and up to 1")
    return share


if __name__ == "__main__":
    sys.exit(main())
