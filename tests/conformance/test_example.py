from agcon_conformance import Suite
from tests.conformance.plugins import Installed


class TestExample(Suite):
    subject = Installed
