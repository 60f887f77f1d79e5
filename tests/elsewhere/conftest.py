import contextlib
import fcntl

import pytest

from tests.elsewhere.histories import Histories


@pytest.fixture
def homes(agcon, tmp_path):
    """Agents `codex` and `pi` with empty homes. Reading them needs neither program."""
    made = {name: Histories(name, tmp_path, agcon.workspace) for name in ("codex", "pi")}
    agcon.configure(a={}, **{name: one.agent for name, one in made.items()})
    return made


@pytest.fixture
def hold():
    """Take a thread's lock as Codex does. Closing the file that is returned lets go of it."""
    with contextlib.ExitStack() as stack:

        def hold(codex, key):
            (locks := codex.home / "thread-writer-locks").mkdir(exist_ok=True)
            file = stack.enter_context((locks / f"{key}.lock").open("w"))
            fcntl.flock(file, fcntl.LOCK_EX)
            return file

        yield hold
