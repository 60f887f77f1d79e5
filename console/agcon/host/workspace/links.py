"""Which turns and tool calls changed which files. All of it blocks."""

import dataclasses

from agcon.host.workspace import paths
from agcon.host.workspace.activity import REPORT_SECONDS, Call
from agcon.host.workspace.scope import Scope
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
    if not call.reported:
        start, end = call.proposed_at - REPORT_SECONDS, call.ended_at
        rivals = [one for _, one in scope.calls if one.proposed_at <= end and one.ended_at >= start]
        for step in scope.index.vault.steps(root, (start, end)):
            if not step.is_change or step.after.restored:
                continue
            if call.child:
                if call.ran_at(step.after.at, roughly=False):
                    found.add(step.path)
            elif any(author is call for author in scope.authors(step, rivals)):
                found.add(step.path)
    shown = tuple(map(paths.shown, sorted(found)[:MOST_LINKS]))
    return f.CallFiles(paths=shown, turn=turn or None, inferred=not call.reported)


def calls_of(scope: Scope, query: f.ListFileCalls) -> f.FileCalls:
    path, root = paths.parsed(query.path), scope.index.root.path
    own = scope.own_calls()
    calls = [call for _, call in own]
    steps = scope.index.vault.steps_of(root, path)[-MOST_LINKS:]
    timed = {
        call.id
        for step in steps
        if step.is_change and not step.after.restored
        for call in scope.authors(step, calls)
    }
    found = [
        f.FileCall(
            call=call.id,
            conversation=call.conversation,
            turn=turn,
            tool=call.tool,
            title=call.title,
            inferred=not call.reported,
        )
        for turn, call in own
        if call.id in timed or path in call.edits(root)
    ]
    return f.FileCalls(calls=tuple(found[-MOST_LINKS:]))
