"""Which turns and tool calls changed which files. All of it blocks."""

import dataclasses

from agcon.host.workspace import paths
from agcon.host.workspace.activity import Call
from agcon.host.workspace.scope import Scope
from agcon.host.workspace.versions import Step
from agcon.model.errors import NotFoundError
from agcon.protocol import files as f

MOST_LINKS = 1_000


def turns(scope: Scope) -> f.Turns:
    calls: dict[int, list[tuple[int, Call]]] = {}
    for number, call in scope.calls:
        calls.setdefault(number, []).append((number, call))
    found = []
    for turn in scope.turns:
        own = dataclasses.replace(scope, number=turn.number, calls=calls.get(turn.number, []))
        found.append(
            f.Turn(
                execution=turn.execution,
                number=turn.number,
                prompt=turn.prompt,
                started_at=turn.started_at,
                changed_files=len(own.changes) if own.spans else None,
            )
        )
    return f.Turns(turns=tuple(found))


def files_of(scope: Scope, query: f.ListCallFiles) -> f.CallFiles:
    turn, call = next((one for one in scope.calls if one[1].id == query.call), (0, None))
    if call is None:
        raise NotFoundError(f"Conversation {query.conversation} has no tool call '{query.call}'.")
    root = scope.index.root.path
    found = set(call.edits(root))
    if not call.reported and (period := call.period(roughly=True)):
        for step, authors in scope.authors(_made(scope.index.vault.steps(root, period))).items():
            if call in authors or (call.child and call.ran_at(step.after.at)):
                found.add(step.path)
    shown = tuple(map(paths.shown, sorted(found)[:MOST_LINKS]))
    return f.CallFiles(paths=shown, turn=turn or None, inferred=not call.reported)


def calls_of(scope: Scope, query: f.ListFileCalls) -> f.FileCalls:
    path, root = paths.parsed(query.path), scope.index.root.path
    authors = scope.authors(_made(scope.index.vault.steps_of(root, path)))
    timed = {call for calls in authors.values() for call in calls}
    found = [
        f.FileCall(
            call=call.id,
            conversation=call.conversation,
            turn=turn,
            tool=call.tool,
            title=call.title,
            inferred=not call.reported,
        )
        for turn, call in scope.own_calls()
        if call in timed or (call.reported and path in call.edits(root))
    ]
    return f.FileCalls(calls=tuple(found[-MOST_LINKS:]))


def _made(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.is_change and not step.after.restored]
