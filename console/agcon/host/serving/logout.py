"""Whether logging out would end this process, and the work that it runs."""

import contextlib
import os
import pwd
import re
import sys
from pathlib import Path

_AS_A_SERVICE = "Run `agcon host serve` as a service instead."
_SYSTEMD_FOLDERS = ("usr/lib/systemd", "usr/local/lib/systemd", "run/systemd", "etc/systemd")
"""A later one's file hides an earlier one's of the same name."""


def logout_hazard() -> str | None:
    with contextlib.suppress(OSError):
        os.close(os.open("/dev/tty", os.O_RDONLY))
        return f"The host runs in a terminal, and ends with it. {_AS_A_SERVICE}"
    if sys.platform == "darwin":
        job = os.environ.get("XPC_SERVICE_NAME", "0")
        if "SSH_CONNECTION" not in os.environ and re.match(r"0$|application\.", job):
            return f"Logging out of the desktop ends the host. {_AS_A_SERVICE}"
    with contextlib.suppress(KeyError):
        return systemd_hazard(Path("/"), pwd.getpwuid(os.getuid()).pw_name)
    return None


def systemd_hazard(root: Path, user: str) -> str | None:
    groups = _text(root / "proc/self/cgroup")
    if re.search(r"/session-\w+\.scope", groups) and _logind_kills(root, user):
        return f"logind ends the host when {user} logs out (KillUserProcesses). {_AS_A_SERVICE}"
    if not re.search(r"/user@\d+\.service/", groups):
        return None
    if re.search(r"/user@\d+\.service/.*(/app-|/vte-spawn-)[^/\n]*$", groups, re.MULTILINE):
        return f"The host belongs to a desktop session, and ends with it. {_AS_A_SERVICE}"
    if not (root / "var/lib/systemd/linger" / user).exists():
        return f"systemd ends the host when {user} logs out. Run `loginctl enable-linger {user}`."
    return None


def _logind_kills(root: Path, user: str) -> bool:
    folders = [root / folder for folder in _SYSTEMD_FOLDERS]
    main = next(filter(None, (_text(folder / "logind.conf") for folder in reversed(folders))), "")
    extra = {file.name: file for folder in folders for file in folder.glob("logind.conf.d/*.conf")}
    # The default is chosen when systemd is built, and the shipped file gives it in a comment.
    kills = "#KillUserProcesses=yes" in main
    users: dict[str, list[str]] = {}
    text = "\n".join([main, *(_text(extra[name]) for name in sorted(extra))])
    for key, value in re.findall(r"^[ \t]*(Kill\w+)[ \t]*=(.*)$", text, re.MULTILINE):
        if key == "KillUserProcesses":
            kills = value.strip().lower() in ("yes", "y", "true", "t", "on", "1")
        else:
            users[key] = users.get(key, []) + value.split() if value.strip() else []
    if user in users.get("KillExcludeUsers", ["root"]):
        return False
    return user in users["KillOnlyUsers"] if users.get("KillOnlyUsers") else kills


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
