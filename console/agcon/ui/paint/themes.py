"""Theme files, and the styles that their colours make."""

import contextlib
import functools
import tomllib
from dataclasses import dataclass
from importlib import resources

from rich.style import Style
from rich.syntax import ANSISyntaxTheme
from rich.theme import Theme as RichTheme
from textual.theme import Theme as TextualTheme

from agcon.home import Home

DEFAULT_THEME = "dark"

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


@dataclass(frozen=True)
class Theme:
    name: str
    dark: bool
    colours: dict[str, str]

    def for_rich(self) -> RichTheme:
        return RichTheme({name: form.format(**self.colours) for name, form in _STYLES.items()})

    def for_code(self) -> ANSISyntaxTheme:
        styles = {name: Style.parse(form.format(**self.colours)) for name, form in _TOKENS.items()}
        return ANSISyntaxTheme(styles)

    def for_textual(self) -> TextualTheme:
        colour = self.colours
        return TextualTheme(
            name=self.name,
            dark=self.dark,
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
            variables={"border-blurred": colour["line"], "text-muted": colour["muted"]},
        )


@functools.cache
def themes() -> dict[str, Theme]:
    found = {}
    for file in sorted(resources.files("agcon_themes").iterdir(), key=lambda file: file.name):
        if (name := file.name.removesuffix(".toml")) != file.name:
            found[name] = Theme(name, **tomllib.loads(file.read_text(encoding="utf-8")))
    return found


def remembered_theme(home: Home) -> str:
    with contextlib.suppress(OSError, ValueError):
        if (name := (home.data_dir / "theme").read_text().strip()) in themes():
            return name
    return DEFAULT_THEME


def remember_theme(home: Home, name: str) -> None:
    with contextlib.suppress(OSError):  # A home that cannot be written says so elsewhere.
        (home.data_dir / "theme").write_text(name)
