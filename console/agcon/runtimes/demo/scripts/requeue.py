"""Put each failed order of the log into the outbox. An order that is there already is skipped."""

import argparse
import os
import re
import signal
import time
from pathlib import Path

OUTBOX = Path("outbox/requeued.txt")
BATCHES = 8
BATCH_SECONDS = 0.5


def failed_orders() -> list[str]:
    log = Path("logs/checkout.log").read_text(encoding="utf-8")
    return list(dict.fromkeys(re.findall(r"order=(\S+) status=5", log)))


def requeued_orders() -> list[str]:
    return OUTBOX.read_text(encoding="utf-8").split() if OUTBOX.exists() else []


def crash_if_told_to() -> None:
    """The demo's staged accident: it takes the worker and this command, as a lost machine would."""
    # Only ever the parent, so that a pid which has since been reused is safe.
    if os.environ.get("AGCON_DEMO_VICTIM") == str(worker := os.getppid()):
        os.kill(worker, signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)


def requeue() -> None:
    failed, before = failed_orders(), set(requeued_orders())
    waiting = [order for order in failed if order not in before]
    OUTBOX.parent.mkdir(exist_ok=True)
    for batch in range(BATCHES if waiting else 0):
        if batch == BATCHES // 2 and not before:
            crash_if_told_to()
        start, end = (len(waiting) * edge // BATCHES for edge in (batch, batch + 1))
        with OUTBOX.open("a", encoding="utf-8") as outbox:
            outbox.writelines(f"{order}\n" for order in waiting[start:end])
        print(f"sent {end} of {len(waiting)}", flush=True)
        time.sleep(BATCH_SECONDS * float(os.environ.get("AGCON_DEMO_PACE") or 1))
    print(f"sent={len(waiting)} skipped={len(failed) - len(waiting)}")


def status() -> None:
    failed, requeued = set(failed_orders()), requeued_orders()
    print(
        f"failed={len(failed)} requeued={len(failed.intersection(requeued))} "
        f"duplicates={len(requeued) - len(set(requeued))}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--status", action="store_true", help="count, and change nothing")
    if parser.parse_args().status:
        status()
    else:
        requeue()
