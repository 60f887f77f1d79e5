"""Who holds a home: the lock, and whether its holder has taken the place of a service."""

import fcntl
import os
import sys

from agcon.home import Home, pid_in
from agcon.model.errors import ConflictError


def take_lock(home: Home) -> bool:
    """The descriptor stays open for life. The system frees the lock however the host ends."""
    descriptor = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    # Over the old one, and cut after: a full disk would not give the block back.
    os.ftruncate(descriptor, os.write(descriptor, str(os.getpid()).encode()))
    return True


def mark(home: Home) -> None:
    """For `host serve`, which is taken to be a service unless it runs in a terminal."""
    if sys.stderr.isatty():
        home.service_mark.unlink(missing_ok=True)
    else:
        home.service_mark.write_text(str(os.getpid()))


def refusal(home: Home) -> ConflictError:
    """For `host serve`, which found the lock held."""
    holder = pid_in(home.lock)
    words = f"A host already serves {home.data_dir}" + f" (pid {holder})" * bool(holder)
    if home.is_service_displaced_by(holder):
        return ConflictError(
            f"{words}. A command started it while the service was down, and it has work in "
            "progress. The service takes over if it is started again once that is done."
        )
    return ConflictError(f"{words}. `agcon host stop --drain` ends it once its work is done.")


def stand_in_warning(home: Home) -> str | None:
    if not home.is_service_displaced_by(os.getpid()):
        return None
    return (
        "A command started this host while the service was down, so it lacks the service's flags "
        "and environment. Start the service, which takes over when no work is in progress. If "
        "there is no service any more, run `agcon host stop`."
    )
