"""Plans in the shapes that other tools write are read as their authors mean them, or refused with the cause."""

import itertools
import json

import pytest

from tests.exchange.sources import TOKEN, column, plan, ready, said, stored
from turgit.errors import TurError, ValidationError
from turgit.plans import rewording
from turgit.tasks import finish

KIRO = ".kiro/specs/ferry/tasks.md"
HEADINGS = """# Ferry times

Never edit the existing tests.

## Part one

### Task 1: Read the timetable

**Files:**
- Create: `src/timetable.py`
- Modify: `src/app.py:10-20` (next to `load`)
- Reference: `docs/format.md`
- Test: `tests/test_timetable.py`

- [x] **Step 1: Write a test**

```python
assert read("") == []
```

- [ ] **Step 2: Commit**

---

### Task 2: Show the next boat

**Files:** `src/view.py`, `src/app.py` - only the route

**Step 1: Add the view**

## Definition of done

- [ ] No boat is shown twice
"""


def items(task):
    return [(item["title"], item["done"]) for item in task["work_items"]]


def test_a_task_heading_is_one_task_with_its_files_steps_and_order(team):
    report = plan(team, HEADINGS)
    tasks = stored(team)
    first, second = tasks["plan-1"], tasks["plan-2"]
    assert sorted(tasks) == ["plan-1", "plan-2", "plan-part-one"]
    assert (first["title"], first["parent"]) == ("Read the timetable", "plan-part-one")
    assert first["target_files"] == ["src/timetable.py", "src/app.py", "tests/test_timetable.py"]
    assert items(first) == [("Step 1: Write a test", True), ("Step 2: Commit", False)]
    assert 'assert read("") == []' in first["objective"]
    assert (second["target_files"], second["depends_on"]) == (["src/view.py", "src/app.py"], ["plan-1"])
    assert items(second) == [("Step 1: Add the view", False)]
    assert tasks["plan-part-one"]["source"]["context"] == [
        "Plan: Ferry times\nNever edit the existing tests.",
        "Definition of done:\n- [ ] No boat is shown twice",
    ]
    assert said(report, "line 31", "criteria")


def test_ticking_the_last_step_completes_a_task_and_renumbering_keeps_its_id(team):
    plan(team, HEADINGS)
    edited = HEADINGS.replace("[ ] **Step", "[x] **Step").replace("Task 2", "Task 3")
    assert plan(team, edited)["created"] == 0
    assert (team.status("plan-1"), ready(team)) == ("completed", ["plan-2"])


@pytest.mark.parametrize(
    ("third", "status", "after"),
    [
        ("## Task 3: C", "blocked", ["plan-1", "plan-2"]),
        ("## Task 3: C\n**Depends on:** Task 1 (the parser)", "blocked", ["plan-1"]),
        ("## Task 3: C\n- Dependencies: Tasks 1-2", "blocked", ["plan-1", "plan-2"]),
        ("## Task 3: C\nDependencies: React 18", "blocked", ["plan-1", "plan-2"]),
        ("## Task 3: C\n> **Depends on:** Task 1", "blocked", ["plan-1"]),
        ("## Task 3: C\n- **Depends on:** Task 1. Independent of Task 2.", "blocked", ["plan-1"]),
        ("## Task 3: C\nDepends on: Task 1; Task 2", "blocked", ["plan-1", "plan-2"]),
        ("## Task 3: C\nDepends on: none - it is new code", "pending", []),
        ("## Task 3: C ✅", "completed", ["plan-2"]),
        ("## [x] Task 3: C", "completed", ["plan-2"]),
        ("## **Task 3 - C**\n**Status**: ✅ Complete", "completed", ["plan-2"]),
        ("## Task 3: C\n**Status**: Not complete", "blocked", ["plan-1", "plan-2"]),
    ],
)
def test_a_heading_task_follows_those_above_unless_it_says_otherwise(team, third, status, after):
    assert plan(team, f"## Task 1: A\n## Task 2: B\nDepends on: none\n{third}\n")["warnings"] == []
    task = team.alice.show("plan-3")
    assert (task["title"], task["status"], task["depends_on"]) == ("C", status, after)
    assert team.alice.show("plan-2")["depends_on"] == []


def test_checkboxes_with_fields_or_ids_stay_tasks_under_any_heading(team):
    source = "## Task 1: Cart\n- [ ] Parse\n  - files: a.py\n- [ ] Print\n## Success criteria\n- [ ] QA-1 Load test\n"
    report = plan(team, source)
    assert [each["task_id"] for each in report["tasks"] if each["parent"]] == [
        "plan-parse",
        "plan-print",
        "QA-1",
    ]
    assert report["skipped"] == []


