"""Other machines, all on loopback: a host that listens, an sshd, and a link that can be cut."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import threading
from unittest import mock

import trustme

from agcon.model.hosts import Remote
from agcon.protocol.tokens import add_token
from tests.support.model_server import ModelServer
from tests.support.rig import AGCON, Rig, toml
from tests.support.waiting import until


def add_host(rig, name, table):
    """Add `[hosts.NAME]` to a rig's settings. `configure` writes them anew, so call that first."""
    lines = [f"\n[hosts.{name}]", *(f"{key} = {toml(value)}" for key, value in table.items())]
    with rig.home.settings.open("a", encoding="utf-8") as settings:
        settings.write("\n".join(lines) + "\n")


class FarRig(Rig):
    """A second home with a model server of its own. Calling it runs a command on that machine.

    Its host runs once `listen` is called, or once ssh or a command starts it.
    """

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        super().__init__(folder.resolve(), ModelServer())
        self.folder, self.port, self._process = folder.resolve(), 0, None
        self.authority = trustme.CA()
        self.ca_file, self.cert_file = self.folder / "ca.pem", self.folder / "host.pem"
        self.authority.cert_pem.write_to_path(self.ca_file)
        self.certify("127.0.0.1")
        self.add_token("ops")
        self.add_token("viewer", "watch")

    def certify(self, name, **options):
        draft = self.folder / "draft.pem"
        draft.touch(mode=0o600)
        self.authority.issue_cert(name, **options).private_key_and_cert_chain_pem.write_to_path(
            draft
        )
        draft.replace(self.cert_file)

    def add_token(self, name, role="operate"):
        self.token_file(name).touch(mode=0o600)
        self.token_file(name).write_text(token := add_token(self.home.tokens, name, role))
        return token

    def token_file(self, name):
        return self.folder / f"{name}.token"

    def listen(self, **environment):
        """Run `agcon host serve` with TLS. A second time, it takes the same port."""
        earlier = len(self.host_log())
        flags = ["--listen", f"127.0.0.1:{self.port}", "--cert-file", str(self.cert_file)]
        private = {"HOME": str(self.folder), "AGCON_HOME": str(self.home.data_dir)}
        self._process = subprocess.Popen(
            [*AGCON, "host", "serve", *flags],
            env={"PATH": os.environ["PATH"]} | private | environment,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

        def announced():
            assert self._process.poll() is None, self.host_log()
            return re.search(r"wss://127.0.0.1:(\d+)", self.host_log()[earlier:])

        self.port = int(until(announced)[1])
        return self

    def table(self, token="ops", *, through=None, **keys):
        """The keys of a `[hosts.NAME]` that reaches it over TLS, perhaps through a `Relay`."""
        url = f"wss://127.0.0.1:{(through or self).port}"
        files = {"token_file": str(self.token_file(token)), "ca_file": str(self.ca_file)}
        return {"url": url, "connect_timeout_s": 60} | files | keys

    def remote(self, token="ops", *, name="far", **keys):
        """The same, for `Client.connect(host=...)`."""
        return Remote(name=name, **self.table(token, **keys))

    def cli(self, *arguments):
        with mock.patch.dict(os.environ, AGCON_HOME=str(self.home.data_dir)):
            return super().cli(*arguments)

    def close(self):
        super().close()
        self.model.close()
        if self._process:
            self._process.wait()


class Relay:
    """Passes TCP on to a port, until it is cut."""

    def __init__(self, port):
        self._onward, self._open, self._lock = port, set(), threading.Lock()
        self._is_cut, self._muted = False, set()
        self.turned_away = 0
        """Attempts to connect while it was cut."""
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """End every connection, and each new one until `restore`."""
        with self._lock:
            self._is_cut = True
            _end(*self._open)

    def restore(self):
        self._is_cut = False

    def mute(self):
        """Lose all that the present connections carry, even their end, as a dead router would."""
        with self._lock:
            self._muted |= self._open

    def close(self):
        self.cut()
        _end(self._listener)
        self._listener.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._carry, args=[near], daemon=True).start()

    def _carry(self, near):
        with near, socket.socket() as far:
            with self._lock:
                if self._is_cut or far.connect_ex(("127.0.0.1", self._onward)):
                    self.turned_away += 1
                    return
                self._open |= {near, far}
            back = threading.Thread(target=self._pass, args=[far, near], daemon=True)
            back.start()
            self._pass(near, far)
            back.join()
            with self._lock:
                self._open -= {near, far}

    def _pass(self, source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                if source not in self._muted:
                    sink.sendall(data)
        if source not in self._muted:
            _end(sink)


def _end(*sockets):
    for one in sockets:
        with contextlib.suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)


class Sshd:
    """A real sshd and the settings for a real ssh, with nothing of the user's. Mark it `outside`.

    Its logins are as noisy as any: there is a banner, and the shell's rc file prints.
    """

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder = folder.resolve()
        program = shutil.which("sshd")
        assert program, "Run .ci/outside/sshd.sh, and put it on PATH."
        for key in ("host_key", "user_key"):
            subprocess.run(
                ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True
            )
        (folder / "banner").write_text("Authorised use only.\n")
        (folder / ".bashrc").write_text("echo Welcome back; echo No mail >&2; printf '\\377> '\n")
        (folder / "known_hosts").write_text(f"far {(folder / 'host_key.pub').read_text()}")
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/user_key.pub\n"
            f"Banner {folder}/banner\nSetEnv HOME={folder}\nPidFile none\nStrictModes no\n"
            "UsePAM no\nPermitUserRC no\nAuthenticationMethods publickey\n"
        )
        (folder / "ssh_config").write_text(
            f"HostKeyAlias far\nUserKnownHostsFile {folder}/known_hosts\n"
            f"GlobalKnownHostsFile /dev/null\nIdentitiesOnly yes\nIdentityAgent none\n"
            "KexAlgorithms curve25519-sha256\n"
        )
        self._command = [program, "-i", "-f", folder / "sshd_config", "-E", folder / "sshd.log"]
        self._sessions = []
        # As inetd would, so that the port is ours from the start and no other test can take it.
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def table(self, rig, *, through=None, key="user_key", options=(), **keys):
        """The keys of a `[hosts.NAME]` that reaches a `FarRig`, perhaps through a `Relay`."""
        ssh = ["ssh", "-F", f"{self.folder}/ssh_config", "-i", f"{self.folder}/{key}", *options]
        url = f"ssh://127.0.0.1:{(through or self).port}"
        far_side = {"command": AGCON, "home": str(rig.home.data_dir)}
        return {"url": url, "ssh": ssh, "connect_timeout_s": 60} | far_side | keys

    def close(self):
        _end(self._listener)
        self._listener.close()
        for session in self._sessions:
            session.kill()
            session.wait()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                with self._listener.accept()[0] as link:
                    self._sessions.append(subprocess.Popen(self._command, stdin=link, stdout=link))
