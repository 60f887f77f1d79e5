"""Where one installation keeps its settings, its data and its host's socket."""

import contextlib
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from agcon.model.errors import HostUnreachableError, SettingsError

# The kernel holds a socket's path in 104 bytes on macOS and 108 on Linux.
SOCKET_PATH_BYTES = 100
# SQLite opens no path of over 512 bytes, and the names of its files have to fit in as well.
DATA_PATH_BYTES = 440


@dataclass(frozen=True)
class Home:
    config_dir: Path
    data_dir: Path

    @classmethod
    def locate(cls) -> Self:
        """The home that `AGCON_HOME` names, or else the platform's usual folders."""
        if named := os.environ.get("AGCON_HOME"):
            try:
                return cls.under(Path(named))
            except (OSError, RuntimeError):  # A deleted current directory, or an unknown ~user.
                raise SettingsError(
                    f"AGCON_HOME is {named}, which leads nowhere. Give it in full, from /."
                ) from None
        import platformdirs

        return cls(platformdirs.user_config_path("agcon"), platformdirs.user_data_path("agcon"))

    @classmethod
    def under(cls, directory: Path) -> Self:
        root = directory.expanduser().resolve()
        return cls(root, root)

    @property
    def settings(self) -> Path:
        return self.config_dir / "config.toml"

    @property
    def tokens(self) -> Path:
        """Who may connect over TCP, unless another file is named."""
        return self.config_dir / "tokens"

    @property
    def database(self) -> Path:
        return self.data_dir / "log.sqlite"

    @property
    def lock(self) -> Path:
        return self.data_dir / "host.lock"

    @property
    def service_mark(self) -> Path:
        """There from the start of a host as a service until `agcon host stop`. It holds its pid."""
        return self.data_dir / "service.pid"

    @property
    def host_log(self) -> Path:
        return self.data_dir / "host.log"

    @property
    def socket(self) -> Path:
        beside_data = self.data_dir / "run" / "host.sock"
        if len(os.fsencode(beside_data)) <= SOCKET_PATH_BYTES:
            return beside_data
        # Not $TMPDIR: every shell of this user has to arrive at the same path.
        digest = hashlib.sha256(os.fsencode(self.data_dir)).hexdigest()[:16]
        return Path(f"/tmp/agcon-{os.getuid()}", f"{digest}.sock")

    def is_service_displaced_by(self, host: int | None) -> bool:
        return pid_in(self.service_mark) not in (None, host)

    def conversation_dir(self, conversation: str) -> Path:
        """Spilled output."""
        return self.data_dir / "conversations" / conversation

    def private_workspace(self, conversation: str) -> Path:
        return self.data_dir / "workspaces" / conversation

    def prepare(self) -> None:
        """Create the folders, and make sure that nobody else can stand in for the host."""
        if (length := len(os.fsencode(self.data_dir))) > DATA_PATH_BYTES:
            raise HostUnreachableError(
                f"The path of agcon's data is {length} bytes long, and SQLite leaves room for "
                f"{DATA_PATH_BYTES}. Set AGCON_HOME to a shorter one."
            )
        try:
            for folder in (self.data_dir, self.socket.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = self.socket.parent.lstat()
        except OSError as error:
            raise HostUnreachableError(
                f"Cannot create {error.filename}: {error.strerror}. "
                "Set AGCON_HOME to a folder that you can write to."
            ) from error
        if status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise HostUnreachableError(
                f"{self.socket.parent} holds the host's socket, so it must be yours alone. "
                "Remove it, or give it mode 700."
            )


def pid_in(path: Path) -> int | None:
    with contextlib.suppress(OSError, ValueError):
        return int(path.read_text())
    return None


def read_settings(path: Path) -> str:
    """The text of a file that the user writes, and need not. The caller's error names the file."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SettingsError(f"line {line} is not UTF-8. Save the file as UTF-8.") from None
    except OSError as error:
        raise SettingsError(f"cannot be read: {error.strerror}.") from None
