"""Kill agcon over and over while it works. Exits with 1 if it breaks a promise."""

import argparse
import asyncio
import itertools
import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import agcon
from proof.crashes.aims import RECOVERY, Aim, aims
from proof.crashes.nursery import nursery
from proof.crashes.report import Report
from proof.crashes.rounds import Round, Terms

ROUND_KILLS = 25
SHOWN_FAULTS = 10


def main(arguments: Sequence[str]) -> int:
    args = _parser().parse_args(arguments)
    if sys.platform != "linux":
        sys.exit("The harness adopts orphaned processes, so it needs Linux.")
    report, began = Report(), time.monotonic()
    print(f"agcon {agcon.__version__} from {agcon.__path__[0]}, seed {args.seed}", flush=True)
    with nursery() as forks:
        for number, planned in enumerate(_rounds(args.seed, args.kills), 1):
            folder = Path(tempfile.mkdtemp(prefix="agcon-crashes-"))
            terms = Terms(f"{args.seed}/{number}", args.conversations, journal=not args.no_journal)
            outcome = asyncio.run(Round(forks, folder, terms).play(planned))
            report.add(outcome)
            so_far = f"{len(report.kills)} kills, {len(report.faults)} faults so far"
            print(f"Round {number}: {so_far}, {time.monotonic() - began:.0f} s", flush=True)
            for fault in outcome.faults[:SHOWN_FAULTS]:
                print(f"  {fault.promise}: {fault.text}")
            if outcome.faults:
                print(f"  Its home and its ledger are kept in {folder}", flush=True)
            else:
                shutil.rmtree(folder)
    print(f"\n{report}\n\nIt took {time.monotonic() - began:.0f} s, and {_cpu():.0f} s of CPU.")
    return 1 if report.faults else 0


def _rounds(seed: int, kills: int) -> Iterator[list[Aim]]:
    planned: list[Aim] = []
    for aim in itertools.islice(aims(random.Random(seed)), kills):
        if len(planned) >= ROUND_KILLS and aim.event != RECOVERY:  # It needs the kill before it.
            yield planned
            planned = []
        planned.append(aim)
    yield planned


def _cpu() -> float:
    return sum(os.times()[:4])


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not '{text}'")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m proof.crashes", description=__doc__)
    parser.add_argument("--kills", type=_positive, default=150, help="how many (%(default)s)")
    parser.add_argument(
        "--seed", type=int, default=1, help="fixes the kills and the jobs, but not their timing"
    )
    parser.add_argument(
        "--conversations", type=_positive, default=4, help="how many run at once (%(default)s)"
    )
    parser.add_argument(
        "--no-journal",
        action="store_true",
        help="let a crash keep only a checkpoint from when a run last began. This has to fail",
    )
    return parser


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
