"""What keeps the suite usable by others, and its pages true."""

import ast
from pathlib import Path

import agcon_conformance
import capability_table
from agcon.sdk import Capabilities
from agcon_conformance.scenarios import SCENARIOS

ROOT = capability_table.ROOT
PUBLIC = "Call Gate ModelServer Part Refusal Reply Response Step Stream Subject Suite"
SUBJECT = "agent aside close environment handoff model_name processes refusal reply revive shell"


def test_the_public_names_are_these():
    members = [name for name in vars(agcon_conformance.Subject) if not name.startswith("_")]

    assert agcon_conformance.__all__ == PUBLIC.split()
    assert sorted(members) == SUBJECT.split()


def test_the_suite_and_the_example_use_only_the_sdk():
    package = Path(agcon_conformance.__file__).parent
    used = set()
    for path in [*package.rglob("*.py"), ROOT / "examples" / "tiny" / "agcon_tiny.py"]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                used |= {tuple((prefix + name.name).split(".")[:2]) for name in node.names}

    assert {parts for parts in used if parts[0] == "agcon"} == {("agcon", "sdk")}


def test_every_runtime_has_a_subject():
    files = [f"test_{name.replace('-', '_')}.py" for name in capability_table.runtimes()]

    assert [name for name in files if not Path(__file__).with_name(name).exists()] == []


def test_the_capability_table_is_current():
    written = capability_table.PAGE.read_text(encoding="utf-8")

    assert written == capability_table.current_page(), "Run python conformance/capability_table.py"


def test_the_table_shows_what_is_declared():
    can = Capabilities(steers=True, caps=frozenset({"usd"}), resume_warning="It runs a | b again.")

    lines = list(capability_table.tables({"able": can, "plain": Capabilities()}))

    assert "| `steers` | yes | no |\n" in lines
    assert "| `caps` | usd, working_time | working_time |\n" in lines
    assert lines[-1] == "| `able` | Before a resume | It runs a \\| b again. |\n"


def test_every_scenario_is_documented():
    page = (ROOT / "docs" / "conformance.md").read_text(encoding="utf-8")

    assert [one.__name__ for one in SCENARIOS if f"`{one.__name__}`" not in page] == []
