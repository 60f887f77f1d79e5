"""What `agcon delete` does on the operator's own side."""

import os
import pty
import signal
import subprocess

import pytest

from agcon.ui.writing.draft import Draft
from agcon.ui.writing.drawer import Sent
from agcon.ui.writing.notebook import Notebook, key_of
from tests.keeping.scenes import files_with, said
from tests.support.rig import AGCON

pytestmark = pytest.mark.shared_host


def asked(conversation, reply):
    """The exit status, and what is said after the question."""
    keyboard, terminal = pty.openpty()
    command = [*AGCON, "delete", conversation]
    with subprocess.Popen(
        command,
        stdin=terminal,
        stdout=-1,
        stderr=-1,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as deleting:
        try:
            shown = b""
            while b"[y/N] " not in shown:
                shown += (more := deleting.stderr.read1())
                assert more, shown
            if isinstance(reply, bytes):
                os.write(keyboard, reply)
            else:
                deleting.send_signal(reply)
            return deleting.wait(60), deleting.stderr.read().decode().strip()
        finally:
            deleting.kill()
            os.close(keyboard), os.close(terminal)


def test_at_a_terminal_only_a_yes_deletes(agcon):
    conversation = said(agcon, "brief")

    assert asked(conversation, b"\n") == (1, "agcon: Nothing was deleted.")
    assert asked(conversation, signal.SIGINT) == (130, "agcon: Nothing was deleted.")
    assert asked(conversation, b"Y\n")[0] == 0
    assert "no conversation" in agcon.error("show", conversation, status=2)


def test_what_a_closed_console_kept_of_it_goes_too(agcon, word):
    conversation, drawer = said(agcon, word), Notebook(agcon.home).drawer
    drawer.remember(Sent(key_of("local", conversation), word))
    drawer.remember(kept := Sent(key_of("prod", conversation), "of another host"))
    drawer.put(key_of("local", conversation), Draft(text=f"unsent {word}"))

    agcon("delete", conversation, "--dry-run")
    assert "history.jsonl" in files_with(agcon.home, word)
    agcon("delete", conversation, "--yes")

    assert (files_with(agcon.home, word), drawer.read()) == ([], ({}, [kept]))
