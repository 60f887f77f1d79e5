"""Run many conversations for a long time. Exits with 1 if anything leaks or is left behind."""

import argparse
import contextlib
import dataclasses
import json
import math
import platform
import signal
import sys
import tempfile
from pathlib import Path

import agcon
from agcon.sdk import AgconError
from benchmark import processes
from benchmark.terminal import UnfinishedError
from proof.soak import growth
from proof.soak.gauges import Sample
from proof.soak.run import Plan, Record, soak


def main() -> int:
    args = _parser().parse_args()
    if sys.platform != "linux":
        sys.exit("The soak adopts the processes that lose their parent, which needs Linux.")
    for number in (signal.SIGTERM, signal.SIGHUP):  # Unwind, so that no host is left behind.
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    processes.adopt_orphans()
    print(f"Soaking {Path(agcon.__file__).parent}", file=sys.stderr)
    plan = Plan(args.minutes, args.conversations, args.cores)
    with tempfile.TemporaryDirectory(prefix="agcon-soak-") as folder:
        try:
            record = soak(Path(folder).resolve(), plan, _progress)
        except (UnfinishedError, AgconError) as error:
            sys.exit("\n".join([f"The soak broke off: {error}", *getattr(error, "__notes__", ())]))
        finally:
            processes.Processes().close()
    growths = growth.judge(record.samples)
    leaks = [one for one in growths if one.leaks]
    record.faults += [f"Leak: {one.gauge} of the {one.part}." for one in leaks]
    if args.json:
        print(json.dumps({**vars(record), "growth": growths}, default=dataclasses.asdict))
    else:
        print(_report(plan, record, growths))
    return 1 if record.faults else 0


def _progress(sample: Sample) -> None:
    """For each part: MB, descriptors, threads and processes."""
    held = {part: "/".join(f"{value:.4g}" for value in of.values()) for part, of in sample.items()}
    print(*(f"{part} {figures}" for part, figures in held.items()), sep="  ", file=sys.stderr)


def _report(plan: Plan, record: Record, growths: list[growth.Growth]) -> str:
    rounds = len(record.samples)
    setting = (
        f"{rounds * plan.conversations} turns in {rounds} rounds and {record.seconds / 60:.1f} "
        f"minutes, on {record.cpu_seconds / record.seconds:.2f} of a core. "
        f"{processes.hardware()}, Python {platform.python_version()}."
    )
    too_short = f"Growth was not judged: that takes {growth.FEWEST_SAMPLES} rounds."
    judged = [growth.RULE, growth.table(growths)] if growths else [too_short]
    return "\n\n".join([setting, *judged, *(record.faults or ["Nothing was left behind."])])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m proof.soak", description=__doc__)
    parser.epilog = growth.RULE
    add = parser.add_argument
    add("--minutes", type=_positive, default=30, metavar="N", help="(default: 30)")
    add("--conversations", type=_count, default=20, metavar="N", help="at once (default: 20)")
    add("--cores", type=_positive, default=0.2, metavar="N", help="to use (default: 0.2)")
    add("--json", action="store_true", help="print every sample and the verdict as JSON")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"'{text}' is not a number above 0")


if __name__ == "__main__":
    sys.exit(main())
