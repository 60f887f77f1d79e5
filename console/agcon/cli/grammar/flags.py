"""What commands are declared with, and the flags that several share."""

import argparse
import contextlib
import math
from typing import Any, NoReturn

from agcon.cli.grammar import overview
from agcon.model.errors import UsageError, nearest, suggest


class Parser(argparse.ArgumentParser):
    """It takes no abbreviation, since one that works today would break when a flag is added."""

    def __init__(self, purpose: str = "", **options: Any) -> None:
        self.purpose = purpose
        self.commands: dict[str, Parser] = {}
        super().__init__(description=f"{purpose}.", allow_abbrev=False, add_help=False, **options)
        self.add_argument("-h", "--help", action="help", help="show this")

    @property
    def is_top(self) -> bool:
        return " " not in self.prog

    def flags(self) -> dict[str, argparse.Action]:
        return self._option_string_actions

    def positionals(self) -> list[argparse.Action]:
        return self._get_positional_actions()

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        """In Python 3.11, argparse misses an optional positional that stands after a flag."""
        parsed, rest = super().parse_known_args(args, namespace)
        missed = [a for a in self.positionals() if getattr(parsed, a.dest, "") is None]
        past_flags = False
        for word in rest:
            if word == "--" and not past_flags:
                past_flags = True
            elif word.startswith("-") and word != "-" and " " not in word and not past_flags:
                self._refuse_flag(word.partition("=")[0])
            elif missed:
                setattr(parsed, missed.pop(0).dest, word)
            else:
                self._refuse_word(word)
        if getattr(parsed, "dash", None) not in (None, "-"):
            self._refuse_word(parsed.dash)
        return parsed, []

    def error(self, message: str) -> NoReturn:
        end = "" if message.endswith((".", "?")) else "."
        raise UsageError(f"{message[0].upper()}{message[1:]}{end} See `{self.prog} --help`.")

    def format_help(self) -> str:
        parts = [super().format_help().rstrip()]
        if self.is_top:
            purposes = {name: command.purpose for name, command in self.commands.items()}
            parts.append(overview.grouped(purposes))
        if examples := overview.examples(self.prog):
            parts.append("\n  ".join(["Examples:", *examples]))
        if self.is_top:
            parts.append(overview.CLOSING)
        return "\n\n".join(parts) + "\n"

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is None or value in action.choices:
            return
        if action.nargs == argparse.PARSER:
            meant = self._command_meant(value)
            self.error(
                f"There is no command '{value}'." + f" Did you mean '{meant}'?" * bool(meant)
            )
        name = action.option_strings[0] if action.option_strings else action.metavar or action.dest
        self.error(f"{name} cannot be '{value}'. {suggest(value, action.choices)}")

    def _command_meant(self, word: str) -> str | None:
        if (usual := _OTHER_NAMES.get(word)) in self.commands:
            return usual
        inner = {f"{a} {b}": b for a, command in self.commands.items() for b in command.commands}
        exact = (path for path, name in inner.items() if name == word)
        return next(exact, None) or nearest(word, self.commands)

    def _refuse_flag(self, flag: str) -> NoReturn:
        names = [name.lstrip("-") for name in self.flags() if name.startswith("--")]
        typed = flag.lstrip("-")
        begun = [name for name in names if name.startswith(typed)]
        meant = begun[0] if len(begun) == 1 else nearest(typed, names)
        self.error(f"There is no flag {flag}." + f" Did you mean --{meant}?" * bool(meant))

    def _refuse_word(self, word: str) -> NoReturn:
        self.error(f"'{word}' is one argument too many. A text with spaces needs quotes.")

    def _get_formatter(self) -> argparse.HelpFormatter:
        """argparse makes one for each argument, and would measure the terminal each time."""
        return argparse.HelpFormatter(self.prog, max_help_position=26, width=80)


class Group:
    """A set of subcommands. `handler` names a function in this package, as `module:name`."""

    def __init__(self, parser: Parser, *, required: bool) -> None:
        self._commands = parser.commands
        listed = argparse.SUPPRESS if parser.is_top else None  # The overview lists them.
        self._parsers = parser.add_subparsers(
            metavar="COMMAND", required=required, prog=parser.prog, help=listed
        )

    def add(self, name: str, handler: str | None, text: str, *positionals: str) -> Parser:
        parser = self._commands[name] = self._parsers.add_parser(name, help=text, purpose=text)
        everywhere(parser)
        if handler:
            parser.set_defaults(handler=handler)
        for one in positionals:
            parser.add_argument(one, metavar=_METAVARS.get(one, one.upper()), help=_HELP.get(one))
        return parser

    def change(self, name: str, text: str, *positionals: str, waits: bool = True) -> Parser:
        parser = self.add(name, f"changes:{name}", text, *positionals)
        parser.add_argument("--request-id", metavar="ID", help="makes a retry harmless")
        if waits:
            parser.add_argument("--detach", action="store_true", help="return at once")
            timeout(parser)
        return parser


_METAVARS = {"conversation": "CONV"}
_HELP = {
    "conversation": "an id from `agcon ls`, or the start of one",
    "item": "an id from `agcon inbox`, or the start of one",
    "action": "one of those that the item lists",
    "call": "an id from `agcon history` or `agcon trace`",
    "key": "one from `agcon elsewhere`, or the start of one",
    "file": "- is standard input",
}
_OTHER_NAMES = {"list": "ls", "ps": "ls", "rm": "delete", "cancel": "stop", "approve": "answer"}


def everywhere(parser: Parser) -> None:
    """Suppressed defaults let these stand before the command or after it."""
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
    parser.add_argument(
        "--host",
        metavar="NAME_OR_URL",
        default=argparse.SUPPRESS,
        help="another host: a NAME in the settings, wss://… or ssh://…; lists also take `all`",
    )


def new_conversation(parser: Parser) -> None:
    parser.add_argument(
        "--agent", metavar="ID", default=argparse.SUPPRESS, help="see `agcon agents`"
    )
    parser.add_argument(
        "--workspace",
        metavar="DIR",
        default=argparse.SUPPRESS,
        help="a path on the host; default: this directory, or a private one on another host",
    )


def message(parser: Parser, name: str) -> None:
    parser.add_argument("text", metavar=name, nargs="?", help="- or none: standard input")
    text = f"add standard input to the {name}"
    parser.add_argument("dash", metavar="-", nargs="?", help=text)
    parser.set_defaults(from_stdin=(), message_name=name)


def texts(parser: Parser, **helps: str) -> None:
    for name, text in helps.items():
        parser.add_argument(f"--{name}", help=f"{text}; - reads standard input")
    parser.set_defaults(from_stdin=tuple(helps))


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
