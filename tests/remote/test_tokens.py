"""The token file and its commands. No host runs."""

import pytest

from agcon.model.errors import SettingsError
from agcon.protocol.tokens import bearer_of, read_tokens


def test_a_token_is_shown_once_kept_as_a_hash_and_revoked_by_name(agcon):
    path = agcon.home.tokens
    path.write_text("# The night shift\n")
    ana = agcon("host", "token", "add", "night")["token"]
    wall = agcon.cli("host", "token", "add", "wall", "--role", "watch").out.strip()

    assert ana not in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600
    assert bearer_of(wall, read_tokens(path)).role == "watch"
    assert "already has" in agcon.error("host", "token", "add", "wall", status=5)
    assert "Did you mean 'night'" in agcon.error("host", "token", "revoke", "nihgt", status=2)

    agcon("host", "token", "revoke", "night")

    assert agcon("host", "token", "list") == [{"name": "wall", "role": "watch"}]
    assert bearer_of(ana, read_tokens(path)) is None
    assert path.read_text().startswith("# The night shift\n")


def test_the_hash_is_no_token(agcon):
    agcon("host", "token", "add", "ops")

    assert (
        bearer_of(agcon.home.tokens.read_text().split()[2], read_tokens(agcon.home.tokens)) is None
    )


@pytest.mark.parametrize(
    "content", [b"s3cret", b"\xef\xbb\xbf s3cret \r\n\r\n", b"s3cret # ours\n"]
)
def test_a_file_may_be_one_bare_token(tmp_path, content):
    (path := tmp_path / "token").write_bytes(content)

    token = bearer_of("s3cret", read_tokens(path))

    assert (token.name, token.role, token.weak) == ("token", "operate", True)


@pytest.mark.parametrize(
    "line", ["a s3cret", "a admin s3cret", "a watch sha256:s3cret", "b watch s3cret", "s3crét"]
)
def test_a_bad_line_is_located_and_not_repeated(tmp_path, line):
    (path := tmp_path / "tokens").write_text(f"b operate other\n{line}\n", encoding="utf-8")

    with pytest.raises(SettingsError, match="tokens, line 2: ") as error:
        read_tokens(path)

    assert "s3cr" not in str(error.value).removeprefix(str(path))


def test_a_file_that_others_can_read_is_warned_of_and_one_that_they_can_write_is_refused(agcon):
    agcon("host", "token", "add", "ops")

    agcon.home.tokens.chmod(0o644)
    assert "chmod 600" in agcon.cli("host", "token", "list").err
    agcon.home.tokens.chmod(0o666)
    assert "Anyone may write" in agcon.error("host", "token", "list", status=2)
