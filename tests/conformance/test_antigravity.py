"""The `antigravity` runtime, with the real SDK and its agent binary."""

import pytest

from agcon_conformance import Subject, Suite
from tests.runtimes.antigravity import script


class Antigravity(Subject):
    def agent(self):
        return script.agent(self.model, self.model_name)

    def environment(self):
        return script.fence(self.model)

    def shell(self, command):
        return script.shell(command)

    def handoff(self, target, note):
        return script.call("handoff", target=target, note=note)


@pytest.mark.outside
class TestAntigravity(Suite):
    subject = Antigravity
