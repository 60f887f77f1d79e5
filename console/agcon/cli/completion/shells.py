"""`agcon completion SHELL`, and the answers to the script that it prints.

An answer is a line with its kind (`words`, `files` or `folders`), and then a line for each word:
the word, a tab and a description.
"""

import contextlib
import json
import re
import shlex
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from agcon.cli.completion.places import Place, place_after
from agcon.cli.completion.words import kind_of, words_for
from agcon.cli.parser import build
from agcon.model.text import one_line

DESCRIPTION_CHARACTERS = 60

_HARMLESS = re.compile(r"[\w-][\w@+=:,./-]*")
"""A word that means the same to every shell, unquoted. No other is offered."""


def script(args: Namespace) -> int:
    text = Path(__file__).with_name(f"agcon.{args.shell}").read_text(encoding="utf-8")
    print(json.dumps({"shell": args.shell, "script": text}) if args.json else text.rstrip())
    return 0


def complete(argv: Sequence[str]) -> int:
    match argv:
        case ["--words", *before, typed]:
            kept = 0
        case ["--line", line, replaced]:  # bash replaces only what follows a `=` or a `:`.
            *before, typed = _split(line)[1:] or [""]
            kept = len(typed) - len(replaced) if typed.endswith(replaced) else 0
        case _:
            return 2
    place, lead = place_after(build(), before), ""
    flag, equals, _ = typed.partition("=")
    if equals and flag.startswith("--") and place.takes_flags:
        place, lead = place_after(build(), [*before, flag]), flag + equals
    print(kind_of(place, typed))
    for word, description in _offered(place, typed.removeprefix(lead)).items():
        print(f"{(lead + word)[kept:]}\t{one_line(description, DESCRIPTION_CHARACTERS)}")
    return 0


def _offered(place: Place, typed: str) -> dict[str, str]:
    words = words_for(place, typed).items()
    return {
        word: text for word, text in words if word.startswith(typed) and _HARMLESS.fullmatch(word)
    }


def _split(line: str) -> list[str]:
    """The last word is the one being typed, which may be empty or in an open quote."""
    for closing in ("", '"', "'"):
        with contextlib.suppress(ValueError):
            *words, last = shlex.split(f"{line}_{closing}")
            return [*words, last[:-1]]
    return []
