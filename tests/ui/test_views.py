"""What the views are given, where there is more than they can show."""

from tests.library import ids, lines
from turgit.model.run import RUN
from turgit.session import wake
from turgit.store.operation import write
from turgit.tasks import finish
from turgit.team import messages
from turgit.ui import steering
from turgit.ui.views import board, files, graph, operation, run, task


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
        (found,) = (each for each in team.alice(board.columns, *filters) if each["status"] == status)
        return found["count"], ids(found["cards"])

    count, shown = column("completed")
    assert (count, len(set(shown)), shown[0]) == (31, board.PAGE, "T-0")
    assert len(column("blocked", "", "", {"blocked": 90})[1]) == 90
    assert column("blocked", "link t-99") == (1, ["T-99"])
    assert column("completed", "", "BOB") == (1, ["T-0"])

    drawn = team.alice(graph.excerpt)
    assert (drawn["total"], len(drawn["nodes"])) == (99, graph._MAX_NODES)
    assert {end for edge in drawn["edges"] for end in edge.values()} == set(ids(drawn["nodes"]))
    assert ids(team.alice(graph.excerpt, "t-99")["nodes"])[:2] == ["T-99", "T-98"]

    whole = team.alice(operation.changes, imported)
    assert (len(whole["documents"]), whole["more"]) == (operation._MAX_DOCUMENTS, True)
    (one,) = team.alice(operation.changes, imported, "T-99")["documents"]
    assert (one["id"], one["status"]) == ("T-99", "ADDED")


def test_only_a_live_unblocked_claim_shows_as_guarding(team):
    team.alice.start("T-1", target_files=["src/a.py"], ttl=10)
    team.bob.start("T-2", target_files=["src/b.py"], depends_on=["T-1"])

    def guarded():
        return [(row["path"], row["guarded"]) for row in team.alice(files.claims)["claims"]]

    assert guarded() == [("src/a.py", True), ("src/b.py", False)]
    team.wait(11)
    assert guarded() == [("src/a.py", False), ("src/b.py", False)]
    assert team.alice(task.detail, "T-1")["card"]["holder"] == {"agent_id": "alice", "how": "expired"}


def test_a_long_plan_reaches_wake_in_whole_lines_as_far_as_the_budget_allows(team):
    steps = [f"{n}. Move the callers of part {n} to the new interface" for n in range(150)]
    team.alice(wake.wake)
    team.agent("panel")(steering.steer, "alice", {"plan": "\n".join(steps)})
    team.alice(messages.ack)

    def shown(budget):
        woken = team.alice(wake.wake, budget)
        found = [line[2:] for line in woken["briefing"].split("\n") if "Move the callers" in line]
        assert found == steps[: len(found)] and woken["omitted"].get("plan_lines", 0) == 150 - len(found)
        return len(found), woken["tokens"]

    count, tokens = shown(1000)
    assert 30 < count < 150 and 900 < tokens <= 1000
    assert shown(9000)[0] == 150


def test_a_person_who_only_writes_tasks_is_no_agent(project):
    project.tur("task", "create", "T-1", "-t", "Plan ahead")
    project.tur("task", "update", "T-1", "--priority", 0)
    assert project.json("agent", "list") == []
    project.tur("task", "claim", "T-1")
    assert len(project.json("agent", "list")) == 1


def test_only_the_run_that_left_work_has_a_next_command(team):
    @write("run.state")
    def store_run(tx, run_id):
        times = dict.fromkeys(("started_at", "ended_at", "alive_until"), tx.stamp)
        tx.put(RUN, RUN.fill({"id": run_id, "state": "ended", "command": "tur run --with claude", **times}))

    team.alice.create("T-1")
    for run_id in ("r-1", "r-2"):
        team.alice(store_run, run_id)
    assert team.alice(run.overview, "r-2", 10)["run"]["next"] == "tur run --with claude"
    assert team.alice(run.overview, "r-1", 10)["run"]["next"] is None
