"""The scenarios, as pytest collects them."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import ClassVar

import pytest

from agcon_conformance.scenarios import SCENARIOS
from agcon_conformance.stage import Stage
from agcon_conformance.subject import Subject
from agcon_conformance.trial import Trial


class Suite:
    """Subclass it under a name that starts with `Test`, and set `subject`."""

    subject: ClassVar[type[Subject]]

    @pytest.fixture(scope="class")
    @classmethod
    def stage(cls, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Stage]:
        with closing(Stage(tmp_path_factory.mktemp("stage"), cls.subject)) as stage:
            yield stage

    @pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
    def test(self, stage: Stage, scenario: Callable[[Trial], None]) -> None:
        earlier = len(stage.host_log())
        try:
            with closing(Trial(stage)) as trial:
                scenario(trial)
        finally:
            log = stage.host_log()[earlier:]
            print(log)
        if "Traceback" in log:
            pytest.fail("The host's log has a traceback.")
