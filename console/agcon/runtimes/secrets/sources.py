"""Getting one secret from its source. No error repeats anything that the source gave."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import signal
import stat
from asyncio.subprocess import DEVNULL, PIPE

from agcon.model.base import Environment
from agcon.model.deadlines import within
from agcon.model.errors import SettingsError
from agcon.model.secrets import SecretSource
from agcon.runtimes.paths import path_of

MOST_BYTES = 2**20
LONGEST_VALUE = 32 * 1024
SHORTEST_VALUE = 6
"""Masking anything shorter would garble ordinary text, and so give the value away."""

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_VARIABLE = re.compile(r"^(?:export )?[A-Z][A-Z0-9_]*=[^=\s]", re.MULTILINE)


class SecretError(SettingsError):
    """Its message is a clause that follows the secret's name."""


def read(source: SecretSource, environment: Environment) -> str:
    """From the environment or a file, which is quick."""
    if source.env:
        if not (text := environment.get(source.env, "")).strip():
            raise SecretError(f"{source.env} is not set. Export it in the shell that runs agcon")
        return _value(os.fsencode(text), source, source.env)
    assert source.file
    path = path_of(source.file, environment)
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise SecretError(f"{path} is not a regular file")
            return _value(file.read(MOST_BYTES + 1), source, str(path))
    except OSError as error:
        raise SecretError(f"{path} cannot be read: {error.strerror}") from None


def program(source: SecretSource, environment: Environment) -> str:
    assert source.command
    name = source.command[0]
    folders = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(environment)))
    if found := shutil.which(path_of(name, environment), path=folders):
        return found
    raise SecretError(f"'{name}' is not {'an executable file' if '/' in name else 'on PATH'}")


async def run(source: SecretSource, environment: Environment) -> str:
    """From a command. It gets no input, no terminal and no shell."""
    assert source.command
    name = f"'{source.command[0]}'"
    try:
        child = await asyncio.create_subprocess_exec(
            program(source, environment),
            *source.command[1:],
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=DEVNULL,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        raise SecretError(f"{name} cannot be started: {error.strerror}") from None
    assert child.stdout
    try:
        async with asyncio.timeout(source.timeout_s):
            try:
                await child.stdout.readexactly(MOST_BYTES + 1)
            except asyncio.IncompleteReadError as whole:
                data = whole.partial
            else:
                raise SecretError(f"{name} gives over {MOST_BYTES // 2**20} MB")
            status = await child.wait()
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        with contextlib.suppress(TimeoutError):
            await within(child.communicate(), 1)
        if isinstance(error, TimeoutError):
            waited = f"{name} gave nothing in {source.timeout_s:g} s"
            raise SecretError(f"{waited}. It has no terminal to ask on: unlock it first") from None
        raise
    if status:
        raise SecretError(f"{name} ended with status {status}. Run it yourself to see why")
    return _value(data, source, name)


def _value(data: bytes, source: SecretSource, origin: str) -> str:
    if len(data) > MOST_BYTES:
        raise SecretError(f"{origin} holds over {MOST_BYTES // 2**20} MB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SecretError(f"{origin} does not give UTF-8 text") from None
    if source.field:
        value = _field(text, source.field, origin)
    elif source.multiline:
        value = text
    else:
        if text.startswith("-----BEGIN") or _JSON.match(text) or len(_VARIABLE.findall(text)) > 1:
            raise SecretError(f"{origin} gives a document. Set multiline = true, or name a field")
        value = re.split(r"[\r\n]", text, maxsplit=1)[0].strip()
    if re.search("[\0\ud800-\udfff]", value):
        raise SecretError(f"{origin} does not give UTF-8 text")
    if not value.strip():
        raise SecretError(f"{origin} gives an empty value")
    if len(value.strip()) < SHORTEST_VALUE:
        raise SecretError(f"{origin} gives under {SHORTEST_VALUE} characters, too few to mask")
    if len(value) > LONGEST_VALUE:
        raise SecretError(f"{origin} gives a value of over {LONGEST_VALUE:,} characters")
    return value


def _field(text: str, field: str, origin: str) -> str:
    missing = SecretError(f"{origin} gives no text in a field '{field}'")
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        if _JSON.match(text):
            raise SecretError(f"what {origin} gives is not valid JSON") from None
        line = rf"^[ \t]*(?:export[ \t]+)?{re.escape(field)}[ \t]*[=:][ \t]*([^\r\n]*)"
        if not (values := re.findall(line, text.replace("\r", "\n"), re.MULTILINE)):
            raise missing from None
        if quoted := re.fullmatch(r"""(["'])(.*?)\1\s*(#.*)?""", values[-1]):
            return quoted[2]
        if values[-1].startswith(("'", '"')):
            raise SecretError(
                f"{origin} has a quote in '{field}' that its line never closes"
            ) from None
        return re.sub(r"\s+#.*", "", values[-1]).strip()
    for key in [field] if isinstance(found, dict) and field in found else field.split("."):
        if isinstance(found, list):
            found = {str(number): item for number, item in enumerate(found)}
        found = found.get(key) if isinstance(found, dict) else None
    if not isinstance(found, str):
        raise missing
    return found
