"""Telling the operator through the hooks what no console has told them.

All that a commit pays for is comparing summaries. The rest is done by one task, later.
"""

import asyncio
import logging
import os
import socket
import time
from collections.abc import Sequence

from agcon.config.last_good import LastGood
from agcon.config.schema import FileKeys
from agcon.host.errand import Errand
from agcon.host.notifying.hooks import Hook, HookError, hooks_of
from agcon.host.recording.feed import Feed
from agcon.host.recording.journal import Household, Journal
from agcon.model.base import Environment
from agcon.model.errors import AgconError, SettingsError
from agcon.model.notices import MOST_HELD, Bulletin, Folder, Notice, Noticer
from agcon.model.preferences import NoticeKind
from agcon.model.secrets import masked
from agcon.model.summary import Summary
from agcon.model.text import one_line
from agcon.protocol.hosting import Check
from agcon.runtimes.secrets import known
from agcon.store import snapshots

GATHER_SECONDS = 0.2
RETRY_SECONDS = (1, 5, 15)
PARTING_SECONDS = 3

log = logging.getLogger(__name__)


class Notifier:
    def __init__(self, settings: LastGood, journal: Journal, feed: Feed) -> None:
        self._settings, self._journal, self._feed = settings, journal, feed
        self._machine = socket.gethostname()
        self._noticer, self._folder = Noticer(self._machine), Folder()
        self._fresh: list[Notice] = []
        self._environment: Environment = {}
        self._problems: dict[str, str] = {}
        self._knows_the_day = False
        self._told_of_settings: str | None = None
        self._errand = Errand(self._tell_all)

    @property
    def is_busy(self) -> bool:
        return self._errand.is_running

    @property
    def problem(self) -> str | None:
        """Why the latest bulletin was not delivered."""
        return " ".join(self._problems.values()) or None

    async def begin(self) -> None:
        """Before recovery: what was open already is no news, and what recovery finds is."""
        for members in await self._journal.reader.run(snapshots.families, 0):
            self._noticer.see(Household(members).summary())

    def stored(self, roots: Sequence[Summary]) -> None:
        for root in roots:
            if notices := self._noticer.see(root):
                self._fresh += notices
                self._environment = self._journal.environment(root.id) or self._environment
        if any(root.state == "running" for root in roots) or self._fresh:
            self._fresh += self._of_the_host()
        self._set_going()

    def log_failed(self, problem: str) -> None:
        self._fresh.append(self._notice("failure", "the log", problem))
        self._set_going()

    def _set_going(self) -> None:
        del self._fresh[:-MOST_HELD]
        if self._fresh:
            self._errand.set_going()

    def check(self, environment: Environment) -> list[Check]:
        """Runs nothing."""
        checks = []
        for hook in self._hooks(self._settings.keys(), environment):
            try:
                detail, problem = hook.describe(), self._problems.get(hook.name)
                problem = problem and f"{problem} Try it again with `agcon notify --test`."
            except AgconError as error:
                detail, problem = "", f"It cannot run: {error}."
            checks.append(_check(hook, problem, detail))
        none = "no hook. To be told while no console is attached, set one in [notify]"
        return checks or [Check(check="notify", detail=none)]

    async def test(self, environment: Environment) -> list[Check]:
        keys = self._settings.keys()
        if problem := self._settings.problem():
            raise SettingsError(f"{problem} Mend the file first, so that the test is of it.")
        if not (hooks := self._hooks(keys, environment)):
            raise SettingsError(f"[notify] in {self._settings.path} has no command and no webhook.")
        notice = self._notice("finish", "a test", "This came from `agcon notify --test`.")
        bulletin = Bulletin(kind=notice.kind, notices=(notice,))
        await asyncio.gather(*(self._deliver(hook, bulletin, keys, ()) for hook in hooks))
        return [_check(hook, self._problems.get(hook.name), "delivered") for hook in hooks]

    async def close(self) -> None:
        await self._errand.close(PARTING_SECONDS)

    def _of_the_host(self) -> list[Notice]:
        day = self._journal.today.now()
        notices = self._noticer.see_day(day.cost, day.caps.usd)
        # The first work of a host's life finds the day as the host before left it.
        if not self._knows_the_day:
            notices, self._knows_the_day = [], True
        problem = self._settings.problem()
        if problem and problem != self._told_of_settings:
            notices.append(self._notice("failure", "the settings", one_line(problem, 500)))
        self._told_of_settings = problem
        return notices

    async def _tell_all(self) -> None:
        while self._fresh or not self._folder.is_empty:
            await self._errand.pause(GATHER_SECONDS)
            fresh, self._fresh = self._fresh, []
            try:
                keys = self._settings.keys()
            except SettingsError as error:
                log.warning("Nobody is notified, since the settings are broken: %s", error)
                self._folder = Folder()
                continue
            hooks = self._hooks(keys, self._environment)
            wanted = [notice for notice in fresh if hooks and notice.kind in keys.notify.on]
            if wanted and (keys.notify.always or not await self._feed.reaches_an_operator()):
                self._folder.add(wanted)
            fold_s = 0 if self._errand.is_closing else keys.notify.fold_s
            due = self._folder.due(time.monotonic(), fold_s, self._noticer.still_holds)
            await asyncio.gather(
                *(self._deliver(hook, one, keys, RETRY_SECONDS) for one in due for hook in hooks)
            )

    async def _deliver(
        self, hook: Hook, bulletin: Bulletin, keys: FileKeys, retries: Sequence[float]
    ) -> None:
        for pause in (*retries, None):
            try:
                await hook.deliver(masked(bulletin, known.mask()))
            except TimeoutError:
                self._complain(hook, f"it took over {keys.notify.timeout_s:g} s")
            except (AgconError, OSError, ValueError) as error:
                self._complain(hook, str(error))
                if pause and isinstance(error, HookError) and error.may_pass:
                    await self._errand.pause(pause)
                    continue
            else:
                self._problems.pop(hook.name, None)
            return

    def _complain(self, hook: Hook, reason: str) -> None:
        reason = known.mask().text(reason).removesuffix(".")
        log.warning("The notify %s failed: %s.", hook.name, reason)
        when = time.strftime("%b %d %H:%M")
        self._problems[hook.name] = f"The {hook.name} failed on {when}: {reason}."

    def _hooks(self, keys: FileKeys, environment: Environment) -> list[Hook]:
        """A hook serves every caller, so the host's own variables stand in for missing ones."""
        hooks = hooks_of(keys, dict(os.environ) | environment)
        for gone in self._problems.keys() - {hook.name for hook in hooks}:
            del self._problems[gone]
        return hooks

    def _notice(self, kind: NoticeKind, title: str, text: str) -> Notice:
        return Notice(kind=kind, host=self._machine, conversation=None, title=title, text=text)


def _check(hook: Hook, problem: str | None, detail: str) -> Check:
    return Check(check=f"notify {hook.name}", ok=not problem, detail=problem or detail)
