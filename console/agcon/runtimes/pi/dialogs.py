"""Dialogs of the user's own pi extensions, as questions in the inbox."""

import asyncio

from agcon.model.base import JsonObject
from agcon.runtimes.interface import Question, Turn
from agcon.runtimes.pi import wire

_HINTS = {"confirm": "Reply yes or no.", "select": "Reply with a number."}
_YES_OR_NO = {"yes": True, "y": True, "no": False, "n": False}


async def put_to_operator(turn: Turn, dialog: wire.Dialog) -> JsonObject:
    """Ask until the reply is one of the choices, or the extension stops waiting."""
    lines = [dialog.title, dialog.message, dialog.prefill or dialog.placeholder or ""]
    lines += [f"{number}. {option}" for number, option in enumerate(dialog.options, 1)]
    lines.append(_HINTS.get(dialog.method, ""))
    question = Question(text="\n".join(line for line in lines if line))
    try:
        async with asyncio.timeout(dialog.timeout / 1000 if dialog.timeout else None):
            while (answer := _answer(dialog, (await turn.ask(question)).text or "")) is None:
                pass
            return answer
    except TimeoutError:
        return {"cancelled": True}


def _answer(dialog: wire.Dialog, reply: str) -> JsonObject | None:
    word = reply.strip().casefold()
    if dialog.method == "confirm":
        return {"confirmed": _YES_OR_NO[word]} if word in _YES_OR_NO else None
    if dialog.method == "select" and dialog.options:
        choices = {option.casefold(): option for option in dialog.options}
        choices |= {str(number): option for number, option in enumerate(dialog.options, 1)}
        return {"value": choices[word]} if word in choices else None
    return {"value": reply}
