"""The real Codex: started by agcon behind the relay, and as a server, where caps are soft."""

import psutil
import pytest

from agcon_conformance import Response, Subject, Suite
from tests.runtimes.codex import scripting
from tests.runtimes.codex.server import TOKEN_VARIABLE, Server


class Spawned(Subject):
    def agent(self):
        table = scripting.agent(self.folder, self.model)
        return table | {"model": self.model_name, "base_url": self.model.url}

    def shell(self, command):
        return scripting.shell(command)

    def reply(self, parts, tokens):
        return Response(*parts, usage=tokens)


class Reached(Spawned):
    def __init__(self, folder, model):
        super().__init__(folder, model)
        self.server = Server(folder, model, self.model_name)

    def agent(self):
        return self.server.agent()

    def environment(self):
        return {TOKEN_VARIABLE: self.server.token}

    def processes(self, host):
        return [psutil.Process(self.server.process.pid)]

    def revive(self):
        self.server.kill()
        self.server.start()

    def close(self):
        self.server.kill()


@pytest.mark.outside
class TestCodex(Suite):
    subject = Spawned


@pytest.mark.outside
class TestCodexServer(Suite):
    subject = Reached
