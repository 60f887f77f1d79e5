"""What `doctor` makes of systemd's files, laid out here as systemd documents them."""

import pytest

from agcon.host.serving.logout import systemd_hazard

SESSION = "0::/user.slice/user-1000.slice/session-4.scope\n"
MANAGER = "0::/user.slice/user-1000.slice/user@1000.service/app.slice"
CONF, DROP_IN = "etc/systemd/logind.conf", "etc/systemd/logind.conf.d/50-site.conf"
KILLS = "[Login]\nKillUserProcesses=yes\n"
LINGERS = {"var/lib/systemd/linger/op": ""}


@pytest.mark.parametrize(
    ("group", "files", "words"),
    [
        (SESSION, {CONF: KILLS}, "KillUserProcesses"),
        (SESSION, {CONF: KILLS} | LINGERS, "KillUserProcesses"),
        (SESSION, {"usr/lib/systemd/logind.conf": "#KillUserProcesses=yes"}, "KillUserProcesses"),
        (SESSION, {CONF: "KillOnlyUsers=x op"}, "KillUserProcesses"),
        (SESSION, {CONF: "#KillUserProcesses=no"}, None),
        (SESSION, {CONF: KILLS, DROP_IN: "KillUserProcesses = no"}, None),
        (SESSION, {CONF: f"{KILLS}KillExcludeUsers=root op"}, None),
        (f"{MANAGER}/agcon.service\n", {}, "loginctl enable-linger op"),
        (f"{MANAGER}/agcon.service\n", {CONF: KILLS} | LINGERS, None),
        (f"{MANAGER}/app-terminal.slice/vte-spawn-1.scope\n", LINGERS, "desktop session"),
        ("0::/system.slice/agcon.service\n", {CONF: KILLS}, None),
    ],
)
def test_a_host_that_logging_out_would_end_is_told_apart(tmp_path, group, files, words):
    for name, text in (files | {"proc/self/cgroup": group}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    hazard = systemd_hazard(tmp_path, "op")

    assert words in hazard if words else hazard is None
