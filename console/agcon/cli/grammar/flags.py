"""What commands are declared with, and the flags that several share."""

import argparse
import contextlib
import math
from typing import Any, NoReturn

from agcon.model.errors import UsageError


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **options)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """In Python 3.11, argparse misses an optional PATH that stands after a flag."""
        parsed, rest = super().parse_known_args(args, namespace)
        if rest and getattr(parsed, "path", "") is None:
            if rest[0] == "--" and len(rest) > 1:
                parsed.path, rest = rest[1], rest[2:]
            elif not rest[0].startswith("-"):
                parsed.path = rest.pop(0)
        return parsed, rest

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


class Group:
    """A set of subcommands. `handler` names a function in this package, as `module:name`."""

    def __init__(self, parser: Parser, *, required: bool) -> None:
        self._parsers = parser.add_subparsers(metavar="COMMAND", required=required)

    def add(self, name: str, handler: str | None, text: str, *positionals: str) -> Parser:
        parser = self._parsers.add_parser(name, help=text, description=f"{text}.")
        everywhere(parser)
        if handler:
            parser.set_defaults(handler=handler)
        for positional in positionals:
            parser.add_argument(positional, metavar=_METAVARS.get(positional, positional.upper()))
        return parser

    def change(self, name: str, text: str, *positionals: str, waits: bool = True) -> Parser:
        parser = self.add(name, f"changes:{name}", text, *positionals)
        parser.add_argument("--request-id", metavar="ID", help="makes a retry harmless")
        if waits:
            parser.add_argument("--detach", action="store_true", help="return at once")
            timeout(parser)
        return parser


_METAVARS = {"conversation": "CONV"}


def everywhere(parser: Parser) -> None:
    """Suppressed defaults let these stand before the command or after it."""
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
    parser.add_argument(
        "--host",
        metavar="NAME_OR_URL",
        default=argparse.SUPPRESS,
        help="another host: a NAME in the settings, wss://… or ssh://…",
    )


def new_conversation(parser: Parser) -> None:
    parser.add_argument("--agent", metavar="ID", default=argparse.SUPPRESS)
    parser.add_argument(
        "--workspace",
        metavar="DIR",
        default=argparse.SUPPRESS,
        help="a path on the host; default: this directory, or a private one on another host",
    )


def caps(parser: Parser) -> None:
    for flag in ("--usd", "--tokens", "--model-calls"):
        parser.add_argument(flag, metavar="N", help="a new cap, not an increment")
    parser.add_argument("--working-time", metavar="TIME", help="a new cap, such as 45m or 1h30m")


def entry(parser: Parser, text: str) -> None:
    parser.add_argument("--entry", metavar="ID", help=f"{text}; see `agcon history`")


def limit(parser: Parser) -> None:
    parser.add_argument("--limit", type=int, metavar="N", help="for trim: characters to keep")


def preview(parser: Parser) -> None:
    parser.add_argument("--preview", action="store_true", help="show the result, change nothing")


def timeout(parser: Parser) -> None:
    parser.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="the work goes on")


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    raise argparse.ArgumentTypeError(f"expected a number of seconds, not {text!r}")


def seq(text: str) -> int:
    with contextlib.suppress(ValueError):
        if 0 <= (seq := int(text)) < 2**63:
            return seq
    raise argparse.ArgumentTypeError(f"expected a record's seq, not {text!r}")
