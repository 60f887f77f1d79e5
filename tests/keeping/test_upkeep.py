"""Deleting and searching when the disk does not oblige, on a journal with no host around it."""

import asyncio
import contextlib
import errno
import os
from pathlib import Path

import pytest

from agcon.home import Home
from agcon.host.recording.journal import Caller, Household, Live
from agcon.host.service import Service
from agcon.model import events as ev
from agcon.model.base import new_conversation_id
from agcon.model.errors import StoreError
from agcon.model.values import Workspace
from agcon.protocol import commands as c
from agcon.store import log
from agcon.store.database import Database
from agcon.store.search import index
from tests.keeping.scenes import files_with

CALLER = Caller("test", {})


@contextlib.asynccontextmanager
async def serving():
    (home := Home.locate()).prepare()
    service = Service(home)
    await service.journal.open()
    writing = asyncio.create_task(service.journal.write_forever())
    try:
        yield service
    finally:
        await service.wind_down()
        writing.cancel()
        await service.journal.close()


def noted(service, *texts):
    """A conversation with a private workspace, and a file there for each text."""
    live = Live(service.journal, Household(), new_conversation_id())
    (folder := service.home.private_workspace(live.id)).mkdir(parents=True)
    workspace = Workspace(kind="private", path=str(folder))
    service.journal.create(live, ev.ConversationCreated(agent="a", title="t", workspace=workspace))
    for text in texts:
        live.commit(ev.Noted(text=text))
        (folder / text).write_text(text)
    return live, folder


async def test_a_file_that_will_not_go_is_named_and_holds_up_nothing_else(monkeypatch, word):
    unlink = Path.unlink

    def unless_roots(path, **options):
        if path.name == "roots":
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
        unlink(path, **options)

    async with serving() as service:
        stuck, folder = noted(service, "roots", word)
        (second, _), (third, _) = noted(service, f"{word}2"), noted(service)

        def delete(live):
            return service.keeper.answer(c.Delete(conversation=live.id), CALLER)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "unlink", unless_roots)
            with pytest.raises(StoreError, match=f"Cannot remove {folder}/roots: Permission"):
                await delete(stuck)
            await delete(second)
        assert [path.name for path in folder.iterdir()] == ["roots"]
        await delete(third)

        assert not folder.exists()
    assert files_with(service.home, word) == []


async def test_a_damaged_log_is_named_with_what_to_do(tmp_path):
    (tmp_path / "log.sqlite").write_text("not a database, " * 100)

    with pytest.raises(StoreError, match=r"file is not a database\. `agcon host salvage`"):
        await (database := Database(tmp_path / "log.sqlite")).run(log.head)
    await database.close()


async def test_a_search_says_how_far_the_index_is_and_finds_it_all_in_the_end(monkeypatch):
    monkeypatch.setattr(index, "BATCH_RECORDS", 1)
    async with serving() as service:
        live, _ = noted(service, "one", "two", "needle")
        query = c.Search(text="needle", patience_s=0)

        answers = [await service.keeper.answer(query, CALLER) for _ in range(4)]

    assert [answer.indexed for answer in answers] == [0.25, 0.5, 0.75, None]
    assert [hit.conversation for answer in answers for hit in answer.hits] == [live.id]
