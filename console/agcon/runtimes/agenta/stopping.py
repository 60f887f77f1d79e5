"""Ending a detached turn, which hanging up does not."""

import asyncio

from agcon.runtimes.agenta.checkpoint import Checkpoint
from agcon.runtimes.agenta.platform import Platform

ADMISSION_SECONDS = 1
"""How long a request that was just sent may take to show on the platform."""
POLL_SECONDS = 0.1


async def stop(platform: Platform, known: Checkpoint) -> None:
    """Returns once nothing runs, so the caller sets a time limit. Raises `ServerError`."""
    session, flight = known.session, known.flight
    if session is None or not (flight or known.gates):
        return
    state = await platform.session(session)
    if flight and not (state and state.running):
        await asyncio.sleep(ADMISSION_SECONDS)
        state = await platform.session(session)
    if flight and flight.turn and state and state.running and state.is_past(flight.turn):
        return  # Another client has gone on with the session.
    await platform.cancel(session)
    while state and state.running:
        if (state := await platform.session(session)) and state.running:
            await asyncio.sleep(POLL_SECONDS)
