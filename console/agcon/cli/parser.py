"""The whole command line, put together from its grammar."""

import contextlib
import functools
from argparse import Namespace
from collections.abc import Sequence

from agcon import __version__
from agcon.cli.grammar import flags, hosting, keeping, reports, setup, tasks, work
from agcon.cli.grammar.flags import Group, Parser
from agcon.model.errors import UsageError

_CONSOLE_FLAGS = {"--agent", "--workspace", "--read-only", "--host"}


class Unnamed(str):
    """The host of a command that names none. The console then shows them all."""


def parse(argv: Sequence[str]) -> Namespace:
    """The console does not wait for the grammar of all the commands to be built."""
    if {word.partition("=")[0] for word in argv if word.startswith("-")} <= _CONSOLE_FLAGS:
        with contextlib.suppress(UsageError):
            return _without_commands().parse_args(argv)
    return build().parse_args(argv)


def _without_commands() -> Parser:
    parser = Parser(
        "A terminal console for people who operate AI agents. "
        "With no command, it opens the console",
        prog="agcon",
        usage="agcon [--agent ID] [--workspace DIR] [--read-only] [--host NAME_OR_URL]\n"
        "       agcon COMMAND ... [--json] [--host NAME_OR_URL]",
    )
    parser.set_defaults(handler="console:console", json=False, host=Unnamed("local"))
    parser.set_defaults(agent=None, workspace=None)
    parser.add_argument("--version", action="version", version=f"agcon {__version__}")
    flags.everywhere(parser)
    flags.new_conversation(parser)
    parser.add_argument("--read-only", action="store_true", help="open the console only to watch")
    return parser


@functools.cache
def build() -> Parser:
    parser = _without_commands()
    commands = Group(parser, required=False)
    commands.add("demo", "console:demo", "Open the console on an example incident")
    commands.add("keys", "console:keys", "List the console's keys, by the names that rebind them")
    work.add_work(commands)
    work.add_elsewhere(commands)
    work.add_repairs(commands)
    reports.add_reports(commands)
    reports.add_files(commands)
    keeping.add_keeping(commands)
    tasks.add_tasks(commands)
    setup.add_setup(commands)
    hosting.add_host(commands)
    completion = commands.add(
        "completion", "completion.shells:script", "Print a shell's completion script"
    )
    completion.add_argument(
        "shell", metavar="SHELL", choices=["bash", "zsh", "fish"], help="bash, zsh or fish"
    )
    return parser
