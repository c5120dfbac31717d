"""Importing again: nothing changes unless the source did, and work done here stands."""

import pytest

from tests.exchange.sources import BACKLOG, BEADS, TASKMASTER, beads, issue, load, needs, said
from tests.library import Team, lines
from tests.support import Project
from turgit.exchange.export import export_state
from turgit.tasks import finish


@pytest.mark.parametrize("files", [BEADS, BACKLOG, TASKMASTER], ids=["beads", "backlog", "taskmaster"])
def test_importing_again_changes_nothing(team, files):
    first = load(team, files)
    team.wait(90)
    assert (load(team)["unchanged"], team.project.commits()) == (first["created"], 1)


def test_a_changed_source_updates_and_unblocks(team):
    waiting = issue("b", dependencies=needs("a"))
    load(team, beads(issue("a", notes="Old", extra=1), waiting))
    report = load(team, beads(issue("a", status="closed"), waiting, issue("c", dependencies=needs("a"))))
    assert (report["created"], report["updated"], report["unchanged"]) == (1, 1, 1)
    task = team.alice.show("a")
    assert (task["version"], task["context_breadcrumbs"], task["source"]) == (2, [], {"status": "closed"})
    assert [team.status(name) for name in "abc"] == ["completed", "pending", "pending"]


def test_work_done_here_is_never_overwritten(team):
    def source(title):
        return beads(
            *(issue(name, title=title) for name in "abc"), issue("d", title=title, dependencies=needs("a"))
        )

    load(team, source("Old"))
    team.bob.claim("a")
    team.bob(finish.complete)
    team.alice.claim("b")
    team.bob.update("c", priority=0)
    assert (load(team)["unchanged"], team.status("a")) == (4, "completed")
    report = load(team, source("New"))
    assert [team.alice.show(name)["title"] for name in "abcd"] == ["Old", "Old", "Old", "New"]
    assert [each["id"] for each in report["skipped"]] == ["a", "b", "c"]


def test_that_holds_after_an_export_too(team, tmp_path):
    load(team, beads(issue("a"), issue("b")))
    team.alice.update("a", priority=0)
    other = Team(Project.create(tmp_path / "other"))
    other.alice.load(lines(*team.alice(export_state)))
    load(other, beads(issue("a", title="New"), issue("b", title="New")))
    assert [other.alice.show(name)["title"] for name in "ab"] == ["Issue a", "New"]


def test_a_task_of_our_own_keeps_its_id(team):
    own = team.alice.create("A")
    assert said(load(team, beads(issue("a"))), "another task here")
    assert team.alice.show("a") == own
