"""Ending a process group when this process ends, even by SIGKILL."""

import asyncio
import os
import subprocess

# The system closes our end of the pipe however we die, and `read` then returns.
_SCRIPT = """
read -r _
kill -s TERM -- "-$1" || exit 0
for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do
    kill -s 0 -- "-$1" || exit 0
    sleep 0.1
done
kill -s KILL -- "-$1"
"""


class Tether:
    """For programs that go on running after their input has closed, as codex-acp does."""

    def __init__(self, group: int) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "agcon-tether", str(group)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.environ.get("PATH", os.defpath)},
            start_new_session=True,
        )

    async def pull(self) -> None:
        """End whatever is left of the group now."""
        assert self._shell.stdin
        self._shell.stdin.close()
        while self._shell.poll() is None:
            await asyncio.sleep(0.02)
