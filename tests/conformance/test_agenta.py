"""The `agenta` runtime, with the real agent service between a stub runner and a stub platform."""

import psutil
import pytest

from agcon_conformance import Subject, Suite
from tests.runtimes.agenta.deployment import ENVIRONMENT, Deployment, bash
from tests.support.waiting import until


class Agenta(Subject):
    deployment = None

    def agent(self):
        self.deployment = Deployment(self.folder, self.model.url)
        return self.deployment.agent()

    def environment(self):
        return ENVIRONMENT

    def shell(self, command):
        return bash(command)

    def processes(self, host):
        """The runner is what dies. It is a thread here, so only its command can be killed."""
        stubs = self.deployment.stubs
        turn = list(stubs.sessions.values())[-1].turn
        command = psutil.Process(until(lambda: turn.process).pid)
        stubs.crash()
        return [command]

    def close(self):
        if self.deployment:
            self.deployment.close()


@pytest.mark.outside
class TestAgenta(Suite):
    subject = Agenta
