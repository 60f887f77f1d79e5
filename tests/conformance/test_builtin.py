from agcon_conformance import Call, Subject, Suite


class Builtin(Subject):
    def agent(self):
        model = f"openai-compatible:{self.model_name}"
        return {"runtime": "builtin", "model": model, "base_url": self.model.url}

    def shell(self, command):
        return Call("shell", {"command": command})


class TestBuiltin(Suite):
    subject = Builtin
