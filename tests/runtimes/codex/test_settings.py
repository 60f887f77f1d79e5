"""What is refused before a turn, and what an agent can do. No test here needs Codex."""

import subprocess
import sys

import pytest

from agcon.config.settings import SettingsFile
from agcon.model.agents import Agent
from agcon.model.errors import SettingsError
from agcon.runtimes.codex import CodexRuntime, program
from agcon.runtimes.codex.settings import CodexSettings
from agcon.runtimes.registry import Registry
from tests.support.rig import toml

PROVIDER = 'model = "m"\nmodel_provider = "p"\n[model_providers.p]\nbase_url = "http://h/v1"\n'
SERVER = "ws://127.0.0.1:4500"


def agent(**settings):
    return Agent(id="c", runtime="codex", name="c", settings=settings)


def read(folder, **keys):
    path = folder / "config.toml"
    path.write_text(f"agents.c = {toml({'runtime': 'codex', **keys})}")
    return SettingsFile(path, Registry()).read({})


def executable(folder, script):
    (path := folder / "codex").write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(autouse=True)
def without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "codex_cli_bin", None)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"network": False}, "network = false needs sandbox"),
        ({"network": False, "sandbox": "danger-full-access"}, "network = false needs sandbox"),
        ({"network": True, "sandbox": "read-only"}, "network = true needs"),
        ({"writable_roots": ["/srv"]}, "writable_roots needs"),
        ({"writable_roots": ["srv"], "sandbox": "workspace-write"}, "full path"),
        ({"url": SERVER, "base_url": "http://h/v1"}, "base_url has no effect"),
        ({"url": SERVER, "env": {"A": "b"}}, "env has no effect"),
        ({"url": SERVER, "max_tool_rounds": 3}, "with these settings"),
        ({"url": "ws://build.example:4500", "cwd": "/srv"}, "not encrypted"),
        ({"url": "wss://build.example"}, "needs cwd"),
        ({"url": "http://127.0.0.1:4500"}, "expected ws://"),
        ({"cwd": "/srv"}, "needs url"),
        ({"base_instructions": "Be brief."}, "instructions"),
    ],
)
def test_a_setting_that_would_not_hold_is_refused(tmp_path, keys, words):
    with pytest.raises(SettingsError, match=words):
        read(tmp_path, **keys)


@pytest.mark.parametrize(
    ("config", "keys", "exact"),
    [
        ("", {}, False),
        ("not toml", {}, False),
        ("", {"api_key_env": "KEY"}, True),
        ("", {"base_url": "http://h/v1"}, True),
        (PROVIDER, {}, True),
        (PROVIDER + "requires_openai_auth = true", {}, False),
        (PROVIDER + 'auth = { command = "token" }', {}, False),
        (PROVIDER, {"command": ["codex", "-c", "model_provider=other"]}, False),
    ],
)
def test_caps_are_exact_only_where_the_provider_can_be_configured(tmp_path, config, keys, exact):
    (tmp_path / "config.toml").write_text(config)

    can = CodexRuntime().capabilities_of(agent(env={"CODEX_HOME": str(tmp_path)}, **keys))

    assert can.gates_model_calls is exact
    assert ("Caps are soft" in (can.notice or "")) is not exact


def test_a_directory_on_the_server_is_not_the_hosts_workspace():
    assert CodexRuntime().capabilities_of(agent(url=SERVER, cwd="/srv")).workspace == "unavailable"


def test_a_missing_or_old_program_gets_its_install_command(tmp_path):
    with pytest.raises(SettingsError, match=r"not on PATH.*npm install -g @openai/codex"):
        CodexRuntime().check(agent(), {"PATH": str(tmp_path)})
    executable(tmp_path, "echo codex-cli 0.99.3")
    with pytest.raises(SettingsError, match=r"0\.167\.0 or later, and has 0\.99\.3.*npm install"):
        CodexRuntime().check(agent(), {"PATH": str(tmp_path)})


def test_the_extra_stands_in_for_a_program_on_the_path(tmp_path, monkeypatch):
    path = executable(tmp_path, "")
    (tmp_path / "codex_cli_bin.py").write_text(f"def bundled_codex_path(): return {str(path)!r}")
    monkeypatch.delitem(sys.modules, "codex_cli_bin")
    monkeypatch.syspath_prepend(tmp_path)

    assert program.find("c", CodexRuntime.settings(), {"PATH": ""}) == str(path)
    assert "codex" in SettingsFile(tmp_path / "none.toml", Registry()).read({}).agents


def test_a_missing_key_or_token_fails_by_name(tmp_path):
    executable(tmp_path, "echo codex-cli 0.167.0")
    (tmp_path / "config.toml").write_text(PROVIDER + 'env_key = "PROVIDER_KEY"')
    own = agent(env={"CODEX_HOME": str(tmp_path)})

    with pytest.raises(SettingsError, match="PROVIDER_KEY"):
        CodexRuntime().check(own, {"PATH": str(tmp_path)})
    with pytest.raises(SettingsError, match="SERVER_TOKEN"):
        CodexRuntime().check(agent(url=SERVER, token_env="SERVER_TOKEN"), {})
    assert CodexRuntime().key_variables(own) == {"PROVIDER_KEY"}
    assert CodexRuntime().model(own) == "openai-compatible:m"


def test_codex_on_the_path_is_on_offer_with_no_settings(tmp_path):
    executable(tmp_path, "")

    settings = SettingsFile(tmp_path / "none.toml", Registry()).read({"PATH": str(tmp_path)})

    assert (settings.default_agent, settings.agents["codex"].runtime) == ("codex", "codex")


def test_a_program_that_dies_as_it_starts_fails_in_its_own_words(agcon, tmp_path):
    path = executable(tmp_path, "echo 'Error: unknown key `modle`' >&2; exit 1")
    agcon.configure(c={"runtime": "codex", "command": [str(path)]})

    failed = agcon("run", "Hello.", status=1)

    assert failed["error"].endswith("exited with status 1: Error: unknown key `modle`.")


def test_importing_it_loads_no_network_library():
    probe = "import sys, agcon.runtimes.codex; print({'aiohttp', 'websockets'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


@pytest.mark.parametrize("name", ["gpt-5.5", "gpt-oss:20b"])
def test_a_model_can_be_written_as_the_console_shows_it(name):
    shown = CodexRuntime().model(agent(model=name, base_url="http://h/v1"))

    assert shown == f"openai-compatible:{name}"
    assert CodexSettings(model=shown).model == name
