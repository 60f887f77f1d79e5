"""The `agcon` command: parse, run one handler, and turn any error into one line and a status."""

import importlib
import io
import json
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from agcon.cli.leaving import DetachedError, LeftError
from agcon.cli.parser import parse
from agcon.cli.progress import warn
from agcon.cli.target import Target, target
from agcon.model.errors import AgconError
from agcon.model.loading import loading
from agcon.model.text import well_formed

BROKEN_PIPE = 141
COMPLETE = "__complete"
"""What the completion scripts call. Its arguments are half a command line, which cannot parse."""


def main() -> NoReturn:
    if sys.platform == "win32":
        sys.exit("agcon: It needs Linux or macOS, and cannot run on Windows itself. Use WSL 2.")
    if not (sys.stdout and sys.stderr):  # One was closed, as by `2>&-`.
        nowhere = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
        sys.stdout, sys.stderr = sys.stdout or nowhere, sys.stderr or nowhere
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
        if argv and argv[0] == COMPLETE:
            from agcon.cli.completion.shells import complete

            return complete(argv[1:])
        if argv and argv[0] == "help":
            argv = [*argv[1:], "--help"]
        arguments = parse(argv)
        target.set(Target(arguments.host))
        if "from_stdin" in arguments:
            from agcon.cli.stdin import fill

            fill(arguments)
        module, name = arguments.handler.split(":")
        with loading():
            handler = getattr(importlib.import_module(f"agcon.cli.{module}"), name)
        if not isinstance(status := handler(arguments), int):
            import asyncio  # The quickest commands do without it.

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
        warn(str(error))
    return error.exit_status
