"""What came of a conversation with an ADK agent."""


class Effects:
    """A file that commands add words to, which shows how often each ran."""

    def __init__(self, agcon):
        self._file = agcon.workspace / "effects"
        self._release = agcon.workspace / "release"

    def __call__(self):
        return sorted(self._file.read_text().split()) if self._file.exists() else []

    def command(self, word):
        return f"echo {word} >> {self._file}; echo did-{word}"

    def held(self, word):
        return f"{self.command(word)}; until [ -e {self._release} ]; do sleep 0.05; done"

    def release(self):
        self._release.touch()


def texts(agcon, summary):
    blocks = {}
    for event in agcon.events(summary["id"]):
        if event["type"] in ("text_started", "text_appended"):
            blocks[event["id"]] = blocks.get(event["id"], "") + event["text"]
    return list(blocks.values())


def outcomes(agcon, summary):
    return [event["result"]["outcome"] for event in agcon.events(summary["id"], "tool_ended")]


def notes(agcon, summary):
    return "\n".join(event["text"] for event in agcon.events(summary["id"], "noted"))


def kinds(summary):
    return summary["state"], [item["kind"] for item in summary["inbox"]]
