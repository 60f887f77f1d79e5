"""The commands that open the console, and the one that lists its keys."""

import sys
from argparse import Namespace

from agcon.cli.parser import Unnamed
from agcon.cli.table import Column, print_table
from agcon.cli.target import workspace_of
from agcon.home import Home
from agcon.model.errors import SettingsError, UsageError
from agcon.model.interpreter import mend_compile
from agcon.model.loading import loading
from agcon.protocol.spawning import spawn_ahead


def console(args: Namespace) -> int:
    return _open(args, demo=False)


def demo(args: Namespace) -> int:
    return _open(args, demo=True)


def keys(args: Namespace) -> int:
    from agcon.cli.printing import print_json
    from agcon.ui.help import rebindable
    from agcon.ui.places import usual_keymap
    from agcon.ui.state.preferences import Preferences

    preferences = Preferences(Home.locate(), usual_keymap())
    if preferences.problems:
        raise SettingsError(" ".join(preferences.problems))
    rows = rebindable(preferences.keymap)
    if args.json:
        print_json([row._asdict() for row in rows])
    else:
        cells = ((row.name, " ".join(row.keys), row.does) for row in rows)
        print_table(("NAME", "KEYS", Column("DOES", "advice")), cells, "")
    return 0


def _open(args: Namespace, *, demo: bool) -> int:
    if args.json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("The console needs a terminal. For scripts, see `agcon --help`.")
    if args.read_only and (demo or args.agent):
        raise UsageError("A read-only console begins no conversation.")
    if shows_all := isinstance(args.host, Unnamed) or args.host == "all":
        args.host = "local"
    if args.host == "local":
        spawn_ahead(Home.locate())
    with loading():
        from agcon.cli.connection import chosen_host
        from agcon.ui.app import Opening, run_console

    mend_compile()
    host = None if shows_all else chosen_host() or args.host
    return run_console(Opening(args.agent, workspace_of(args), demo, host, args.read_only))
