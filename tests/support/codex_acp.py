"""The real codex-acp as an agent, with `ModelServer` as its model.

    agcon.configure(coder=codex_acp.agent(tmp_path, model))
    model.script(Response("Adding it.", codex_acp.shell("touch made")), Response("Added."))

It asks before `shell` and `patch`. Mark the test `outside`.
"""

import shutil

from tests.runtimes.codex import scripting
from tests.support.model_server import Call, call

_ASKING = 'approval_policy = "untrusted"\nsandbox_mode = "danger-full-access"'


def agent(folder, model, **keys):
    """An `[agents.ID]` table for `Rig.configure`. Codex keeps its own files under `folder`."""
    program = shutil.which("codex-acp")
    assert program, "codex-acp is not on PATH: npm install -g @zed-industries/codex-acp@0.16.0"
    environment = scripting.home(folder, model, _ASKING, 'wire_api = "responses"', name="gpt-5.5")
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
