"""The real `adk api_server`, behind a token."""

import psutil
import pytest

from agcon_conformance import Call, Subject, Suite
from tests.support.adk import TOKEN_VARIABLE, AdkServer


class Adk(Subject):
    def __init__(self, folder, model):
        super().__init__(folder, model)
        self.server = AdkServer(folder, model, token="a-token-for-the-suite")

    def agent(self):
        self.server.start()
        return self.server.agent(model=self.model_name)

    def shell(self, command):
        return Call("shell", {"command": command})

    def environment(self):
        return {TOKEN_VARIABLE: self.server.token}

    def processes(self, host):
        return [psutil.Process(self.server.process.pid)]

    def revive(self):
        self.server.restart()

    def close(self):
        self.server.close()


@pytest.mark.outside
class TestAdk(Suite):
    subject = Adk
