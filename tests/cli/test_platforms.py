"""What differs on systems that the tests do not run on, as far as it can be staged here."""

import resource
import subprocess
import sys

import psutil

from agcon.host.tuning import OPEN_FILES
from tests.support.rig import AGCON

AS_ON_WINDOWS = """
import sys
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
from agcon.cli.main import main
sys.platform = "win32"
main()
"""


def test_windows_is_told_what_to_use():
    done = subprocess.run([sys.executable, "-c", AS_ON_WINDOWS], capture_output=True, text=True)

    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "Windows" in line
    assert "WSL" in line


def test_a_host_outgrows_the_open_files_that_macos_allows(agcon):
    limited = ["sh", "-c", 'ulimit -Sn 256 && exec "$@"', "sh"]

    subprocess.run([*limited, *AGCON, "ls"], check=True, capture_output=True)

    soft, hard = agcon.host().rlimit(psutil.RLIMIT_NOFILE)
    assert soft == (OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard))
