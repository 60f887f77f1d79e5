"""Replying to the questions about files. All of it blocks."""

import base64
import os

from agcon.host.workspace import links, listings, paths, restoring
from agcon.host.workspace.patches import Patches
from agcon.host.workspace.root import Root, version_of
from agcon.host.workspace.scope import Scope
from agcon.host.workspace.searching import search
from agcon.host.workspace.windows import Text
from agcon.model.base import Frozen
from agcon.model.errors import ConflictError, NotFoundError
from agcon.protocol import files as f
from agcon.runtimes.secrets import known

ELSEWHERE = "This agent's files are not on this host."


def read(root: Root, query: f.Reading) -> Frozen:
    """These need no index, so they never wait for one."""
    path = paths.parsed(query.path)
    with root.reading(path) as file:
        match query:
            case f.ReadFile(start=start, end=end, length=length, align=align):
                return Text(file).window(paths.shown(path), start, end, length, align=align)
            case f.SearchFile():
                return search(Text(file), query)
            case f.ReadBytes():
                size = os.fstat(file.fileno()).st_size
                data = os.pread(file.fileno(), query.length, min(query.start, size))
                if known.mask() and Text(file).read(query.start, query.start + len(data)) != data:
                    raise ConflictError(
                        f"{paths.shown(path)} holds a secret, or is being written to, so agcon "
                        "gives no exact copy. Read it masked, or copy it on the host."
                    )
                version = version_of(os.fstat(file.fileno()))
                return f.Chunk(base64=base64.b64encode(data).decode(), size=size, version=version)


def report(scope: Scope, patches: Patches, query: f.FileQuery) -> Frozen:
    match query:
        case f.ListDirectory():
            return listings.directory(scope, query)
        case f.ListChanges():
            return listings.changed(scope, patches, query)
        case f.ShowDiff():
            return listings.diff(scope, patches, query)
        case f.FindFiles():
            return listings.found(scope, query)
        case f.ListCallFiles():
            return links.files_of(scope, query)
        case f.ListFileCalls():
            return links.calls_of(scope, query)
        case f.PlanRestore():
            plan = restoring.plan(scope, query.path)
            return f.RestorePlan(
                path=paths.shown(plan.step.path),
                action=plan.action,
                patch=None if plan.action == "nothing" else patches.patch(scope.index, plan.step),
                conflict=plan.conflict,
                version=plan.version,
            )
    return links.turns(scope)


def without_files(query: f.FileQuery) -> Frozen:
    """A list is empty and says why. Anything about one file is refused."""
    if isinstance(query, f.Reading | f.PlanRestore):
        raise NotFoundError(ELSEWHERE)
    return query.result_type().model_validate({"problem": ELSEWHERE})
