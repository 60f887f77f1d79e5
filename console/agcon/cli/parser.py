"""The commands and their flags. It imports nothing heavy, so `--help` is instant."""

import argparse
import contextlib
import math
from typing import Any, NoReturn

from agcon import __version__
from agcon.model.errors import UsageError

EXIT_STATUSES = """\
exit status: 0 completed or detached, 1 failed or cancelled, 2 bad usage or settings,
3 needs the operator, 4 host unreachable, 5 already settled or not legal in this state,
124 past --timeout, 130 on ctrl+c (which only detaches)"""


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


class _Group:
    """A set of subcommands. `handler` names a function in this package, as `module:name`."""

    def __init__(self, parser: Parser, *, required: bool) -> None:
        self._parsers = parser.add_subparsers(metavar="COMMAND", required=required)

    def add(self, name: str, handler: str | None, text: str, *positionals: str) -> Parser:
        parser = self._parsers.add_parser(name, help=text, description=f"{text}.")
        _everywhere(parser)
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
            _timeout(parser)
        return parser


_METAVARS = {"conversation": "CONV"}


def build() -> Parser:
    parser = Parser(
        prog="agcon",
        description="A terminal console for people who operate AI agents. "
        "With no command, it opens the console.",
        epilog=EXIT_STATUSES,
    )
    parser.set_defaults(handler="console:console", json=False, host="local")
    parser.set_defaults(agent=None, workspace=None)
    parser.add_argument("--version", action="version", version=f"agcon {__version__}")
    _everywhere(parser)
    _new_conversation(parser)
    commands = _Group(parser, required=False)
    commands.add("demo", "console:demo", "Open the console on an example incident")
    _add_work(commands)
    _add_elsewhere(commands)
    _add_repairs(commands)
    _add_reports(commands)
    _add_files(commands)
    _add_host(_Group(commands.add("host", None, "Manage the background host"), required=True))
    return parser


def _add_work(commands: _Group) -> None:
    _new_conversation(commands.change("run", "Start a conversation", "prompt"))
    text = "Put a run that was saved elsewhere in the inbox"
    saved = commands.add("import", "imports:import_", text, "file")
    saved.add_argument("--format", choices=["run-state"], help="default: told from the file")
    saved.add_argument("--request-id", metavar="ID", help="makes a retry harmless")
    _new_conversation(saved)
    commands.change("send", "Send a message, or steer a running turn", "conversation", "text")

    resume = commands.change("resume", "Resume a pending, failed or cancelled execution")
    which = resume.add_mutually_exclusive_group(required=True)
    which.add_argument("conversation", metavar="CONV", nargs="?")
    which.add_argument("--all", action="store_true", help="every pending one, after one question")
    resume.add_argument("--yes", action="store_true", help="with --all: do not ask")
    resume.add_argument("--text", help="a note for the agent")
    resume.add_argument("--force", action="store_true", help="even if it may still be running")

    handoff = commands.change("handoff", "Hand a conversation to an agent", "conversation")
    handoff.add_argument("target", metavar="AGENT", nargs="?", help="optional with --preview")
    handoff.add_argument("--note", help="what the agent should do")
    handoff.add_argument("--brief", help="in place of the brief that agcon writes")
    _preview(handoff)
    _caps(commands.change("budget", "Set a conversation's caps, or show them", "conversation"))

    answer = commands.change("answer", "Settle an inbox item", "item", "action")
    answer.add_argument("--text", help="a reply, a result, a reason or a note")
    answer.add_argument("--arguments", metavar="JSON", help="for edit")
    answer.add_argument("--pattern", metavar="GLOB", help="for always")
    answer.add_argument("--agent", metavar="ID", default=argparse.SUPPRESS, help="for redirect")
    answer.add_argument("--model", help="for redirect")
    answer.add_argument("--force", action="store_true", help="resume what may still be running")
    _entry(answer, "for drop, edit and rewind")
    _limit(answer)
    _caps(answer)

    _timeout(commands.add("wait", "changes:wait", "Wait for the end, or a need", "conversation"))
    commands.change("stop", "Stop the turn and its commands", "conversation", waits=False)


def _add_elsewhere(commands: _Group) -> None:
    text = "List conversations that started in another program"
    listing = commands.add("elsewhere", "elsewhere:elsewhere", text)
    listing.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")
    listing.add_argument("--all", action="store_true", help="however many there are")
    follow = commands.add("follow", "elsewhere:follow", "Watch one of them, read-only", "key")
    follow.add_argument("--detach", action="store_true", help="only print its summary")
    follow.add_argument("--stay", dest="follow", action="store_true", help="past the turn's end")
    _timeout(follow)
    adopt = commands.add("adopt", "elsewhere:adopt", "Take one of them over", "key")
    adopt.add_argument(
        "--workspace", metavar="DIR", default=argparse.SUPPRESS, help="default: its own"
    )
    adopt.add_argument("--force", action="store_true", help="even if it may still be running")
    adopt.add_argument("--request-id", metavar="ID", help="makes a retry harmless")
    for parser in (listing, follow, adopt):
        parser.add_argument("--agent", metavar="ID", default=argparse.SUPPRESS)


def _add_repairs(commands: _Group) -> None:
    fork = commands.change("fork", "Copy a conversation", "conversation", waits=False)
    _entry(fork, "the last entry to keep")
    text = "Change what the model is sent. Effects outside are not undone"
    repair = commands.change("repair", text, "conversation", waits=False)
    repair.add_argument("kind", choices=["drop", "edit", "trim", "compact", "rewind", "undo"])
    _entry(repair, "what to drop or edit; for rewind, the last entry to keep")
    repair.add_argument("--text", help="the new text, or your own summary for compact")
    _limit(repair)
    _preview(repair)
    commands.add("history", "reports:history", "Show what the model will see", "conversation")
    commands.add("world", "reports:world", "Show the agent's surroundings", "conversation")
    commands.add("inspect", "reports:inspect", "Show the evidence for an inbox item", "item")


