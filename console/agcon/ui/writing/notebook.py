"""Drafts and history in memory, which a task copies to disk behind the operator's typing."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from concurrent import futures
from functools import partial
from typing import TypeVar

from agcon.home import Home
from agcon.model.deadlines import within
from agcon.ui.writing.draft import Draft
from agcon.ui.writing.drawer import MOST_SENT, SENT_CHARACTERS, Drawer, Sent, without

T = TypeVar("T")

PAUSE_SECONDS = 0.2
"""Between two writes, and so the most typing that a killed console loses."""
SENDING_SECONDS = 0.1
"""The longest that Enter waits for the disk."""
CLOSING_SECONDS = 5


def key_of(host: str, conversation: str) -> str:
    return f"{host}/{conversation}"


class Notebook:
    def __init__(self, home: Home) -> None:
        self.drawer = Drawer(home.data_dir / "composer")
        self._drafts: dict[str, Draft] = {}
        self._sent: list[Sent] = []
        self._unsaved: set[str] = set()
        self._chores: deque[Callable[[], None]] = deque(maxlen=MOST_SENT)
        self._due, self._closing = asyncio.Event(), asyncio.Event()
        self._disk = futures.ThreadPoolExecutor(1)
        """One thread, so that an earlier write never lands after a later one."""
        self._task: asyncio.Task[None] | None = None

    @property
    def history(self) -> list[str]:
        """The newest first, each once."""
        return list(dict.fromkeys(one.text for one in reversed(self._sent)))

    def draft(self, key: str) -> Draft:
        return self._drafts.get(key, Draft())

    def put(self, key: str, draft: Draft) -> None:
        if (draft := draft.used()) != self.draft(key):
            self._drafts[key] = draft
            if not draft.text:
                del self._drafts[key]
            self._unsaved.add(key)
            self._due.set()

    def clear_sent(self, key: str) -> None:
        """Off the disk before its message leaves, or a killed console would offer it again."""
        self.put(key, Draft())
        if key in self._unsaved:  # It stays so, and the next save reports what fails here.
            while self._chores:
                self._disk.submit(self._chores.popleft())
            futures.wait([self._disk.submit(self.drawer.put, key, Draft())], SENDING_SECONDS)

    def remember(self, key: str, text: str) -> None:
        sent = Sent(key, text)
        if text.strip() and len(text) <= SENT_CHARACTERS and [sent] != self._sent[-1:]:
            self._sent = [*self._sent[1 - MOST_SENT :], sent]
            self._later(partial(self.drawer.remember, sent))

    def refile(self, sent: Sent, key: str) -> None:
        """A first message belongs to the conversation that it began."""

        def change(history: list[Sent]) -> list[Sent]:
            return [one._replace(key=key) if one == sent else one for one in history]

        self._sent = change(self._sent)
        self._later(partial(self.drawer.revise, change))

    def forget(self, key: str) -> None:
        self._drafts.pop(key, None)
        self._unsaved.discard(key)
        self._sent = without(self._sent, key)
        self._later(partial(self.drawer.forget, key))

    def open(self, on_read: Callable[[], None], on_problem: Callable[[str], None]) -> None:
        self._task = asyncio.create_task(self._keep(on_read, on_problem))

    async def close(self) -> None:
        """Return once all is on disk."""
        self._closing.set()
        self._due.set()
        if self._task:
            with contextlib.suppress(TimeoutError):
                await within(self._task, CLOSING_SECONDS)

    def _later(self, chore: Callable[[], None]) -> None:
        self._chores.append(chore)
        self._due.set()

    async def _on_disk(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._disk.submit(work))

    async def _keep(self, on_read: Callable[[], None], on_problem: Callable[[str], None]) -> None:
        with contextlib.suppress(OSError):  # The first write says what is wrong.
            stored, sent = await self._on_disk(self.drawer.read)
            self._sent = [*sent, *self._sent][-MOST_SENT:]
            for key, draft in stored.items():
                self._drafts[key] = draft.then(self.draft(key))
            on_read()
        failing = False
        while await self._due.wait():
            last = self._closing.is_set()
            if not last:
                self._due.clear()
            try:
                await self._save()
                failing = False
            except OSError as error:
                if not (failing or last):
                    on_problem(f"Drafts cannot be kept in {self.drawer.folder}: {error.strerror}.")
                failing = True
                self._due.set()
            if last:
                return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(PAUSE_SECONDS):
                    await self._closing.wait()

    async def _save(self) -> None:
        """History first: a message that was sent is in it before its draft goes."""
        for key in [None, *self._unsaved]:
            while self._chores:
                await self._on_disk(self._chores.popleft())
            if key is None or key not in self._unsaved:
                continue
            draft = self.draft(key)
            if displaced := await self._on_disk(partial(self.drawer.put, key, draft)):
                self._sent.append(Sent(key, displaced))
            if self.draft(key) == draft:
                self._unsaved.discard(key)