def test_a_markdown_example_with_code_inside_stays_in_its_task(team):
    example = "```markdown\n## Usage\n```sh\nferry\n```\n## Task 7: Only an example\n- [ ] Not a step\n```\n"
    plan(team, f"## Task 1: Write the guide\n{example}- [ ] Commit\n## Task 2: Link it\n")
    tasks = stored(team)
    assert (sorted(tasks), items(tasks["plan-1"])) == (["plan-1", "plan-2"], [("Commit", False)])


def test_phases_are_the_tasks_where_only_criteria_have_checkboxes(team):
    source = "# Plan\n## Phase 1: Store\n### Step 1: Table\n### Step 2: Index\n"
    source += "## Phase 2: Serve\n**Success Criteria:**\n- [ ] It answers\n"
    plan(team, source)
    tasks = {task["title"]: task for task in stored(team).values()}
    assert tasks["Phase 2: Serve"]["depends_on"] == [tasks["Step 2: Index"]["task_id"]]
    assert (len(tasks), items(tasks["Phase 2: Serve"])) == (4, [("It answers", False)])


@pytest.mark.parametrize(
    "tasks",
    [
        "- [ ] Task 1: Store berths (AC: 1, 3-4)\n  - [ ] Add the table\n",
        "### Task 1: Store berths (AC: #1, #3, #4)\n- [ ] Add the table\n",
    ],
)
def test_a_story_has_its_tasks_and_the_criteria_that_they_cite(team, tasks):
    criteria = "1. One boat a berth\n2. Free at night\n3. Paid ahead\n4. No refund\n"
    source = f"# Story 2.1: Berths\n## Acceptance Criteria\n{criteria}## Tasks / Subtasks\n{tasks}"
    plan(team, f"{source}## Story checklist\n- [ ] Reviewed\n")
    (task,) = (each for each in stored(team).values() if each["parent"])
    assert (len(stored(team)), items(task)) == (2, [("Add the table", False)])
    assert task["source"]["criteria"] == ["1. One boat a berth", "3. Paid ahead", "4. No refund"]


def test_kiro_goes_from_top_to_bottom_and_a_dash_means_under_way(team):
    source = "- [x] 1. Types\n- [-] 2. Service\n- [-] 2.1 Book\n  - [-] Lock\n- [ ]* 2.2 Fuzz\n"
    source += "- [ ] 3. Pages\n  - Two of them\n- [ ] 3.1 Test the pages\n"
    report = plan(team, source, KIRO)
    tasks = stored(team)
    assert column(tasks, "depends_on") == {
        "ferry-1": [],
        "ferry-2": [],
        "ferry-2.1": ["ferry-1"],
        "ferry-2.2": ["ferry-2.1"],
        "ferry-3": ["ferry-2.2"],
        "ferry-3.1": ["ferry-3"],
    }
    assert (ready(team), items(tasks["ferry-2.1"])) == (["ferry-2.1"], [("Lock", False)])
    assert (tasks["ferry-2.2"]["parent"], tasks["ferry-2.2"]["labels"]) == ("ferry-2", ["optional"])
    assert said(report, "line 5", "optional")


def test_kiro_is_known_outside_its_folder_only_by_its_requirements(team):
    source = "- [-] 1. Types\n- [ ] 2. Service\n"
    plan(team, source, "a.md")
    plan(team, source + "  - _Requirements: 1.1_\n", "b.md")
    statuses = {"a-1": "cancelled", "a-2": "pending", "b-1": "pending", "b-2": "blocked"}
    assert column(stored(team), "status") == statuses


STORIES = """## Phase 1: Setup
- [ ] T001 Start
## Phase 2: User Story 1 - Book
- [ ] T002 [US1] Model
- [ ] T003 [US1] Page
## Phase 3: User Story 2 - Cancel
- [ ] T004 [US2] Button
- [ ] T005 [US2] Mail
## Dependencies
"""


@pytest.mark.parametrize(
    ("sentence", "added"),
    [
        ("- **US2 (P2)**: Requires T002, which makes the model", {"T004": "T002"}),
        ("- **User Story 2**: Can start after Setup (Phase 1) - Depends on User Story 1", {"T004": "T003"}),
        ("- T002 must be complete before T005", {"T005": "T002"}),
        ("1. Phase 1 → Phase 2 (US1) → Phase 3 (US2)", {"T004": "T003"}),
        ("- **US2**: Can start after Phase 1 - May integrate with US1 but is independent", {}),
        ("- **US2**: Does not depend on US1", {}),
    ],
)
def test_spec_kit_gets_the_order_that_its_dependencies_section_states(team, sentence, added):
    assert plan(team, STORIES + sentence)["warnings"] == []
    expected = {"T001": [], "T002": ["T001"], "T003": ["T002"], "T004": ["T001"], "T005": ["T004"]}
    for name, others in expected.items():
        wanted = [*others, added[name]] if name in added else others
        assert team.alice.show(f"plan-{name}")["depends_on"] == [f"plan-{each}" for each in wanted]