def _add_reports(commands: _Group) -> None:
    commands.add("show", "reports:show", "Print a conversation's summary", "conversation")
    tail = commands.add("tail", "transcripts:tail", "Print events until it rests", "conversation")
    tail.add_argument("--after", type=_seq, default=0, metavar="SEQ", help="start after it")
    tail.add_argument("--follow", action="store_true", help="go on past the end of the turn")
    _timeout(tail)
    commands.add("ls", "reports:ls", "List conversations")
    grants = commands.add("grants", "grants:grants", "List standing grants", "conversation")
    grants.add_argument("--revoke", metavar="ID", help="take one back, so that its calls ask again")
    grants.add_argument("--request-id", metavar="ID", help="makes a retry harmless")
    commands.add("inbox", "reports:inbox", "List what needs the operator")
    export = commands.add(
        "export", "transcripts:export", "Print a whole conversation", "conversation"
    )
    export.add_argument("--format", choices=["md", "jsonl", "otlp"])
    export.add_argument("--content", action="store_true", help="for otlp: add prompts and results")
    _add_figures(commands)
    agents = commands.add("agents", "reports:agents", "List agents, or show what one can do")
    agents.add_argument("id", metavar="ID", nargs="?")
    agents.add_argument(
        "--workspace", metavar="DIR", default=argparse.SUPPRESS, help="default: this directory"
    )
    commands.add("doctor", "hosting:doctor", "Check the host, the settings and each agent")


def _add_figures(commands: _Group) -> None:
    trace = commands.add("trace", "traces:trace", "Print spans, or one in detail", "conversation")
    trace.add_argument("span", metavar="SPAN", nargs="?")
    usage = commands.add("usage", "usage:usage", "Report calls, tokens, money and working time")
    usage.add_argument("conversation", metavar="CONV", nargs="?", help="default: the whole host")
    usage.add_argument("--by", choices=["turn", "agent", "model", "conversation", "day"])
    usage.add_argument("--since", metavar="DATE", help="the first day, as 2026-01-31")
    usage.add_argument("--until", metavar="DATE", help="the last day")
    usage.add_argument("--format", choices=["table", "json", "csv"])


def _add_files(commands: _Group) -> None:
    files = commands.add("files", "files:files", "List a workspace's files", "conversation")
    files.add_argument("path", metavar="DIR", nargs="?")
    files.add_argument("--changed", action="store_true", help="the changed ones, at any depth")
    files.add_argument("--find", metavar="TEXT", help="the paths that match best")
    files.add_argument("--turns", action="store_true", help="the turns and their numbers instead")
    diff = commands.add("diff", "files:diff", "Print what changed in the files", "conversation")
    diff.add_argument("path", metavar="PATH", nargs="?")
    cat = commands.add("cat", "files:cat", "Print a file, or save a copy", "conversation", "path")
    cat.add_argument("--output", metavar="FILE", help="save its exact bytes; - prints them")
    commands.add("output", "files:output", "Print a tool call's output", "conversation", "call")
    text = "Put a file back as it was before the conversation, or before a turn"
    restore = commands.add("restore", "files:restore", text, "conversation", "path")
    restore.add_argument("--force", action="store_true", help="even over a newer outside change")
    restore.add_argument("--dry-run", action="store_true", help="show the diff, change nothing")
    restore.add_argument("--request-id", metavar="ID", help="makes a retry harmless")
    for parser in (files, diff, restore):
        parser.add_argument("--turn", type=int, metavar="N", help="one turn, counted from 1")


def _add_host(commands: _Group) -> None:
    commands.add("status", "hosting:status", "Say whether it runs")
    commands.add("logs", "hosting:logs", "Print its diagnostic log")
    stop = commands.add("stop", "hosting:stop", "Stop it").add_mutually_exclusive_group()
    stop.add_argument("--drain", action="store_true", help="let running work finish first")
    stop.add_argument("--force", action="store_true", help="leave running work pending")
    commands.add("serve", "hosting:serve", "Run it in the foreground")


def _everywhere(parser: Parser) -> None:
    """Suppressed defaults let these stand before the command or after it."""
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
    parser.add_argument("--host", metavar="NAME", default=argparse.SUPPRESS, help="only `local`")


def _new_conversation(parser: Parser) -> None:
    parser.add_argument("--agent", metavar="ID", default=argparse.SUPPRESS)
    parser.add_argument(
        "--workspace", metavar="DIR", default=argparse.SUPPRESS, help="default: this directory"
    )


def _caps(parser: Parser) -> None:
    for flag in ("--usd", "--tokens", "--model-calls"):
        parser.add_argument(flag, metavar="N", help="a new cap, not an increment")
    parser.add_argument("--working-time", metavar="TIME", help="a new cap, such as 45m or 1h30m")


def _entry(parser: Parser, text: str) -> None:
    parser.add_argument("--entry", metavar="ID", help=f"{text}; see `agcon history`")


def _limit(parser: Parser) -> None:
    parser.add_argument("--limit", type=int, metavar="N", help="for trim: characters to keep")


def _preview(parser: Parser) -> None:
    parser.add_argument("--preview", action="store_true", help="show the result, change nothing")


def _timeout(parser: Parser) -> None:
    parser.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="the work goes on")


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    raise argparse.ArgumentTypeError(f"expected a number of seconds, not {text!r}")


def _seq(text: str) -> int:
    with contextlib.suppress(ValueError):
        if 0 <= (seq := int(text)) < 2**63:
            return seq
    raise argparse.ArgumentTypeError(f"expected a record's seq, not {text!r}")
