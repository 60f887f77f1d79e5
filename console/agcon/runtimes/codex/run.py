"""One run: find or start an app server, put the relay before its model, and open the thread."""

import contextlib
from pathlib import Path

from pydantic import ValidationError

from agcon.model import events as ev
from agcon.model.errors import SettingsError
from agcon.model.text import one_line
from agcon.runtimes.codex import program, threads
from agcon.runtimes.codex.checkpoint import Memory
from agcon.runtimes.codex.connection import Connection, Launch
from agcon.runtimes.codex.flight import Flight
from agcon.runtimes.codex.route import TOKEN_VARIABLE, route_of
from agcon.runtimes.codex.settings import CodexSettings
from agcon.runtimes.codex.socket import UnreachableError
from agcon.runtimes.codex.terms import digest, lent_tools, terms_of
from agcon.runtimes.interface import Failed, Lost, Outcome, Turn
from agcon.runtimes.relay import Meter, Relay
from agcon.runtimes.sandbox import installation
from agcon.runtimes.sandbox.layout import Layout
from agcon.runtimes.transport.jsonrpc import PeerGoneError, RpcError
from agcon.runtimes.transport.lease import Lease
from agcon.runtimes.transport.pool import Pool

_SOFT = (
    "The cap is soft: Codex calls its model unseen, so it is checked only between turns. "
    "For an exact one, let agcon start Codex, and set api_key_env or base_url."
)


class Run:
    def __init__(self, turn: Turn, pool: Pool[Connection], relay: Relay) -> None:
        job = self._job = turn.assignment
        self._turn, self._relay = turn, relay
        self._settings = CodexSettings.of(job.agent)
        self._cwd = self._settings.cwd or job.directory()
        if self._settings.sandbox == "workspace-write" and not self._settings.cwd:
            writable = map(Path, (self._cwd, *self._settings.writable_roots))
            installation.require_beyond(job.agent.id, Layout((), writable, ()))
        self._route = route_of(self._settings, job.environment)
        self._memory = Memory(turn)
        self._lease = Lease(pool, job)
        self._flight: Flight | None = None

    async def to_its_end(self) -> Outcome:
        self._memory.owe(*await self._turn.take_messages())
        try:
            await self._lease.take()
            return await self._work()
        except UnreachableError as error:
            if self._memory.known.unfinished:
                return Lost(reason=str(error), running=True)
            return Failed(message=str(error))
        except PeerGoneError:
            return await self._gone()
        except RpcError as error:
            return Failed(message=f"Codex refused: {one_line(str(error), 600)}")
        except ValidationError:
            return Failed(message=f"Codex sent a reply that agcon cannot read. {program.INSTALL}.")
        finally:
            if self._is_worth_keeping():
                await self._lease.release(keep=True)
            else:  # The turn's answer does not wait for Codex to exit.
                self._lease.abandon()

    async def _work(self) -> Outcome:
        settings, job = self._settings, self._job
        async with contextlib.AsyncExitStack() as stack:
            meter = None
            if settings.url:
                await self._lease.discard()
                connection = self._lease.connection = Connection()
                await connection.reach(settings.url, settings.token(job.agent.id, job.environment))
            else:
                connection, meter = await self._process(stack)
            if connection.opened is None:
                await self._open(connection)
            if meter:
                self._memory.keep(totals={}, model_calls={})
            elif job.agent.budget.limits():
                self._turn.report(ev.Noted(text=_SOFT, level="warning", once=True))
            self._flight = Flight(self._turn, connection, self._memory, self._cwd, meter)
            return await self._flight.fly()

    async def _process(self, stack: contextlib.AsyncExitStack) -> tuple[Connection, Meter | None]:
        """The one that was kept, if it is as a new one would be. It keeps its relay token."""
        kept = self._lease.connection
        if kept and kept.alive:
            async with contextlib.AsyncExitStack() as trial:
                meter = await self._meter(trial, kept)
                if kept.launch == self._launch(meter):
                    stack.push_async_exit(trial.pop_all())
                    return kept, meter
        if kept and kept.alive and kept.has_commands:
            text = "Codex restarts with the changed settings or environment."
            self._turn.report(ev.Noted(text=f"{text} Its background commands end."))
        await self._lease.discard()
        connection = self._lease.connection = Connection(self._job.execution)
        meter = await self._meter(stack, connection)
        await connection.spawn(self._launch(meter))
        return connection, meter

    async def _meter(self, stack: contextlib.AsyncExitStack, holder: Connection) -> Meter | None:
        if (route := self._route) is None:
            return None
        job = self._job
        upstream = route.upstream(job.agent.id, job.environment | self._settings.env)
        return await stack.enter_async_context(
            self._relay.meter(
                self._turn,
                upstream,
                route.model or "codex",
                catch_up=self._catch_up,
                execution=holder.execution,
            )
        )

    def _launch(self, meter: Meter | None) -> Launch:
        settings, job = self._settings, self._job
        command = [program.find(job.agent.id, settings, job.environment), *settings.command[1:]]
        command += [] if "app-server" in command else ["app-server"]
        environment = settings.environment(job.environment, self._cwd)
        if self._route and meter:
            command += self._route.arguments(meter.url)
            environment = meter.upstream.hidden_from(environment) | {TOKEN_VARIABLE: meter.token}
        tools = digest(lent_tools(job))
        return Launch(tuple(command), self._cwd, environment, f"{job.agent.fingerprint} {tools}")

    async def _open(self, connection: Connection) -> None:
        job = self._job
        await connection.greet(job.agent.id)
        await connection.read_config(self._cwd)
        self._turn.pulse()
        in_force = connection.config.model_provider
        if self._route and in_force != self._route.provider:
            raise SettingsError(
                f"Codex is held to the provider '{in_force}' in place of '{self._route.provider}', "
                f"so the calls of {job.agent.id} would go unmetered. Name it in its config.toml."
            )
        terms = terms_of(job.agent, self._settings, job.targets, self._cwd, connection.config)
        await threads.open_thread(self._turn, connection, self._memory, terms)

    async def _catch_up(self) -> None:
        """Before each model call: results first, so that a loop is seen and the trace is true."""
        if self._flight:
            with contextlib.suppress(RpcError, PeerGoneError):
                await self._flight.watch.read_rollout()

    async def _gone(self) -> Outcome:
        connection = self._lease.connection
        assert connection
        agent, ending = self._job.agent.id, (await connection.obituary()).rstrip(".")
        if connection.shared and self._memory.known.unfinished:
            return Lost(reason=f"The server of {agent} {ending}.", running=True)
        if self._flight:
            return Lost(reason=f"The process of {agent} {ending}.")
        return Failed(message=f"{agent} could not start. Codex {ending}.")

    def _is_worth_keeping(self) -> bool:
        """Codex starts in a moment, and holds a lock on its thread. But these live only in it."""
        flight, connection = self._flight, self._lease.connection
        if not (flight and connection and flight.watch.landed.is_set()):
            return False
        if connection.shared or not connection.alive:
            return False
        has_agents = len(flight.watch.seen.family) > 1
        return connection.has_commands or has_agents or bool(connection.config.mcp_servers)
