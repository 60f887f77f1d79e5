"""The manual's settings load, and its walkthroughs and programs run."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from functools import partial

import pytest

from agcon.config.settings import SettingsFile
from agcon.home import Home
from agcon.runtimes.registry import Registry
from agcon.ui.places import usual_keymap
from agcon.ui.state.preferences import Preferences
from agcon_conformance import Subject, Suite
from tests.docs.pages import DOCS, PAGES, ROOT, blocks, name
from tests.support.model_server import Reply, shell
from tests.support.waiting import until

TINY = ROOT / "examples" / "tiny"
ID = re.compile(r"\b(?=[a-z]*\d)[a-z0-9]{10}\b")


def each_block(language, unless=None):
    found = [
        pytest.param(block, id=name(page))
        for page in PAGES
        for block in blocks(page, language)
        if not (unless and block.startswith(unless))
    ]
    return pytest.mark.parametrize("block", found)


def unprinted(lines, printed, ids):
    """The first line that is not printed in its turn. `ids` learns what those shown stand for."""

    def real(shown):
        return ids.get(shown[0], rf"(?P<_{shown[0]}>\w+)")

    rest = iter(printed.splitlines())
    for line in lines:
        pattern = ID.sub(real, ".*".join(map(re.escape, line.split("…"))))
        if not (found := next(filter(None, (re.match(pattern, one) for one in rest)), None)):
            return f"'{line}' is not in:\n{printed}"
        ids.update({shown[1:]: value for shown, value in found.groupdict().items()})
    return None


def follow(agcon, page):
    """Run a page's `$` lines, and return how many there were."""
    ids = {}

    def run(step):
        command, *lines = step.splitlines()
        result = agcon.cli(*shlex.split(ID.sub(lambda shown: ids[shown[0]], command)))
        assert result.status in (0, 3), result
        return unprinted(lines, result.out, ids)

    steps = "".join(blocks(page, "console")).split("$ agcon ")[1:]
    for step in steps:
        if step.startswith("inspect"):  # A killed command's last output may still be on its way.
            until(lambda step=step: not run(step), partial(run, step))
        else:
            assert run(step) is None
    return len(steps)


def install(site, monkeypatch, project):
    """Make a package's runtimes known, as pip would, here and in a host."""
    ((group, entries),) = tomllib.loads(project)["project"]["entry-points"].items()
    lines = [f"[{group}]", *(f"{runtime} = {where}" for runtime, where in entries.items())]
    (info := site / "example-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: example\nVersion: 1\n")
    (info / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.syspath_prepend(site)


@each_block("toml", unless="[project")
def test_settings_and_themes_load(block, tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, (TINY / "pyproject.toml").read_text())
    monkeypatch.syspath_prepend(TINY)
    home = Home.under(tmp_path)
    (tmp_path / "themes").mkdir()
    (tmp_path / "themes/mine.toml" if "[colours]" in block else home.settings).write_text(block)

    SettingsFile(home.settings, Registry()).read({})

    assert Preferences(home, usual_keymap()).problems == []


@each_block("json")
def test_json_parses(block):
    assert json.loads(block)


def test_the_incident_goes_as_shown(agcon, monkeypatch):
    monkeypatch.setenv("AGCON_DEMO_PACE", "0")

    assert follow(agcon, DOCS / "operating.md") == 8


def test_the_adapter_installs_and_answers(agcon, tmp_path, monkeypatch):
    page = DOCS / "adapters.md"
    (source,), (project,) = blocks(page, "python"), blocks(page, "toml")
    (tmp_path / "agcon_echo.py").write_text(source)
    install(tmp_path, monkeypatch, project)

    assert follow(agcon, page) == 2


def test_the_script_allows_one_command_and_denies_another(agcon, model):
    (source,) = blocks(DOCS / "scripting.md", "python")
    model.script(Reply(shell("df -h .")), Reply(shell("du -sh .")), Reply("There is room."))

    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)

    assert done.stdout == "completed There is room.\n", done.stderr
    allowed, denied = model.sent("tool")
    assert "Filesystem" in allowed
    assert "denied" in denied


def test_the_conformance_example_is_a_whole_subject(tmp_path, model):
    (source,), names = blocks(DOCS / "conformance.md", "python"), {}

    exec(source, names)
    subject = names["TestMine"].subject(tmp_path, model)

    assert issubclass(names["TestMine"], Suite)
    assert isinstance(subject, Subject)
    assert subject.agent()["base_url"] == model.url
    assert subject.shell("ls").arguments == {"command": "ls"}
