"""The sessions that other clients began, for the users that the settings name."""

import asyncio
from collections.abc import Sequence

from agcon.model.base import AgentId, JsonObject
from agcon.model.elsewhere import Sighting, Standing
from agcon.model.errors import NotFoundError
from agcon.model.text import one_line
from agcon.runtimes.adk import wire
from agcon.runtimes.adk.answers import question_about
from agcon.runtimes.adk.api import Api
from agcon.runtimes.adk.checkpoint import Checkpoint
from agcon.runtimes.adk.past import Past, past_of
from agcon.runtimes.adk.settings import AdkSettings
from agcon.runtimes.elsewhere import Archive, News, Trail
from agcon.runtimes.elsewhere.story import TITLE_CHARACTERS
from agcon.runtimes.ids import OURS, digest_of
from agcon.runtimes.transport.http import Server

_STANDINGS: dict[str, tuple[Standing, str]] = {
    "finished": ("finished", "Its last turn has ended."),
    "waiting": ("waiting", "It waits for an answer, which any client can give."),
    "failed": ("finished", "Its last turn failed."),
    "aborted": ("crashed", "Its client hung up, and ADK aborted the run."),
    "unknown": ("unknown", "It stops in mid-turn, and ADK does not tell whether it still runs."),
}


class Sessions(Archive):
    """A key is a session's id and a mark for its place, since users and apps may share ids."""

    def __init__(self, server: Server, keys: AdkSettings, agent: AgentId) -> None:
        self.place = f"{server.address.rstrip('/')}/apps/{keys.app} ({', '.join(keys.users)})"
        self._model, self._agent = keys.model, agent
        self._apis = {
            digest_of(keys.url.rstrip("/"), keys.app, user)[:6]: Api(server, keys.app, user)
            for user in keys.users
        }

    async def recent(self, limit: int | None) -> Sequence[Sighting]:
        listed = await self._listed()
        theirs = [key for key, one in listed.items() if not one.id.startswith(OURS)]
        theirs.sort(key=lambda key: listed[key].last_update_time, reverse=True)
        found = []
        for key in theirs[:limit]:
            try:
                found.append((await self.trail(key).read()).sighting)
            except NotFoundError:  # It was deleted meanwhile.
                continue
        return found

    async def matching(self, start: str) -> Sequence[str]:
        """An id that is given in full is meant, even if longer ones begin with it."""
        listed = await self._listed()
        exact = [key for key, one in listed.items() if one.id == start]
        return exact or [key for key in listed if key.startswith(start)]

    def trail(self, key: str) -> Trail:
        if (api := self._apis.get(key.rpartition(".")[2])) is None:
            raise NotFoundError(f"Agent {self._agent} no longer names the server or user of {key}.")
        return _Trail(api, key, self._agent, self._model)

    async def _listed(self) -> dict[str, wire.Session]:
        apis = self._apis.items()
        return {f"{one.id}.{mark}": one for mark, api in apis for one in await api.sessions()}


class _Trail(Trail):
    rest_s = 2

    def __init__(self, api: Api, key: str, agent: AgentId, model: str | None) -> None:
        self._api, self._key, self._agent, self._model = api, key, agent, model
        self._name = key.rpartition(".")[0]
        self._length = 0

    async def read(self) -> News:
        if (session := await self._api.session(self._name)) is None:
            raise NotFoundError(f"{self._api.server.address} no longer has session {self._name}.")
        past = await asyncio.to_thread(past_of, session, self._model)
        self._length = len(session.events)
        asks = [question_about(call) for call in past.story.calls.values() if call.waits]
        return News(self._sighting(session, past), past.happenings, past.turn, asks)

    async def checkpoint(self, output_dir: str) -> JsonObject:
        """Adopting one in mid-turn takes --force, and says why."""
        at = Checkpoint(
            user=self._api.user,
            session=self._name,
            member=self._agent,
            base=self._length,
            warned=True,
        )
        return at.model_dump(mode="json")

    def _sighting(self, session: wire.Session, past: Past) -> Sighting:
        ending = past.turn.ending if past.turn else None
        standing, reason = _STANDINGS[past.story.standing]
        if standing == "finished" and past.turn and not ending:
            standing, reason = "crashed", "Its last turn failed in a tool call."
        prompts = (text for event in session.events if event.is_prompt for text in event.texts)
        return Sighting(
            key=self._key,
            title=one_line(next(prompts, session.id), TITLE_CHARACTERS),
            source=self._api.server.address.rstrip("/") + self._api.path(session.id),
            directory=None,
            updated_at=session.last_update_time,
            standing=standing,
            reason=reason,
            ending=ending,
        )
