"""Every private part of the SDK that a run takes hold of.

Its hooks cannot stand in for a result or a reply, and do not reach agents that run as tools or in
guardrails. Each seam is checked as the worker starts, so a release that has moved one is refused.
"""

import contextlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from importlib import metadata
from typing import Any

from agcon.runtimes.guest.inside.turn import UnfitError

TESTED = "0.28.0"
_LOOP, _ACTIONS = "agents.run_internal.run_loop", "agents.run_internal.tool_actions"
_NATIVE = ("agent", "hooks", "config")
SEAMS: dict[str, list[tuple[str, str, tuple[str, ...]]]] = {
    "model": [(_LOOP, "get_model", ("agent", "run_config"))],
    "tools": [("agents:AgentBase", "get_all_tools", ("self", "run_context"))],
    "handoffs": [
        (module, "get_handoffs", ("agent", "context_wrapper"))
        for module in (_LOOP, "agents.run_internal.turn_resolution")
    ],
    "function": [
        (
            "agents.run_internal.tool_execution:_FunctionToolBatchExecutor",
            "_execute_single_tool_body",
            ("self", "task_state", "func_tool", "tool_call"),
        )
    ],
    "native": [
        (f"{_ACTIONS}:{kind}Action", "execute", _NATIVE)
        for kind in ("Shell", "LocalShell", "CustomTool", "ApplyPatch", "Computer")
    ],
}
"""By role: where each one is, its name, and the parameters that it has to take."""


def require() -> None:
    for place, name, parameters in (seam for seams in SEAMS.values() for seam in seams):
        with contextlib.suppress(ImportError, AttributeError):
            found = inspect.signature(getattr(pkgutil.resolve_name(place), name)).parameters
            if all(parameter in found for parameter in parameters):
                continue
        raise UnfitError(
            f"openai-agents {metadata.version('openai-agents')} has changed {name}, without which "
            f"a tool could run twice. Run: pip install openai-agents=={TESTED}"
        )


@contextlib.contextmanager
def held(stand_ins: Mapping[str, Callable[..., Any]]) -> Iterator[None]:
    """Each stand-in is called with the original, and then with the original's arguments."""
    with contextlib.ExitStack() as undo:
        for role, seams in SEAMS.items():
            for place, name, _ in seams:
                owner = pkgutil.resolve_name(place)
                undo.callback(setattr, owner, name, vars(owner)[name])
                setattr(owner, name, _around(stand_ins[role], getattr(owner, name)))
        yield


@contextlib.contextmanager
def changed(subject: Any, name: str, value: Any) -> Iterator[None]:
    """For one run. A copy would not do, since the user's code knows its agents by identity."""
    before = getattr(subject, name)
    setattr(subject, name, value)
    try:
        yield
    finally:
        setattr(subject, name, before)


def _around(stand_in: Callable[..., Any], original: Any) -> Callable[..., Any]:
    return lambda *arguments, **named: stand_in(original, *arguments, **named)
