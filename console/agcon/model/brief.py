"""A bounded account of a history, for an agent that cannot be sent all of it.

It is put together from the log, with no model call: it costs nothing, cannot invent, and
works while the provider is down.
"""

import json
from collections.abc import Sequence

from agcon.model.entries import Entry, MessageEntry, TextEntry, ToolEntry
from agcon.model.text import one_line

BRIEF_CHARACTERS = 8_000
_OUTCOMES = {
    "ok": "done",
    "error": "failed",
    "denied": "denied",
    "cancelled": "stopped",
    "unknown": "OUTCOME UNKNOWN",
}


def write_brief(
    history: Sequence[Entry], questions: Sequence[str] = (), limit: int = BRIEF_CHARACTERS
) -> str:
    """The goal, what was done, what must not be repeated, and what is still open."""
    width = max(limit // 10, 40)
    messages = [entry for entry in history if isinstance(entry, MessageEntry)]
    goal = [one_line(message.text, width * 3) for message in messages[:1]]
    # The newest may be the very request that is still to be answered.
    later = [one_line(m.text, width * (3 if m is messages[-1] else 1)) for m in messages[1:]]
    steps = [step for entry in history if (step := _step(entry, width))]
    calls = [entry for entry in history if isinstance(entry, ToolEntry)]
    effects = [_call(entry, width // 2) for entry in calls if _had_effect(entry)]
    # In the order in which they claim space. What one leaves over goes to the next.
    wanted = {
        "Goal": (goal, 0.35),
        "Effects that must not be repeated": (effects, 0.5),
        "Open questions": ([one_line(question, width) for question in questions], 0.3),
        "Later messages": (later, 0.5),
        "What was done": (steps, 1.0),
    }
    sections: dict[str, str] = {}
    for heading, (lines, share) in wanted.items():
        room = limit - sum(len(section) + 2 for section in sections.values())
        sections[heading] = _section(heading, lines, int(room * share))
    order = ("Goal", "Later messages", "What was done", *list(wanted)[1:3])
    return "\n\n".join(sections[heading] for heading in order if sections[heading])[:limit]


def before_messages(history: Sequence[Entry], messages: Sequence[str]) -> list[Entry]:
    """The history without the messages that are about to be sent in full."""
    waiting, kept = list(messages), []
    for entry in reversed(history):
        if isinstance(entry, MessageEntry) and entry.text in waiting:
            waiting.remove(entry.text)
        else:
            kept.append(entry)
    return kept[::-1]


def _section(heading: str, lines: Sequence[str], room: int) -> str:
    """The newest lines that fit, and at least a part of the very newest."""
    if not lines:
        return ""
    room -= len(f"## {heading}\n- ({len(lines)} earlier left out)")
    kept = [one_line(lines[-1], max(room - 3, 20))]
    room -= len(kept[0]) + 3
    for line in reversed(lines[:-1]):
        if (room := room - len(line) - 3) < 0:
            kept.append(f"({len(lines) - len(kept)} earlier left out)")
            break
        kept.append(line)
    return "\n- ".join([f"## {heading}", *reversed(kept)])


def _step(entry: Entry, width: int) -> str | None:
    match entry:
        case TextEntry(channel="text") if entry.text.strip():
            return f"{entry.agent} said: {one_line(entry.text, width)}"
        case ToolEntry() if entry.result:
            return f"{_call(entry, width // 4)}: {one_line(entry.result.output, width // 2)}"
    return None


def _call(entry: ToolEntry, width: int) -> str:
    as_proposed = entry.call.title if entry.edited_arguments is None else ""
    what = as_proposed or json.dumps(entry.arguments, ensure_ascii=False)
    outcome = _OUTCOMES[entry.result.outcome if entry.result else "unknown"]
    return f"{entry.call.name} {one_line(what, max(width, 40))} ({outcome})"


def _had_effect(entry: ToolEntry) -> bool:
    if entry.call.read_only:
        return False
    if entry.call.owned:
        return entry.started_at is not None
    return entry.result is None or entry.result.outcome != "denied"
