"""Copying what a host holds to this machine."""

import contextlib
import os
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from agcon.model.errors import AgconError, ConflictError, UsageError
from agcon.protocol.files import Chunk, ReadBytes

Fetch = Callable[[ReadBytes], Awaitable[Chunk]]


def typed_path(text: str) -> Path:
    return Path(os.path.expanduser(text.strip()))  # noqa: PTH111 (it leaves a bad ~ alone)


async def save(fetch: Fetch, query: ReadBytes, target: Path) -> int:
    with new_file(target) as file:
        return await copy(fetch, query, file)


@contextlib.contextmanager
def new_file(target: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all, and never takes the place of another."""
    if os.path.lexists(target):
        raise UsageError(f"{target} exists already. Remove it, or choose another name.")
    draft = target.parent / f".agcon-{os.urandom(6).hex()}"
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(target)
    except OSError as error:
        raise AgconError(f"Cannot write {target}: {error.strerror}.") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


async def copy(fetch: Fetch, query: ReadBytes, file: BinaryIO) -> int:
    """Up to the size that it had at first, so that a growing file ends too."""
    first = chunk = await fetch(query)
    done = 0
    while True:
        done += file.write(chunk.data[: first.size - done])
        if done >= first.size:
            return done
        chunk = await fetch(query.model_copy(update={"start": done}))
        if not chunk.continues(first):
            raise ConflictError(f"{query.path} changed while it was being copied. Try again.")
