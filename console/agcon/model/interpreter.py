"""A way round a fault in Python 3.11.0 to 3.11.7, for every process that has threads.

They keep one depth counter for all syntax trees, so a parse fails if a garbage collection lets
another begin meanwhile (CPython's gh-106905). pydantic parses when it builds a schema, and anyio
when it is imported, so no one call can be guarded.
"""

import __future__

import builtins
import contextlib
import sys
from typing import Any

RETRIES = 10

_compile = builtins.compile


def mend_compile() -> None:
    if (3, 11) <= sys.version_info < (3, 11, 8):
        builtins.compile = _compile_undisturbed


def _compile_undisturbed(
    source: Any,
    filename: Any,
    mode: str,
    flags: int = 0,
    dont_inherit: bool = False,
    optimize: int = -1,
    **rest: Any,
) -> Any:
    if not dont_inherit:  # From the caller, as if this frame were not there.
        flags |= sys._getframe(1).f_code.co_flags & __future__.annotations.compiler_flag
    for _ in range(RETRIES):
        with contextlib.suppress(SystemError):
            return _compile(source, filename, mode, flags, True, optimize, **rest)
    return _compile(source, filename, mode, flags, True, optimize, **rest)
