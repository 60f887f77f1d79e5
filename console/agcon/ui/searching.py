"""Searching the conversations of every host. Each answers in its own time."""

import asyncio
from collections.abc import AsyncIterator

from agcon.model.errors import AgconError
from agcon.protocol.keeping import Hit, Hits, Search
from agcon.ui.dialogs.finder import Found
from agcon.ui.dialogs.picker import Choice
from agcon.ui.paint import figures
from agcon.ui.paint.pieces import line
from agcon.ui.state.desk import Desk
from agcon.ui.state.fleet import Fleet

HITS_A_HOST = 100
TYPING_SECONDS = 0.12
PROGRESS_SECONDS = 0.5
TITLE_CELLS = 22
LEAD_CHARACTERS = 16


async def search(fleet: Fleet, text: str) -> AsyncIterator[Found[Hit]]:
    if not text.strip():
        yield Found([], "Type any text that was said, run or printed.")
        return
    await asyncio.sleep(TYPING_SECONDS)
    desks = dict(fleet.desks)
    asked = {asyncio.create_task(_ask(desk, text)): host for host, desk in desks.items()}
    choices: list[Choice[Hit]] = []
    problems, more = [], False
    labels = {host: host for host in asked.values()}
    try:
        while asked:
            done, _ = await asyncio.wait(asked, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                host, answer = asked.pop(task), task.result()
                if isinstance(answer, str):
                    problems.append(f"{host} was not searched. {answer}")
                elif answer.indexed is not None:
                    labels[host] = f"{host} to index its log ({answer.indexed:.0%})"
                    asked[asyncio.create_task(_ask(desks[host], text))] = host
                else:
                    choices += (_choice(hit, many=len(fleet.desks) > 1) for hit in answer.hits)
                    more |= answer.more
            ordered = sorted(choices, key=lambda choice: choice.value.at, reverse=True)
            note = "the newest only" if more else "" if choices else "Nothing holds that text."
            if asked:
                note = f"waiting for {', '.join(labels[host] for host in asked.values())}"
            yield Found(ordered, note, "\n".join(problems))
    finally:
        for task in asked:
            task.cancel()


async def _ask(desk: Desk, text: str) -> Hits | str:
    try:
        query = Search(text=text, limit=HITS_A_HOST, patience_s=PROGRESS_SECONDS)
        return await desk.link.call(query)
    except AgconError as error:
        return str(error)


def lead_in(before: str) -> str:
    """The end of what comes before a match, from the start of a word if one starts there."""
    if len(before) <= LEAD_CHARACTERS:
        return before
    _, _, words = before[-LEAD_CHARACTERS - 1 :].partition(" ")
    return f"…{words if words.strip() else before[-LEAD_CHARACTERS:]}"


def _choice(hit: Hit, *, many: bool) -> Choice[Hit]:
    row = line(
        (figures.column(hit.title, TITLE_CELLS), "muted"),
        (lead_in(hit.before), ""),
        (hit.match, "match"),
        (hit.after, ""),
        right=((f"{hit.host} " * many + figures.clock(hit.at), "muted"),),
    )
    return Choice(hit, row)
