"""Commands that start, steer and repair work."""

import argparse

from agcon.cli.grammar import flags
from agcon.cli.grammar.flags import Group


def add_work(commands: Group) -> None:
    run = commands.change("run", "Start a conversation")
    flags.message(run, "PROMPT")
    flags.new_conversation(run)
    text = "Bring in a JSONL export, or a run that was saved elsewhere"
    saved = commands.add("import", "imports:import_", text, "file")
    saved.add_argument(
        "--format", choices=["agcon", "run-state"], help="default: told from the file"
    )
    saved.add_argument("--request-id", metavar="ID", help="makes a retry harmless")
    flags.new_conversation(saved)
    send = commands.change("send", "Send a message, or steer a running turn", "conversation")
    flags.message(send, "TEXT")

    resume = commands.change("resume", "Resume a pending, failed or cancelled execution")
    which = resume.add_mutually_exclusive_group(required=True)
    which.add_argument("conversation", metavar="CONV", nargs="?")
    which.add_argument("--all", action="store_true", help="every pending one, after one question")
    resume.add_argument("--yes", action="store_true", help="with --all: do not ask")
    flags.texts(resume, text="a note for the agent")
    resume.add_argument("--force", action="store_true", help="even if it may still be running")

    handoff = commands.change("handoff", "Hand a conversation to an agent", "conversation")
    handoff.add_argument("target", metavar="AGENT", nargs="?", help="optional with --preview")
    flags.texts(handoff, note="what the agent should do", brief="in place of agcon's own")
    flags.preview(handoff)
    flags.caps(commands.change("budget", "Set a conversation's caps, or show them", "conversation"))

    answer = commands.change("answer", "Settle an inbox item", "item", "action")
    flags.texts(answer, text="a reply, a result, a reason or a note")
    answer.add_argument("--arguments", metavar="JSON", help="for edit")
    answer.add_argument("--pattern", metavar="GLOB", help="for always")
    answer.add_argument("--agent", metavar="ID", default=argparse.SUPPRESS, help="for redirect")
    answer.add_argument("--model", help="for redirect")
    answer.add_argument("--force", action="store_true", help="resume what may still be running")
    flags.entry(answer, "for drop, edit and rewind")
    flags.limit(answer)
    flags.caps(answer)

    flags.timeout(
        commands.add("wait", "changes:wait", "Wait for the end, or a need", "conversation")
    )
    commands.change("stop", "Stop the turn and its commands", "conversation", waits=False)


def add_elsewhere(commands: Group) -> None:
    text = "List conversations that started in another program"
    listing = commands.add("elsewhere", "elsewhere:elsewhere", text)
    listing.add_argument("--limit", type=int, default=50, metavar="N", help="default: 50")
    listing.add_argument("--all", action="store_true", help="however many there are")
    follow = commands.add(
        "follow", "elsewhere:follow", "Watch one that started elsewhere, read-only", "key"
    )
    follow.add_argument("--detach", action="store_true", help="only print its summary")
    follow.add_argument("--stay", dest="follow", action="store_true", help="past the turn's end")
    flags.timeout(follow)
    adopt = commands.add("adopt", "elsewhere:adopt", "Take over one that started elsewhere", "key")
    adopt.add_argument(
        "--workspace", metavar="DIR", default=argparse.SUPPRESS, help="default: its own"
    )
    adopt.add_argument("--force", action="store_true", help="even if it may still be running")
    adopt.add_argument("--request-id", metavar="ID", help="makes a retry harmless")
    for parser in (listing, follow, adopt):
        parser.add_argument("--agent", metavar="ID", default=argparse.SUPPRESS)


def add_repairs(commands: Group) -> None:
    fork = commands.change("fork", "Copy a conversation", "conversation", waits=False)
    flags.entry(fork, "the last entry to keep")
    text = "Change what the model is sent. Effects outside are not undone"
    repair = commands.change("repair", text, "conversation", waits=False)
    repair.add_argument("kind", choices=["drop", "edit", "trim", "compact", "rewind", "undo"])
    flags.entry(repair, "what to drop or edit; for rewind, the last entry to keep")
    flags.texts(repair, text="the new text, or your own summary for compact")
    flags.limit(repair)
    flags.preview(repair)
    commands.add("history", "reports:history", "Show what the model will see", "conversation")
    commands.add("world", "reports:world", "Show the agent's surroundings", "conversation")
    commands.add("inspect", "reports:inspect", "Show the evidence for an inbox item", "item")
