"""The real opencode as an agent, with `ModelServer` as its model."""

import json
import shutil

from tests.support.model_server import Reply, call

_SWITCHED_OFF = (
    "AUTOUPDATE",
    "MODELS_FETCH",
    "DEFAULT_PLUGINS",
    "LSP_DOWNLOAD",
    "CLAUDE_CODE",
    "EXTERNAL_SKILLS",
    "SHARE",
)
CALL_USD = 0.00064
"""What opencode says that one reply of the scripted model costs."""


def agent(folder, model, **keys):
    """An `[agents.ID]` table for `Rig.configure`. opencode keeps its own files under `folder`."""
    program = shutil.which("opencode")
    assert program, "opencode is not on PATH: npm install -g opencode-ai@1.19.5"
    assert shutil.which("rg"), "ripgrep is not on PATH, and opencode would download it."
    home = folder / "opencode"
    home.mkdir(exist_ok=True)
    priced = {"limit": {"context": 100_000, "output": 4000}, "cost": {"input": 1, "output": 2}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": model.url, "apiKey": "none"},
        "models": {"m": priced, "titles": priced},
    }
    config = {
        "autoupdate": False,
        "share": "disabled",
        "enabled_providers": ["scripted"],
        "model": "scripted/m",
        "small_model": "scripted/titles",
        "permission": {"bash": "ask", "edit": "ask", "webfetch": "deny"},
        "provider": {"scripted": provider},
    }
    model.script(*[Reply("A title")] * 10, model="titles")
    environment = {
        "HOME": str(home),
        "OPENCODE_PURE": "1",
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "AWS_EC2_METADATA_DISABLED": "true",
        "npm_config_offline": "true",
        "npm_config_registry": model.origin,
        **{f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF},
    }
    return {"runtime": "acp", "command": [program, "acp"], "env": environment, **keys}


def shell(command):
    return call("bash", command=command, description="Runs a command")


def edit(path, old, new):
    return call("edit", filePath=str(path), oldString=old, newString=new)
