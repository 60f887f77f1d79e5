"""The commands that open the console."""

import sys
from argparse import Namespace

from agcon.cli.changes import workspace_of
from agcon.model.errors import UsageError
from agcon.model.loading import loading


def console(args: Namespace) -> int:
    return _open(args, demo=False)


def demo(args: Namespace) -> int:
    return _open(args, demo=True)


def _open(args: Namespace, *, demo: bool) -> int:
    if args.json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("The console needs a terminal. For scripts, see `agcon --help`.")
    with loading():
        from agcon.ui.app import run_console

    return run_console(agent=args.agent, workspace=workspace_of(args), demo=demo)
