"""The one narrow interface between the host and an engine.

The host calls `Runtime.run` with a `Turn`. The runtime tells the turn what happens, and returns
how things stand. The host does the rest: storage, approval policy, caps, recovery, handoffs.
"""

from agcon.runtimes.interface.outcomes import Completed, Failed, HandOff, Lost, Outcome, Paused
from agcon.runtimes.interface.runtime import Liveness, Runtime, RuntimeSettings, Saved
from agcon.runtimes.interface.turn import Approval, Ask, Assignment, Question, Target, Turn

__all__ = [
    "Approval",
    "Ask",
    "Assignment",
    "Completed",
    "Failed",
    "HandOff",
    "Liveness",
    "Lost",
    "Outcome",
    "Paused",
    "Question",
    "Runtime",
    "RuntimeSettings",
    "Saved",
    "Target",
    "Turn",
]
