"""What a form says of runtimes, and of the keys that several share and do not describe."""

RUNTIMES = {
    "builtin": "agcon's own: for a provider's key, or a model server",
    "acp": "A program that speaks ACP, such as opencode",
    "codex": "The Codex program, or a Codex server",
    "pi": "The pi coding agent",
    "openai-agents": "Your own code for the OpenAI Agents SDK",
    "antigravity": "The Antigravity SDK, under your own Python",
    "adk": "An app on an ADK or VeADK server",
    "a2a": "An agent on a server that speaks A2A",
    "agenta": "Agenta's agent service",
    "ax": "Conversations or tasks on Google's Agent Executor",
    "demo": "The scripted incident of `agcon demo`",
}
"""The usual one first. They are described here so that listing them imports none."""

GLOSSARY = {
    "runtime": "The kind of engine.",
    "name": "For display only.",
    "approval": "Whether tool calls wait for you.",
    "rules": 'Calls to allow, ask about or deny, such as: deny = ["shell"]',
    "tools": "Names from [tools] and [mcp]. Blank leaves it the runtime's own.",
    "skills": "Folders of skills.",
    "handoffs": "The agents that it may hand off or delegate to.",
    "handoff_approval": "Whether the handoffs that it proposes wait for you. Blank: as approval.",
    "budget": "Caps on each conversation, such as: usd = 2, model_calls = 50",
    "stall_after_s": "Seconds of silence before you are told. Nothing is stopped for it.",
    "max_tool_rounds": "Replies with tool calls in one turn, before you are asked.",
    "model": "The model. Where agcon makes the calls it is PROVIDER:NAME, and the providers are "
    "anthropic, openai, google, ollama and openai-compatible.",
    "base_url": "The model server, such as http://127.0.0.1:8000/v1. Blank: the provider's own.",
    "api_key_env": "The name of the variable that holds the key. Never the key itself.",
    "token_env": "The name of the variable that holds the token. Never the token itself.",
    "instructions": 'What the model is told before each conversation. In "quotes", \\n is a break.',
    "command": "The program and its arguments. No shell reads them.",
    "env": "Variables for its program, besides yours.",
    "python": "The interpreter that has its libraries.",
    "url": "The address of its server.",
    "ca_file": "A PEM file of authorities to trust.",
    "reasoning": "How much the model thinks before it answers.",
    "max_output_tokens": "The most tokens in one reply.",
    "sandbox": "What its commands are confined to.",
    "network": "Whether commands in the sandbox reach the network.",
    "readable_roots": "Further folders that the sandbox lets it read.",
    "writable_roots": "Further folders that the sandbox lets it change.",
    "shell_secrets": "Names from [secrets] that its commands get as variables.",
}
