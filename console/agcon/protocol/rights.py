"""Which commands change nothing, and which of those a connection may give if it only watches.

A command that is on neither list is taken to change something.
"""

from agcon.protocol import commands as c

_FOR_WATCHERS = frozenset(
    {"status", "check_host", "watch", "follow", "unfollow", "list_agents"}
    | {"list_conversations", "show", "wait", "read_page", "read_records", "search", "read_digest"}
    | {"inspect", "show_world", "show_history", "plan_handoff", "list_grants"}
    | {"read_trace", "read_span", "export_trace", "report_usage", "read_spending"}
    | {"read_output", "search_output", "list_directory", "list_changes", "show_diff", "find_files"}
    | {"list_turns", "list_call_files", "list_file_calls", "read_file", "search_file"}
    | {"read_bytes", "plan_restore", "list_tasks", "show_task", "check_store", "check_hooks"}
)
_FOR_OPERATORS = frozenset(
    {"warm", "describe_agent", "list_elsewhere", "find_in_folder", "read_host_log"}
    | {"read_setup", "read_agent_form", "check_agent"}
)
"""These start an agent's programs, or look beyond the host's conversations."""


def may_watch(command: c.Command) -> bool:
    return command.type in _FOR_WATCHERS


def may_resend(command: object, request_id: str | None) -> bool:
    """Whether it is harmless to send again when nobody knows if the host got it."""
    if isinstance(command, c.Change):
        return request_id is not None
    return getattr(command, "type", None) in _FOR_WATCHERS | _FOR_OPERATORS
