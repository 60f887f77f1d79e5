"""The commands that begin with a slash, and how they are told from a message."""

import re
from typing import NamedTuple

from agcon.model.errors import UsageError, nearest


class Command(NamedTuple):
    name: str
    help: str
    action: str | None
    """Of the screen, for when it is given no argument. None if the composer's pane does it."""
    argument: str = ""
    """In brackets if it may be left out."""

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.argument}".strip()

    @property
    def takes_agent(self) -> bool:
        return "AGENT" in self.argument


COMMANDS = (
    Command("resume", "Go on with a turn that was cut short", "act('resume')"),
    Command("stop", "Stop the turn", "act('stop')"),
    Command("handoff", "Pass the conversation to another agent", "act('handoff')", "[AGENT]"),
    Command("budget", "Set the caps, or only the one in dollars", "act('budget')", "[DOLLARS]"),
    Command("fork", "Go on in a copy of the conversation", "act('fork')"),
    Command("compact", "Replace what the model sees with a summary", None),
    Command("history", "See and repair what the model sees", "act('history')"),
    Command("undo", "Undo the latest repair", "act('undo')"),
    Command("unqueue", "Take the last queued message back", None),
    Command("new", "Begin a conversation", "act('new')", "[AGENT]"),
    Command("rename", "Give the conversation a title", "act('rename')", "[TITLE]"),
    Command("archive", "Put the conversation away", "act('archive')"),
    Command("delete", "Delete the conversation, after asking", "act('delete')"),
    Command("export", "Save the conversation as a file", "act('export')"),
    Command("find", "Search this conversation", None, "TEXT"),
    Command("search", "Search all conversations", "act('search')", "[TEXT]"),
    Command("watch", "Watch every conversation", "act('watch')"),
    Command("away", "See what happened while you were away", "act('away')"),
    Command("tasks", "List the tasks that runtimes run", "act('tasks')"),
    Command("help", "List the keys and the commands", "app.help"),
)
BY_NAME = {command.name: command for command in COMMANDS}

_COMMAND = re.compile(r"/([^\W\d](?:[^\s/.]|\.(?!\w))*|\?|(?=\s*\Z))(?:\s+(.*))?", re.DOTALL)
"""A first word with a second slash in it, or a file's ending, is a path."""


def is_command(text: str) -> bool:
    return _COMMAND.fullmatch(text) is not None


def parse(text: str) -> tuple[Command, str] | None:
    """The command and its argument, or None for a message."""
    if (found := _COMMAND.fullmatch(text)) is None:
        return None
    name, argument = "help" if found[1] == "?" else found[1], (found[2] or "").strip()
    as_text = "To send it as a message, begin with //."
    if (command := BY_NAME.get(name)) is None:
        meant = nearest(name, BY_NAME)
        guess = f"Did you mean /{meant}?" if meant else "Type / for the list."
        raise UsageError(f"There is no command /{name[:40]}. {guess} {as_text}")
    if argument and not command.argument:
        raise UsageError(f"/{name} takes nothing after it. {as_text}")
    if not argument and command.argument.isalpha():
        raise UsageError(f"Write it as {command.usage}.")
    return command, argument


def unescaped(text: str) -> str:
    """Only what would be a command loses a slash, so `// a comment` is sent as it is."""
    return text[1:] if _would_be_command(text) and text.startswith("//") else text


def escaped(message: str) -> str:
    """What has to be typed for this to be sent."""
    return f"/{message}" if _would_be_command(message) else message


def _would_be_command(text: str) -> bool:
    return text.startswith("/") and is_command("/" + text.lstrip("/"))
