import itertools
import math
import shutil

import pytest
from rich.color import Color

from agcon.model.errors import SettingsError
from agcon.ui.paint.theme_files import read_theme
from agcon.ui.paint.themes import themes
from tests.host.scenes import quick
from tests.support.console import console
from tests.support.model_server import Reply

pytestmark = pytest.mark.shared_host

TEXT = ("text", "muted", "accent", "agent", "ok", "warning", "error")
# Viénot, Brettel and Mollon (1999), on linear RGB.
DICHROMATS = {
    "protanope": ((0.11238, 0.88762, 0), (0.11238, 0.88762, 0), (0.00401, -0.00401, 1)),
    "deuteranope": ((0.29275, 0.70725, 0), (0.29275, 0.70725, 0), (-0.02234, 0.02234, 1)),
}


def linear(colour):
    shares = Color.parse(colour).get_truecolor().normalized
    return [c / 12.92 if c <= 0.03928 else ((c + 0.055) / 1.055) ** 2.4 for c in shares]


def weighed(weights, colour):
    return sum(weight * share for weight, share in zip(weights, linear(colour), strict=True))


@pytest.mark.parametrize("name", [name for name in themes() if name != "terminal"])
def test_all_text_has_its_contrast_on_every_background(name):
    colours, least = themes()[name].colours, 7 if "contrast" in name else 4.5
    for pair in itertools.product(TEXT, ["background", "surface", "added", "removed"]):
        low, high = sorted(weighed((0.2126, 0.7152, 0.0722), colours[one]) + 0.05 for one in pair)
        assert high / low >= least, pair


@pytest.mark.parametrize("eyes", DICHROMATS)
def test_good_and_bad_stay_apart_without_red_or_green_only_in_the_themes_for_that(eyes):
    def apart(name):
        seen = (
            [
                max(weighed(row, themes()[name].colours[role]), 0) ** (1 / 2.2)
                for row in DICHROMATS[eyes]
            ]
            for role in ("ok", "error")
        )
        return math.dist(*seen)

    assert min(apart("colour-blind"), apart("colour-blind-light")) > 0.6
    assert max(apart("dark"), apart("light")) < 0.3


def test_a_theme_is_read_as_people_save_it(tmp_path):
    text = '\ufeffdark = false\r\n[colours]\r\naccent = "F0A"\r\nok = " Bright Green"\r\n'
    (path := tmp_path / "mon thème.toml").write_bytes(text.encode())

    theme = read_theme(path)

    assert (theme.name, theme.dark) == ("mon thème", False)
    assert theme.colours == themes()["light"].colours | {"accent": "#ff00aa", "ok": "bright_green"}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('[colors]\nok = "red"', "colors: unknown key. Did you mean 'colours'?"),
        ('[colours]\nacent = "red"', "colours.acent: unknown key. Did you mean 'accent'?"),
        ('[colours]\nok = "red; }"', "colours.ok: 'red; }' is no colour."),
        ("[colours]\nok = #00ff00", "not valid TOML"),
        ('base = "drak"', "base: there is no theme 'drak'. Did you mean 'dark'?"),
    ],
)
def test_a_broken_theme_names_its_file_and_key(tmp_path, text, problem):
    (path := tmp_path / "mine.toml").write_text(text)

    with pytest.raises(SettingsError) as raised:
        read_theme(path)

    assert str(raised.value).startswith(f"{path}: {problem}")


async def test_ones_own_theme_is_worn_again_on_each_save_and_a_broken_one_is_not(emptied, request):
    (folder := emptied.home.config_dir / "themes").mkdir()
    request.addfinalizer(lambda: shutil.rmtree(folder))

    def save(text):
        (folder / "draft").write_text(text)
        (folder / "draft").replace(folder / "my thème.toml")

    save('[colours]\nbackground = "#000011"')
    emptied.configure('[console]\ntheme = "my thème"', a={})
    async with console(emptied) as operator:

        def background():
            return operator.app.main.styles.background.hex

        await operator.until(lambda: background() == "#000011")
        save('[colours]\nbackground = "#000022"')
        await operator.until(lambda: background() == "#000022")
        save('[colours]\nbackground = "navy blue"')
        await operator.reads("'navy blue'", operator.app.main._top)
        assert background() == "#000022"


async def test_with_no_color_the_cursor_still_shows(emptied, model, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    model.script(Reply("```python\nimport os\n```", quick()))
    emptied("run", "go", status=3)
    async with console(emptied) as operator:
        await operator.sees("import os", "y allow")
        operator.press("0")

        def segments():
            return [s for row in operator.app.screen._compositor.render_strips() for s in row]

        await operator.until(lambda: any(s.style.reverse and "go" in s.text for s in segments()))
        colours = {c for s in segments() if s.style for c in (s.style.color, s.style.bgcolor) if c}
        assert {colour.name for colour in colours} == {"default"}
