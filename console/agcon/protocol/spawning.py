"""Starting a detached host. It does without asyncio, so a caller can do it before it loads."""

import contextlib
import os
import subprocess
import sys
import threading
from concurrent.futures import Future

from agcon.home import Home
from agcon.model.errors import HostUnreachableError

READY = "ready"
BUSY = "busy"
"""What a detaching host prints once it listens, or if another holds the home. Else: an error."""

_ahead: dict[Home, Future[str]] = {}


def host_command(home: Home) -> list[str]:
    module = [sys.executable, "-P", "-m", "agcon.host.main"]
    return [*module, os.fspath(home.config_dir), os.fspath(home.data_dir)]


def spawn_ahead(home: Home) -> None:
    """Let the host start while the caller loads. Any fault is left for `spawn` to meet again."""
    if not os.path.lexists(home.socket):
        with contextlib.suppress(OSError, HostUnreachableError):
            _ahead[home] = spawn(home)


def spawn(home: Home) -> Future[str]:
    """What the host prints. One that was spawned ahead, and is still starting, stands in."""
    if (verdict := _ahead.pop(home, None)) and not verdict.done():
        return verdict
    home.prepare()
    launcher = subprocess.Popen(
        [*host_command(home), "--detach"],
        bufsize=0,  # A buffer has a lock, which the thread below might hold as the caller exits.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    verdict = Future[str]()
    verdict.set_running_or_notify_cancel()  # A caller that stops waiting then cannot cancel it.
    threading.Thread(target=_listen, args=(launcher, verdict), daemon=True).start()
    return verdict


def _listen(launcher: subprocess.Popen[bytes], verdict: Future[str]) -> None:
    verdict.set_result(launcher.communicate()[0].decode(errors="replace").strip())
