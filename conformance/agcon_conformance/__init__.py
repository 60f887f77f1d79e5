"""The scenarios that every agcon runtime has to pass, and the scripted model that they use.

Describe an adapter in a `Subject`, name it in a subclass of `Suite`, and run pytest.
"""

import pytest

pytest.register_assert_rewrite("agcon_conformance.scenarios", "agcon_conformance.trial")

from agcon_conformance.chat import Reply  # noqa: E402
from agcon_conformance.responses import Response  # noqa: E402
from agcon_conformance.server import ModelServer  # noqa: E402
from agcon_conformance.steps import Call, Gate, Part, Refusal, Step, Stream  # noqa: E402
from agcon_conformance.subject import Subject  # noqa: E402
from agcon_conformance.suite import Suite  # noqa: E402

__all__ = [
    "Call",
    "Gate",
    "ModelServer",
    "Part",
    "Refusal",
    "Reply",
    "Response",
    "Step",
    "Stream",
    "Subject",
    "Suite",
]
