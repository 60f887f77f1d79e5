"""The `agcon` command: parse, run one handler, and turn any error into one line and a status."""

import asyncio
import inspect
import io
import json
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import NoReturn

from agcon.cli.leaving import DetachedError, LeftError
from agcon.cli.parser import build
from agcon.cli.target import Target, target
from agcon.model.errors import AgconError
from agcon.model.loading import loading
from agcon.model.text import one_line, well_formed

BROKEN_PIPE = 141


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.exit(run([well_formed(argument) for argument in sys.argv[1:]]))


def run(argv: Sequence[str]) -> int:
    try:
        status = _handle(argv)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    return status


def _handle(argv: Sequence[str]) -> int:
    try:
        arguments = build().parse_args(argv)
        target.set(Target(arguments.host))
        with loading():
            handler = pkgutil.resolve_name(f"agcon.cli.{arguments.handler}")
        status = handler(arguments)
        if inspect.iscoroutine(status):
            status = asyncio.run(status)
    except AgconError as error:
        return _report(error, as_json="--json" in argv)
    except KeyboardInterrupt:
        return _report(DetachedError("Detached."), as_json="--json" in argv)
    return int(status)


def _report(error: AgconError, *, as_json: bool) -> int:
    if as_json:
        facts = error.facts if isinstance(error, LeftError) else {}
        print(json.dumps(facts | {"error": {"code": error.code, "message": str(error)}}))
    else:
        print(f"agcon: {one_line(str(error), 2_000)}", file=sys.stderr)
    return error.exit_status
