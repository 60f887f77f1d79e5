"""The real Codex, kept to a scripted model on loopback, and the calls that the model can make."""

import json
import shutil

from agcon_conformance import Call, Response
from tests.support.model_server import call

# Everything that would reach beyond the scripted model is switched off.
_OFFLINE = """\
cli_auth_credentials_store = "file"
check_for_update_on_startup = false
web_search = "disabled"
analytics = { enabled = false }
feedback = { enabled = false }
otel = { exporter = "none", trace_exporter = "none", metrics_exporter = "none" }

[features]
plugins = false
remote_plugin = false
apps = false
api_key_model_discovery = false
daemon_auto_start = false
shell_snapshot = false
unbounded_connection_retries = false
"""
_PROVIDER = """
[model_providers.scripted]
name = "scripted"
base_url = "{url}"
request_max_retries = 0
stream_max_retries = 0
"""
OWN_SIGN_IN = 'http_headers = { Authorization = "Bearer kept-by-codex" }\n'
"""A provider that agcon cannot put the relay before, as with a subscription."""


def program():
    found = shutil.which("codex")
    assert found, "codex is not on PATH: run .ci/outside/codex.sh DIR, and add DIR/bin"
    return found


def home(folder, model, top="", tail="", name="m"):
    """Codex's variables. `top` goes before its tables, and `tail` after its provider's keys."""
    path = folder / "codex"
    path.mkdir(exist_ok=True)
    chosen = f'model = "{name}"\nmodel_provider = "scripted"\n{top}\n'
    provider = _PROVIDER.format(url=model.url)
    (path / "config.toml").write_text(chosen + _OFFLINE + provider + tail)
    return {"CODEX_HOME": str(path), "HOME": str(path)}


def agent(folder, model, top="", tail="", **keys):
    """An `[agents.ID]` table for `Rig.configure`."""
    program()
    return {"runtime": "codex", "env": home(folder, model, top, tail), **keys}


def shell(command, **more):
    return call("exec_command", **{"cmd": command, "login": False, "yield_time_ms": 30_000} | more)


def patch(*lines):
    body = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return shell(f"apply_patch <<'EOF'\n{body}\nEOF")


def question(text, *options):
    listed = [{"label": option, "description": f"Use {option}"} for option in options]
    asked = {"id": "q", "header": "Choice", "question": text, "options": listed}
    return call("request_user_input", questions=[asked])


class Namespaced(Response):
    """A reply with one call to a tool in a namespace."""

    def __init__(self, namespace, name, **arguments):
        super().__init__(Call(name, arguments))
        self._namespace = namespace

    def frames(self):
        for frame in super().frames():
            if "item" in frame:
                frame["item"]["namespace"] = self._namespace
            yield frame


def spawn(task):
    return Namespaced("multi_agent_v1", "spawn_agent", message=task)


def wait_for_spawned(request):
    """A step of the script: wait for the sub-agent that the last call started."""
    result = [item["output"] for item in request["input"] if "output" in item][-1]
    return Namespaced("multi_agent_v1", "wait_agent", targets=[json.loads(result)["agent_id"]])


def by_thread(model, parent, child):
    """Serve two scripts, telling the sub-agent's requests by its task."""
    scripts = {False: iter(parent), True: iter(child)}

    def step(request):
        tasks = [item["content"][0]["text"] for item in request["input"] if item.get("role")]
        reply = next(scripts["Count the lines" in tasks])
        return reply(request) if callable(reply) else reply

    model.script(*[step] * (len(parent) + len(child)))


def notes(agcon, conversation, level=None):
    noted = agcon.events(conversation, "noted")
    return [note["text"] for note in noted if level in (None, note.get("level", "info"))]


def results(agcon, conversation):
    return [event["result"] for event in agcon.events(conversation, "tool_ended")]
