"""Copying the files that a server lists, whatever it calls them."""

import pytest

from agcon.host.workspace import copies
from agcon.host.workspace.copies import Copy
from agcon.model.errors import AgconError
from agcon.runtimes.shelf import ServedFile, Shelf


class Listed(Shelf):
    def __init__(self, files):
        self.files, self.fetched = files, []

    async def listing(self):
        return [ServedFile(path, version=str(data)) for path, data in self.files.items()]

    async def read(self, file):
        self.fetched.append(file.path)
        if isinstance(data := self.files[file.path], Exception):
            raise data
        yield data.encode()


def held(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != "ledger.json")
    return {str(path.relative_to(folder / "copy/files")): path.read_text() for path in found}


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path / "copy")


@pytest.mark.parametrize("name", ["../up", "a/../../up", "", "/", "a\0b", "é" * 200, "a/" * 40])
async def test_a_name_that_could_lead_astray_costs_only_its_file(tmp_path, copy, name):
    problem = await copy.update(Listed({name: "bad", "/top/./good": "ok"}))

    assert held(tmp_path) == {"top/good": "ok"}
    assert problem.startswith("1 file on the server could not be copied.")


async def test_only_what_changed_is_fetched_even_after_a_restart(tmp_path, copy):
    await copy.update(Listed({"same": "1", "edited": "1", "was/folder": "1"}))
    shelf = Listed({"same": "1", "edited": "2", "was": "file"})

    assert await Copy(tmp_path / "copy").update(shelf) is None

    assert shelf.fetched == ["edited", "was"]
    assert held(tmp_path) == shelf.files


async def test_a_file_that_fails_keeps_its_last_copy_and_is_tried_again(tmp_path, copy):
    await copy.update(Listed({"a": "1"}))

    problem = await copy.update(Listed({"a": AgconError("It is gone."), "b": "2", "b/c": "3"}))

    assert problem == "2 files on the server could not be copied. a: It is gone."
    assert held(tmp_path) == {"a": "1", "b": "2"}


@pytest.mark.parametrize(
    ("bound", "limit", "kept"),
    [("MOST_FILES", 2, "ab"), ("FILE_BYTES", 3, "ac"), ("TOTAL_BYTES", 5, "ab")],
)
async def test_the_copy_is_bounded(tmp_path, copy, monkeypatch, bound, limit, kept):
    monkeypatch.setattr(copies, bound, limit)
    shelf = Listed({"a": "1", "b": "2222", "c": "3"})

    problems = [await copy.update(shelf) for _ in range(2)]

    assert sorted(held(tmp_path)) == list(kept)
    assert all("1 file" in problem for problem in problems)
    assert shelf.fetched.count("b") == 1
