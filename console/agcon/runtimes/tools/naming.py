"""The names of tools, which every provider has to accept."""

import hashlib
import re

LONGEST_NAME = 52
"""Providers take 64, and an ACP agent puts up to 12 characters before it."""
RESERVED = frozenset(
    {"builtin", "shell", "read_file", "write_file", "edit_file", "search", "ask_operator"}
    | {"handoff", "delegate", "read_skill"}
)
"""Approval rules go by name, so these mean the same on every agent."""

_SEGMENT = re.compile(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*")


def require_segment(text: str) -> str:
    """Agenta reads `__` as a dot, and here it parts a server's name from its tool's."""
    if not _SEGMENT.fullmatch(text):
        why = "must not hold '__'" if "__" in text else "holds letters, digits, '-' and inner '_'"
        raise ValueError(f"'{text}' is not valid: such a name {why}")
    return text


def require_name(text: str) -> str:
    if not re.fullmatch(rf"[A-Za-z_][A-Za-z0-9_-]{{0,{LONGEST_NAME - 1}}}", text):
        raise ValueError(
            f"'{text}' cannot name a tool. Begin with a letter, and use at most {LONGEST_NAME} "
            "letters, digits, '_' and '-'"
        )
    if text in RESERVED:
        raise ValueError(f"'{text}' clashes with a built-in tool. Choose another name")
    return text


def model_name(source: str, tool: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]|^(?=[0-9-])", "_", f"{source}__{tool}")
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[: LONGEST_NAME - 7]}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
