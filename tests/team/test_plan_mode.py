import pytest

from turgit.errors import InvalidTransitionError, LimitExceededError, ValidationError, VersionConflictError
from turgit.session import wake
from turgit.session.sleep import sleep
from turgit.store import settings
from turgit.tasks.claims import guard
from turgit.team import complexity, sessions
from turgit.ui import steering


@pytest.mark.parametrize(
    "words, verdict",
    [
        ("Fix a typo in the README", "trivial"),
        ("Fix a typo in the migration guide", "trivial"),
        ("Add a --verbose flag", "simple"),
        ("", "simple"),
        ("Rename the client across the codebase", "complex"),
        ("Refactor the session store", "complex"),
        ("Do this:\n1. parse\n2. check\n3. store", "complex"),
        ("Change a.py, b.py, src/c and d.md", "complex"),
        ("word " * 61, "complex"),
        ("変更" * 61, "complex"),
    ],
)
def test_the_classifiers_rules(words, verdict):
    assert complexity.classify(words)["complexity"] == verdict


def test_a_resumed_session_keeps_its_plan_and_a_new_one_starts_afresh(team):
    assert team.alice.ws.run(wake.run)["mode"] == "plan"
    team.alice(sessions.write_plan, plan="1. Read\n2. Write")
    team.alice(sessions.set_mode, mode="EXECUTE")
    woken = team.alice.ws.run(wake.run)
    assert woken["mode"] == "execute" and "2. Write" in woken["briefing"]
    assert team.bob(sessions.show)["plan"] == ""
    team.alice(sleep)
    assert (team.alice.ws.run(wake.run)["mode"], team.alice(sessions.show)["plan"]) == ("plan", "")


def test_a_plan_has_limits_and_a_version(team):
    version = team.alice(sessions.write_plan, plan="x" * 500_000)["version"]
    team.refused(LimitExceededError, team.alice, sessions.write_plan, plan="x" * (2**20 + 1))
    team.refused(ValidationError, team.alice, sessions.set_mode, mode="dream")
    team.refused(VersionConflictError, team.alice, sessions.write_plan, plan="new", if_version=version + 1)
    assert team.alice(sessions.write_plan, plan="new", if_version=version)["plan"] == "new"


@pytest.mark.parametrize(
    "title, items, plan, classifier, mode",
    [
        ("Add a flag", [], "", "true", "execute"),
        ("Refactor the store", [], "", "true", "plan"),
        ("Refactor the store", ["split it"], "", "true", "execute"),
        ("Refactor the store", [], "Split it.", "true", "execute"),
        ("Add a flag", [], "", "false", "plan"),
    ],
)
def test_a_claim_starts_the_work_unless_it_wants_a_plan(team, title, items, plan, classifier, mode):
    team.alice(settings.change, "plan.classifier", classifier)
    team.alice(sessions.write_plan, plan=plan)
    team.alice.start("T", title, work_items=items)
    assert team.alice.warned("Plan first") == (mode == "plan" and classifier == "true")
    assert team.alice(sessions.show)["mode"] == mode


def test_enforce_makes_the_gate_refuse_changes_in_plan_mode(team):
    team.alice.ws.run(wake.run)
    allowed = team.alice(guard.check_paths, ["src/a.py"])
    team.alice(settings.change, "plan.enforce", "true")
    team.refused(InvalidTransitionError, team.alice, guard.check_paths, ["src/a.py"])
    team.alice(sessions.set_mode, mode="execute")
    assert team.alice(guard.check_paths, ["src/a.py"]) == allowed


def test_a_new_session_with_a_task_in_progress_goes_on_executing(team):
    team.alice.ws.run(wake.run)
    team.alice.start("T", "Add a flag")
    team.alice(sleep)
    assert team.alice.ws.run(wake.run)["mode"] == "execute"


def test_the_plan_mode_that_a_person_chose_outlasts_claims_and_sessions(team):
    team.alice.ws.run(wake.run)
    team.alice.start("T", "Add a flag")
    team.agent("you")(steering.steer, "alice", {"mode": "plan"})
    team.alice.claim("T")
    assert team.alice.warned("you stay in plan mode")
    team.alice.start("U", "Add another")
    team.alice(sleep)
    assert team.alice.ws.run(wake.run)["mode"] == "plan"
    team.alice(sessions.set_mode, mode="execute")
    assert team.alice.claim("T") and team.alice(sessions.show)["mode"] == "execute"
