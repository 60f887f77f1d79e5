"""Placing a call's arguments in a declared command's words. No shell ever reads them."""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from pydantic import JsonValue

from agcon.model.base import JsonObject
from agcon.model.errors import suggest

PLACES = ("workspace", "settings_dir")
"""Placeholders that agcon fills, and that no argument can."""

# Only a name in braces is a placeholder, so `{.items[*]}` and `{print $1}` stay as they are.
_PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_][\w-]*\})\}|\{([A-Za-z_][\w-]*)\}")
_TAKES_A_WORD = r"[-+]\w*[oO]|-[WX]"  # As in `bash -o pipefail` and `python -X utf8`.
_INTERPRETERS = {
    r"(a|ba|c|da|fi|k|mk|tc|z)?sh|pwsh|su": r"-[A-Za-z]*c[A-Za-z]*|--?[cC]ommand",
    r"python[\d.]*": r"-[A-Za-z]*c",
    r"node|perl|ruby": r"-[A-Za-z]*[eE]|--eval",
}


class ArgumentError(Exception):
    """A call cannot be run as it stands. The message becomes its result."""


def names_in(word: str) -> list[str]:
    return [match[2] for match in _PLACEHOLDER.finditer(word) if match[2]]


def require_known(word: str, known: Sequence[str], otherwise: str) -> None:
    """Raises `ValueError`, as the other checks of settings here do."""
    for name in names_in(word):
        if name not in known:
            raise ValueError(
                f"{{{name}}} {otherwise}. Write {{{{{name}}}}} for the text itself. "
                f"{suggest(name, known)}"
            )


def require_data_only(words: Sequence[str], arguments: Sequence[str], sure: Sequence[str]) -> None:
    """Refuse a command in which an argument would be code. `sure` ones always have a value."""
    takes = [bool(set(names_in(word)) & set(arguments)) for word in words]
    if takes[0]:
        raise ValueError("an argument cannot choose the program")
    for index, word in enumerate(words):
        require_known(word, [*arguments, *PLACES], "is no argument in input_schema")
        if not takes[index]:
            continue
        if program := _reads_as_code(words[:index]):
            raise ValueError(
                f"{program} would read '{word}' as code. Pass the argument as a word of its own "
                'after the script, as in ["sh", "-c", \'echo "$1"\', "sh", "{name}"]'
            )
        optional = set(names_in(word)) - {*sure, *PLACES}
        if optional and re.fullmatch(r"--?\w[\w-]*", flag := words[index - 1]):
            raise ValueError(
                f"{{{min(optional)}}} is optional, and without it {flag} would take the next "
                "word. Join the two in one word, or give the argument a default"
            )


def _reads_as_code(before: Sequence[str]) -> str | None:
    """The program, if the next word is the script that it is to run."""
    flags: list[str] = []
    for at, word in reversed([*enumerate(before)]):
        name = PurePosixPath(word).name
        for program, flag in _INTERPRETERS.items():
            if re.fullmatch(program, name) and any(re.fullmatch(flag, one) for one in flags):
                return name
        if word.startswith(("-", "+")):
            flags.append(word)
        elif not re.fullmatch(_TAKES_A_WORD, before[at - 1]):
            return None
    return None


def script_of(words: Sequence[str]) -> str | None:
    """The file that an interpreter is to run, if that is what the command is."""
    for program, flag in _INTERPRETERS.items():
        if re.fullmatch(program, PurePosixPath(words[0]).name):
            for before, word in itertools.pairwise(words):
                if re.fullmatch(flag, word) or word == "-m":
                    return None
                if not (word.startswith(("-", "+")) or re.fullmatch(_TAKES_A_WORD, before)):
                    return word
    return None


def filled(words: Sequence[str], values: JsonObject, trusted: Sequence[str] = ()) -> list[str]:
    """A list that is a whole word becomes several. A word that lacks an argument is left out.

    Only a `trusted` argument, one that the settings enumerate, may look like an option.
    """
    line: list[str] = []
    for word in words:
        names = names_in(word)
        if any(values.get(name) is None for name in names):
            continue
        several = values[names[0]] if names and word == f"{{{names[0]}}}" else None
        texts = [*map(_text, several)] if isinstance(several, list) else [fill(word, values)]
        free = [name for name in names if name not in trusted]
        could_be_option = free and not word.startswith("-") and "--" not in line
        for text in texts:
            if "\0" in text:
                raise ArgumentError("An argument holds a zero byte, which no command can take.")
            if could_be_option and text.startswith("-") and not re.fullmatch(r"-[\d.]+", text):
                raise ArgumentError(f"{free[0]} begins with '-', so it would be read as an option.")
        line += texts
    return line


def fill(word: str, values: Mapping[str, JsonValue]) -> str:
    """In one pass, so that braces in a value are never taken for a placeholder."""
    return _PLACEHOLDER.sub(lambda match: match[1] or _text(values[match[2]]), word)


def _text(value: JsonValue) -> str:
    if isinstance(value, float) and value.is_integer():  # JSON Schema takes 3.0 for an integer.
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
