"""The ACP adapter, with the real codex-acp behind it."""

import pytest

from agcon_conformance import Response, Subject, Suite
from tests.support import codex_acp
from tests.support.rig import children_of


class CodexAcp(Subject):
    def agent(self):
        return codex_acp.agent(self.folder, self.model)

    def shell(self, command):
        return codex_acp.shell(command, yield_time_ms=30_000)

    def reply(self, parts, tokens):
        return Response(*parts, usage=tokens)

    def processes(self, host):
        """npm starts it through a Node script."""
        return children_of(host, lambda one: one.name() == "codex-acp", recursive=True)


@pytest.mark.outside
class TestAcp(Suite):
    subject = CodexAcp