@pytest.mark.parametrize("sentence", ["- US1 first, and US2 follows", "- T002 needs T003"])
def test_a_sentence_on_order_that_is_not_applied_is_reported(team, sentence):
    assert said(plan(team, STORIES + sentence), "line 10")


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("Add `web/cache/` and logs/ to `.gitignore`", [".gitignore"]),
        ("Move src/a.py to src/b.py", ["src/a.py", "src/b.py"]),
        ("Set up the project with pyproject.toml and .env.example", ["pyproject.toml", ".env.example"]),
        ("Fix the loop in src/a.py:40, following the docs/style.md", ["src/a.py"]),
    ],
)
def test_spec_kit_claims_the_files_that_a_line_changes(team, line, files):
    assert plan(team, f"- [ ] T001 [P] {line}\n")["tasks"][0]["target_files"] == files


def test_cursor_has_its_tasks_in_the_front_matter(team):
    todos = "  - id: rule\n    content: Price a bike\n    status: completed\n"
    todos += "  - id: page\n    content: Show the price\n    status: in_progress\n"
    todos += "  - id: mail\n    content: Mail it\n    dependencies: [rule]\n"
    source = f"---\nname: Bikes\noverview: Bikes pay half.\ntodos:\n{todos}---\n# Bikes\n## Checks\n- [ ] It adds up\n"
    assert plan(team, source, "bikes.plan.md")["warnings"] == []
    tasks = stored(team)
    assert (len(tasks), ready(team)) == (3, ["bikes-plan-page", "bikes-plan-mail"])
    assert tasks["bikes-plan-page"]["source"]["context"] == [
        "Plan: Bikes\nBikes pay half.",
        "Checks:\n- [ ] It adds up",
    ]


def test_the_stories_of_a_prd_go_by_priority_and_keep_their_progress(team):
    stories = [
        {"id": "US-2", "title": "Mail", "acceptanceCriteria": ["Once"], "priority": 7, "passes": False},
        {"id": "US-1", "title": "Price", "priority": 6, "passes": False, "notes": "By length."},
    ]
    content = {"description": "Boats pay by length.", "userStories": stories}
    plan(team, json.dumps(content), "prd.json")
    tasks = stored(team)
    assert (ready(team), tasks["prd-US-1"]["objective"]) == (["prd-US-1"], "notes: By length.")
    assert items(tasks["prd-US-2"]) == [("Once", False)]
    team.bob.claim("prd-US-1")
    team.bob(finish.complete)
    stories[0]["passes"] = True
    plan(team, json.dumps(content), "prd.json")
    assert set(column(stored(team), "status").values()) == {"completed"}


def test_a_story_without_a_priority_is_reported(team):
    stories = [{"id": "B", "title": "Mail", "priority": 2}, {"id": "A", "title": "Price"}]
    assert said(plan(team, json.dumps({"userStories": stories}), "prd.json"), "story 2", "the file's order")


def test_a_prd_may_be_a_bare_list_without_titles(team):
    source = json.dumps([{"description": "Price it. Use metres.", "steps": ["Measure"], "passes": True}])
    (task,) = plan(team, source, "prd.json")["tasks"]
    assert (task["title"], task["status"], task["items"]) == ("Price it.", "completed", 1)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("## Task 1: A\n## Later\n- [ ] B\n", "line 3: the tasks are headings"),
        ("## Tasks\n1. A\n## Definition of Done\n- [ ] Tested\n", "line 3: the only checkboxes are criteria"),
        (
            "## Phase 1: A\n## Phase 2: B\n## Step 1: Install\n",
            "line 3: 'Step 1: Install' starts a second series",
        ),
        (
            "## Task 1: A\n```\ncode\n## Task 2: B\n```\n",
            "line 2: this code block hides the heading of Task 2",
        ),
        ("# Plan\n1. A\n2. B\n", "holds no task"),
    ],
)
def test_an_unclear_plan_is_refused_with_the_cause_and_a_way_out(team, source, words):
    error = team.refused(ValidationError, plan, team, source)
    assert words in error.message and "tur draft --from" in error.hint


