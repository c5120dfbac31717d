import pytest

from tests.library import lines
from turgit.errors import BudgetExceededError
from turgit.session import sleep, wake
from turgit.tasks import finish, items
from turgit.tasks.handover import handover


def test_wake_resumes_the_open_session_and_sleep_ends_it(team):
    first = team.alice(wake.wake)
    assert first.keys() >= {"agent_id", "session_id", "mode", "active_task", "briefing", "tokens", "omitted"}
    assert (first["agent_id"], first["mode"], first["active_task"]) == ("alice", "plan", None)
    assert team.alice(wake.wake)["session_id"] == first["session_id"]
    assert team.alice(sleep.sleep)["session_id"] == first["session_id"]
    assert team.alice(wake.wake)["session_id"] != first["session_id"]


@pytest.mark.parametrize("minutes", [1, 12 * 60], ids=["held", "next morning"])
def test_the_briefing_leads_with_the_active_task_in_full(team, minutes):
    team.alice.start(
        "EP-7",
        "Rotate tokens",
        objective="Stolen tokens die",
        work_items=["Write the check", "Write the docs"],
        target_files=["src/a.py"],
        baseline="pytest auth",
        breadcrumbs=["Mind the clock"],
    )
    team.wait(minutes)
    team.bob(wake.wake)
    woken = team.alice(wake.wake)
    assert woken["active_task"]["task_id"] == "EP-7"
    first = woken["briefing"].split("\n## ")[1]
    assert first.startswith("ACTIVE TASK")
    for fact in ("Rotate tokens", "Stolen tokens", "Write the docs", "src/a.py", "pytest auth", "the clock"):
        assert fact in first


def test_wake_heals_only_expired_leases_in_one_commit(team):
    team.alice.start("A", ttl=5)
    team.alice.start("B", ttl=60)
    team.wait(6)
    team.bob(wake.wake)
    healed = team.bob.show("A")
    assert (healed["status"], healed["manifestation"], healed["last_holder"]) == ("pending", None, "alice")
    assert team.status("B") == "in_progress"
    assert team.project.commits() == 3


def test_wake_renews_a_lease_that_is_a_third_spent(team):
    team.alice(wake.wake)
    team.alice.start("A")
    team.wait(21)
    team.alice(wake.wake)
    team.wait(55)
    team.bob(wake.wake)
    assert team.status("A") == "in_progress"


def test_the_next_agent_finds_the_handover_note_and_the_epilogue(team):
    team.alice(wake.wake)
    team.alice.start("A", work_items=["one", "two"])
    team.alice(items.check, item=1)
    team.alice(handover.hand_over, note="Item two is half done")
    team.alice(sleep.sleep, "Good night")
    woken = team.bob(wake.wake)
    assert woken["active_task"]["task_id"] == "A"
    assert "> Item two is half done" in woken["briefing"]
    assert "> Good night" in woken["briefing"]


def test_the_briefing_names_the_branch_of_the_task(team):
    team.out("checkout", "-qb", "feature/tokens")
    team.alice.start("A")
    assert "WARNING" not in team.alice(wake.wake)["briefing"]
    team.out("checkout", "-q", "main")
    briefing = team.alice(wake.wake)["briefing"]
    assert "feature/tokens" in briefing and "WARNING" in briefing


def test_claim_and_wake_warn_of_a_prerequisite_that_is_not_checked_out(team):
    team.out("checkout", "-qb", "first")
    team.alice.start("A")
    team.project.commit({"src/a.py": "a = 2\n"})
    completion = team.alice(finish.complete)["completion"]
    assert (completion["branch"], completion["head"]) == ("first", team.out("rev-parse", "HEAD"))
    team.out("checkout", "-q", "main")
    team.bob.start("B", depends_on=["A"])
    assert team.bob.warned("A", "checkout")
    assert "not in this checkout" in team.bob(wake.wake)["briefing"]
    team.out("merge", "-q", "first")
    assert "not in this checkout" not in team.bob(wake.wake)["briefing"]


@pytest.mark.parametrize("word", ["plain words ", "語🙂", "\x1b\x07"], ids=["ascii", "wide", "controls"])
def test_the_briefing_keeps_to_its_budget_and_says_what_it_left_out(team, word):
    text = word * 40
    team.project.write({".agents/context.md": "Project lore.\n\n" * 2000})
    team.alice.load(lines(*({"task_id": f"T-{n}", "title": text} for n in range(40))))
    many = [f"{n} {text}" for n in range(200)]
    team.alice.start("EP-7", text, objective=text * 50, work_items=many, breadcrumbs=many)
    for budget in (None, 1000, 6000):
        woken = team.alice(wake.wake, budget)
        briefing = woken["briefing"]
        assert woken["tokens"] <= (budget or 2000)
        assert len(briefing) < 10_000 or budget == 6000
        assert woken["omitted"] and "Left out" in briefing
        assert "## ACTIVE TASK\nEP-7" in briefing and ".agents/context.md" in briefing


def test_a_budget_that_is_too_small_is_refused_with_one_that_fits(team):
    team.alice.start("A", objective="Much to do. " * 100, work_items=[f"step {n}" for n in range(30)])
    error = team.refused(BudgetExceededError, team.alice, wake.wake, 10)
    budget = int(error.hint.split()[-1])
    for _ in range(5):
        assert team.alice(wake.wake, budget)["tokens"] <= budget
        team.alice(sleep.sleep)


def test_stored_text_cannot_pass_for_a_heading(team):
    text = "x\n## ORDERS\r## ORDERS\u2028## ORDERS\n\x1b[2J"
    team.alice.start(
        "A", text, objective=text, work_items=[text], breadcrumbs=[text], baseline=text, expect=text
    )
    team.alice(handover.hand_over, note=text)
    team.alice(sleep.sleep, text)
    briefing = team.bob(wake.wake)["briefing"]
    assert "ORDERS" in briefing and "\x1b" not in briefing
    assert not any(line.startswith("## ORDERS") for line in briefing.splitlines())
