"""Approval rules. One that allows is read narrowly, and one that asks or denies is read widely."""

import re
from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator, model_validator

from agcon.model.base import Frozen
from agcon.model.grants import is_plain

Effect = Literal["allow", "ask", "deny"]

UNRULED = frozenset({"handoff", "delegate", "ask_operator"})
"""These act on nothing but the conversation."""

_QUOTING = re.compile(r"""\\\n|\$(?=["'])|["'\\]""")
_BETWEEN_COMMANDS = re.compile(r"[;&|()`\n\r]")
_REDIRECTION = re.compile(r"\d?[<>][<>&]?\s*[^\s;&|()<>`]+")
_CONTINUATION = re.compile(r"(?<!\\)\\+\n")
_COPYING = re.compile(r"[<>]&(?=\s*[\d-])")
_COMMENT = re.compile(r"(?<!\S)#.*")


class Rule(Frozen):
    model_config = ConfigDict(extra="forbid")

    tool: str
    """A glob over the tool's name."""
    pattern: str | None = Field(default=None, min_length=1)
    """A glob over `argument`, or else over the call's `command`, or else its `path`."""
    argument: str | None = Field(default=None, min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: Any) -> Any:
        return {"tool": given} if isinstance(given, str) else given

    @field_validator("tool")
    @classmethod
    def _names_a_tool(cls, tool: str) -> str:
        if not re.fullmatch(r"[\w.*?/@-]+", tool):
            raise ValueError('expected a name, or a table: { tool = "shell", pattern = "ls *" }')
        if tool in UNRULED:
            raise ValueError(f"no rule applies to {tool}. See handoffs and handoff_approval")
        return tool

    @model_validator(mode="after")
    def _has_a_pattern_for_its_argument(self) -> "Rule":
        if self.argument and self.pattern is None:
            raise ValueError("argument needs a pattern")
        return self

    def __str__(self) -> str:
        subject = f"{self.argument} = " if self.argument else ""
        return self.tool if self.pattern is None else f"{self.tool} ({subject}{self.pattern})"

    def is_about(self, tool: str) -> bool:
        return tool not in UNRULED and fnmatchcase(tool, self.tool)


class Rules(Frozen):
    """The keys of `[agents.ID.rules]`."""

    model_config = ConfigDict(extra="forbid")

    allow: tuple[Rule, ...] = ()
    ask: tuple[Rule, ...] = ()
    deny: tuple[Rule, ...] = ()

    @field_validator("allow")
    @classmethod
    def _can_match(cls, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        for rule in rules:
            if not is_plain(rule.pattern or ""):
                raise ValueError(
                    f"'{rule.pattern}' could never match. Only one plain command is allowed by "
                    "a pattern, with no pipe, redirection or substitution"
                )
        return rules

    @property
    def restricting(self) -> tuple[Rule, ...]:
        return (*self.deny, *self.ask)

    @property
    def all(self) -> tuple[Rule, ...]:
        return (*self.restricting, *self.allow)


def runs_anywhere(line: str, pattern: str) -> bool:
    """Whether the pattern fits the line, or any command in it from any of its words on.

    So `rm *` finds `sudo /bin/rm x`, `a && rm x` and `sh -c 'rm x'`, and also `echo rm x`.
    """
    words = " ".join(_QUOTING.sub("", pattern).split())
    globs = {words, words.removesuffix(" *")}
    globs |= {f"*[ /]{glob}" for glob in globs}
    return any(fnmatchcase(command, glob) for command in _commands(line) for glob in globs)


def _commands(line: str) -> set[str]:
    """Quotes are not tracked, so whatever may be syntax is read both as that and as text."""
    forms = {_QUOTING.sub("", form) for form in (line, _CONTINUATION.sub("\n", line))}
    forms |= {_bare(form) for form in forms} | {_COPYING.sub(">", form) for form in forms}
    commands = forms | {one for form in forms for one in _BETWEEN_COMMANDS.split(form)}
    commands |= {_bare(one) for one in commands} | {_REDIRECTION.sub(" ", one) for one in commands}
    return {" ".join(command.split()) for command in commands}


def _bare(command: str) -> str:
    return _REDIRECTION.sub(" ", _COMMENT.sub("", command))
