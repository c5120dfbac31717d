"""The text around a plan's tasks reaches their agents, or the import says that it does not."""

import pytest

from tests.exchange.sources import plan, said
from turgit.cli import import_formats
from turgit.exchange import importer
from turgit.exchange.batch import STDIN
from turgit.session import wake

TASK = "- [ ] A-1 Work\n"
RULE = "Use only the standard library.\n"
YAML_TASKS = "tasks:\n  - id: A-1\n    title: Work\n"


def prompt(team):
    team.bob.claim("A-1")
    return team.bob(wake.wake, is_prompt=True)["briefing"]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("plan.md", f"{RULE}\n{TASK}"),
        ("plan.md", f"{TASK}\n{RULE}"),
        ("plan.md", f"{RULE}\n# Title\n{TASK}"),
        ("plan.md", f"# Title\n{TASK}\n{RULE}"),
        ("plan.md", f"# {RULE}{TASK}"),
        ("plan.md", f"# {RULE}\n## Part\n{TASK}"),
        ("plan.md", f"# {RULE}Some words.\n\n## Part\n{TASK}"),
        ("plan.md", f"# Title\n{RULE}\n## Part\n{TASK}"),
        ("plan.md", f"## Part\n{TASK}\n## {RULE}\n### Imports\nKeep them sorted.\n"),
        ("plan.md", f"{RULE}\n- [ ] A-2 First\n\n## Part\n{TASK}"),
        ("plan.md", f"## Part\n{TASK}\n## Dependencies\n{RULE}"),
        ("plan.md", f"## Part\n{TASK}\n## Status codes\n{RULE}"),
        ("plan.md", f"{RULE}\n## Part\n{TASK}  - parent: OTHER-1\n"),
        ("plan.md", f"{RULE}\n- [ ] A-2 First\n{TASK}  - parent: A-2\n"),
        ("plan.md", f"## {RULE}\n### Part\n{TASK}"),
        ("plan.yaml", f"rules:\n  - {RULE}{YAML_TASKS}"),
        ("plan.yaml", f"description: {RULE}{YAML_TASKS}"),
        ("plan.yaml", f"title: All\nconstraints: {RULE}{YAML_TASKS}"),
    ],
)
def test_a_rule_reaches_the_prompt_once(team, path, source):
    team.alice.create("OTHER-1")
    plan(team, source, path)
    assert prompt(team).count(RULE.strip()) == 1


def test_a_rule_from_stdin_reaches_the_prompt(team):
    team.alice(importer.store, import_formats.read_text(f"{RULE}\n{TASK}", STDIN))
    assert RULE.strip() in prompt(team)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (f"{TASK}\n## Progress\n{RULE}", "line 3: no agent gets the text under 'Progress'"),
        (f"---\nrule: {RULE}---\n{TASK}", "its front matter is not read"),
        (f"{RULE}\n{TASK}\n## Background\n{RULE * 300}", "its other sections are too long"),
        (f"## Part\n{TASK}\n### Rules\n{RULE * 1100}", "line 1: its rules are too long"),
        (f"- files: a.py\n\n{TASK}", "`files:` is inside no task"),
        (
            f"- [ ] A-2 First\n\n## Part\n{RULE}\n{TASK}  - parent: A-2\n",
            "under 'Part' have another `parent`",
        ),
    ],
    ids=["bookkeeping", "front matter", "background", "a heading's rules", "a field", "another parent"],
)
def test_text_that_is_left_out_is_reported(team, source, words):
    assert said(plan(team, source), words)
