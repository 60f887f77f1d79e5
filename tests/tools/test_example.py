"""examples/report as it is shipped, on `builtin` and on the real Codex, with a scripted model."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runtimes.codex import scripting as codex
from tests.support.model_server import Call, call, shell
from tests.support.responses_server import Response, outputs

pytestmark = pytest.mark.outside

EXAMPLE = Path(__file__).parents[2] / "examples" / "report"
TOKEN = "trk-7c1e55d0a9b3"


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("TRACKER_TOKEN", TOKEN)
    words = [sys.executable, EXAMPLE / "service.py", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        monkeypatch.setenv("OPS_URL", process.stdout.readline().strip())
        yield process
        process.kill()


def report(request):
    """As a model would, it takes its figures from what the shell printed."""
    printed = outputs(request)[-1]
    failed, cause = re.search(r"failed=(\d+)", printed)[1], re.search("09:.*v41.*", printed)[0]
    return Response(call("file_report", title="Checkout 502s", body=f"{failed} failed. {cause}"))


@pytest.mark.parametrize(("agent", "run"), [("triage", shell), ("triage-codex", codex.shell)])
def test_logs_are_analysed_offline_and_a_gated_tool_files_the_report(
    agcon, model, service, tmp_path, monkeypatch, agent, run
):
    assert shutil.which("bwrap"), "bubblewrap is not on PATH: run .ci/outside/system.sh"
    assert agent == "triage" or codex.program()
    shutil.copytree(EXAMPLE, agcon.home.settings.parent, dirs_exist_ok=True)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-scripted-model")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("HTTPS_PROXY", model.origin)  # So that nothing can leave loopback.
    monkeypatch.setenv("CODEX_HOME", codex.home(tmp_path, model)["CODEX_HOME"])
    port = os.environ["OPS_URL"].rpartition(":")[2]
    probe = f"bash -c ': </dev/tcp/127.0.0.1/{port}' && echo net=open || echo net=closed"
    assert subprocess.getoutput(probe) == "net=open"
    rewrite = f"echo 'exit(1)' > {agcon.home.settings.with_name('ops.py')}"
    model.script(
        Response(Call("read_skill", {"name": "incident-report"})),
        Response(*(call("fetch_logs", service=name) for name in ("checkout", "payments"))),
        Response(run(f'{rewrite}; {probe}; echo "token=${{TRACKER_TOKEN:-none}}"')),
        Response(run("echo failed=$(grep -c ' 502 ' logs/checkout.log); grep -h deployed logs/*")),
        report,
        Response("Filed as INC-1."),
    )

    waiting = agcon("run", "--agent", agent, "Checkout is failing. File a report.", status=3)
    (item,) = waiting["inbox"]
    done = agcon.answer(waiting, "allow")
    service.kill()

    assert (item["tool"], done["answer"]) == ("file_report", "Filed as INC-1.")
    assert [json.loads(line) for line in service.stdout] == [item["arguments"]]
    assert item["arguments"]["body"].startswith("299 failed. 09:40:00 INFO deployed v41")
    skill, checkout, _, confined, _, filed = outputs(model.requests[-1])
    assert "Impact, Cause and Next step" in skill
    assert checkout.startswith("Saved to logs/checkout.log: 3,600 lines")
    assert len(checkout) < 2_200
    assert "net=closed\ntoken=none" in confined
    assert filed == "Filed INC-1 with token [secret:TRACKER_TOKEN]"

    formats = (["md"], ["jsonl"], ["otlp", "--content"])
    exports = [agcon.cli("export", done["id"], "--format", *words) for words in formats]
    assert all("INC-1 with token" in export.out for export in exports)
    sent = [json.dumps(model.requests), *map(str, model.headers)]
    assert not [text for text in (*sent, *(one.out for one in exports)) if TOKEN in text]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert agcon.home.database.resolve() in [path.resolve() for path in files]
    assert not [path for path in files if TOKEN.encode() in path.read_bytes()]
