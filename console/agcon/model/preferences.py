"""The tables of `config.toml` that say how the console looks and when the operator is told."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StrictBool, model_validator

from agcon.model.hosts import Words
from agcon.model.secrets import SecretName
from agcon.model.tables import Seconds, Table
from agcon.model.usage import NOT_A_SWITCH

NoticeKind = Literal["need", "finish", "failure", "budget"]


def a_webhook(text: str) -> str:
    """No error repeats the address, which is usually all that it takes to post there."""
    try:
        url = urlsplit(text)
        is_sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_sound = False
    if not (is_sound and text.isascii() and text.isprintable()) or " " in text:
        raise ValueError("expected an address such as https://chat.example/hooks/ID")
    if "@" in url.netloc:
        raise ValueError("must hold no user or password. Use `command` with curl for that")
    return text


class ConsoleKeys(Table):
    theme: str | None = None


class NotifyKeys(Table):
    on: frozenset[NoticeKind] = frozenset({"need", "finish", "failure", "budget"})
    fold_s: Annotated[float, NOT_A_SWITCH, Field(ge=0, le=3600)] = 30
    """Notices that follow one of their kind this closely are told together."""
    bell: StrictBool = True
    title: StrictBool = True
    desktop: Literal["auto", "osc9", "osc99", "osc777", "off"] = "auto"
    command: Words | None = None
    webhook: Annotated[str, AfterValidator(a_webhook)] | None = None
    webhook_env: SecretName | None = None
    webhook_secret: SecretName | None = None
    text_only: StrictBool = False
    """For a chat service that refuses keys which it does not know."""
    always: StrictBool = False
    """The hooks run even while a console is attached."""
    timeout_s: Seconds = Field(default=10, le=120)

    @property
    def has_webhook(self) -> bool:
        return bool(self.webhook or self.webhook_env or self.webhook_secret)

    @model_validator(mode="after")
    def _has_sound_hooks(self) -> Self:
        if [self.webhook, self.webhook_env, self.webhook_secret].count(None) < 2:
            raise ValueError("give only one of webhook, webhook_env and webhook_secret")
        if self.command and "/" in self.command[0] and not self.command[0].startswith(("/", "~/")):
            raise ValueError("give the command's program as a full path, or as a name on PATH")
        return self
