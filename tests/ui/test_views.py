"""What the views are given, where there is more than they can show."""

from tests.library import ids, lines
from turgit.tasks import finish
from turgit.ui import views


def test_a_large_project_is_cut_to_what_matters_and_counted_in_full(team):
    old = [{"task_id": f"OLD-{n}", "title": "Old", "status": "completed", "priority": 0} for n in range(30)]
    chain = [
        {"task_id": f"T-{n}", "title": "Link", "depends_on": [f"T-{n - 1}"] * (n > 0)} for n in range(100)
    ]
    team.alice.load(lines(*old, *chain))
    imported = team.project.tip()
    team.bob.claim("T-0")
    team.bob(finish.complete, task_id="T-0")

    def column(status, *filters):
        (found,) = (each for each in team.alice(views.columns, *filters) if each["status"] == status)
        return found["count"], ids(found["cards"])

    count, shown = column("completed")
    assert (count, len(set(shown)), shown[0]) == (31, views.PAGE, "T-0")
    assert len(column("blocked", "", "", {"blocked": 90})[1]) == 90
    assert column("blocked", "link t-99") == (1, ["T-99"])
    assert column("completed", "", "BOB") == (1, ["T-0"])

    graph = team.alice(views.excerpt)
    assert (graph["total"], len(graph["nodes"])) == (99, views._MOST_NODES)
    assert {end for edge in graph["edges"] for end in edge.values()} == set(ids(graph["nodes"]))
    assert ids(team.alice(views.excerpt, "t-99")["nodes"])[:2] == ["T-99", "T-98"]

    whole = team.alice(views.changes, imported)
    assert (len(whole["documents"]), whole["more"]) == (views._MOST_DOCUMENTS, True)
    (one,) = team.alice(views.changes, imported, "T-99")["documents"]
    assert (one["id"], one["status"]) == ("T-99", "ADDED")


def test_only_a_live_unblocked_claim_shows_as_guarding(team):
    team.alice.start("T-1", target_files=["src/a.py"], ttl=10)
    team.bob.start("T-2", target_files=["src/b.py"], depends_on=["T-1"])

    def files():
        return [(row["path"], row["guarded"]) for row in team.alice(views.claimed_files)]

    assert files() == [("src/a.py", True), ("src/b.py", False)]
    team.wait(11)
    assert files() == [("src/b.py", False)]
    assert team.alice(views.detail, "T-1")["card"]["holder"] == {"agent_id": "alice", "how": "expired"}
