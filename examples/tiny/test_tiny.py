from agcon_conformance import Call, Subject, Suite


class TinySubject(Subject):
    def agent(self):
        return {"runtime": "tiny", "base_url": self.model.url, "model": self.model_name}

    def shell(self, command):
        return Call("shell", {"command": command})

    def processes(self, host):
        """Its loop runs in the host."""
        return [host]


class TestTiny(Suite):
    subject = TinySubject
