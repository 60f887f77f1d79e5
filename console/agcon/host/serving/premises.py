"""The host's place on its machine: its TCP port if it has one, and what `doctor` asks about."""

import asyncio
import contextlib
import logging

from agcon.home import Home
from agcon.host.serving.logout import logout_hazard
from agcon.host.serving.port import Port, listener_keys
from agcon.host.tenancy import stand_in_warning
from agcon.model.base import Frozen
from agcon.model.errors import SettingsError
from agcon.model.hosts import ListenerKeys
from agcon.protocol.hosting import Check, Checkup, HostingCommand, HostLog, ReadHostLog

log = logging.getLogger(__name__)


class Premises:
    def __init__(self, home: Home, flags: ListenerKeys, *, on_demand: bool) -> None:
        """A host that was started on demand does its local work even if it cannot listen."""
        self._home, self._flags = home, flags
        self._listen: str | None = None
        self._problem: str | None = None
        self.port: Port | None = None
        try:
            keys = listener_keys(home, flags)
            self._listen = keys.listen
            self.port = Port(home, keys) if keys.listen else None
        except SettingsError as error:
            if not on_demand:
                raise
            if self._listen:
                self._problem = f"{error} Then restart the host."
                log.error("Not listening on TCP. %s", error)
        for warning in self.port.warnings() if self.port else ():
            log.warning("%s", warning)

    async def answer(self, command: HostingCommand) -> Frozen:
        if isinstance(command, ReadHostLog):
            return await asyncio.to_thread(HostLog.read, self._home.host_log)
        return await asyncio.to_thread(self._checkup)

    def _checkup(self) -> Checkup:
        checks = self._listener_checks()
        if warning := stand_in_warning(self._home):
            checks.append(Check(check="service", warning=True, detail=warning))
        if hazard := logout_hazard():
            checks.append(Check(check="logout", warning=True, detail=hazard))
        return Checkup(listening=self.port.url if self.port else None, checks=tuple(checks))

    def _listener_checks(self) -> list[Check]:
        port, problem = self.port, self._problem
        warnings = port.warnings() if port else []
        with contextlib.suppress(SettingsError):  # The check of the settings reports it.
            if listener_keys(self._home, self._flags).listen != self._listen:
                warnings.append("`listen` has changed since the host started. Restart the host.")
        checks = [Check(check="listener", warning=True, detail=warning) for warning in warnings]
        if port:
            problem = port.token_problem
            try:
                port.renew_certificate()
            except SettingsError as error:
                problem = problem or str(error)
        if problem:
            return [Check(check="listener", ok=False, detail=problem), *checks]
        return [Check(check="listener", detail=port.url), *checks] if port else checks
