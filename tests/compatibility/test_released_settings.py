"""Settings that a release took are still taken."""

import re
import shutil
import tomllib
from decimal import Decimal
from pathlib import Path

import pytest

from agcon.config.settings import SettingsFile
from agcon.home import Home
from agcon.runtimes.registry import Registry
from agcon.ui.places import usual_keymap
from agcon.ui.state.preferences import Preferences
from tests.compatibility.surface import settings_keys

FILES = sorted(Path(__file__).with_name("settings").glob("*.toml"))
NAMED = ("agents", "hosts", "mcp", "prices", "secrets", "tools")


def paths(value, path):
    yield path
    if isinstance(value, dict):
        for key, inner in value.items():
            if path == "agents":
                yield from paths(inner, f"agents.<{inner['runtime']}>")
            yield from paths(inner, f"{path}.{'*' if path in NAMED else key}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from paths(inner, f"{path}[]")


def test_between_them_the_files_use_every_key():
    used = {path for file in FILES for path in paths(tomllib.loads(file.read_text()), "")}

    assert {re.split("[: ]", line)[0] for line in settings_keys()} - used == set()


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_the_host_and_the_console_take_each(file, tmp_path):
    (home := Home.under(tmp_path)).settings.write_text(file.read_text())

    settings = SettingsFile(home.settings, Registry()).read({})

    assert settings.from_file == tomllib.loads(file.read_text()).get("agents", {}).keys()
    assert not Preferences(home, usual_keymap()).problems


def test_the_values_mean_what_they_meant(tmp_path):
    settings = SettingsFile(shutil.copy(FILES[0], tmp_path / "config.toml"), Registry()).read({})

    agent = settings.agents["builtin"]
    assert (agent.budget.usd, agent.budget.working_time) == (Decimal("2.50"), 5_400)
    assert settings.host.daily_budget.working_time == 8 * 3_600
    # A waiting handoff is bound to it, and would be put to the operator again if it changed.
    assert agent.fingerprint == "13ee025084395c11"
