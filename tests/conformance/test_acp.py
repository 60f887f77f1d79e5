"""The ACP adapter, with the real codex-acp behind it."""

import pytest

from agcon_conformance import Response, Subject, Suite
from tests.support import codex_acp


class CodexAcp(Subject):
    def agent(self):
        return codex_acp.agent(self.folder, self.model)

    def shell(self, command):
        return codex_acp.shell(command, yield_time_ms=30_000)

    def reply(self, parts, tokens):
        return Response(*parts, usage=tokens)

    def processes(self, host):
        """npm starts it through a Node script."""
        return [one for one in host.children(recursive=True) if one.name() == "codex-acp"]


@pytest.mark.outside
class TestAcp(Suite):
    subject = CodexAcp
