"""The scripted model's choices: one pure function from a notebook to the next reply."""

import dataclasses
import re

from agcon.model.demo import DEMO_PROMPT
from agcon.model.text import counted
from agcon.runtimes.demo import recovery, triage
from agcon.runtimes.demo.findings import block, code, mishap, paragraphs
from agcon.runtimes.demo.notebook import RETRY, Notebook, Reply, Step

SHOWN_MATCHES = 5
SEARCH_CHARACTERS = 200


def next_reply(notes: Notebook) -> Reply:
    found = triage.investigate(notes)
    if isinstance(found, Reply):
        reply = found
    else:
        reply = triage.repair(notes, found) or recovery.recover(notes, found)
    if notes.concluded and not reply.calls and (follow_up := _follow_up(notes)):
        return follow_up
    return dataclasses.replace(reply, text=paragraphs(_acknowledgement(notes), reply.text))


def _acknowledgement(notes: Notebook) -> str | None:
    messages = [text for text in notes.unanswered if text != DEMO_PROMPT]
    if not messages:
        return None
    if not notes.has_spoken:
        return "Whatever I am asked, I work on one incident: today's spike in checkout errors."
    return (
        f"I got {' and '.join(map(code, messages))}. A real model would act on that, but my "
        "choices are scripted, so I carry on. `x` stops me."
    )


def _follow_up(notes: Notebook) -> Reply | None:
    """After the end, a message is something to look for. That much a script can honestly do."""
    if notes.unanswered:
        wanted = notes.unanswered[-1].strip().partition("\n")[0][:SEARCH_CHARACTERS]
        return Reply(
            f"A script cannot chat, but it can search the workspace for {code(wanted)}.",
            [Step.SEARCH.call("search", pattern=f"(?i){re.escape(wanted)}")],
        )
    if Step.SEARCH not in notes.just_called:
        return None
    hint = f"Send other text to search for, or `{RETRY}` to go through the incident again."
    if not (output := notes.output(Step.SEARCH)):
        return Reply(paragraphs(mishap("the search", notes.result(Step.SEARCH)), hint))
    matches = re.findall(r"^.+?:\d+: .*", output, re.MULTILINE)
    if not matches:
        return Reply(f"No file holds that. {hint}")
    more = "more than " if output.endswith("Narrow the search.]") else ""
    first = f" The first {SHOWN_MATCHES}:" if len(matches) > SHOWN_MATCHES else ""
    found = f"It is on {more}{counted(len(matches), 'line')}.{first}"
    return Reply(paragraphs(found, block("text", "\n".join(matches[:SHOWN_MATCHES])), hint))
