"""An export with odd values in it is refused by its line, or else is imported and can be read."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.inputs.test_odd_frames import require_readable
from tests.keeping.scenes import exported, saved
from tests.keeping.test_exports import from_elsewhere
from tests.support.fuzzing import examples, odd_values, places_in, replaced
from tests.support.model_server import Reply, call

pytestmark = pytest.mark.shared_host


@pytest.fixture
def lines(agcon, model):
    agcon.configure(a={"handoffs": ["b"], "handoff_approval": "auto"}, b={})
    model.script(
        Reply("Writing.", call("write_file", path="a", content="b")),
        Reply(call("delegate", target="b", task="help")),
        Reply("The child's."),
        Reply("The parent's."),
    )
    source = agcon.answer(agcon("run", "go", status=3), "always")["id"]
    agcon("budget", source, "--usd", "5", "--tokens", "9000")
    agcon("repair", source, "trim", "--limit", "5")
    return exported(agcon, source)


@examples(20)
@given(data=st.data())
def test_it_is_refused_by_its_line_or_else_can_be_read(agcon, lines, data):
    places = [path for path in places_in(lines) if len(path) > 1]
    path = places[data.draw(st.integers(0, len(places) - 1))]
    spoilt = replaced(from_elsewhere(lines), path, data.draw(odd_values))

    result = agcon.cli("import", saved(agcon, spoilt), "--format", "agcon", "--json")

    if result.status:
        assert result.json["error"]["message"].startswith("Line "), (path, json.dumps(result.json))
    else:
        require_readable(agcon, result.json)
