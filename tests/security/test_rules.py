import pytest

from agcon.model.grants import Grant
from agcon.model.rules import Rules
from agcon.model.tools import ToolSpec
from agcon.model.values import ToolCall, Workspace
from agcon.runtimes.ruling import Ruling


@pytest.fixture
def judge(tmp_path):
    root = tmp_path.resolve() / "work"
    (root / "notes").mkdir(parents=True)
    (root / "notes" / "keys").symlink_to("../private")
    (root / "notes" / "out").symlink_to(tmp_path)

    def effect(rules, tool="t", *, owned=True, **arguments):
        place, home = Workspace(kind="directory", path=str(root)), {"HOME": str(root.parent)}
        verdict = Ruling(Rules(**rules), place, home).of(
            ToolCall(name=tool, arguments=arguments, owned=owned)
        )
        return verdict and verdict.effect

    return effect


def rule(pattern, **more):
    return [{"tool": "t", "pattern": pattern, **more}]


@pytest.mark.parametrize(
    "command",
    [
        "kubectl get x; rm -rf y",
        "kubectl get x && rm y",
        "kubectl get x & rm y",
        "kubectl get x | sh",
        "kubectl get $(rm y)",
        "kubectl get `rm y`",
        "kubectl get <(rm y)",
        "kubectl get x > y",
        "kubectl get x\nrm y",
        "kubectl get 'x; rm y'",
        "PATH=. kubectl get x",
        "./kubectl get x",
        "kubectl delete x",
        ["kubectl get x", "kubectl get y"],
    ],
)
def test_an_allowed_pattern_lets_one_plain_command_through_and_no_more(judge, command):
    rules = {"allow": rule("kubectl get *")}

    assert judge(rules, command="kubectl get pods -n 'a b'") == "allow"
    assert judge(rules, command=command) is None


@pytest.mark.parametrize(
    "command",
    [
        "kubectl delete x",
        "kubectl delete",
        "  kubectl \t delete  x",
        "ls; kubectl delete x",
        "ls|kubectl delete x",
        "echo $(kubectl delete x)",
        "echo `kubectl delete x`",
        "ls\nkubectl delete x",
        "A=1 sudo /usr/bin/kubectl delete x",
        "sh -c 'kubectl delete x'",
        "'kubectl' de\"le\"te x",
        "\\kubectl \\\ndelete x",
        "kubectl 2>/dev/null delete x",
        "if true; then kubectl delete x; fi",
    ],
)
def test_a_denied_command_is_found_wherever_it_stands(judge, command):
    rules = {"deny": rule("kubectl delete *"), "allow": ["*"]}

    assert judge(rules, command=command) == "deny"
    assert judge(rules, command="mykubectl delete x; kubectl get deleted") == "allow"


def test_deny_outranks_ask_and_ask_outranks_allow(judge):
    rules = {"allow": ["t*"], "ask": rule("git *"), "deny": rule("git push *")}

    effects = [judge(rules, command=command) for command in ("ls", "git log", "git push -f")]

    assert effects == ["allow", "ask", "deny"]
    assert judge(rules, "other", command="git push -f") is None
    assert judge({"deny": ["*"]}, "ask_operator") is None


@pytest.mark.parametrize(
    "path",
    [
        "private/a",
        "./x/../private//a",
        "notes/keys/a",
        "~/work/private/b/c",
        "PRIVATE/a",
        "private",
    ],
)
def test_a_denied_path_is_denied_by_every_name(judge, path):
    for pattern in ("private/*", "./private/", "~/work/private/**", "private"):
        assert judge({"deny": rule(pattern)}, path=path) == "deny", pattern
    assert judge({"deny": rule("private/*")}, paths=["a", path]) == "deny"
    assert judge({"deny": rule("private/*")}, path="privateer") is None


def test_an_allowed_path_is_judged_by_where_it_leads(judge):
    notes = {"allow": rule("notes/*")}

    assert judge(notes, path="./notes/a.md") == judge(notes, path="~/work/notes/a") == "allow"
    for path in ("notes/../a", "notes/keys/a", "notes/out/a", "notes", "@notes/a"):
        assert judge(notes, path=path) is None, path
    assert judge(notes, paths=["notes/a", "b"]) is None
    assert judge({"allow": rule("*.md")}, path="/srv/a.md") is None
    assert judge({"allow": rule("~/*.md")}, path="notes/out/a.md") == "allow"


def test_a_rule_can_name_the_argument_of_any_tool(judge):
    rules = {"allow": rule("stag*", argument="to"), "deny": rule("prod*", argument="to")}

    assert judge(rules, to="staging", note="production") == "allow"
    assert judge(rules, to=["staging", " Production"]) == "deny"
    assert judge(rules, to="staging; x") is judge(rules, note="staging") is None
    assert judge({"deny": rule("*drop table*")}, sql={"text": "DROP TABLE x"}) == "deny"
    assert judge({"allow": rule("select *")}, sql="select 1") is None


def test_another_programs_call_asks_if_it_hides_its_subject_or_wants_more(judge):
    assert judge({"deny": rule("rm *"), "allow": ["t"]}, owned=False, title="Run it") == "ask"
    assert judge({"allow": rule("ls *")}, owned=False, command="ls x", network={}) is None


def test_a_grant_is_for_its_exact_arguments_and_is_shown_in_full():
    grant = Grant(tool="t", arguments={"n": 1, "text": "a\u202eb"})

    assert grant.covers("t", {"text": "a\u202eb", "n": 1})
    assert not grant.covers("t", {"text": "a\u202eb", "n": True})
    assert grant.in_words() == 't with exactly {"n": 1, "text": "a\\u202eb"}'
    assert Grant.model_validate_json(grant.model_dump_json()).id == grant.id


@pytest.mark.parametrize("arguments", [{}, {"to": None}])
def test_an_argument_that_is_left_out_is_judged_by_its_default(arguments):
    schema = {"properties": {"to": {"type": "string", "default": "production"}}}
    spec = ToolSpec(name="t", call_ref="t", origin="command", description="", input_schema=schema)
    rules = Rules(deny=rule("prod*", argument="to"))
    ruling = Ruling(rules, Workspace(kind="directory", path="/work"), {}, [spec])

    assert ruling.of(ToolCall(name="t", arguments=arguments, owned=True)).effect == "deny"
    assert ruling.of(ToolCall(name="t", arguments={"to": "staging"}, owned=True)) is None


def test_a_grants_pattern_reaches_no_further_than_a_rule(tmp_path):
    (root := tmp_path.resolve() / "work").mkdir()
    (root / "out").symlink_to(tmp_path)
    ruling = Ruling(Rules(), Workspace(kind="directory", path=str(root)), {"HOME": str(tmp_path)})

    def covers(pattern, **arguments):
        grant = Grant(tool="t", arguments={"path": "/the/first.md"}, pattern=pattern)
        return ruling.grants(grant, ToolCall(name="t", arguments=arguments))

    assert covers("*.md", path="notes/a.md")
    assert covers("*.md", path="/the/first.md")
    assert covers("ls *", command="ls x")
    assert not any(covers("*.md", path=path) for path in ("out/a.md", "/srv/a.md", "~/a.md"))
    assert not covers("ls *", command="ls x", network={"host": "example.com"})
    assert not covers(None, path="notes/a.md")
