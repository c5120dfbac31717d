"""What a plan's text means."""

import pytest

from tests.exchange.sources import PLAN, SPEC_KIT, TOKEN, YAML_PLAN, column, plan, ready, said, stored
from turgit.cli import import_formats
from turgit.errors import DependencyError, TurError, ValidationError
from turgit.exchange import importer
from turgit.supervise import verify
from turgit.tasks import finish

SHOWN = (
    "title",
    "objective",
    "parent",
    "depends_on",
    "target_files",
    "shared_files",
    "verification_baseline",
)


def understood(team):
    return {
        name: [*map(task.get, SHOWN), [(item["title"], item["done"]) for item in task["work_items"]]]
        for name, task in stored(team).items()
    }


EXPECTED = {
    "plan-sizes": ["Sizes", "People ask for them.", None, [], [], [], None, []],
    "SIZE-1": [
        *("Parse Größe", "Anything that we print can be read back.", "plan-sizes", []),
        *(["src/size.py", "tests/test_size.py"], [], {"command": "pytest tests/test_size.py"}),
        [("Decimal suffixes", False), ("Plain bytes", True)],
    ],
    "SIZE-2": ["Document it", "", "plan-sizes", ["SIZE-1"], [], ["CHANGELOG.md"], None, []],
}
TYPED = {
    "as it is": ("", ""),
    "stars": ("- ", "* "),
    "four spaces": ("\n  ", "\n    "),
    "tabs": ("\n  ", "\n\t"),
    "no-break spaces": (" ", "\xa0"),
    "blank lines": ("\n", "\n\n"),
    "trailing spaces": ("\n", "  \n"),
    "Windows": ("\n", "\r\n"),
    "terminal colours": ("## Sizes", "\x1b[1m## Sizes\x1b[0m"),
    "an empty box": ("[ ]", "[]"),
    "a capital X": ("[x]", "[X]"),
    "a bold id": ("] SIZE-1", "] **SIZE-1**:"),
    "a bold title": ("SIZE-2 Document it", "**SIZE-2 Document it**"),
    "an id as a field": ("SIZE-2 Document it", "Document it\n  - id: SIZE-2"),
    "an underlined heading": ("## Sizes", "Sizes\n-----"),
    "a bold key": ("- files:", "- **Files:**"),
    "no bullet": ("- files:", "files:"),
    "paths in backticks": ("src/size.py, tests/test_size.py", "`src/size.py` (new) and `tests/test_size.py`"),
    "paths with no comma": ("src/size.py, ", "./src\\size.py "),
    "a path with its lines": ("src/size.py", "src/size.py:10-20"),
    "paths on two lines": ("src/size.py, ", "src/size.py,\n    "),
    "paths as a list": (" src/size.py, ", "\n    - src/size.py\n    - "),
    "a bare command": ("`", ""),
    "a fenced command": (
        " `pytest tests/test_size.py`",
        "\n    ```sh\n    pytest tests/test_size.py\n    ```",
    ),
    "a link by title": ("after: SIZE-1", "Depends on: parse größe"),
    "a link to nothing": ("  - files", "  - after: none\n  - files"),
    "comments": ("Document it\n", "Document it <!-- soon -->\n  <!--\n  - [ ] later\n  -->\n"),
}


@pytest.mark.parametrize("how", TYPED)
def test_a_plan_reads_the_same_however_it_is_typed(team, how):
    report = plan(team, PLAN.replace(*TYPED[how]))
    assert (understood(team), report["warnings"], report["skipped"]) == (EXPECTED, [], [])


@pytest.mark.parametrize(
    "source", [YAML_PLAN, f"tasks:\n{YAML_PLAN}", YAML_PLAN.replace("files:", "Target_Files:")]
)
def test_yaml_says_the_same(team, source):
    plan(team, source, "plan.yaml")
    assert understood(team) == EXPECTED
    assert team.alice.ws.run(verify.verify, strict=True)["problems"] == []


def test_yaml_keeps_numbers_as_written_and_names_what_it_does_not_read(team):
    source = "- &first {id: 1.10, title: No, priority: high, owner: bob}\n"
    source += "- {<<: *first, id: 1.1, after: [1.10]}\n- Bare\n"
    report = plan(team, source, "plan.yml")
    tasks = stored(team)
    assert column(tasks, "depends_on") == {"plan-1.10": [], "plan-1.1": ["plan-1.10"], "plan-bare": []}
    assert (tasks["plan-1.1"]["title"], tasks["plan-1.1"]["priority"]) == ("No", 1)
    assert said(report, "line 1", "'owner'") and tasks["plan-1.10"]["source"]["unread"] == {"owner": "bob"}


