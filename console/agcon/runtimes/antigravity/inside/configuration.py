"""The SDK's configuration, with nothing left to a default that reaches outside the run."""

from typing import Any

from google.antigravity import LocalAgentConfig, LocalOpenAIAgentConfig, models, types

from agcon.runtimes.guest.inside.turn import Json


def configuration(params: Json, **callbacks: Any) -> Any:
    settings, own = params["assignment"]["agent"]["settings"], params["own_tools"]
    behaviours = types.AgentBehavior
    shared = callbacks | {
        "system_instructions": settings.get("instructions"),
        "workspaces": [params["assignment"]["workspace"]["path"]],
        "conversation_id": params["session"],
        "session_continuation_mode": types.SessionContinuationMode.CREATE_OR_RESUME,
        "save_dir": params["save_dir"],
        "app_data_dir": params["app_data_dir"],
        "capabilities": types.CapabilitiesConfig(
            enabled_tools=[types.BuiltinTools(name) for name in own],
            # The hook for a sub-agent's call is given the arguments of some other call.
            enable_subagents=False,
            agent_behavior=behaviours.INTERACTIVE
            if "ask_question" in own
            else behaviours.AUTONOMOUS,
        ),
        # Whether to try again is the operator's to say, and a cap's refusal is final.
        "retry_config": types.RetryConfig(
            api_retry=types.ModelAPIRetryConfig(max_retries=0),
            model_output_retry=types.ModelOutputRetryConfig(max_retries=0),
        ),
    }
    if threshold := settings.get("compact_at_tokens"):
        shared["compaction_config"] = types.CompactionConfig(token_threshold=threshold)
    provider, _, name = settings["model"].partition(":")
    if provider != "google":  # On this wire it sends no key, so the token goes in the path.
        url = f"{params['relay']}/{params['token']}/v1"
        return LocalOpenAIAgentConfig(model=name, base_url=url, **shared)
    options = models.GeminiModelOptions(
        thinking_level=settings.get("reasoning"),
        max_output_tokens=settings.get("max_output_tokens"),
    )
    endpoint = models.GeminiAPIEndpoint(
        base_url=params["relay"], api_key=params["token"], options=options
    )
    # Unless one target takes images, it adds a model for them at Google's own address.
    kinds = [types.ModelType.TEXT, types.ModelType.IMAGE]
    target = types.ModelTarget(name=name, types=kinds, endpoint=endpoint)
    return LocalAgentConfig(models=[target], vertex=False, **shared)
