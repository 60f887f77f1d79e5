"""Every scenario, in the order of running. Crashes come last, because each costs a new start."""

from collections.abc import Callable

from agcon_conformance.scenarios import approvals, caps, control, crashes, handoffs, turns
from agcon_conformance.trial import Trial

SCENARIOS: tuple[Callable[[Trial], None], ...] = (
    turns.plain_answer,
    turns.preamble_then_answer,
    turns.tool_only_turn,
    turns.usage_over_two_turns,
    turns.repaired_history,
    turns.refused_request,
    approvals.allow,
    approvals.deny,
    approvals.edit,
    control.steer_or_queue,
    control.stop_a_command,
    control.stop_a_stream,
    caps.call_cap,
    caps.token_cap,
    caps.money_cap,
    handoffs.handoff_in,
    handoffs.handoff_out,
    handoffs.proposed_handoff,
    crashes.runtime_killed,
    crashes.host_killed,
)