def test_spec_kit(team):
    front_matter, sections = plan(team, SPEC_KIT, "specs/001-cart/tasks.md")["warnings"]
    assert "front matter is not read" in front_matter and "no agent gets the text under" in sections
    tasks = {name.removeprefix("001-cart-"): task for name, task in stored(team).items()}
    own = {name: task for name, task in sorted(tasks.items()) if name.startswith("T")}
    assert {name: " ".join(each[-4:] for each in task["depends_on"]) for name, task in own.items()} == {
        "T001": "",
        "T002": "T001",
        "T003": "T002",
        "T004": "T002",
        "T005": "T003 T004",
        "T006": "T003 T004 T005",
        "T007": "T002",
        "T008": "T006 T007",
    }
    assert [" ".join(task["target_files"]) for task in own.values()] == [
        *("", "pyproject.toml", "tests/test_add.py", "tests/test_remove.py", "src/line.py src/price.py"),
        *("src/cart.py", "src/pay/", ""),
    ]
    assert (own["T006"]["title"], own["T006"]["labels"]) == ("Build the cart in src/cart.py", ["US1"])
    story = team.alice.show(tasks["tests"]["parent"])
    assert (own["T003"]["parent"], story["objective"]) == (
        "001-cart-tests",
        "**Goal**: A visitor can collect goods.",
    )
    assert (len(tasks), story["parent"], ready(team)) == (14, None, ["001-cart-T002"])
    team.bob.claim("001-cart-T002")
    team.bob(finish.complete)
    assert [name[-4:] for name in ready(team) if "-T0" in name] == ["T003", "T004", "T007"]


def test_a_written_link_outweighs_the_order_and_a_tick_out_of_turn_skips_nothing(team):
    plan(team, "## Phase 1\n- [ ] T001 A (depends on T002)\n- [ ] T002 B\n- [x] T003 C\n- [ ] T004 D\n")
    links = column(stored(team), "depends_on")
    assert (links["plan-T001"], links["plan-T002"], team.status("plan-T004")) == (
        ["plan-T002"],
        [],
        "blocked",
    )


def test_a_wrapped_line_of_spec_kit_and_its_other_marks(team):
    source = "- [ ] T001 [P] A\n- [ ] T002 [Setup] [P] Use Express/Node.js\n  in [app](src/app.js) (depends on T001)\n"
    plan(team, source)
    task = team.alice.show("plan-T002")
    assert (task["labels"], task["target_files"], task["depends_on"]) == (
        ["SETUP"],
        ["src/app.js"],
        ["plan-T001"],
    )


def test_front_matter_does_not_make_a_plan_a_task_of_backlog_md(team):
    assert plan(team, "---\nid: 3\n---\n" + PLAN, "Sprint - sizes.md")["format"] == "markdown"


def test_paths_start_at_the_root_and_follow_links(team):
    team.project.write({"lib/a.py": "", "docs/b.md": ""})
    (team.project.path / "linked").symlink_to("lib")
    team.project.write({"docs/plan.md": "- [ ] A-1 One\n  - files: linked, docs\n"})
    team.agent("carol", "docs")(importer.store, import_formats.read(str(team.project.path / "docs/plan.md")))
    assert team.alice.show("A-1")["target_files"] == ["linked/", "lib/", "docs/"]


def test_openspec(team):
    long = "Rank the hits " + "very " * 120 + "well"
    source = f"## 1. Index\n- [x] 1.1 Build it\n\n## 2. Query\n- [ ] 2.9 Parse\n- [ ] 2.10 {long}\n- [ ] 2.11 Show\n"
    plan(team, source, "openspec/changes/add-search/tasks.md")
    tasks = stored(team)
    assert (tasks["add-search-1"]["title"], tasks["add-search-1"]["status"]) == ("Index", "completed")
    assert (tasks["add-search-2.10"]["parent"], tasks["add-search-2.10"]["objective"]) == (
        "add-search-2",
        long,
    )
    assert ready(team) == ["add-search-2.9", "add-search-2.10", "add-search-2.11"]
    (team.project.path / "openspec/changes/add-search/tasks.md").unlink()
    assert plan(team, source, "openspec/changes/archive/2026-03-14-add-search/tasks.md")["unchanged"] == 6


def test_plans_with_the_same_numbers_do_not_collide(team):
    for path in ("a/auth.md", "b/auth.md", "a/tasks.md", "a/plan.md"):
        plan(team, f"- [ ] 1.1 In {path}\n", path)
    plan(team, "- [ ] 1.1 Named\n", "other.md", prefix="own-")
    assert sorted(stored(team)) == ["a-1.1", "a-plan-1.1", "auth-1.1", "b-auth-1.1", "own-1.1"]
    assert plan(team, "- [ ] 1.1 Named\n", "other.md")["unchanged"] == 1
    assert "other.md" in team.refused(ValidationError, plan, team, "- [ ] 1.1 New\n", prefix="own").message


@pytest.mark.parametrize(
    "title", ["UTF-8 Support", "3 retries at most", "S3 Upload", "2.0 is the next", "語"]
)
def test_a_first_word_that_is_no_id_stays_in_the_title(team, title):
    assert [each["title"] for each in plan(team, f"- [ ] {title}\n")["tasks"]] == [title]


