"""A conversation as Markdown. No outside text can pose as its structure, or load anything."""

import json
import re
import time
from typing import Any

from markdown_it import MarkdownIt

from agcon.model import entries as en
from agcon.model import events as ev
from agcon.model.summary import Summary
from agcon.model.text import as_a_terminal_leaves_it, inert, one_line
from agcon.model.usage import usage_in_words

_PARSER = MarkdownIt("commonmark")
_ACTIVE = {"html_block", "html_inline", "image"}
_SCRIPT_LINK = re.compile(r"(\]\(|<)\s*<?(javascript|vbscript|data|file):", re.IGNORECASE)


def head(summary: Summary) -> str:
    facts = [summary.id, summary.agent, summary.state, _moment(summary.created_at)]
    facts.append(usage_in_words(summary.usage))
    if summary.parent:
        facts.append(f"delegated by {summary.parent}")
    if summary.forked_from:
        facts.append(f"forked from {summary.forked_from}")
    return f"# {_plain(summary.title)}\n\n{' · '.join(map(_plain, facts))}"


def section(entry: en.Entry) -> str | None:
    match entry:
        case en.MessageEntry():
            return f"## {entry.origin.capitalize()}, {_moment(entry.at)}\n\n{_fenced(entry.text)}"
        case en.TextEntry(channel="text"):
            return f"## {_plain(entry.agent)}\n\n{_prose(entry.text)}"
        case en.TextEntry():
            return f"### Reasoning\n\n{_quoted(_prose(entry.text))}"
        case en.ToolEntry():
            return _tool(entry)
        case en.ItemEntry(item=item):
            fate = "expired" if entry.expired else "open"
            if entry.decision:
                fate = entry.decision.action + f" by {entry.decided_by}" * bool(entry.decided_by)
            return _aside(item.kind.replace("_", " "), f"{item.title} ({fate})")
        case en.ModelCallEntry(error=str(error)):
            return _aside("model call failed", error)
        case en.RepairEntry():
            return _aside("history repaired", entry.repair.kind + " (undone)" * entry.undone)
        case en.MarkEntry(event=ev.HandedOff() as handoff):
            return _aside("handed off", f"from {handoff.source} to {handoff.target}")
        case en.MarkEntry(event=ev.Noted() as note):
            return _aside("note" if note.level == "info" else "warning", note.text)
        case en.MarkEntry(event=ev.PlanUpdated(steps=steps)):
            boxes = [f"- [{' x'[s.status == 'completed']}] {_plain(s.text)}" for s in steps]
            return "\n".join(["### Plan", "", *boxes]).rstrip()
    return None


def _tool(entry: en.ToolEntry) -> str:
    result = entry.result
    parts = [f"### {_plain(entry.call.name)} ({result.outcome if result else 'no result'})"]
    if entry.arguments:
        parts.append(_fenced(json.dumps(entry.arguments, indent=2, ensure_ascii=False), "json"))
    if result and result.output:
        parts.append(_fenced(as_a_terminal_leaves_it(result.output)))
    if result:
        parts += [_fenced(diff.patch, "diff") for diff in result.diffs]
    if entry.child:
        parts.append(_aside("delegated", f"to conversation {entry.child}"))
    return "\n\n".join(parts)


def _prose(text: str) -> str:
    """An agent's Markdown as it is, or quoted if it has headings, or else as plain text."""
    text, definitions = inert(text).strip("\n"), dict[str, Any]()
    *tokens, opening, probe, _ = _PARSER.parse(f"start\n\n{text}\n\n# end", definitions)
    is_closed = opening.type == "heading_open" and probe.content == "end"
    kinds = {inner.type for token in tokens for inner in (token, *(token.children or ()))}
    if not is_closed or definitions or kinds & _ACTIVE or _SCRIPT_LINK.search(text):
        return _fenced(text)
    return _quoted(text) if "heading_open" in kinds else text


def _quoted(text: str) -> str:
    # Four columns, so that a tab indents as far inside the quotation as it did outside.
    return "\n".join(f"  > {line}" if line else "  >" for line in text.split("\n"))


def _aside(label: str, text: str) -> str:
    return f"> **{label.capitalize()}:** {_plain(text)}"


def _fenced(text: str, language: str = "text") -> str:
    text = inert(text).rstrip()
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&#~])", r"\\\1", one_line(text, 2_000))


def _moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at))
