"""What an agent's rules say of one call. It follows links, so it looks at the disk.

The host applies them to every `Approval`. A runtime has only to ask about a call that it would
have run unasked, if the rules `restrict` it.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

from pydantic import JsonValue

from agcon.model.base import Environment
from agcon.model.errors import AgconError
from agcon.model.grants import Grant, is_plain
from agcon.model.rules import Effect, Rule, Rules, runs_anywhere
from agcon.model.tools import ToolSpec
from agcon.model.values import ToolCall, Workspace
from agcon.runtimes.interface import Assignment
from agcon.runtimes.tools.schemas import with_defaults

SUBJECTS = ("command", "path", "paths")
"""What a pattern is about if its rule names no argument: the first that a call has."""
_WIDER = frozenset({"network", "permissions", "grant_root"})
"""Arguments by which another program's call also asks for leave to go beyond its sandbox."""


class DeniedError(AgconError):
    """From `Turn.record`, for the start of a restricted call that was not allowed."""


class Verdict(NamedTuple):
    effect: Effect
    rule: Rule


class Ruling:
    def __init__(
        self,
        rules: Rules,
        workspace: Workspace,
        environment: Environment,
        tools: Iterable[ToolSpec] = (),
    ) -> None:
        self._rules, self._root, self._home = rules, workspace.path, environment.get("HOME")
        self._tools = {spec.name: spec for spec in tools}

    @classmethod
    def within(cls, run: Assignment) -> Self:
        return cls(run.agent.rules, run.workspace, run.environment, run.tools)

    def restrict(self, call: ToolCall) -> bool:
        verdict = self.of(call)
        return verdict is not None and verdict.effect != "allow"

    def of(self, call: ToolCall) -> Verdict | None:
        """Deny outranks ask, and ask outranks allow."""
        rules = self._rules
        if spec := self._tools.get(call.name):  # To leave an argument out is to choose its default.
            call = call.model_copy(update={"arguments": with_defaults(spec, call.arguments)})
        for rule in rules.deny:
            if self._touches(rule, call):
                return Verdict("deny", rule)
        for rule in rules.restricting:
            if self._touches(rule, call) or _cannot_tell(rule, call):
                return Verdict("ask", rule)
        return next((Verdict("allow", one) for one in rules.allow if self._covers(one, call)), None)

    def grants(self, grant: Grant, call: ToolCall) -> bool:
        """Its pattern reaches no further than the same one would under `allow`."""
        if grant.is_for(call.name, call.arguments):
            return True
        as_a_rule = Rule(tool="*", pattern=grant.pattern or None)
        return grant.covers(call.name, call.arguments) and self._covers(as_a_rule, call)

    def _touches(self, rule: Rule, call: ToolCall) -> bool:
        if not rule.is_about(call.name) or (pattern := rule.pattern) is None:
            return rule.is_about(call.name)
        name = _subject(rule, call)
        subject = call.arguments.get(name) if name else list(call.arguments.values())
        for text in _texts(subject):
            if name == "command":
                found = runs_anywhere(text, pattern)
            elif name in ("path", "paths"):
                found = self._leads_to(text, pattern)
            else:
                found = fnmatchcase(text.strip().casefold(), pattern.casefold())
            if found:
                return True
        return False

    def _covers(self, rule: Rule, call: ToolCall) -> bool:
        if not rule.is_about(call.name) or (pattern := rule.pattern) is None:
            return rule.is_about(call.name)
        name = _subject(rule, call)
        if name is None or (not call.owned and call.arguments.keys() & _WIDER):
            return False
        texts = list(_texts(call.arguments.get(name)))
        if name in ("path", "paths"):
            return bool(texts) and all(self._lies_in(text, pattern) for text in texts)
        if name == "command" and not isinstance(call.arguments.get(name), str):
            return False
        return bool(texts) and all(is_plain(text) and fnmatchcase(text, pattern) for text in texts)

    def _leads_to(self, path: str, pattern: str) -> bool:
        """By its own name or by its target's, and whatever the case, which a disk may ignore."""
        names = {os.path.normpath(self._full(path)), self._real(path), path}
        names |= {self._relative(name) for name in names}
        globs = {self._expanded(pattern), self._real(pattern), os.path.normpath(pattern)}
        if "/" not in pattern:  # As in `.gitignore`, a bare name stands for it in any folder.
            globs.add(f"*/{pattern}")
        globs |= {glob.replace("**/", "") for glob in globs}
        globs |= {f"{glob}/*" for glob in globs} | {re.sub(r"/\*+$", "", glob) for glob in globs}
        return any(fnmatchcase(n.casefold(), glob.casefold()) for n in names for glob in globs)

    def _lies_in(self, path: str, pattern: str) -> bool:
        """By its target alone. A relative pattern never reaches out of the workspace."""
        # Another program may read these otherwise than we do.
        if ".." in path.split("/") or self._expanded(path).startswith(("~", "@", "file:")):
            return False
        real, pattern = self._real(path), os.path.normpath(self._expanded(pattern))
        if pattern.startswith("/"):
            return fnmatchcase(real, pattern)
        inside = self._relative(real)
        return not inside.startswith("/") and fnmatchcase(inside, pattern)

    def _expanded(self, path: str) -> str:
        return self._home + path[1:] if self._home and path.partition("/")[0] == "~" else path

    def _full(self, path: str) -> str:
        path = self._expanded(path)
        return path if path.startswith("/") or not self._root else f"{self._root}/{path}"

    def _real(self, path: str) -> str:
        try:
            return os.path.realpath(self._full(path)) if self._root else os.path.normpath(path)
        except (ValueError, OSError):
            return self._full(path)

    def _relative(self, path: str) -> str:
        return path.removeprefix(f"{self._root.rstrip('/')}/") if self._root else path


def _subject(rule: Rule, call: ToolCall) -> str | None:
    usual = (name for name in SUBJECTS if name in call.arguments)
    return rule.argument or next(usual, None)


def _cannot_tell(rule: Rule, call: ToolCall) -> bool:
    """Another program's call that does not say what it acts on is not let through by default."""
    return not call.owned and rule.is_about(call.name) and _subject(rule, call) is None


def _texts(value: JsonValue) -> Iterator[str]:
    match value:
        case str():
            yield value
        case list():
            yield from (text for item in value for text in _texts(item))
        case dict():
            yield from _texts(list(value.values()))
        case int() | float():
            yield json.dumps(value)
