"""The sessions on Agenta's platform that other clients started."""

import asyncio
import contextlib
from collections.abc import Sequence

from agcon.model.base import JsonObject
from agcon.model.elsewhere import Sighting, Standing
from agcon.model.errors import NotFoundError
from agcon.model.text import one_line
from agcon.runtimes.agenta.checkpoint import Checkpoint
from agcon.runtimes.agenta.gates import ask_about
from agcon.runtimes.agenta.past import Past
from agcon.runtimes.agenta.platform import Platform, Session, none_for
from agcon.runtimes.elsewhere import Archive, News, Trail
from agcon.runtimes.elsewhere.story import TITLE_CHARACTERS, moment
from agcon.runtimes.ids import OURS
from agcon.runtimes.transport.http import RefusalError, ServerError

READ_AT_ONCE = 6


class Sessions(Archive):
    def __init__(self, agent: str, platform: Platform | None, place: str) -> None:
        self.place = place
        self._agent, self._maybe_platform = agent, platform

    @property
    def _platform(self) -> Platform:
        if self._maybe_platform is None:
            raise none_for(self._agent, "list sessions")
        return self._maybe_platform

    async def recent(self, limit: int | None) -> Sequence[Sighting]:
        found: list[Session] = []
        waiting = await self._platform.waiting()
        async with contextlib.aclosing(self._platform.sessions()) as sessions:
            async for session in sessions:
                # One that agcon began may wait on a host that is gone.
                if session.session_id in waiting or not session.session_id.startswith(OURS):
                    found.append(session)
                if len(found) == limit:
                    break
        room = asyncio.Semaphore(READ_AT_ONCE)

        async def look(session: Session) -> Sighting:
            trail = SessionTrail(self._platform, session.session_id, skimmed=True)
            try:
                async with room:
                    return await trail.see(session)
            except ServerError as error:  # One that cannot be read hides no other.
                return trail.sighting(session, "unknown", str(error))

        return await asyncio.gather(*map(look, found))

    async def matching(self, start: str) -> Sequence[str]:
        with contextlib.suppress(RefusalError):  # It refuses what cannot be an id.
            if await self._platform.session(start):
                return [start]
        keys = [session.session_id async for session in self._platform.sessions()]
        return [key for key in keys if key.startswith(start)]

    def trail(self, key: str) -> Trail:
        return SessionTrail(self._platform, key)


class SessionTrail(Trail):
    rest_s = 2

    def __init__(self, platform: Platform, key: str, *, skimmed: bool = False) -> None:
        self._platform, self._key = platform, key
        self._past = Past(f"session {key}")
        self._past.skimmed = skimmed

    async def read(self) -> News:
        if (session := await self._platform.session(self._key)) is None:
            raise NotFoundError(f"{self._platform.address} no longer has session {self._key}.")
        sighting, past = await self.see(session), self._past
        asks = [ask_about(gate) for gate in past.gates if sighting.standing == "waiting"]
        return News(sighting, past.take(), past.turn, asks)

    async def checkpoint(self, output_dir: str) -> JsonObject:
        turn, gates = self._past.turn, tuple(self._past.gates)
        known = Checkpoint(
            session=self._key,
            execution=turn.id if turn else None,
            gates=gates,
            # The platform can go on only with a stored agent, and agcon's are mostly inline.
            foreign=not self._key.startswith(OURS),
        )
        return known.event.data

    async def see(self, session: Session) -> Sighting:
        past = self._past
        past.extend(await self._platform.records(self._key))
        if session.running:
            return self.sighting(session, "live", "Agenta is running it.")
        if gates := past.gates:
            there = await self._platform.interactions(self._key)
            statuses = {there[one.token].status if one.token in there else None for one in gates}
            if statuses == {"pending"}:
                wish = "an approval" if gates[0].is_approval else "an answer"
                return self.sighting(session, "waiting", f"It waits for {wish}.")
            if statuses != {"cancelled"}:
                reason = "It has paused, and Agenta lists no open request for it."
                return self.sighting(session, "unknown", reason)
            past.end("cancelled")
        if past.in_mid_turn:
            return self.sighting(session, "crashed", "Its turn has no end, and nothing runs it.")
        return self.sighting(session, "finished", "Its last turn has ended.")

    def sighting(self, session: Session, standing: Standing, reason: str) -> Sighting:
        past, turn = self._past, self._past.turn
        return Sighting(
            key=self._key,
            title=one_line(session.name or past.title or self._key, TITLE_CHARACTERS),
            source=self._platform.address,
            directory=None,
            updated_at=past.at or moment(session.updated_at or session.created_at) or 0,
            standing=standing,
            reason=reason,
            ending=(turn.ending if turn else "completed") if standing == "finished" else None,
            damaged=past.damaged,
            damage=tuple(past.damage),
        )
