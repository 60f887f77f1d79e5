"""The demo beside the user's own settings."""

from agcon.home import Home
from agcon.host.agents.roster import Roster
from agcon.model.demo import demo_agent

OWN = 'runtime = "builtin"\nmodel = "ollama:m"\n'


def offered(tmp_path, settings):
    home = Home.under(tmp_path)
    home.settings.write_text(settings)
    return {one.agent.id: one.info() for one in Roster(home).everyone({})}


def test_the_demo_is_ready_with_no_settings_and_no_key(tmp_path):
    agents = offered(tmp_path, "")

    opening = agents[demo_agent(agents.values())]
    assert (opening.id, opening.ready, opening.handoffs) == ("demo", True, ("demo-recovery",))
    assert "only the model's choices are scripted" in opening.capabilities.notice


def test_the_demo_gives_way_to_agents_that_have_its_ids(tmp_path):
    agents = offered(tmp_path, f"[agents.demo]\n{OWN}[agents.demo-recovery]\n{OWN}")

    opening = agents[demo_agent(agents.values())]
    assert (opening.runtime, agents[opening.handoffs[0]].runtime) == ("demo", "demo")
    assert (agents["demo"].runtime, agents["demo"].source) == ("builtin", "settings")
