import shlex

import pytest

from agcon.cli.grammar import overview
from agcon.cli.parser import build


def test_every_command_is_in_one_group_and_the_help_fits_80_columns():
    listed = " ".join(overview.SECTIONS.values()).split()

    assert sorted(listed) == sorted(build().commands)
    assert max(map(len, build().format_help().splitlines())) <= 80


@pytest.mark.parametrize("command", overview.EXAMPLES)
def test_each_example_parses(command):
    for example in overview.examples(command):
        words = shlex.split(example)
        ours = words[words.index("agcon") + 1 :]
        end = next((at for at, word in enumerate(ours) if word in ("|", "<", ">")), None)

        assert command in ("agcon", f"agcon {ours[0]}")
        assert build().parse_args(ours[:end]).handler != "console:console"
