"""The `a2a` runtime, with a tool loop on the SDK's real server."""

import psutil
import pytest

from agcon_conformance import Call, Subject, Suite
from tests.runtimes.a2a.server import SdkServer


class A2a(Subject):
    server = None

    def agent(self):
        self.server = SdkServer(self.model.url)
        return self.server.agent("ops")

    def shell(self, command):
        return Call("shell", {"command": command})

    def processes(self, host):
        return [psutil.Process(self.server.process.pid)]

    def revive(self):
        self.server.restart()

    def close(self):
        if self.server:
            self.server.close()


@pytest.mark.outside
class TestA2a(Suite):
    subject = A2a
