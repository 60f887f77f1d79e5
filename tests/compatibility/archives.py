"""Homes that released versions wrote, one archive for each format. An archive never changes."""

import contextlib
import json
import os
import sqlite3
import tarfile
import time
from pathlib import Path

from tests.support.clock import HostClock

HERE = Path(__file__).parent
ARCHIVES = sorted((HERE / "homes").glob("format-*.tar.xz"))
NOWHERE = "/fixture"
"""Stands in an archive for the folder that holds `home` and `work`."""


class Released:
    """An archive, unpacked as a rig's home."""

    def __init__(self, archive, agcon, monkeypatch):
        self.folder, self._agcon = agcon.workspace.parent, agcon
        unpack(archive, self.folder)
        settings = agcon.home.settings
        settings.write_text(settings.read_text().replace("MODEL_URL", agcon.model.url))
        monkeypatch.setenv("TZ", "UTC")
        self.testimony = json.loads((self.folder / "testimony.json").read_text())
        # Copies of workspace files expire, so its hosts live an hour after it was made.
        clock = HostClock(self.folder / "site", monkeypatch)
        clock.skip(self.testimony["made_at"] + 3_600 - time.time())
        install_clerk(self.folder / "site")

    def __getitem__(self, title):
        """The summary of the conversation with this title."""
        (found,) = (one for one in self._agcon("ls", "--archived") if one["title"] == title)
        return found


def unpack(archive, folder, *, relocated=True):
    with tarfile.open(archive) as files:
        for member in files:
            (path := folder / member.name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_bytes(files.extractfile(member).read())
            path.chmod(member.mode)
            if relocated:
                relocate(path, NOWHERE, str(folder))


def relocate(file, old, new):
    if file.suffix != ".sqlite":
        file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
    else:
        with contextlib.closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA synchronous = OFF")
            with db:
                _replace_everywhere(db, old, new)
            db.execute("VACUUM")


def _replace_everywhere(db, old, new):
    columns = """
        SELECT tables.name, columns.name, columns.type
        FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
        WHERE tables.type = 'table' AND columns.type IN ('TEXT', 'BLOB')
    """
    for table, column, kind in db.execute(columns).fetchall():
        changed = f"CAST(replace({column}, :old, :new) AS {kind})"
        query = f"UPDATE {table} SET {column} = {changed} WHERE instr({column}, :old)"
        db.execute(query, {"old": old, "new": new})


def install_clerk(folder):
    """Returns the `PYTHONPATH` under which a host finds it."""
    (metadata := folder / "clerk-1.0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: clerk\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[agcon.runtimes]\nclerk = clerk:Clerk\n")
    (folder / "clerk.py").write_bytes((HERE / "clerk.py").read_bytes())
    return os.fspath(folder)
