import pytest

from agcon.host.abridging import ANSWER_CHARACTERS
from tests.support.model_server import Reply

pytestmark = pytest.mark.shared_host


def test_a_very_long_answer_is_cut_in_lists_and_nowhere_else(agcon, model):
    agcon.configure(a={})
    answer = "word " * ANSWER_CHARACTERS + "end"
    model.script(Reply(answer))

    ended = agcon("run", "go")

    assert ended["answer"] == agcon("show", ended["id"])["answer"] == answer
    (listed,) = (one["answer"] for one in agcon("ls") if one["id"] == ended["id"])
    assert "characters left out" in listed
    assert listed.endswith("word end")
