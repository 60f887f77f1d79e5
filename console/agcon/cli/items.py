"""An inbox item in words, from its JSON."""

import time

from agcon.cli.target import host_flag
from agcon.cli.terminal import paint
from agcon.model.arguments import shown_arguments
from agcon.model.text import duration, in_full, inert, one_line
from agcon.protocol.plain import Json


def item_as_block(item: Json, host: str | None = None) -> str:
    """With the command that settles it, on the given host or else the chosen one."""
    command = f"agcon answer {item['id']} {'|'.join(item['actions'])}{host_flag(host)}"
    text = "\n".join([*_facts(item), paint(inert(command), "bold")]).replace("\n", "\n  ")
    return f"{paint(inert(item['kind']) + ':', 'yellow')} {text}"


def item_as_line(item: Json) -> str:
    """A line break is spelled out, since in a command it begins another."""
    return " | ".join(_facts(item)).replace("\n", "\\n")


def _facts(item: Json) -> list[str]:
    title, detail = item["title"], item["detail"]
    said_twice = detail and one_line(detail).startswith(title[:-1])
    facts = [inert(text) for text in ([detail] if said_twice else [title, detail]) if text]
    arguments = shown_arguments(item["arguments"], item["diff"])
    facts += [f"{name}: {in_full(value)}" for name, value in arguments]
    if item["diff"]:
        facts.append(in_full(item["diff"].rstrip("\n")))
    if item["retry_at"]:
        facts.append(f"The limit resets in {duration(item['retry_at'] - time.time())}.")
    return facts
