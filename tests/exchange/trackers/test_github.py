import json

from tests.exchange.sources import GITHUB_ISSUES, column, plan, ready, said, stored
from turgit.cli import import_formats
from turgit.errors import ValidationError


def load(team, issues, **options):
    return plan(team, json.dumps(issues), "issues.json", **options)


def test_fields_states_and_links(team):
    assert load(team, GITHUB_ISSUES)["format"] == "github"
    tasks = stored(team)
    assert column(tasks, "status") == {
        "gh-7": "pending",
        "gh-8": "blocked",
        "gh-9": "cancelled",
        "gh-10": "completed",
    }
    first = tasks["gh-7"]
    assert (first["labels"], first["priority"], first["created_at"]) == (
        ["cart", "P1"],
        1,
        "2026-03-14T09:30:00.000Z",
    )
    assert [(item["title"], item["done"]) for item in first["work_items"]] == [
        ("Cart", True),
        ("Mail", False),
    ]
    assert first["objective"].split() == ["Show", "it.", "```", "-", "[", "]", "a", "sample", "```"]
    assert first["context_breadcrumbs"] == ["Comment by bob: Shoes too."]
    assert load(team, GITHUB_ISSUES)["unchanged"] == 4


def test_links_from_either_side_and_from_the_body(team):
    load(
        team,
        [
            {"number": 1, "title": "Epic", "subIssues": {"nodes": [{"number": 2}]}},
            {"number": 2, "title": "T", "blocking": [{"number": 3}]},
            {"number": 3, "title": "T", "parent": {"number": 1}},
            {"number": 4, "title": "T", "body": "Like #1.\nBlocked by: #2 and #3"},
            {"number": 5, "title": "T", "blockedBy": [{"number": 99, "state": "OPEN"}]},
        ],
    )
    tasks = stored(team)
    assert [tasks[f"gh-{n}"]["parent"] for n in (2, 3)] == ["gh-1", "gh-1"]
    assert [tasks[f"gh-{n}"]["depends_on"] for n in (3, 4)] == [["gh-2"], ["gh-2", "gh-3"]]
    assert ready(team) == ["gh-2"]


def test_two_repositories_do_not_overwrite_each_other(team):
    load(team, GITHUB_ISSUES)
    other = [{"title": "Other", "url": "https://example.invalid/blog/issues/7"}]
    assert said(load(team, other), "gh-7", "--prefix")
    load(team, other, prefix="blog")
    assert [team.alice.show(name)["title"] for name in ("gh-7", "blog-7")] == ["Größe in the cart", "Other"]


def test_a_pull_request_is_skipped_and_a_number_is_needed(team):
    assert said(load(team, [{"number": 1, "title": "T", "pull_request": {}}]), "#1", "pull request")
    error = team.refused(
        ValidationError, import_formats.read_text, '[\n{"title": "T"}]', "issues.json", "github"
    )
    assert "line 2" in error.message


def test_a_dependency_may_be_written_as_a_url_but_one_in_another_repository_is_not_ours(team):
    here = "https://github.com/o/r/issues"
    bodies = [
        "",
        f"Depends on {here}/1",
        f"Blocked by: <{here}/1#issuecomment-77>, O/R#2 and https://github.com/o/other/issues/4.",
        "",
    ]
    issues = [{"title": "T", "url": f"{here}/{n}", "body": body} for n, body in enumerate(bodies, 1)]
    assert said(load(team, issues), "gh-3", "o/other#4")
    assert [stored(team)[name]["depends_on"] for name in ("gh-2", "gh-3")] == [["gh-1"], ["gh-1", "gh-2"]]
