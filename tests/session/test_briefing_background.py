"""A briefing carries what its task needs from the plan and from earlier tasks, within its budget."""

from tests.exchange.sources import plan, said
from turgit.session import sleep, wake
from turgit.tasks import edit, finish
from turgit.tasks.handover import handover

STORY = """# Berths

Never edit the existing tests.

## Acceptance Criteria
1. One boat a berth
2. Free at night

## Harbour
Prices are in cents.

### Booking
- [ ] B-1 Store berths (AC: 2)
  - files: src/berths.py
- [ ] B-2 Show berths
  - after: B-1
- [ ] B-3 Mail the skipper
  - after: B-2
"""


def briefing(agent, task_id, budget=None):
    agent.claim(task_id)
    return agent(wake.wake, budget)["briefing"]


def test_the_rules_the_criteria_and_the_path_of_the_plan_reach_the_agent(team):
    team.project.write({"specs/berths/design.md": "Tables."})
    plan(team, STORY, "specs/berths/tasks.md")
    active, rules = briefing(team.bob, "B-1").split("\n## ")[1:3]
    assert "2. Free at night" in active and "One boat" not in active
    for fact in ("specs/berths/tasks.md (beside it: design.md)", "> Never edit", "in cents", "One boat"):
        assert fact in rules


def test_a_part_that_an_agent_split_off_gets_the_rules_too(team):
    plan(team, STORY)
    team.alice.create("PART", parent="B-1")
    assert "Never edit" in briefing(team.bob, "PART")


def test_prerequisites_pass_on_their_summaries_and_notes_the_nearest_first(team):
    plan(team, STORY)
    for name, summary in (("B-1", "A berth has a length."), ("B-2", "The list is sorted.")):
        team.alice.claim(name)
        team.alice(edit.write_note, content=f"Decided in {name}")
        team.alice(finish.complete, summary=summary)
    text = briefing(team.bob, "B-3")
    assert (
        text.index("The list is sorted.") < text.index("Decided in B-2") < text.index("A berth has a length.")
    )


def test_only_earlier_tasks_on_the_same_files_pass_on_their_decisions(team):
    team.project.commit({"README.md": "x"})
    for name, path in (("OLD", "src/fees.py"), ("OTHER", "docs/map.md")):
        team.alice.start(name, target_files=[path])
        team.project.commit({path: name})
        team.alice(finish.complete, summary=f"Chosen by {name}")
    for number, target in enumerate(("src/fees.py", "src/")):
        team.alice.create(f"NEW-{number}", target_files=[target])
        text = briefing(team.bob, f"NEW-{number}")
        assert "(changed src/fees.py):\n> Chosen by OLD" in text and "Chosen by OTHER" not in text


def test_a_runners_agent_hears_nothing_of_unrelated_tasks(team):
    team.alice.start("CRASHED", "Zebra one")
    team.alice(handover.hand_over, note="Zebra traceback")
    team.alice.start("HELD", "Zebra two", target_files=["zebra.py"])
    team.alice(sleep.sleep, note="Zebra day")
    team.alice.create("READY", "Zebra three")
    team.alice.create("OWN")
    assert "zebra" in team.bob(wake.wake)["briefing"].lower()
    assert "zebra" not in briefing(team.agent("run-1"), "OWN").lower()


def test_long_texts_fill_the_budget_and_the_hint_leads_to_the_rest(team):
    steps = "".join(f"Then paint plank {n} green.\n" for n in range(400))
    rules = "".join(f"Keep rope {n} dry.\n" for n in range(200))
    plan(team, f"# Boat\n{rules}## Task 1: Paint\n{steps}")
    team.bob.claim("plan-1")
    woken = team.bob(wake.wake)
    assert woken["tokens"] <= 2000 and woken["briefing"].endswith("tur wake -b 9000.")
    assert "plank 50 " in woken["briefing"] and "rope 60 " in woken["briefing"]
    whole = team.bob(wake.wake, 9000)["briefing"]
    assert "plank 399 " in whole and "rope 199 " in whole


LONG_PLAN = (
    "# Boat\nRead the design first.\n## Global Constraints\n"
    + "- Keep the log's line formats exactly as they are, since scripts search them.\n" * 20
    + "- Never paint the hull.\n## Deck\n"
    + "- `src/deck.py` is the module that holds the planks and their helpers\n" * 40
    + "The deck is oak.\n### Task 1: Paint\n"
    + "".join(f"Then paint plank {n} green.\n" for n in range(1500))
)


def test_the_rules_outrank_a_long_objective_and_a_headings_text(team):
    plan(team, LONG_PLAN)
    team.bob.claim("plan-1")
    woken = team.bob(wake.wake)
    assert woken["tokens"] <= 2000
    for fact in ("Read the design first.", "> - Never paint the hull.", "plank 30 "):
        assert fact in woken["briefing"]


def test_a_workers_prompt_has_its_whole_task_and_plan_whatever_the_budget(team):
    plan(team, LONG_PLAN.replace("- Never", "- Coil each rope.\n" * 600 + "- Never"))
    worker = team.agent("run-1")
    worker.claim("plan-1")
    text = worker(wake.wake, 400, None, True)["briefing"]
    for fact in ("# You are run-1\n", "Never paint the hull.", "The deck is oak.", "plank 1499 green."):
        assert fact in text
    assert "Shortened" not in text and worker(wake.wake)["tokens"] <= 2000


def test_rules_that_are_too_long_to_store_are_reported(team):
    assert said(plan(team, "# Boat\n## Rules\n" + "Coil each rope.\n" * 3000 + "## Task 1: A"), "too long")
