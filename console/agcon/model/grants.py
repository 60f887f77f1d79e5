"""Standing approvals: what `always` leaves behind in a conversation."""

import hashlib
import json
import re
from fnmatch import fnmatchcase

from pydantic import computed_field

from agcon.model.base import Frozen, JsonObject
from agcon.model.text import in_full

_SHELL_SYNTAX = re.compile(r"[;&|<>$`(){}\\\n\r]")


class Grant(Frozen):
    tool: str
    arguments: JsonObject
    pattern: str | None = None
    """A glob over the call's `command`, or else its `path`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def id(self) -> str:
        definition = _exactly({"tool": self.tool, "on": self.pattern or self.arguments})
        return "g" + hashlib.sha256(definition.encode()).hexdigest()[:9]

    def in_words(self) -> str:
        """All of it, on one line that is safe to show."""
        if self.pattern is not None:
            scope = f"matching {self.pattern}"
        else:
            scope = f"with exactly {json.dumps(self.arguments, ensure_ascii=False)}"
        return in_full(f"{self.tool} {scope}").replace("\n", "\\n")

    def covers(self, tool: str, arguments: JsonObject) -> bool:
        return self.is_for(tool, arguments) or (
            tool == self.tool and self.pattern_matches(arguments)
        )

    def is_for(self, tool: str, arguments: JsonObject) -> bool:
        """Whether this is the very call that it was given for."""
        return tool == self.tool and same_arguments(arguments, self.arguments)

    def pattern_matches(self, arguments: JsonObject) -> bool:
        """A wildcard stands for plain words. It never spans a second command or a way out."""
        if self.pattern is None:
            return False
        match arguments:
            case {"command": str(command)}:
                return is_plain(command) and fnmatchcase(command, self.pattern)
            case {"path": str(path)}:
                return ".." not in path.split("/") and fnmatchcase(path, self.pattern)
        return False


def is_plain(command: str) -> bool:
    """Quotes excuse nothing, since `ssh` and `sh -c` hand what is in them to another shell."""
    return not _SHELL_SYNTAX.search(command)


def same_arguments(one: JsonObject, other: JsonObject) -> bool:
    """To Python, `true`, `1` and `1.0` are equal."""
    return _exactly(one) == _exactly(other)


def _exactly(arguments: JsonObject) -> str:
    return json.dumps(arguments, sort_keys=True)
