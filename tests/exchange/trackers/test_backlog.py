import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.exchange.sources import BACKLOG, column, load, markdown, ready, said, stored
from turgit.cli import import_formats
from turgit.errors import ValidationError
from turgit.exchange import front_matter
from turgit.store import yaml_files


def test_fields_sections_and_links(team):
    report = load(team, BACKLOG)
    tasks = stored(team)
    assert column(tasks, "status") == {"SHOP-1": "pending", "SHOP-1.10": "blocked", "SHOP-2": "completed"}
    assert (tasks["SHOP-1.10"]["depends_on"], tasks["SHOP-1.10"]["parent"]) == (
        ["SHOP-1", "SHOP-2"],
        "SHOP-1",
    )
    first = tasks["SHOP-1"]
    assert (first["title"], first["priority"], first["labels"]) == ("Größe: it's in the cart", 1, ["cart"])
    assert (first["created_at"], first["last_holder"]) == ("2026-03-14T09:30:00.000Z", "alice")
    assert first["objective"] == "Show the size.\n\n## Why\nPeople ask."
    assert [(item["title"], item["done"]) for item in first["work_items"]] == [
        ("In the cart", True),
        ("In the mail", False),
    ]
    assert first["context_breadcrumbs"] == ["Implementation Plan: ```\n## not a heading\n```"]
    assert first["source"] == {
        "assignee": "@alice",
        "folder": "tasks",
        "ordinal": 1000,
        "sections": {"Risks": "Inches."},
        "status": "In Progress",
    }
    assert said(report, "readme.md", "no front matter")


def test_folders_close_tasks_and_a_repeated_id_loses_none(team):
    report = load(
        team,
        {
            "backlog/archive/tasks/task-1 - Old.md": markdown(id="task-1", title="Old", status="To Do"),
            "backlog/archive/milestones/m-1 - Spring.md": markdown(id="m-1", title="Spring"),
            "backlog/tasks/task-1 - New.md": markdown(id="TASK-1", title="New", status="To Do"),
            "backlog/completed/task-2 - Out.md": markdown(id="TASK-2", title="Out", status="Released"),
            "backlog/archive/tasks/task-2 - Out.md": markdown(id="TASK-2", title="Out", status="To Do"),
            "backlog/drafts/draft-2 - Idea.md": markdown(id="DRAFT-2", title="Idea", dependencies="[1, 2]"),
        },
    )
    tasks = {task["title"]: task for task in stored(team).values()}
    assert column(tasks, "status") == {
        "New": "pending",
        "Old": "cancelled",
        "Out": "completed",
        "Idea": "blocked",
    }
    assert (tasks["New"]["task_id"], tasks["Idea"]["depends_on"]) == ("TASK-1", ["TASK-1", "TASK-2"])
    assert said(report, tasks["Old"]["task_id"], "another task") and tasks["Old"]["source"]["id"] == "task-1"
    assert said(report, "TASK-2", "repeats") and said(report, "milestones")


def test_no_command_of_the_source_runs(team):
    task = markdown(id="TASK-1", title="T", status="Done", onStatusChange="touch ran")
    load(team, {"backlog/config.yml": "onStatusChange: touch ran\n", "backlog/tasks/task-1 - T.md": task})
    assert team.alice.show("TASK-1")["verification_baseline"] is None
    assert not list(team.project.path.parent.rglob("ran"))


@pytest.mark.parametrize(
    ("config", "expected"), [("dd/mm/yyyy", "2026-02-01"), ("mm/dd/yyyy", "2026-01-02"), ("yyyy-mm-dd", None)]
)
def test_only_the_config_tells_day_from_month(team, config, expected):
    task = markdown(id="TASK-1", title="T", created_date="01/02/2026")
    report = load(
        team, {"backlog/config.yml": f"date_format: {config}\n", "backlog/tasks/task-1 - T.md": task}
    )
    task = team.alice.show("TASK-1")
    if expected:
        assert task["created_at"].startswith(expected)
    else:
        assert task["source"]["created_date"] == "01/02/2026" and said(report, "01/02/2026", "task-1 - T.md")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a: @alice", "@alice"),
        ("a: [@alice, @bob]", ["@alice", "@bob"]),
        ("a:\n  - @alice", ["@alice"]),
        ("a: Cart: sizes", "Cart: sizes"),
        ("a:\xa0pasted", "pasted"),
        ("a: 1.10", "1.10"),
        ("a: >-\n  two\n  lines", "two lines"),
        ("b: &x [1]\na: *x", [1]),
        ("  a: 1\n  b: 2", 1),
    ],
)
def test_front_matter_as_it_is_written(source, expected):
    assert front_matter.parse_lenient(source + "\n", "file")["a"] == expected


WORDS = st.text("ab é:#'\"-,[]{}@\n", max_size=12) | st.integers(-99, 99) | st.booleans() | st.none()


