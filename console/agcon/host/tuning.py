"""Settings of the interpreter and the allocator, for a process that lives long and has threads."""

import contextlib
import gc
import resource
import sys

from agcon.model.interpreter import mend_compile

SWITCH_SECONDS = 0.001
"""What a reply or a write waits for the interpreter, at each step, while another thread works."""
YOUNG_OBJECTS = 10_000
"""Between collections. Most records are then on disk and gone before one looks at them."""
LARGE_BYTES = 2**20
OPEN_FILES = 4_096
"""A conversation at work takes several, and macOS starts a process with room for only 256."""

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune() -> None:
    mend_compile()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(YOUNG_OBJECTS)
    _allow_open_files()
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):  # Only glibc needs it.
            _return_freed_memory()


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with contextlib.suppress(ValueError, OSError):  # The system has a ceiling of its own.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _return_freed_memory() -> None:
    """glibc would keep, for each thread, room for the largest text that it has ever handled."""
    import ctypes

    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, LARGE_BYTES)
    mallopt(_M_TRIM_THRESHOLD, LARGE_BYTES)
    mallopt(_M_ARENA_MAX, 1)
