"""A process that copies a command's output to its file, for as long as anything can write any.

A command cannot be given the file itself: `echo >/dev/stderr` would open it anew and empty it,
and a secret would be on disk before it could be masked.
"""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from pathlib import Path

import agcon
from agcon.runtimes.secrets import known

# Without `site`, Python starts in a third of the time.
_START = "import sys; sys.path.append(sys.argv[1]); import agcon.runtimes.secrets.copying as c; "


async def start_scribe(pipe: int, file: int) -> Process:
    """It reads the one descriptor to its end, and appends to the other."""
    if not (mask := known.mask()):
        return await asyncio.create_subprocess_exec(
            *("cat", "-u"),
            stdin=pipe,
            stdout=file,
            stderr=DEVNULL,
            env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
            start_new_session=True,
        )
    scribe = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-S", "-c", f"{_START}c.copy({pipe}, {file})"),
        str(Path(agcon.__file__).parents[1]),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        pass_fds=(pipe, file),
        env={k: v for k, v in os.environ.items() if k.startswith(("LD_", "DYLD_"))},
        start_new_session=True,
    )
    assert scribe.stdin
    assert scribe.stdout
    scribe.stdin.write(json.dumps(mask.names).encode())
    scribe.stdin.close()
    if not await scribe.stdout.read():
        raise OSError("Not run: the process that masks its output did not start.")
    return scribe
