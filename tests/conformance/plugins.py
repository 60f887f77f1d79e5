"""Making plug-ins known to a host as an installer would, without touching this environment."""

import os
import tomllib
from pathlib import Path

from examples.tiny.test_tiny import TinySubject

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "tiny"


class Installed(TinySubject):
    """The example's own subject, with the entry points that its pyproject.toml declares."""

    def entry_points(self):
        project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
        return project["entry-points"]["agcon.runtimes"]

    def environment(self):
        lines = [f"{name} = {value}" for name, value in self.entry_points().items()]
        (metadata := self.folder / "plugin-1.0.dist-info").mkdir()
        (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text("\n".join(["[agcon.runtimes]", *lines]))
        return {"PYTHONPATH": os.pathsep.join(map(str, (self.folder, EXAMPLE, HERE)))}
