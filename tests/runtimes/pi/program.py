"""The real pi, cut off from everything but the scripted model."""

import json
import shutil

from tests.support.rig import children_of

OFFLINE = {"PI_OFFLINE": "1", "AWS_EC2_METADATA_DISABLED": "true"}
SETTINGS = {"enableInstallTelemetry": False, "retry": {"baseDelayMs": 10, "maxRetries": 1}}


def agent(folder, settings=None, **keys):
    """An agent table. `settings` go into pi's own settings.json."""
    assert shutil.which("pi"), "pi is not on PATH. Run .ci/outside/pi.sh DIR, and add DIR/bin."
    (home := folder / "pi").mkdir(exist_ok=True)
    (home / "settings.json").write_text(json.dumps(SETTINGS | (settings or {})))
    return {"runtime": "pi", "env": OFFLINE | {"PI_CODING_AGENT_DIR": str(home)}} | keys


def relayed(folder, server, name="m", **keys):
    return agent(folder, **{"model": f"openai-compatible:{name}", "base_url": server.url} | keys)


def with_own_login(folder, server, **keys):
    """An agent whose provider only pi knows."""
    table = agent(folder, model="own/m", **keys)
    cost = {"input": 1, "output": 2, "cacheRead": 0.5, "cacheWrite": 0}
    model = {"id": "m", "contextWindow": 100_000, "maxTokens": 4000, "cost": cost}
    provider = {"baseUrl": server.url, "api": "openai-completions", "apiKey": "dummy"}
    models = {"providers": {"own": provider | {"models": [model]}}}
    (folder / "pi" / "models.json").write_text(json.dumps(models))
    return table


def processes(host, workspace=None):
    def wanted(child):
        return child.name() in ("pi", "pi-rpc") and (not workspace or child.cwd() == str(workspace))

    return children_of(host, wanted)
