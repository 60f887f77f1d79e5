import pytest

from agcon.model import events as ev
from agcon.model.errors import NotFoundError
from agcon.model.values import FileDiff, ToolCall, ToolResult
from agcon.protocol import files as f


async def test_calls_and_files_are_linked_both_ways(bench):
    places = (bench.root / "a", "../elsewhere")
    diffs = [FileDiff(path=str(place), patch="", added=1, removed=0) for place in places]
    bench.write("old")
    bench.begin()
    async with bench.run():
        async with bench.call("write_file", diffs=diffs) as edit:
            bench.write("a", "1\n")
        async with bench.call() as command:
            bench.write("a", "2\n")
            bench.write("b")
            (bench.root / "old").unlink()
        async with bench.call() as idle:
            pass
    bench.end()
    async with bench.turn() as later:
        bench.write("a", "3\n")

    files = [await bench.ask(f.ListCallFiles, call=call) for call in (edit, command, idle)]
    calls = (await bench.ask(f.ListFileCalls, path="a")).calls

    assert [(one.paths, one.inferred) for one in files] == [
        (("a",), False),
        (("a", "b", "old"), True),
        ((), True),
    ]
    assert [(one.call, one.turn, one.inferred) for one in calls] == [
        (edit, 1, False),
        (command, 1, True),
        (later, 2, True),
    ]
    assert len((await bench.ask(f.ListFileCalls, path="a", turn=2)).calls) == 1


async def test_a_childs_work_belongs_to_its_parents_turn(bench):
    bench.begin()
    delegate = ev.ToolProposed(call=ToolCall(name="delegate", arguments={}, owned=True))
    async with bench.run():
        child = bench.another(bench.root, parent=bench, call=delegate.id)
        bench.live.commit(delegate, ev.ToolStarted(id=delegate.id, child=child.live.id))
    async with child.turn() as command:
        child.write("a")
    bench.live.commit(ev.ToolEnded(id=delegate.id, result=ToolResult(outcome="ok")))
    bench.end()

    (call,) = (await bench.ask(f.ListFileCalls, path="a")).calls

    assert await bench.marks(1) == await child.marks(1) == {"a": "added"}
    assert (call.call, call.conversation) == (command, child.live.id)
    assert (await bench.ask(f.ListCallFiles, call=delegate.id)).paths == ("a",)
    assert (await bench.ask(f.PlanRestore, path="a", turn=1)).conflict is None


async def test_another_conversations_call_is_not_found(bench, outside):
    async with bench.another(outside).turn() as call:
        (outside / "new").touch()

    with pytest.raises(NotFoundError, match="has no tool call"):
        await bench.ask(f.ListCallFiles, call=call)