@settings(max_examples=150)
@given(
    st.dictionaries(
        st.sampled_from("abc"), WORDS | st.lists(WORDS | st.fixed_dictionaries({"k": WORDS}), max_size=3)
    )
)
def test_valid_yaml_reads_as_the_library_reads_it(fields):
    source = yaml_files.dump(fields)
    assert front_matter.parse_lenient(source, "file") == yaml_files.parse(source, "file")


def task(name, folder="backlog/tasks", title="T", **fields):
    return {f"{folder}/{name.lower()} - {title}.md": markdown(id=name, title=title, **fields)}


def test_the_config_names_the_folder(team):
    config = 'project_name: shop\nbacklog_directory: "planning/work"\nstatuses: [New, Out]\n'
    assert (
        "planning/work" in team.refused(ValidationError, load, team, {"backlog.config.yml": config}).message
    )
    load(team, task("TASK-1", "planning/work/tasks", status="Out") | task("TASK-2"))
    assert column(stored(team), "status") == {"TASK-1": "completed"}
    for path in ("planning/work", "planning/work/tasks", "planning/work/tasks/task-1 - T.md"):
        assert [
            each.doc["status"] for each in import_formats.read(str(team.project.path / path)).records
        ] == ["completed"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Now, Later", [1, 3]),
        ("Low, Medium, High", [1, 2, 3]),
        ("Urgent, High, Normal, Low", [0, 1, 2, 3]),
        ("P1, P2, P3, P4, P5", [0, 1, 2, 3, 4]),
        ("A, B, C, D, E, F, G", [0, 0, 1, 2, 2, 3, 4]),
    ],
)
def test_its_own_priorities_rank_in_their_order(team, names, expected):
    files = {"backlog/config.yml": f"priorities: [{names}]\n"}
    for n, name in enumerate(names.split(", ")):
        files |= task(f"TASK-{n}", priority=name.lower())
    assert load(team, files)["warnings"] == []
    assert [team.alice.show(f"TASK-{n}")["priority"] for n in range(len(expected))] == expected


@pytest.mark.parametrize(
    ("statuses", "status", "expected"),
    [
        ("To Do, Done, Released", "Released", "completed"),
        ("To Do, Done, Released", "Done", "completed"),
        ("To Do, Shipped, Won't Do", "Shipped", "completed"),
        ("To Do, Review, Done", "Review", "pending"),
        ("To Do, Done, On Hold", "On Hold", "pending"),
    ],
)
def test_the_last_status_is_finished(team, statuses, status, expected):
    load(team, {"backlog/config.yml": f"statuses: [{statuses}]\n"} | task("TASK-1", status=status))
    assert (team.status("TASK-1"), ready(team)) == (expected, ["TASK-1"] * (status == "Review"))


def test_tasks_in_subfolders_are_imported(team):
    files = task("TASK-1", "backlog/tasks/epics/search") | task("TASK-2", "backlog/tasks/docs")
    load(team, files | task("TASK-3", "backlog/completed/2026/03"))
    (team.project.path / "backlog/tasks/epics/up").symlink_to("..")
    assert (load(team)["unchanged"], team.status("TASK-3")) == (3, "completed")


DRAFT = task("DRAFT-1", "backlog/drafts", "Idea", created_date="2026-03-14")
PROMOTED = task("TASK-5", title="Idea", created_date="2026-03-14", status="Draft")


def promote(team):
    (team.project.path / next(iter(DRAFT))).unlink()
    return load(team, PROMOTED)


def test_a_draft_is_not_ready_and_its_promotion_does_not_double_it(team):
    load(team, DRAFT)
    assert ready(team) == []
    assert said(promote(team), "DRAFT-1 is TASK-5")
    assert (column(stored(team), "status"), ready(team)) == (
        {"TASK-5": "pending", "DRAFT-1": "cancelled"},
        ["TASK-5"],
    )
    assert load(team)["warnings"] == []
    load(team, task("DRAFT-1", "backlog/drafts", "Another"))
    assert (team.alice.show("DRAFT-1")["title"], team.status("DRAFT-1")) == ("Another", "pending")


def test_a_promoted_draft_that_was_worked_on_stays_the_one(team):
    load(team, DRAFT)
    team.bob.claim("DRAFT-1")
    assert said(promote(team), "TASK-5", "it is DRAFT-1 here")
    assert column(stored(team), "status") == {"DRAFT-1": "in_progress"}


def test_a_draft_that_was_left_behind_is_skipped_and_links_follow(team):
    report = load(team, DRAFT | PROMOTED | task("TASK-6", dependencies="[DRAFT-1]"))
    assert column(stored(team), "depends_on") == {"TASK-5": [], "TASK-6": ["TASK-5"]}
    assert said(report, "DRAFT-1", "promoted to TASK-5")
