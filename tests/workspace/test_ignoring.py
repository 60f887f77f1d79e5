import os
import shutil
import subprocess

import pytest

from agcon.protocol import files as f
from agcon.runtimes.scanning import walk

FILES = ["a.log", "keep.log", "a.py", "a.pyc", "build/x", "src/build/x", "src/b.log", "src/a.py"]
CASES = [
    ({".gitignore": "*.log\n!keep.log\n"}, {"a.log", "src/b.log"}),
    ({".gitignore": "/build\n"}, {"build/x"}),
    ({".gitignore": "build/\n!build/x\n"}, {"build/x", "src/build/x"}),
    ({".gitignore": "build/\n", "src/.gitignore": "!build/\n"}, {"build/x"}),
    (
        {".gitignore": "*.log\n", "src/.gitignore": "!b.log\n/a.py\n"},
        {"a.log", "keep.log", "src/a.py"},
    ),
    ({".gitignore": "*\n!*/\n!*.py\n"}, {one for one in FILES if not one.endswith(".py")}),
    ({".gitignore": "src/*\n!src/a.py\n"}, {"src/build/x", "src/b.log"}),
    ({".gitignore": "**/build/x\n*.py[cod]\n"}, {"build/x", "src/build/x", "a.pyc"}),
    ({".gitignore": "[[:alpha:]].l?g\n"}, {"a.log", "src/b.log"}),
    ({".gitignore": "src/**/x\n[!a-b]*e*.log\n[a.py\n"}, {"src/build/x", "keep.log"}),
    ({".gitignore": "x/\n\\a.py\n" + "*a" * 30 + "b\n", "a" * 200: ""}, {"a.py", "src/a.py"}),
    ({".gitignore": "src/**\n"}, {"src/build/x", "src/b.log", "src/a.py"}),
    ({".gitignore": "\ufeffa.log  \r\n# a.py\r\n\\\r\n[z-a]\r\n!\r\n"}, {"a.log"}),
    ({".git/info/exclude": "*.log\n", ".gitignore": "!keep.log\n"}, {"a.log", "src/b.log"}),
]


@pytest.mark.parametrize(("rules", "hidden"), CASES)
async def test_the_tree_and_the_search_tool_hide_the_same_files(bench, rules, hidden):
    for path, text in (dict.fromkeys(FILES, "") | rules).items():
        bench.write(path, text)

    indexed = {one.path for one in (await bench.ask(f.FindFiles, text="")).files}

    assert set(FILES) - indexed == hidden
    assert {path for path, _ in walk(bench.root)} == indexed


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(("rules", "hidden"), CASES)
async def test_git_hides_them_too(bench, rules, hidden):
    subprocess.run(["git", "init", "-q", bench.root], check=True)
    for path, text in (dict.fromkeys(FILES, "") | rules).items():
        bench.write(path, text)

    command = ["git", "ls-files", "--others", "--exclude-standard"]
    listed = subprocess.check_output(command, cwd=bench.root, text=True).split()

    assert set(FILES) - set(listed) == hidden


async def test_dot_ignore_outranks_gitignore(bench):
    for path, text in {".gitignore": "a\n", ".ignore": "!a\nb\n", "a": "", "b": ""}.items():
        bench.write(path, text)

    assert await bench.names() == [".gitignore", ".ignore", "a"]


async def test_a_folder_of_a_repository_follows_the_rules_above_it(bench):
    bench.write(".git/info/exclude", "*.tmp\n")
    bench.write(".gitignore", "/app/out\nscratch/\n")
    for path in ("app/out/x", "app/a.tmp", "app/a.py", "scratch/a.tmp"):
        bench.write(path)

    assert await bench.another(bench.root / "app").names() == ["a.py"]
    assert await bench.another(bench.root / "scratch").names() == ["a.tmp"]


async def test_an_ignore_file_that_is_a_pipe_or_a_link_is_passed_over(bench, outside):
    os.mkfifo(bench.root / ".gitignore")
    (outside / "rules").write_text("a\n")
    (bench.root / ".ignore").symlink_to(outside / "rules")
    bench.write("a")

    assert await bench.names() == [".gitignore", ".ignore", "a"]


async def test_a_file_that_becomes_ignored_is_not_deleted(bench):
    bench.write("out/deep/a")
    bench.write("a.log")

    async with bench.turn():
        bench.write(".gitignore", "out/\n*.log\n")

    assert await bench.marks() == {".gitignore": "added"}


async def test_a_file_that_stops_being_ignored_is_not_added(bench):
    bench.write(".gitignore", "out/\n*.log\n")
    for path in ("out/deep/a", "a.log", "b.log"):
        bench.write(path)

    async with bench.turn():
        bench.write(".gitignore", "")
        bench.write("b.log", "changed\n")

    changes = await bench.changes(1)
    assert await bench.marks(1) == {".gitignore": "modified", "b.log": "modified"}
    assert changes["b.log"].note.startswith("No baseline: it was ignored")
    assert not changes["b.log"].restorable
