"""The command and the webhook that carry a bulletin to an operator who is away."""

import asyncio
import contextlib
import json
import os
import signal
import tempfile
from abc import ABC, abstractmethod
from asyncio.subprocess import DEVNULL
from typing import ClassVar
from urllib.parse import urlsplit

from agcon.config.schema import FileKeys
from agcon.host.posting import WORTH_RETRYING, post_to
from agcon.model.base import Environment, JsonObject
from agcon.model.deadlines import within
from agcon.model.errors import AgconError
from agcon.model.notices import Bulletin
from agcon.model.preferences import a_webhook
from agcon.model.secrets import SecretSource
from agcon.model.text import one_line
from agcon.runtimes.secrets import known, sources

MOST_LISTED = 50
COMPLAINT_CHARACTERS = 300


class HookError(AgconError):
    """Its message is a clause. It never holds a webhook's address."""

    def __init__(self, message: str, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.may_pass = may_pass


class Hook(ABC):
    name: ClassVar[str]

    def __init__(self, keys: FileKeys, environment: Environment) -> None:
        self._keys, self._secrets, self._environment = keys.notify, keys.secrets, environment

    @abstractmethod
    def describe(self) -> str:
        """Raises an `AgconError` for what can be seen to be missing without running anything."""

    @abstractmethod
    async def deliver(self, bulletin: Bulletin) -> None: ...


class Command(Hook):
    name = "command"

    def describe(self) -> str:
        return sources.program(SecretSource(command=self._keys.command), self._environment)

    async def deliver(self, bulletin: Bulletin) -> None:
        assert self._keys.command
        # Files, since whatever it leaves running would hold a pipe open.
        with tempfile.TemporaryFile() as notice, tempfile.TemporaryFile() as complaints:
            notice.write(json.dumps(_payload(bulletin)).encode() + b"\n")
            notice.seek(0)
            child = await asyncio.create_subprocess_exec(
                self.describe(),
                *self._keys.command[1:],
                stdin=notice,
                stdout=DEVNULL,
                stderr=complaints,
                cwd="/",
                env=self._environment | _variables(bulletin),
                start_new_session=True,
            )
            try:
                status = await within(child.wait(), self._keys.timeout_s)
            finally:
                if child.returncode is None:
                    with contextlib.suppress(OSError):
                        os.killpg(child.pid, signal.SIGKILL)
                    await child.wait()
            if status:
                complaints.seek(0)
                said = known.mask().text(complaints.read(2**16).decode(errors="replace"))
                last = one_line(said.strip().rpartition("\n")[2], COMPLAINT_CHARACTERS)
                raise HookError(f"it ended with status {status}{f': {last}' * bool(last)}")


class Webhook(Hook):
    name = "webhook"

    def describe(self) -> str:
        if (source := self._source) and source.command:
            return f"the address comes from {sources.program(source, self._environment)}"
        return urlsplit(self._checked(self._at_hand())).netloc

    async def deliver(self, bulletin: Bulletin) -> None:
        if (source := self._source) and source.command:
            url = self._checked(await sources.run(source, self._environment))
        else:
            url = self._checked(self._at_hand())
        body = {"text": bulletin.for_chat} if self._keys.text_only else _payload(bulletin)
        headers = {"Content-Type": "application/json", "User-Agent": "agcon"}
        where = urlsplit(url)
        try:
            status = await post_to(
                where, headers, lambda: json.dumps(body).encode(), self._keys.timeout_s
            )
        except TimeoutError:
            raise  # It may have arrived, so it is not sent again.
        except OSError as error:
            reason = f"{where.netloc} cannot be reached: {error.strerror or error}"
            raise HookError(reason, may_pass=True) from None
        if not 200 <= status < 300:
            reason = f"{where.netloc} answers HTTP {status}"
            raise HookError(reason, may_pass=status in WORTH_RETRYING)

    @property
    def _source(self) -> SecretSource | None:
        if name := self._keys.webhook_secret:
            return self._secrets[name]
        return SecretSource(env=self._keys.webhook_env) if self._keys.webhook_env else None

    def _at_hand(self) -> str:
        source = self._source
        return sources.read(source, self._environment) if source else self._keys.webhook or ""

    def _checked(self, url: str) -> str:
        name = self._keys.webhook_secret or self._keys.webhook_env or "webhook"
        try:
            known.learn({a_webhook(url): name})
        except ValueError as error:
            raise HookError(f"{name}: {error}") from None
        return url


def hooks_of(keys: FileKeys, environment: Environment) -> list[Hook]:
    kinds: list[type[Hook]] = [Command] if keys.notify.command else []
    kinds += [Webhook] if keys.notify.has_webhook else []
    return [kind(keys, environment) for kind in kinds]


def _payload(bulletin: Bulletin) -> JsonObject:
    return {
        "text": bulletin.for_chat,
        "kind": bulletin.kind,
        "count": len(bulletin.notices),
        "notices": [one.model_dump(mode="json") for one in bulletin.notices[-MOST_LISTED:]],
    }


def _variables(bulletin: Bulletin) -> Environment:
    latest = bulletin.notices[-1]
    facts = {
        "KIND": bulletin.kind,
        "HEADLINE": bulletin.headline,
        "TEXT": bulletin.text,
        "COUNT": str(len(bulletin.notices)),
        "HOST": latest.host,
        "CONVERSATION": latest.conversation or "",
        "ITEM": latest.item or "",
    }
    return {f"AGCON_NOTICE_{name}": value for name, value in facts.items()}
