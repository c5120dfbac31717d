import pytest

from tests.library import Team
from tests.memory.steps import briefing, learn, recalled
from tests.support import Project
from turgit.errors import BudgetExceededError, KeyNotFoundError, ValidationError
from turgit.memory import persona
from turgit.session import sleep, wake

SOURCE = """\
# Keep this comment.
name: reviewer
version: 2
aleph: Find the fault.
principles:
  - Read the tests first.
  - name: Doubt
    constraints: [Never trust a green build.]
protocols:
  - Lint: before each commit
"""


def active(agent):
    return agent(persona.get)["name"]


def test_the_default_needs_no_setting_up_and_can_be_exported(team):
    default = team.alice(persona.get)
    assert all(rule in briefing(team.alice) for rule in default["principles"])
    assert (
        team.alice(persona.import_yaml, persona.as_yaml(default), "file")["principles"]
        == default["principles"]
    )


@pytest.mark.parametrize(
    "source",
    [SOURCE, f"```yaml\n{SOURCE}```\n", SOURCE.replace(": ", ":\xa0").replace("  - ", "\xa0\xa0-\xa0")],
    ids=["as typed", "fenced", "no-break spaces"],
)
def test_an_imported_persona_is_the_constitution_and_keeps_its_comments(team, source):
    team.alice(persona.import_yaml, source, "file")
    text = briefing(team.bob)
    for line in (
        "(reviewer)",
        "Find the fault.",
        "- Doubt: Never trust a green build.",
        "- Lint: before each",
    ):
        assert line in text
    assert (
        persona.as_yaml(team.bob(persona.get)) == SOURCE == team.out("show", "tur/state:persona.yaml") + "\n"
    )


def test_a_bad_file_is_refused_by_its_name(team):
    for source in ("", "- a list", "name: [", "name: x\nprinciples: one", "name: ' '", "name: x\nname: y"):
        assert (
            "mine.yaml"
            in team.refused(ValidationError, team.alice, persona.import_yaml, source, "mine.yaml").message
        )
    assert "default" in team.refused(KeyNotFoundError, team.alice, wake.wake, None, "nobody").hint


def test_switching_keeps_the_other_persona(team):
    team.alice(persona.import_yaml, SOURCE, "file")
    team.alice(persona.create, "构建者", None, ["Ship it."], False)
    assert active(team.bob) == "构建者"
    team.refused(ValidationError, team.alice, persona.create, "reviewer", "Another aim", [], False)
    team.alice(persona.choose, "REVIEWER")
    listed = {each["name"]: each["active"] for each in team.bob(persona.list_personas)}
    assert listed == {"reviewer": True, "default": False, "构建者": False}
    assert team.bob(persona.get)["yaml"] == SOURCE


def test_a_users_persona_spans_projects_and_gives_way_to_a_projects_own(team, tmp_path):
    other = Team(Project.create(tmp_path / "other", commit=False)).alice
    team.alice(persona.import_yaml, SOURCE, "file", True)
    assert active(other) == "default"
    team.alice(persona.create, "local", None, [], False)
    team.alice(persona.choose, "reviewer", True)
    assert team.alice.warned("still wake as local")
    assert (active(team.alice), active(other)) == ("local", "reviewer")
    team.refused(ValidationError, team.alice, persona.choose, "local", True)
    team.alice(persona.choose, "reviewer")
    assert "Find the fault." in briefing(team.alice)
    assert "Find the fault." not in team.out("log", "-p", "tur/state")


def test_a_session_keeps_its_persona_and_so_do_its_memories(team):
    team.alice(persona.import_yaml, SOURCE, "file", True)
    team.alice(wake.wake, None, "reviewer")
    learn(team.alice, "lore while awake", scope="persona")
    assert (active(team.alice), active(team.bob)) == ("reviewer", "default")
    team.alice(sleep.sleep, "bye")
    team.alice.ws.run(sleep.run, memories=[{"content": "lore from sleep", "scope": "persona"}])
    assert recalled(team.bob, "lore") == [] and "lore" not in briefing(team.bob)
    team.bob(wake.wake, None, "reviewer")
    assert sorted(recalled(team.bob, "lore")) == ["lore from sleep", "lore while awake"]


def test_principles_are_never_cut_and_too_many_are_warned_of(team):
    team.alice(
        persona.create, "wordy", None, [f"Principle {n}. " + "Take care. " * 10 for n in range(80)], False
    )
    assert team.alice.warned("never cut")
    team.refused(BudgetExceededError, briefing, team.alice)
    assert "Principle 79" in briefing(team.alice, 8000)
