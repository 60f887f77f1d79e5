"""What is refused before the turn, and what an agent's settings let it promise."""

import json
import subprocess
import sys

import pytest

from agcon.config.settings import SettingsFile
from agcon.model.errors import SettingsError
from agcon.runtimes.registry import Registry
from tests.support.rig import toml

LOCAL = {"model": "qwen3:8b", "base_url": "http://127.0.0.1:1/v1"}
INSTALL = "npm install -g @earendil-works/pi-coding-agent@1.10.0"


@pytest.fixture
def agent(tmp_path):
    def agent(**keys):
        (path := tmp_path / "config.toml").write_text(
            f"agents.a = {toml({'runtime': 'pi'} | keys)}"
        )
        return SettingsFile(path, Registry()).read({}).agent("a")

    return agent


@pytest.fixture
def runtime():
    return Registry().get("pi")


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("keys", "priced_as"),
    [
        ({}, None),
        ({"model": "openai-codex/gpt-5.5"}, None),
        ({"model": "sonnet:high"}, None),
        ({"model": "anthropic:claude-opus-5-5"}, "anthropic:claude-opus-5-5"),
        (LOCAL, "openai-compatible:qwen3:8b"),
    ],
)
def test_caps_are_exact_only_where_agcon_knows_the_provider(agent, runtime, keys, priced_as):
    capped = agent(**keys, budget={"tokens": 5})
    can = runtime.capabilities_of(capped)
    assert (runtime.model(capped), can.gates_model_calls) == (priced_as, bool(priced_as))
    assert list(runtime.cautions(capped)) == ([] if priced_as else [can.notice])
    assert priced_as or "soft" in can.notice


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"max_tool_rounds": 3}, "max_tool_rounds: the pi runtime, with these settings, cannot"),
        ({"api_key_env": "MY_KEY"}, "api_key_env does not apply"),
        ({"model": "own/m", "context_window": 9}, "context_window does not apply"),
        ({"base_url": LOCAL["base_url"]}, "base_url needs a model"),
        ({"model": "openai-compatible:m"}, "needs base_url"),
        ({"model": "openai:"}, "PROVIDER:NAME"),
        ({"model": "google:gemini"}, "Write google/gemini"),
        ({"command": ["pi", "--no-session"]}, "leave out --no-session"),
        ({"command": ["/bin/pi", "--model=x"]}, "use the `model` setting"),
        (LOCAL | {"api_key_env": "sk-a-key"}, "never the key itself"),
    ],
)
def test_a_setting_that_would_give_wrong_results_is_refused(agent, keys, words):
    with pytest.raises(SettingsError, match=words):
        agent(**keys)


def test_a_wrappers_own_options_are_not_taken_for_pis(agent):
    command = ["npx", "-p", "some-package", "pi", "--no-skills"]
    assert agent(command=command).settings["command"] == command


def test_a_missing_program_or_key_is_named(agent, runtime, tmp_path):
    with pytest.raises(SettingsError, match=INSTALL):
        runtime.check(agent(), {"PATH": str(tmp_path)})
    program(tmp_path / "pi", "")
    with pytest.raises(SettingsError, match="needs OPENAI_API_KEY"):
        runtime.check(agent(model="openai:gpt"), {"PATH": str(tmp_path)})


def test_an_old_package_is_refused_without_running_it(agent, runtime, tmp_path):
    (tmp_path / "pi").symlink_to(program(tmp_path / "package/dist/cli.js", "exit 1"))
    manifest = {"name": "@mariozechner/pi-coding-agent", "version": "1.9.1"}
    (tmp_path / "package/package.json").write_text(json.dumps(manifest))
    with pytest.raises(SettingsError, match=f"found 1.9.1. Install it with `{INSTALL}"):
        runtime.check(agent(), {"PATH": str(tmp_path)})


def test_an_old_program_that_will_not_start_gets_the_install_command(agcon, tmp_path):
    script = 'if [ "$1" = --version ]; then echo 0.73.1; else echo "Error: no" >&2; exit 1; fi'
    agcon.configure(a={"runtime": "pi", "command": [str(program(tmp_path / "old", script))]})
    assert f"found 0.73.1. Install it with `{INSTALL}" in agcon("run", "Go.", status=1)["error"]


def test_pi_on_the_path_is_on_offer_with_no_settings(tmp_path):
    program(tmp_path / "pi", "")
    settings = SettingsFile(tmp_path / "none.toml", Registry()).read({"PATH": str(tmp_path)})
    assert (settings.default_agent, settings.agent(None).runtime) == ("pi", "pi")


def test_importing_the_runtime_loads_no_http_library():
    code = "import sys, agcon.runtimes.pi; print({'aiohttp', 'pydantic_ai'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
