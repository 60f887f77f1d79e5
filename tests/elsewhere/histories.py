"""Files that Codex 0.167 and pi 1.10 wrote against a scripted model, less their system prompts."""

import json
from pathlib import Path

CAPTURED = Path(__file__).with_name("captured")
KEYS = {
    "codex": {
        "finished": "01a2adea-8b99-7d42-8264-ba31b37fc269",
        "failed": "01a2adea-8ebc-7e42-a29f-c58bf6b7c3d3",
        "crashed": "01a2adea-8f9f-7b81-ac2e-dd27dad18cb1",
        "forked": "01a2adf8-4774-7b53-9bd4-1267053632ca",
    },
    "pi": {
        "finished": "01a2adea-9624-7254-9b93-1f211504092c",
        "crashed": "01a2adea-9c4c-73ec-b6ff-614541fc8d57",
    },
}


class Histories:
    """One program's home. Its conversations worked in `workspace`, or else in /srv/app."""

    def __init__(self, program, folder, workspace=None):
        self.program, self.home, self.workspace = program, folder / program, workspace
        self.folder = self.home / "sessions" / ("2026/12/25" if program == "codex" else "--app--")
        self.folder.mkdir(parents=True)
        variable = "CODEX_HOME" if program == "codex" else "PI_CODING_AGENT_DIR"
        self.environment = {variable: str(self.home)}
        self.agent = {"runtime": program, "env": self.environment}

    def add(self, kind, key=None):
        """Returns the key. With a new one, it is a conversation that no host has met."""
        captured = KEYS[self.program][kind]
        for source in sorted((CAPTURED / self.program).glob(f"*{captured}*")):
            text = source.read_text().replace(captured, key or captured)
            text = text.replace("/srv/app", str(self.workspace or "/srv/app"))
            (self.folder / source.name.replace(captured, key or captured)).write_text(text)
        return key or captured

    def path(self, key):
        return max(self.folder.glob(f"*{key}*"))

    def lines(self, key):
        return self.path(key).read_text().splitlines(keepends=True)

    def rewrite(self, key, lines):
        self.path(key).write_text("".join(lines))

    def append(self, key, *records):
        with self.path(key).open("a") as file:
            file.writelines(r if isinstance(r, str) else f"{json.dumps(r)}\n" for r in records)

    def cut(self, key, words):
        """Cut the first record with these words inside them. Returns its line's number."""
        lines = self.lines(key)
        at = next(number for number, line in enumerate(lines) if words in line)
        lines[at] = lines[at][: lines[at].index(words) + 3] + "\n"
        self.rewrite(key, lines)
        return at + 1

    def fingerprint(self):
        files = (path for path in self.home.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
