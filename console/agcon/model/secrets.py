"""How the settings name a secret, and how a value of agcon's own is cleared of them."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from agcon.model.base import F, Frozen, JsonObject
from agcon.model.masking import Mask
from agcon.model.usage import NOT_A_SWITCH

HOLDS_SECRET = "Not run: its arguments hold the value of a secret or a key."

_NOT_PROSE = frozenset(
    {"type", "kind", "id", "agent", "source", "target", "conversation", "forked_from", "child"}
    | {"call", "model_call", "entry", "within", "provider_id", "fingerprint", "process"}
    | {"action", "actions", "outcome", "state", "status", "level", "origin", "channel"}
    | {"workspace", "output_file", "name", "tool", "model", "caps"}
)
"""Fields by which agcon finds things. A password that is also a word must not break them."""


def _a_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):  # Not echoed: it may be the value.
        raise ValueError("expected a name of letters, digits and '_', never the secret itself")
    return name


SecretName = Annotated[str, AfterValidator(_a_name)]
"""The type of a setting that names a `[secrets.NAME]`. It is also fit to name a variable."""


class SecretSource(Frozen):
    """The keys of `[secrets.NAME]`."""

    model_config = ConfigDict(extra="forbid")

    env: SecretName | None = None
    file: str | None = None
    command: tuple[str, ...] | None = Field(default=None, min_length=1)
    field: str | None = Field(default=None, min_length=1)
    """Picks one value from JSON, by a dotted path, or from lines of `KEY=VALUE`."""
    multiline: bool = Field(default=False, strict=True)
    """Takes all of the text. Otherwise only its first line is the secret."""
    timeout_s: Annotated[float, NOT_A_SWITCH] = Field(default=60, gt=0, le=3_600)

    @model_validator(mode="after")
    def _is_one_source(self) -> Self:
        if [self.env, self.file, self.command].count(None) != 2:
            raise ValueError("give exactly one of env, file and command")
        if self.field and self.multiline:
            raise ValueError("a field is always taken whole. Leave out multiline")
        if "timeout_s" in self.model_fields_set and not self.command:
            raise ValueError("timeout_s is only for a command")
        if "\0" in "".join(self.command or [self.file or ""]):
            raise ValueError("a path or an argument cannot hold a zero byte")
        if self.file is not None and not self.file.startswith(("/", "~/")):
            raise ValueError("give the file as a full path, or starting with ~/")
        if self.command and "/" in self.command[0] and self.command[0][:1] not in "/~":
            raise ValueError("give the program as a full path, or as a name on PATH")
        return self


def masked(value: F, mask: Mask) -> F:
    """The very same object if it holds no secret."""
    cleared: F = _masked(value, mask) if mask else value
    return cleared


def holds_secret(arguments: JsonObject, mask: Mask) -> bool:
    """The log would hold such a call masked, and what runs has to be what is on record."""
    return bool(mask) and _masked(arguments, mask) is not arguments


def _masked(value: Any, mask: Mask) -> Any:
    match value:
        case str() if value.endswith("…"):  # A title that was cut short, perhaps inside a value.
            short = mask.excerpt(value[:-1]) + "…"
            return value if short == value else short
        case str():
            return mask.text(value)
        case BaseModel():
            changes = {
                name: new
                for name, old in value
                if (name not in _NOT_PROSE or (name == "call" and isinstance(old, BaseModel)))
                and (new := _masked(old, mask)) is not old
            }
            return value.model_copy(update=changes) if changes else value
        case dict():
            pairs = {mask.text(key): _masked(item, mask) for key, item in value.items()}
            return value if pairs == value else pairs
        case list() | tuple():
            items = type(value)(_masked(item, mask) for item in value)
            return value if items == value else items
    return value
