"""Importing much at once, without the garbage collector searching through it again and again."""

import contextlib
import gc
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """Hold off collection. What was imported stays for life, so no later one looks at it."""
    was_collecting, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:  # A frozen cycle is never freed, so this must stay rare.
            gc.freeze()
        if was_collecting:
            gc.enable()
