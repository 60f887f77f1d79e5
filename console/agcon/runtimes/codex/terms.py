"""The terms on which a thread runs: its sandbox, when it asks, its instructions and our tools."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from agcon.model.agents import Agent
from agcon.model.base import JsonObject
from agcon.model.errors import SettingsError
from agcon.runtimes.codex import wire
from agcon.runtimes.codex.route import TOKEN_VARIABLE
from agcon.runtimes.codex.settings import CodexSettings
from agcon.runtimes.interface import Assignment, Target
from agcon.runtimes.moves import MOVES

UNCONFINED = "danger-full-access"
RERUNS = (
    "Codex's own settings confine commands. It may run an approved command a second time, "
    "unconfined and unasked, if the sandbox blocks it. Set `sandbox` for this agent to avoid that."
)
_ITS_OWN = frozenset(
    {"exec_command", "write_stdin", "shell_command", "apply_patch", "update_plan", "view_image"}
    | {"request_user_input", "request_permissions", "web_search", "tool_search"}
    | {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}
)
_SANDBOX_TYPES = {
    "read-only": "readOnly",
    "workspace-write": "workspaceWrite",
    UNCONFINED: "dangerFullAccess",
}
_CONFIG: JsonObject = {
    "features.default_mode_request_user_input": True,
    "suppress_unstable_features_warning": True,
    "tools.update_plan.enabled": True,
    # A goal starts turns by itself, which no execution would own.
    "features.goals": False,
    # A steer would cut the reply short, and its usage would be lost.
    "features.instant_interrupt": False,
    f"shell_environment_policy.set.{TOKEN_VARIABLE}": "",
}


@dataclass(frozen=True)
class Terms:
    params: JsonObject
    """For `thread/start`, `thread/resume` and `thread/fork`."""
    policy: str
    sandbox: str | None
    """None for a permission profile of Codex's own."""
    instructions: str

    @property
    def reruns_commands(self) -> bool:
        return self.policy == "untrusted" and self.sandbox != UNCONFINED

    def hold_in(self, opened: wire.Opened) -> bool:
        """A server ignores them for a thread that another client has open."""
        wanted = _SANDBOX_TYPES.get(self.sandbox or "", opened.sandbox.type)
        same = opened.approval_policy == self.policy and opened.sandbox.type == wanted
        return same and self.params.get("model", opened.model) == opened.model


def terms_of(
    agent: Agent, settings: CodexSettings, targets: Sequence[Target], cwd: str, own: wire.Config
) -> Terms:
    """All is spelled out, since a resumed thread keeps whatever is not."""
    profile = None if settings.sandbox else own.default_permissions
    usual = UNCONFINED if agent.approval == "ask" else "workspace-write"
    sandbox = None if profile else settings.sandbox or own.sandbox_mode or usual
    # Under `untrusted` an approval is also leave to quit the sandbox, so agcon never grants one
    # by policy, and a sandbox that the operator chose goes with `on-request`.
    asking = "on-request" if settings.confines else "untrusted"
    policy = asking if agent.approval == "ask" else "never"
    config = dict(_CONFIG)
    if settings.reasoning:
        config["model_reasoning_effort"] = settings.reasoning
    if settings.network is not None or settings.confines:
        config["sandbox_workspace_write.network_access"] = bool(settings.network)
    if agent.tools:  # They run unconfined, and their scripts or the settings may lie there.
        config["sandbox_workspace_write.exclude_slash_tmp"] = True
        config["sandbox_workspace_write.exclude_tmpdir_env_var"] = True
    if settings.writable_roots:
        config["sandbox_workspace_write.writable_roots"] = list(settings.writable_roots)
    parts = (own.developer_instructions, settings.instructions, _about(targets))
    instructions = "\n\n".join(part for part in parts if part)
    params: JsonObject = {
        "cwd": cwd,
        "model": settings.model,
        "approvalPolicy": policy,
        "approvalsReviewer": "user",
        "sandbox": sandbox,
        "permissions": profile,
        "developerInstructions": instructions,
        "config": config,
    }
    return Terms({k: v for k, v in params.items() if v}, policy, sandbox, instructions)


def dynamic_tools() -> list[JsonObject]:
    """They are fixed for the life of a thread, so the targets are named in the instructions."""
    return [
        {
            "type": "function",
            "name": name,
            "description": f"{move.description} Your instructions list the targets.",
            "inputSchema": move.schema(None),
        }
        for name, move in MOVES.items()
    ]


def lent_tools(job: Assignment) -> list[JsonObject]:
    """In a fixed order, since a thread is kept only while they stay the same."""
    if clash := _ITS_OWN & {spec.name for spec in job.tools}:
        raise SettingsError(
            f"The tool {min(clash)} of agent {job.agent.id} clashes with Codex's own. Rename it."
        )
    return [
        {
            "type": "function",
            "name": spec.name,
            "description": spec.description,
            "inputSchema": spec.input_schema,
        }
        for spec in sorted(job.tools, key=lambda spec: spec.name)
    ]


def replacing(instructions: str) -> JsonObject:
    """Codex reads `developerInstructions` only when it starts a thread or compacts one."""
    text = (
        f"These replace the operator's earlier instructions:\n\n{instructions}"
        if instructions
        else "The operator has withdrawn the instructions given earlier."
    )
    content: JsonObject = {"type": "input_text", "text": text}
    return {"type": "message", "role": "developer", "content": [content]}


def digest(value: object) -> str | None:
    text = json.dumps(value, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16] if value else None


def _about(targets: Sequence[Target]) -> str:
    listed = "".join(f"\n- {target.id}: {target.name}" for target in targets)
    return listed and f"The targets of the `handoff` and `delegate` tools, by id:{listed}"
