"""A real host whose clock stands still at the time in a file, so that screens can be compared."""

import math
import runpy
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    clock = Path(sys.argv.pop(1))
    time.time = lambda: float(clock.read_text())
    from agcon.host.recording import clock_watch

    clock_watch.JUMP_SECONDS = math.inf
    runpy.run_module("agcon.host.main", run_name="__main__")
