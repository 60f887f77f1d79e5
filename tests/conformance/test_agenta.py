"""The `agenta` runtime, with the real agent service between a stub runner and a stub platform."""

import psutil
import pytest

from agcon_conformance import Subject, Suite
from tests.runtimes.agenta.deployment import ENVIRONMENT, Deployment, bash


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
        turns = [session.turn for session in stubs.sessions.values() if session.turn]
        found = [psutil.Process(turn.process.pid) for turn in turns]
        stubs.crash()
        return found

    def close(self):
        if self.deployment:
            self.deployment.close()


@pytest.mark.outside
class TestAgenta(Suite):
    subject = Agenta
