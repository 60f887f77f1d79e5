"""The processes that hold an SDK for their workers."""

import sys

import psutil

from agcon.runtimes.guest import nurseries
from agcon.runtimes.guest.settings import Launch, Sdk
from tests.support.rig import is_alive

ENGINE = "class Engine:\n    async def prepare(self, params):\n        return {}\n"


async def test_only_a_few_are_kept_idle_and_none_with_a_worker_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(nurseries, "IDLE_KEPT", 1)
    (tmp_path / "bare_engine.py").write_text(ENGINE)
    kept, parents = nurseries.Nurseries(Sdk("pytest", "0", "bare_engine")), []
    try:
        for number in range(4):
            variables = {"PYTHONPATH": str(tmp_path), "PATH": f"/caller{number}"}
            worker = await kept.worker(Launch("a", sys.executable, variables), {})
            parents.append(psutil.Process(worker.process.pid).parent())
            if number:
                await worker.close()
            else:
                busy = worker

        assert list(map(is_alive, parents)) == [True, False, True, True]
        await busy.close()
    finally:
        await kept.close()
