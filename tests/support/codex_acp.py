"""The real codex-acp as an agent, with `ModelServer` as its model.

    agcon.configure(coder=codex_acp.agent(tmp_path, model))
    model.script(Response("Adding it.", codex_acp.shell("touch made")), Response("Added."))

It asks before `shell` and `patch`. Mark the test `outside`.
"""

import shutil

from tests.support.model_server import Call, call

# Everything that would reach beyond the scripted model is switched off.
_CONFIG = """\
model = "gpt-5.5"
model_provider = "scripted"
approval_policy = "untrusted"
sandbox_mode = "danger-full-access"
cli_auth_credentials_store = "file"
check_for_update_on_startup = false
web_search = "disabled"
analytics = {{ enabled = false }}
feedback = {{ enabled = false }}
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}

[features]
plugins = false
remote_plugin = false
apps = false
api_key_model_discovery = false
daemon_auto_start = false
shell_snapshot = false
unbounded_connection_retries = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def agent(folder, model, **keys):
    """An `[agents.ID]` table for `Rig.configure`. Codex keeps its own files under `folder`."""
    program = shutil.which("codex-acp")
    assert program, "codex-acp is not on PATH: npm install -g @zed-industries/codex-acp@0.16.0"
    home = folder / "codex"
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(_CONFIG.format(url=model.url))
    environment = {"CODEX_HOME": str(home), "HOME": str(home)}
    return {"runtime": "acp", "command": [program], "env": environment, **keys}


def shell(command, **more):
    return call("exec_command", cmd=command, login=False, **more)


def patch(path, old, new):
    """Replace one line of a file."""
    lines = ["*** Begin Patch", f"*** Update File: {path}", "@@", f"-{old}", f"+{new}"]
    return Call("apply_patch", "\n".join([*lines, "*** End Patch"]))


def plan(*steps):
    """Each step is its text and its status."""
    return call("update_plan", plan=[{"step": text, "status": status} for text, status in steps])
