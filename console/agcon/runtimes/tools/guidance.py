"""Skills and `AGENTS.md`: what folders have to tell an agent. All of it blocks."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agcon.model.base import JsonObject
from agcon.model.errors import SettingsError, suggest
from agcon.model.text import one_line, well_formed
from agcon.model.tools import ToolSpec
from agcon.runtimes.secrets import known
from agcon.runtimes.tools.scope import Scope
from agcon.runtimes.tools.templates import ArgumentError

READ_SKILL = "read_skill"
WORKSPACE_SKILLS = ".agents/skills"
RULES_CHARACTERS = 32_000
SKILL_CHARACTERS = 1_000_000
DESCRIPTION_CHARACTERS = 1_024
FILES_LISTED = 100

_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    folder: Path
    bounds: Path | None
    """The workspace, for a skill in it. An agent can make links there, and they must stay in it."""


@dataclass
class Guidance:
    scope: Scope
    skills: dict[str, Skill] = field(default_factory=dict)
    instructions: str = ""
    warnings: list[str] = field(default_factory=list)

    def add_named(self, folders: Sequence[Path]) -> None:
        """Skills that the settings name. Raises `SettingsError` unless all of them can be had."""
        for folder in folders:
            try:
                if not (found := _skill_folders(folder)):
                    raise ValueError("it holds no SKILL.md, and nor does any folder in it")
                for one in found:
                    workspace = self.scope.workspace
                    self._add(one, workspace if one.is_relative_to(workspace) else None)
            except (OSError, ValueError) as error:
                raise SettingsError(f"The skills in {folder}: {_why(error)}.") from None

    def add_workspace(self) -> None:
        """A broken file here only warns: the workspace may be someone else's."""
        workspace = self.scope.workspace
        try:
            self.instructions = self._rules(workspace)
        except (OSError, ValueError) as error:
            self.warnings.append(f"AGENTS.md is not in force: {_why(error)}.")
        try:
            folders = _skill_folders(workspace / WORKSPACE_SKILLS)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            self.warnings.append(f"{WORKSPACE_SKILLS} is left out: {_why(error)}.")
            return
        for folder in folders:
            try:
                self._add(folder, workspace)
            except (OSError, ValueError) as error:
                self.warnings.append(f"A skill is left out: {_why(error)}.")

    def spec(self) -> ToolSpec:
        offers = "\n".join(f"- {one.name}: {one.description}" for one in self.skills.values())
        file = "One of the skill's other files. Leave it out to get the instructions."
        return ToolSpec(
            name=READ_SKILL,
            call_ref="skills.read",
            origin="skills",
            description=f"Read a skill before doing a task that it covers.\n{offers}",
            input_schema={
                "type": "object",
                "properties": {
                    "name": {"type": "string", "enum": [*self.skills]},
                    "file": {"type": "string", "description": file},
                },
                "required": ["name"],
                "additionalProperties": False,
            },
            read_only=True,
        )

    def read(self, arguments: JsonObject) -> str:
        skill, file = self.skills[str(arguments["name"])], arguments.get("file")
        try:
            folder = _within(skill.folder, skill.bounds)
            others = list(itertools.islice(_other_files(folder), FILES_LISTED))
            if file and not (folder / str(file)).exists():
                raise ValueError(f"it has no file {file}. {suggest(str(file), others)}".rstrip("."))
            path = _within(folder / str(file), folder) if file else folder / "SKILL.md"
            text = self._text(path, skill.bounds, SKILL_CHARACTERS)
        except (OSError, ValueError) as error:
            raise ArgumentError(f"Skill {skill.name} cannot be read: {_why(error)}") from None
        if len(text) > SKILL_CHARACTERS:
            raise ArgumentError(f"{path} is over {SKILL_CHARACTERS:,} characters long.")
        if file:
            return text
        body = text[header.end() :] if (header := _HEADER.match(text)) else text
        files = f"\n\n[Its other files, in {folder}: {', '.join(others)}]" if others else ""
        return body.strip() + well_formed(files)

    def _add(self, folder: Path, bounds: Path | None) -> None:
        path = folder / "SKILL.md"
        text = self._text(path, bounds, SKILL_CHARACTERS)
        try:
            name, description = _heading(text)
        except ValueError as error:
            raise ValueError(f"{path} {error}") from None
        skill = Skill(name or well_formed(folder.name), description, folder, bounds)
        if (first := self.skills.setdefault(skill.name, skill).folder) != folder and (
            not first.samefile(folder)
        ):
            raise ValueError(f"{first} and {folder} are both named '{skill.name}'")

    def _rules(self, workspace: Path) -> str:
        if not os.path.lexists(path := workspace / "AGENTS.md"):
            return ""
        mask = known.mask()
        text = mask.text(self._text(path, workspace, RULES_CHARACTERS + mask.longest))
        if len(text) > RULES_CHARACTERS:
            self.warnings.append(
                f"The agent is given only the first {RULES_CHARACTERS:,} characters of AGENTS.md."
            )
            text = f"{text[:RULES_CHARACTERS]}\n[Cut here. Read the file for the rest.]"
        return text.strip()

    def _text(self, path: Path, bounds: Path | None, limit: int) -> str:
        real = _within(path, bounds)
        if bounds and self.scope.is_private(real):
            raise ValueError(f"{path} is agcon's own file, or a secret's")
        return _text(real, limit)


def _heading(text: str) -> tuple[str, str]:
    """The name, if it has one, and the description."""
    import yaml

    if not (header := _HEADER.match(text)):
        raise ValueError("has to begin with a name and a description, between two lines of ---")
    try:
        # This loader leaves every value as text, so `name: 1.10` and `name: on` stay as typed.
        keys = yaml.load(header[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        # `description: Use when: …` is common, and is not YAML.
        lines = [line.partition(":") for line in header[1].splitlines() if line.strip()]
        if not all(colon and re.fullmatch(r"[\w-]+", key) for key, colon, _ in lines):
            raise ValueError(f"has a header that is not YAML: {one_line(str(error))}") from None
        keys = {key: re.sub(r"""^(["'])(.*)\1$""", r"\2", v.strip()) for key, _, v in lines}
    match keys:
        case {"description": str(description)} if description.strip():
            name = keys.get("name")
            name = one_line(name, 100) if isinstance(name, str) else ""
            return well_formed(name), well_formed(one_line(description, DESCRIPTION_CHARACTERS))
    raise ValueError("has no `description:` in its header")


def _skill_folders(folder: Path) -> list[Path]:
    if os.path.lexists(folder / "SKILL.md"):
        return [folder]
    return sorted(one for one in folder.iterdir() if os.path.lexists(one / "SKILL.md"))


def _other_files(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        names = (str(Path(parent, name).relative_to(folder)) for name in sorted(files))
        yield from (name for name in names if name != "SKILL.md")


def _within(path: Path, bounds: Path | None) -> Path:
    real = Path(os.path.realpath(path))
    if bounds and not real.is_relative_to(os.path.realpath(bounds)):
        raise ValueError(f"{path} leads out of {bounds}")
    return real


def _text(path: Path, limit: int) -> str:
    """One character more than the limit, if it has that many."""
    if not path.is_file():  # Opening a pipe could block for good.
        raise ValueError(f"{path} is not a regular file")
    try:
        with path.open(encoding="utf-8-sig") as file:
            if "\0" not in (text := file.read(limit + 1)):
                return text
    except UnicodeDecodeError:
        pass
    raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8")


def _why(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return well_formed(f"{error.filename}: {error.strerror}")
    return well_formed(str(error))
