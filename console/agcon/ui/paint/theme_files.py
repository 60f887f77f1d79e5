"""Reading a theme that the operator wrote."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, StrictBool

from agcon.home import read_settings
from agcon.model.errors import SettingsError, suggest
from agcon.model.tables import Table, checked, parse_toml, problem
from agcon.ui.paint.themes import Theme, themes

_BASIC = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_NAMES = ("default", *_BASIC, *(f"bright_{name}" for name in _BASIC))


def _a_colour(text: str) -> str:
    colour = text.strip().lower()
    if found := re.fullmatch(r"#?([0-9a-f]{6}|[0-9a-f]{3})", colour):
        return "#" + "".join(digit * (6 // len(found[1])) for digit in found[1])
    if (name := re.sub("[ -]", "_", colour)) not in _NAMES:
        raise ValueError(f'{text!r} is no colour. Write "#rrggbb", or one of: {", ".join(_NAMES)}')
    return name


class _ThemeKeys(Table):
    base: str | None = None
    dark: StrictBool | None = None
    colours: dict[str, Annotated[str, AfterValidator(_a_colour)]] = Field(default_factory=dict)


def read_theme(path: Path) -> Theme:
    """What it leaves out comes from its `base`."""
    try:
        keys = checked(_ThemeKeys, parse_toml(read_settings(path)))
        name = keys.base or ("light" if keys.dark is False else "dark")
        if (base := themes().get(name)) is None:
            raise problem(["base"], f"there is no theme '{name}'. {suggest(name, themes())}")
        for role in keys.colours.keys() - base.colours.keys():
            raise problem(["colours", role], f"unknown key. {suggest(role, base.colours)}")
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
    dark = base.dark if keys.dark is None else keys.dark
    return Theme(path.stem, dark, base.colours | keys.colours)
