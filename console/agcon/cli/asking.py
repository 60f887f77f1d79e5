"""Asking the person at the terminal before doing something to many, or for good."""

import asyncio
import sys
from collections.abc import Iterable

from agcon.cli.leaving import AbandonedError
from agcon.model.errors import AgconError, UsageError


async def confirm(question: str, lines: Iterable[str], refusal: str) -> None:
    """Return only on a yes. `lines` is inert, and says what the question is about."""
    if not sys.stdin.isatty():
        raise UsageError(f"{question} Add --yes.")
    print(*lines, f"{question} [y/N] ", sep="\n", end="", file=sys.stderr, flush=True)
    # Waiting in the loop, not in `readline`, is what lets ctrl+c through.
    typed, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_reader(sys.stdin, typed.set)
    answer = ""
    try:
        await typed.wait()
        answer = sys.stdin.readline()
    except asyncio.CancelledError:
        raise AbandonedError(refusal) from None
    finally:
        loop.remove_reader(sys.stdin)
        if not answer.endswith("\n"):
            print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        raise AgconError(refusal)
