"""The pi adapter, with the real pi behind it and its model calls through the relay."""

import pytest

from agcon_conformance import Call, Subject, Suite
from tests.runtimes.pi import program


class Pi(Subject):
    def agent(self):
        return program.relayed(self.folder, self.model, self.model_name)

    def shell(self, command):
        return Call("bash", {"command": command})

    def processes(self, host):
        return program.processes(host)


@pytest.mark.outside
class TestPi(Suite):
    subject = Pi
