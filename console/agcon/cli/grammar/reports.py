"""Commands that show conversations, their figures and their files."""

import argparse

from agcon.cli.grammar import flags
from agcon.cli.grammar.flags import Group


def add_reports(commands: Group) -> None:
    commands.add("show", "reports:show", "Print a conversation's summary", "conversation")
    tail = commands.add("tail", "transcripts:tail", "Print events until it rests", "conversation")
    tail.add_argument("--after", type=flags.seq, default=0, metavar="SEQ", help="start after it")
    tail.add_argument("--follow", action="store_true", help="go on past the end of the turn")
    flags.timeout(tail)
    ls = commands.add("ls", "listing:ls", "List conversations")
    ls.add_argument("--archived", action="store_true", help="also those that are archived")
    grants = commands.add("grants", "grants:grants", "List standing grants", "conversation")
    grants.add_argument("--revoke", metavar="ID", help="take one back, so that its calls ask again")
    grants.add_argument("--request-id", metavar="ID", help="makes a retry harmless")
    commands.add("inbox", "listing:inbox", "List what needs the operator")
    export = commands.add(
        "export", "transcripts:export", "Print a whole conversation", "conversation"
    )
    export.add_argument("--format", choices=["md", "jsonl", "otlp"])
    export.add_argument("--content", action="store_true", help="for otlp: add prompts and results")
    add_figures(commands)
    agents = commands.add("agents", "reports:agents", "List agents, or show what one can do")
    agents.add_argument("id", metavar="AGENT", nargs="?")
    agents.add_argument(
        "--workspace", metavar="DIR", default=argparse.SUPPRESS, help="default: this directory"
    )
    commands.add("doctor", "doctor:doctor", "Check the settings, each agent and each host")


def add_figures(commands: Group) -> None:
    trace = commands.add("trace", "traces:trace", "Print spans, or one in detail", "conversation")
    trace.add_argument("span", metavar="SPAN", nargs="?")
    usage = commands.add("usage", "usage:usage", "Report calls, tokens, money and working time")
    usage.add_argument("conversation", metavar="CONV", nargs="?", help="default: the whole host")
    usage.add_argument("--by", choices=["turn", "agent", "model", "conversation", "day"])
    usage.add_argument("--since", metavar="DATE", help="the first day, as 2026-01-31")
    usage.add_argument("--until", metavar="DATE", help="the last day")
    usage.add_argument("--format", choices=["table", "json", "csv"])


def add_files(commands: Group) -> None:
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
    text = "Put a file back as it was before the conversation, or a turn"
    restore = commands.add("restore", "files:restore", text, "conversation", "path")
    restore.add_argument("--force", action="store_true", help="even over a newer outside change")
    restore.add_argument("--dry-run", action="store_true", help="show the diff, change nothing")
    restore.add_argument("--request-id", metavar="ID", help="makes a retry harmless")
    for parser in (files, diff, restore):
        parser.add_argument("--turn", type=int, metavar="N", help="one turn, counted from 1")
