"""The host process: `python -m agcon.host.main CONFIG_DIR DATA_DIR [--detach | FLAGS_AS_JSON]`."""

import asyncio
import contextlib
import logging
import os
import sys
from functools import partial
from pathlib import Path

from agcon.home import Home
from agcon.host import tenancy
from agcon.host.tuning import tune
from agcon.model.errors import AgconError
from agcon.model.loading import loading
from agcon.protocol.spawning import BUSY, READY, host_command

LOG_BYTES = 5 * 2**20


def main(arguments: list[str]) -> int:
    home = Home(Path(arguments[0]), Path(arguments[1]))
    detached = "--detach" in arguments
    if detached and "--forked" not in arguments:
        if os.fork():
            return 0  # The host is now nobody's child, so it leaves no zombie and gets no hang-up.
        if sys.platform == "darwin":  # Its system libraries abort in a fork with no exec.
            os.execv(sys.executable, [*host_command(home), "--detach", "--forked"])
    try:
        home.prepare()
        if not tenancy.take_lock(home):
            if not detached:
                raise tenancy.refusal(home)
            _tell_launcher(BUSY)
            return 0
        _start_logging(home, detached=detached)
        with loading():  # Only the winner of the lock pays for these imports.
            from agcon.host.serving.server import serve
            from agcon.model.hosts import ListenerKeys
            from agcon.store.soundness import require_fit

        require_fit(home.database)
        tune()
        given = "{}" if detached else "".join(arguments[2:]) or "{}"
        flags = ListenerKeys.model_validate_json(given)
        on_ready = partial(_tell_launcher, READY) if detached else partial(tenancy.mark, home)
        asyncio.run(serve(home, flags, on_ready, on_demand=detached))
    except AgconError as error:
        return _fail(error, detached=detached)
    except OSError as error:
        from agcon.store.trouble import failure

        path = Path(error.filename or home.data_dir)
        return _fail(failure("run a host with", path, error), detached=detached)
    return 0


def _fail(error: AgconError, *, detached: bool) -> int:
    with contextlib.suppress(OSError):  # It may be the host's log, on a full disk.
        print(f"agcon: {error}", file=sys.stderr)
    if detached:
        _tell_launcher(str(error))
    return error.exit_status


def _start_logging(home: Home, *, detached: bool) -> None:
    if home.host_log.exists() and home.host_log.stat().st_size > LOG_BYTES:
        home.host_log.replace(home.host_log.with_suffix(".log.1"))
    descriptor = os.open(home.host_log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    if detached:
        os.dup2(descriptor, sys.stderr.fileno())
    else:
        handlers.append(logging.FileHandler(home.host_log, encoding="utf-8"))
    os.close(descriptor)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=handlers)
    logging.getLogger("agcon").setLevel(logging.INFO)


def _tell_launcher(verdict: str) -> None:
    """Say it, and close the pipe, which the launcher reads to its end."""
    with contextlib.suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), verdict.encode(errors="replace"))
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
