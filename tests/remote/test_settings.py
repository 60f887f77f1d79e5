"""`[hosts.NAME]`, addresses and the listener's keys. No host runs."""

import pytest

from agcon.config.schema import FileKeys
from agcon.home import Home
from agcon.host.serving.port import Port, listener_keys, require_safe
from agcon.model.errors import HostRefusedError, SettingsError, UsageError
from agcon.model.hosts import ListenerKeys, Remote
from agcon.model.tables import checked, parse_toml
from agcon.protocol.hosts import configured_hosts, find_host
from agcon.protocol.ssh import failure, ssh_command
from agcon.protocol.tokens import add_token


@pytest.fixture
def home(tmp_path):
    return Home.under(tmp_path)


def test_hosts_are_read_despite_a_bom_crlf_and_a_broken_agent(home):
    text = '[agents.a]\nruntime = 5\n[hosts.b]\nurl = "ssh://b"\ntheme = "light"\n'
    text += '[hosts.a]\nurl = "wss://a:1"\nca_file = "~/ca.pem"\n'
    home.settings.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))

    assert [(one.name, one.theme) for one in configured_hosts(home)] == [
        ("b", "light"),
        ("a", None),
    ]
    assert find_host(home, "wss://a:1") == find_host(home, "a")
    assert find_host(home, "ssh://me@c").name == "ssh://me@c"


def test_the_local_host_is_found_whatever_the_settings_hold(home):
    home.settings.write_text("[[[")

    assert find_host(home, "local") is None


def test_an_unknown_host_gets_the_nearest_name(home):
    home.settings.write_text('[hosts.prod]\nurl = "ssh://p"')

    with pytest.raises(UsageError, match=r"no host 'prdo' in .*config.toml. Did you mean 'prod'"):
        find_host(home, "prdo")
    with pytest.raises(UsageError, match="begins with ssh://"):
        find_host(home, "me@prod")


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('ulr = "ssh://p"', "hosts.p.ulr: unknown key. Did you mean 'url'?"),
        ('url = "https://p"', "hosts.p.url: expected wss://"),
        ('url = "wss://p:99999"', "expected wss://"),
        ('url = "wss://a..b:1"', "expected wss://"),
        ('url = "wss://p:1?token=hunter2"', "must hold no user, token or query"),
        ('url = "wss://me:hunter2@p:1"', "must hold no user, token or query"),
        ('url = "ssh://me:hunter2@p"', "must hold no password"),
        ('url = "ssh://-oProxyCommand=x"', "begins with a letter or digit"),
        ('url = "ssh://-l@p"', "begins with a letter or digit"),
        ('url = "ssh://p/srv"', "`home`"),
        ('url = "ws://p:1"', "unencrypted"),
        ('url = "ssh://p"\nca_file = "/ca"', "`ca_file` does not apply"),
        ('url = "wss://p"\ncommand = ["x"]', "`command` does not apply"),
        ('url = "wss://p"\ntoken = "hunter2"', "unknown key. Did you mean 'token_env'?"),
        ('url = "wss://p"\ntoken_env = "agcon-hunter2"', "never the secret itself"),
        ('url = "wss://p"\ntoken_file = "hunter2"', "give a full path"),
        ('url = "wss://p"\ntoken_env = "A"\ntoken_file = "/b"', "not both"),
        ('url = "ssh://p"\n[hosts.local]\nurl = "ssh://p"', "hosts.local: `--host local` already"),
    ],
)
def test_client_and_host_name_the_same_fault_and_repeat_no_secret(home, table, words):
    home.settings.write_text(text := f"[hosts.p]\n{table}")

    with pytest.raises(SettingsError) as clients:
        configured_hosts(home)
    with pytest.raises(SettingsError) as hosts:
        checked(FileKeys, parse_toml(text))

    assert str(clients.value) == f"{home.settings}: {hosts.value}"
    assert words in str(hosts.value)
    assert "hunter2" not in str(hosts.value)


def test_ssh_gets_the_name_as_typed_and_the_far_shell_gets_quoted_words():
    far_side = {"command": ["~/my bin/agcon"], "home": "/srv/a;b"}
    command = ssh_command(Remote(name="p", url="ssh://me@Prod:2222", **far_side), start=False)

    assert "-oBatchMode=yes" in command
    assert command[-7:-1] == ["-l", "me", "-p", "2222", "--", "Prod"]
    assert command[-1] == "env 'AGCON_HOME=/srv/a;b' ~/'my bin/agcon' host pipe --no-start"
    assert ssh_command(Remote(name="p", url="ssh://[::1]"), start=True)[-2] == "::1"


def test_an_ssh_that_finds_no_server_is_worth_trying_again():
    stderr = "ssh: connect to host p port 22: Connection refused\r\n"
    error = failure(Remote(name="p", url="ssh://p"), 255, stderr)

    assert not isinstance(error, HostRefusedError)
    assert str(error) == f"ssh cannot reach p: {stderr.strip()}."


@pytest.mark.parametrize("listen", ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "box.example:1"])
def test_off_loopback_a_listener_needs_tls_or_an_opt_out(listen):
    with pytest.raises(SettingsError, match="needs TLS"):
        require_safe(ListenerKeys(listen=listen))

    assert str(require_safe(ListenerKeys(listen=listen, allow_plaintext=True))) == listen
    assert str(require_safe(ListenerKeys(listen=listen, cert_file="/c"))) == listen


def test_flags_outrank_the_settings_key_by_key(home):
    with pytest.raises(SettingsError, match="--token-file needs --listen"):
        listener_keys(home, ListenerKeys(token_file="/t"))
    home.settings.write_text('[host]\nlisten = "localhost:1"\ncert_file = "/c"')

    keys = listener_keys(home, ListenerKeys(listen="localhost:2"))

    assert (keys.listen, keys.cert_file) == ("localhost:2", "/c")


def test_no_port_opens_without_a_token_or_with_a_certificate_that_is_none(home):
    with pytest.raises(SettingsError, match="needs a token"):
        Port(home, ListenerKeys(listen="127.0.0.1:0"))
    add_token(home.tokens, "ops", "operate")

    with pytest.raises(SettingsError, match="expected a PEM certificate"):
        Port(home, ListenerKeys(listen="127.0.0.1:0", cert_file=str(home.tokens)))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["host", "serve", "--listen", "7420"], "--listen: expected HOST:PORT"),
        (["host", "serve", "--host", "ssh://p"], "acts on this machine"),
        (["host", "token", "list", "--host", "ssh://p"], "acts on this machine"),
        (["show", "x", "--host", "all"], "Name one host"),
        (["run", "go", "--workspace", ".", "--host", "ssh://p"], "a path on that host"),
    ],
)
def test_what_cannot_be_done_with_a_host_is_refused_before_connecting(agcon, arguments, words):
    assert words in agcon.error(*arguments, status=2)