@pytest.mark.parametrize(
    ("path", "source", "words"),
    [
        ("TODO.md", "- [ ] One\n- [v] Two\n", "the mark [v]"),
        ("issues.json", "[]\n", "is empty"),
        ("prd.json", '{"userStories": []}', "list of stories is empty"),
        ("prd.json", '[{"title": "A", "passes": "mostly"}]', "`passes` is neither true nor false"),
    ],
)
def test_an_error_names_the_cause(team, path, source, words):
    assert words in team.refused(TurError, plan, team, source, path, prefix="own").message


def test_a_blank_json_file_is_refused_and_not_taken_for_an_empty_export(team):
    assert "prd.json is empty" in team.refused(ValidationError, plan, team, " \n", "prd.json").message
    assert plan(team, "", "state.jsonl")["created"] == 0


def test_work_that_gets_no_task_or_is_meant_for_later_is_reported(team):
    report = plan(team, "## Phase 1: A\n- [ ] One\n## Phase 2: B\nText.\n## Future ideas\n- [ ] Two\n")
    assert said(report, "line 3", "holds no task") and said(report, "line 5", "for later")


def test_the_rules_are_masked_and_follow_an_edit(team):
    source = f"# Plan\nLog in with {TOKEN}.\n## Part\n- [ ] One\n"
    plan(team, source)
    assert TOKEN not in str(stored(team))
    plan(team, source.replace(f"with {TOKEN}", "as a guest"))
    assert team.alice.show("plan-part")["source"]["context"] == ["Plan: Plan\nLog in as a guest."]


@pytest.mark.parametrize("edit", ["{} today", "Please {}"])
def test_a_thousand_reworded_titles_are_matched_in_any_order(edit):
    verbs = ["Add", "Drop", "Test", "Log", "Cache", "Sort", "Mail", "Print", "Lock", "Sign"]
    kinds = ["old", "new", "red", "paid", "late", "free", "long", "lost", "open", "wet"]
    nouns = ["boats", "berths", "crews", "fares", "ports", "tides", "ropes", "maps", "cars", "dogs"]
    old = [" ".join(words) for words in itertools.product(verbs, kinds, nouns)]
    new = [edit.format(title) for title in reversed(old)]
    assert sorted(rewording.find_pairs(new, old, str, str)) == sorted(
        (edit.format(each), each) for each in old
    )


def test_a_long_plan_is_not_doubled_when_every_task_is_reworded(team):
    source = "".join(f"- [ ] Paint berth {n}\n" for n in range(210))
    plan(team, source)
    report = plan(team, source.replace("Paint", "Paint the"))
    assert (report["created"], report["updated"]) == (0, 210)


@pytest.mark.parametrize(
    "source",
    [
        "## Task 1: A\nDepends on: the parser\n## Task 2: B",
        "## Task 1: A\nDepends on Task 2\n## Task 2: B",
        "## Task 1: A\n**Prerequisites:**\n- Task 2\n## Task 2: B",
        "## Task 1: A\n### Dependencies\n- Task 2\n## Task 2: B",
        "## Task 1: A\nDepends on: Task 2. Needs Task 3 as well.\n## Task 2: B\n## Task 3: C",
        "- [ ] A-1 A\n  > **Depends on:** A-2\n- [ ] A-2 B",
    ],
)
def test_an_order_that_is_not_read_is_reported(team, source):
    assert said(plan(team, source), "line 2", "write")


def test_a_spec_kit_task_without_an_id_makes_no_cycle(team):
    plan(team, "## Phase 1\n- [ ] T001 One\n- [ ] T002 Two (depends on T001)\n- [ ] Update the docs\n")
    assert team.alice.show("plan-T002")["depends_on"] == ["plan-T001"]


def test_a_file_overview_above_the_tasks_is_context_and_no_parent(team):
    plan(team, "# Ferry\n## File Structure\nAll is in src.\n### Task 1: A\n")
    (task,) = stored(team).values()
    assert task["source"]["context"] == ["Plan: Ferry\nFile Structure:\nAll is in src."]


def test_kiro_tasks_marked_as_parallel_run_side_by_side(team):
    plan(team, "- [ ] 1. Base\n- [ ] 1.1 (P) Dock\n- [ ] 1.2 (P) Ramp\n- [ ] 2. Open\n", KIRO)
    assert ready(team) == ["ferry-1.1", "ferry-1.2"] and team.alice.show("ferry-1.1")["title"] == "Dock"
    assert team.alice.show("ferry-2")["depends_on"] == ["ferry-1.1", "ferry-1.2"]
