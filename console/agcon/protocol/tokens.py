"""The file that says who may connect over TCP. The command line edits it, and the host reads it.

A line is `NAME ROLE SECRET`, or a bare `SECRET` that may operate. A secret is the token itself
or its `sha256:` digest. A fast hash is enough, since a token is random and long.
"""

import contextlib
import fcntl
import hashlib
import hmac
import os
import re
import secrets
import stat
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast, get_args

from agcon.home import Home
from agcon.model.errors import ConflictError, NotFoundError, SettingsError, UsageError, suggest
from agcon.model.hosts import Role

BARE_NAME = "token"
STRONG_CHARACTERS = 16
LARGEST_FILE_BYTES = 2**20

_NAME = re.compile(r"\w[\w.@-]{0,63}")
_HASHED = "sha256:"


@dataclass(frozen=True)
class Token:
    name: str
    role: Role
    digest: str = field(repr=False)
    weak: bool = field(default=False, compare=False)


def token_file(home: Home, named: str | None) -> Path:
    return Path(named).expanduser() if named else home.tokens


def is_token(text: str) -> bool:
    """Whether it can stand in an HTTP header as it is."""
    return bool(re.fullmatch(r"[!-~]{1,4096}", text))


def bearer_of(token: str, known: Iterable[Token]) -> Token | None:
    """Takes as long whichever matches, or however nearly."""
    digest = _digest(token)
    matches = [one for one in known if hmac.compare_digest(one.digest, digest)]
    return matches[0] if matches else None


def read_private(path: Path) -> str:
    """The text of a file that holds tokens. One that others may write to is refused."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_FILE_BYTES:
            raise SettingsError(f"{path} is not a small, plain file.")
        if status.st_mode & stat.S_IWOTH:
            raise SettingsError(f"Anyone may write to {path}. Run `chmod 600` on it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text.") from None


def looseness(path: Path) -> str | None:
    """A warning, if the file is not its owner's alone."""
    with contextlib.suppress(OSError):
        if path.stat().st_mode & 0o077:
            return f"Other users have access to {path}. Run `chmod 600` on it."
    return None


def read_tokens(path: Path) -> tuple[Token, ...]:
    return tuple(token for _, token in _lines(path) if token)


def add_token(path: Path, name: str, role: Role) -> str:
    """Return the new token. Only its digest is kept."""
    if not _NAME.fullmatch(name):
        raise UsageError("A token's name is up to 64 letters, digits, '_', '-', '.' and '@'.")
    token = f"agcon-{secrets.token_urlsafe(32)}"
    with _editing(path) as lines:
        if any(one and one.name == name for _, one in lines):
            raise ConflictError(f"{path} already has a token named '{name}'. Revoke that first.")
        lines.append((f"{name} {role} {_HASHED}{_digest(token)}", None))
    return token


def revoke_token(path: Path, name: str) -> None:
    with _editing(path) as lines:
        names = [one.name for _, one in lines if one]
        if name not in names:
            raise NotFoundError(f"{path} has no token named '{name}'. {suggest(name, names)}")
        lines[:] = [(line, one) for line, one in lines if not one or one.name != name]


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _lines(path: Path) -> list[tuple[str, Token | None]]:
    lines: list[tuple[str, Token | None]] = []
    seen: set[str] = set()
    text = read_private(path) if os.path.lexists(path) else ""
    for number, line in enumerate(text.splitlines(), 1):
        try:
            lines.append((line, token := _parsed(line)))
            if token and {token.name, token.digest} & seen:
                raise ValueError("an earlier line has the same name or the same token")
        except ValueError as error:
            raise SettingsError(f"{path}, line {number}: {error}.") from None
        seen |= {token.name, token.digest} if token else set()
    return lines


def _parsed(line: str) -> Token | None:
    """No error repeats a word of the line, since any may be a token."""
    match re.sub(r"(^|\s)#.*", "", line).split():
        case []:
            return None
        case [secret]:
            name, role = BARE_NAME, "operate"
        case [name, role, secret] if _NAME.fullmatch(name) and role in get_args(Role):
            pass
        case _:
            raise ValueError("expected NAME, then operate or watch, then the token")
    if not is_token(secret):
        raise ValueError("a token holds only printable ASCII")
    if not secret.startswith(_HASHED):
        return Token(name, cast("Role", role), _digest(secret), len(secret) < STRONG_CHARACTERS)
    if not re.fullmatch(r"[0-9a-f]{64}", digest := secret.removeprefix(_HASHED).lower()):
        raise ValueError(f"expected 64 hex digits after {_HASHED}")
    return Token(name, cast("Role", role), digest)


@contextlib.contextmanager
def _editing(path: Path) -> Iterator[list[tuple[str, Token | None]]]:
    """One editor at a time, and the host sees the old file or the new one, never a part."""
    path = path.resolve()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.ExitStack() as undo:
            undo.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield (lines := _lines(path))
            descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
            undo.callback(Path(draft).unlink, missing_ok=True)
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.writelines(f"{line}\n" for line, _ in lines)
                file.flush()
                if path.exists() and os.geteuid() == 0:  # Under sudo it stays the service's file.
                    os.fchown(descriptor, path.stat().st_uid, path.stat().st_gid)
                os.fsync(descriptor)
            Path(draft).replace(path)
            os.fsync(folder)
    except OSError as error:
        raise SettingsError(f"Cannot write {path}: {error.strerror}.") from None