def test_what_is_passed_over_is_reported(team):
    source = "## Part\n- after: nothing\n\n- [ ] One\n  - fiels: a.py\n\nAs in:\n\n    - [ ] Code\n\n> - [ ] Quoted\n"
    report = plan(team, source)
    assert (report["created"], team.alice.show("plan-one")["objective"]) == (2, "- fiels: a.py")
    for line, words in ((2, "inside no task"), (5, "`files:`"), (9, "code"), (11, "quotation")):
        assert said(report, f"line {line}", words)
    assert said(plan(team, "- [ ] One\n- Two\n"), "line 2", "no checkbox")


def test_a_secret_reaches_neither_a_text_nor_an_id(team):
    plan(team, f"- [ ] Use {TOKEN}\n  - [ ] {TOKEN}\n")
    assert TOKEN[4:].lower() not in str(stored(team)).lower()
    assert plan(team, f"- [ ] Use {TOKEN}\n  - [ ] {TOKEN}\n")["unchanged"] == 1


@pytest.mark.parametrize(
    ("ending", "source", "line", "words"),
    [
        ("md", "- [ ] A-1 One\n- [ ] a-1: Two\n", 2, "also that of"),
        ("md", "- [ ] One\n  - after: GONE-1\n", 2, "is no task"),
        ("md", "- [ ] A-1 One\n  - after: A-1\n", 2, "cycle"),
        ("md", "- [ ] A-1 One\n  - after: A-2\n- [ ] A-2 Two\n  - after: A-1\n", 4, "cycle"),
        ("md", "## Part\n- [ ] One\n  - after: Part\n", 3, "cycle"),
        ("md", "- [ ] One\n- [ ]\n", 2, "no text"),
        ("md", "- [ ] One\n-[ ] Two\n", 2, "looks like a checkbox"),
        ("md", "- [ ] One\n\n[ ] Two\n", 3, "looks like a checkbox"),
        ("md", "- [ ] One\n\n<details>\n- [ ] Two\n", 4, "looks like a checkbox"),
        ("md", "- [ ] One\n- [?] Two\n", 2, "looks like a checkbox"),
        ("md", "- [ ] One\n### [ ] Two\n", 1, "the tasks are headings"),
        ("md", "##Part\n- [ ] One\n", 1, "heading"),
        ("md", "1. [ ] One\n  - [ ] Item\n", 2, "neither inside"),
        ("md", "- [ ] One\n- files: a.py\n", 2, "neither inside"),
        ("md", "- [ ] One\n```\n- [ ] Two\n", 2, "never ends"),
        ("md", "- [ ] One\n<!--\n- [ ] Two\n", 2, "never ends"),
        ("md", "- [ ] One\n<<<<<<< HEAD\n- [ ] Two\n=======\n- [ ] 2\n>>>>>>> other\n", 2, "merge conflict"),
        ("md", "- [ ] One\n  - files: ../a.py\n", 2, "outside"),
        ("md", "- [ ] One\n  - files: src/{a,b}.py\n", 2, "braces"),
        ("md", "- [ ] One\n  - priority: soon\n", 2, "priority"),
        ("md", "- [ ] One\n  - baseline: a\n  - baseline: b\n", 3, "twice"),
        ("md", "- [ ] One\n  - baseline: `a` and `b`\n", 2, "one value"),
        ("md", f"- [ ] One\n  - baseline: curl -H {TOKEN}\n", 2, "secret"),
        ("yaml", "- title: One\n- title: [Two\n", 2, "YAML"),
        ("yaml", "- title: One\n- Cart: sizes\n", 2, "needs a title"),
        ("yaml", "- title: One\n  title: Two\n", 2, "twice"),
        ("yaml", "- title: One\n  id: a b\n", 2, "an id"),
        ("yaml", "- title: One\n  status: maybe\n", 2, "status"),
        ("yaml", "- title: One\n  files: [{a: b}]\n", 2, "paths"),
        ("yaml", "- title: One\n  after: [gone]\n", 2, "is no task"),
        ("yaml", "- One\n- " + "[" * 5000, 2, "nested"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_plan_gets_its_file_and_line(team, ending, source, line, words):
    error = team.refused(TurError, plan, team, source, f"plan.{ending}")
    assert f"plan.{ending}, line {line}:" in error.message and words in error.message


def test_a_link_may_name_a_task_that_is_here(team):
    team.refused(DependencyError, plan, team, "- [ ] One\n  - after: here\n")
    team.alice.create("HERE")
    plan(team, "- [ ] One\n  - after: here\n")
    assert team.alice.show("plan-one")["depends_on"] == ["HERE"]


@pytest.mark.parametrize("path", ["plan.md", "plan.yaml"])
def test_a_plan_without_tasks_is_an_error(team, path):
    assert "no task" in team.refused(ValidationError, plan, team, "# Later\n", path).message


def test_a_yaml_plan_may_be_in_a_code_fence(team):
    assert plan(team, "```yaml\n- title: One\n- title: Two\n```\n", "plan.yaml")["created"] == 2
    error = team.refused(ValidationError, plan, team, "```\n- One\n- id: A-1\n```\n", "other.yaml")
    assert "line 3" in error.message
