"""A theme's colours, and the styles that they make."""

import functools
import tomllib
from dataclasses import dataclass
from importlib import resources

from rich.style import Style
from rich.theme import Theme as RichTheme
from textual.theme import Theme as TextualTheme

DEFAULT_THEME = "dark"
PLAINEST_THEME = "terminal"

_STYLES = {
    "muted": "{muted}",
    "line": "{line}",
    "accent": "{accent}",
    "agent": "{agent}",
    "ok": "{ok}",
    "warning": "{warning}",
    "error": "{error}",
    "key": "bold {accent}",
    "heading": "bold {accent}",
    "speaker": "bold {agent}",
    "urgent": "bold {warning}",
    "alarm": "bold {error}",
    "thought": "italic {muted}",
    "cursor": "on {cursor}",
    "code": "on {surface}",
    "added": "{ok} on {added}",
    "removed": "{error} on {removed}",
    "match": "{background} on {warning}",
    "selection": "{background} on {muted}",
    "chosen": "bold {background} on {accent}",
    "markdown.block_quote": "{muted}",
    "markdown.code": "{accent}",
    "markdown.h1": "bold underline {accent}",
    "markdown.h2": "bold {accent}",
    "markdown.h3": "bold",
    "markdown.h4": "bold italic",
    "markdown.h5": "italic",
    "markdown.h6": "italic",
    "markdown.hr": "{line}",
    "markdown.item.bullet": "{muted}",
    "markdown.item.number": "{muted}",
    "markdown.link": "none",
    "markdown.link_url": "underline {accent}",
    "markdown.table.border": "{line}",
    "markdown.table.header": "bold",
}
_TOKENS: dict[tuple[str, ...], str] = {
    ("Comment",): "italic {muted}",
    ("Keyword",): "{agent}",
    ("Operator", "Word"): "{agent}",
    ("Name", "Builtin"): "{accent}",
    ("Name", "Class"): "{accent}",
    ("Name", "Function"): "{accent}",
    ("Name", "Tag"): "{accent}",
    ("Name", "Attribute"): "{accent}",
    ("Name", "Variable"): "{warning}",
    ("Literal", "String"): "{ok}",
    ("Literal", "Number"): "{warning}",
    ("Generic", "Heading"): "bold {accent}",
    ("Generic", "Subheading"): "bold {accent}",
    ("Generic", "Strong"): "bold",
    ("Generic", "Inserted"): "{ok}",
    ("Generic", "Deleted"): "{error}",
}
_ON_THE_TERMINALS_OWN = {
    "muted": "dim",
    "thought": "dim italic",
    "cursor": "reverse",
    "selection": "reverse",
    "match": "reverse underline {warning}",
    "chosen": "bold reverse {accent}",
}
"""Where the background is not known, no colour is sure to show behind text."""


@dataclass(frozen=True, eq=False)
class Theme:
    name: str
    dark: bool
    colours: dict[str, str]

    @property
    def is_transparent(self) -> bool:
        return self.colours["background"] == "default"

    def for_rich(self) -> RichTheme:
        forms = _STYLES | (_ON_THE_TERMINALS_OWN if self.is_transparent else {})
        return RichTheme({name: form.format(**self.colours) for name, form in forms.items()})

    def for_code(self) -> dict[tuple[str, ...], Style]:
        return {name: Style.parse(form.format(**self.colours)) for name, form in _TOKENS.items()}


class Worn(TextualTheme):
    """A theme as Textual's own widgets and the stylesheets take it."""

    def __init__(self, theme: Theme, name: str) -> None:
        self.own = theme
        colour = {
            role: value if value.startswith("#") else f"ansi_{value}"
            for role, value in theme.colours.items()
        }
        variables = {"border-blurred": colour["line"], "text-muted": colour["muted"]}
        if theme.is_transparent:
            variables |= {"ansi-background": "ansi_default", "ansi-foreground": "ansi_default"}
        super().__init__(
            name=name,
            dark=theme.dark,
            ansi=theme.is_transparent,
            primary=colour["accent"],
            secondary=colour["agent"],
            accent=colour["accent"],
            success=colour["ok"],
            warning=colour["warning"],
            error=colour["error"],
            foreground=colour["text"],
            background=colour["background"],
            surface=colour["surface"],
            panel=colour["cursor"],
            variables=variables,
        )


@functools.cache
def themes() -> dict[str, Theme]:
    """Those that ship with agcon."""
    found = {}
    for file in sorted(resources.files("agcon_themes").iterdir(), key=lambda file: file.name):
        if (name := file.name.removesuffix(".toml")) != file.name:
            found[name] = Theme(name, **tomllib.loads(file.read_text(encoding="utf-8")))
    return found
