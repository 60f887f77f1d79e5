"""Skills and AGENTS.md."""

import os

import pytest

from tests.tools.shed import BUILTIN

SKILL = "---\nname: restart\ndescription: Restart a café's service.\n---\n\nDrain it first.\n"


def write(folder, text=SKILL, name="SKILL.md"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


@pytest.fixture
def named(shed):
    shed.configure(agent=BUILTIN | {"skills": ["skills"]})
    return shed.folder / "skills"


async def test_a_skill_is_offered_by_name_and_read_on_demand(shed, named):
    write(write(named / "one") / "notes", "Port 80.", "ports.md")
    write(shed.workspace / ".agents/skills/local", "---\ndescription: Here.\n---\nHi.")

    async with shed.resolved() as box:
        whole = await shed.use("read_skill", box, name="restart")
        part = await shed.use("read_skill", box, name="restart", file="notes/ports.md")
        unknown = await shed.use("read_skill", box, name="other")

    offer = box.specs["read_skill"]
    assert offer.description.endswith("- restart: Restart a café's service.\n- local: Here.")
    assert offer.read_only
    assert whole.output == f"Drain it first.\n\n[Its other files, in {named}/one: notes/ports.md]"
    assert (part.output, unknown.outcome) == ("Port 80.", "error")


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("\ufeff" + SKILL.replace("\n", "\r\n"), "Restart a café's service."),
        ("\n--- \nname: restart\ndescription: >\n  Two\n  lines\n---", "Two lines"),
        ("---\nname: 'restart'\ndescription: Use when: it hangs\n---\n", "Use when: it hangs"),
        ("---\nname: restart\ndescription: 'Fix #12' # A remark.\n---\n", "Fix #12"),
        ("---\nname: restart\nmetadata:\n  a: [1]\ndescription: no\n---\n", "no"),
    ],
    ids=range(5),
)
async def test_a_header_is_read_as_people_write_it(shed, named, text, description):
    write(named, text)

    async with shed.resolved() as box:
        assert box.guidance.skills["restart"].description == description


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("# Restart\n", "has to begin with a name and a description"),
        ("---\nname: x\n---\n", "has no `description:`"),
        ("---\ndescription: [a\n  b: {\n---\n", "has a header that is not YAML"),
        (SKILL.encode("utf-16"), "is not UTF-8 text"),
    ],
    ids=range(4),
)
async def test_a_broken_skill_stops_the_run_if_it_is_named_and_else_warns(
    shed, named, text, complaint
):
    write(named / "one", text)
    assert f"one/SKILL.md {complaint}" in await shed.refusal()

    shed.configure()
    write(shed.workspace / ".agents/skills/one", text)
    async with shed.resolved() as box:
        assert (box.specs, complaint in box.guidance.warnings[0]) == ({}, True)


async def test_a_missing_folder_and_a_repeated_name_stop_the_run(shed, named):
    assert "No such file or directory" in await shed.refusal()
    write(named / "one"), write(named / "two")
    assert "are both named 'restart'" in await shed.refusal()


@pytest.mark.parametrize("file", ["../../config.toml", "link", "pipe", "ABSOLUTE"])
async def test_a_skill_serves_only_its_own_regular_files(shed, named, file):
    (write(named / "one") / "link").symlink_to(shed.file.path)
    os.mkfifo(named / "one/pipe")

    file = file.replace("ABSOLUTE", str(shed.file.path))
    result = await shed.use("read_skill", name="restart", file=file)

    assert result.outcome == "error"
    assert "ollama" not in result.output


@pytest.mark.parametrize("target", ["../elsewhere/SKILL.md", "token.txt"])
async def test_links_in_the_workspace_lead_neither_out_of_it_nor_to_a_secret(shed, target):
    shed.configure()
    write(shed.folder / "elsewhere"), write(shed.workspace, name="token.txt")
    (shed.workspace / "AGENTS.md").symlink_to(target)
    (skill := shed.workspace / ".agents/skills/one").mkdir(parents=True)
    (skill / "SKILL.md").symlink_to(shed.workspace / target)

    async with shed.resolved() as box:
        assert (box.guidance.instructions, box.specs, len(box.guidance.warnings)) == ("", {}, 2)


async def test_a_long_agents_md_is_cut_and_both_sides_are_told(shed):
    shed.configure()
    write(shed.workspace, "x" * 40_000, "CLAUDE.md")
    (shed.workspace / "AGENTS.md").symlink_to("CLAUDE.md")

    async with shed.resolved() as box:
        assert (
            box.guidance.instructions == "x" * 32_000 + "\n[Cut here. Read the file for the rest.]"
        )
        assert "only the first 32,000 characters" in box.guidance.warnings[0]
