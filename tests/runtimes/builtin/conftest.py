import asyncio

import pytest

from agcon.runtimes import processes
from tests.runtimes.builtin.bench import Bench
from tests.runtimes.builtin.wires import WIRES


@pytest.fixture
async def bench(tmp_path, model):
    bench = Bench(tmp_path.resolve(), model)
    yield bench
    await processes.end_all([e.process for e in bench.events("tool_started") if e.process])
    await asyncio.sleep(0)  # Lets the loop hear of the processes that have just ended.


@pytest.fixture(params=WIRES)
def wire(request, bench):
    """Each provider in turn, with `bench` set to use it."""
    return WIRES[request.param].connect(bench)
