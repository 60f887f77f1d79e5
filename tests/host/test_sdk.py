import subprocess
import sys

import pytest

from agcon import sdk

FOR_SCRIPTS = """
    AgconError AgentId AgentInfo Appended Caps Changed Client ConflictError ConversationId Decision
    EntryId Home HostUnreachableError Item NotFoundError Repair SettingsError Summary Usage
    UsageError commands entries results ForbiddenError HostRefusedError Remote
"""
FOR_ADAPTERS = """
    Agent Approval Assignment Capabilities Completed ContextFill Failed FileDiff HandOff Liveness
    Lost Message Outcome Paused PlanStep Question Runtime RuntimeSettings Tokens ToolCall
    ToolResult Turn Workspace events new_entry_id
    Archive Happening News Sighting Trail Loans ToolSpec
    Condition Task TaskAction TaskServer ServedFile Shelf
    Server ServerError ServerRuntime ServerSettings outcome_of
"""


def test_the_public_names_are_these():
    public = {name for name in vars(sdk) if not name.startswith("_")}

    assert public == set(sdk.__all__) == set((FOR_SCRIPTS + FOR_ADAPTERS).split())


@pytest.mark.parametrize("module", ["agcon.sdk", "agcon.cli.changes", "agcon.host.server"])
def test_no_screen_or_agent_framework_is_imported_on_the_way(module):
    code = f"import sys, {module}; print(*sys.modules)"

    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )

    assert not {"textual", "pydantic_ai", "openai"} & set(loaded.stdout.split())
