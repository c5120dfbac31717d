"""What another tracker allows and we don't is mended and reported."""

import json

import pytest

from tests.exchange.sources import TOKEN, beads, column, issue, load, markdown, needs, said, save, stored
from turgit.cli import import_formats
from turgit.supervise import verify


def assert_sound_and_repeatable(team):
    assert team.alice.ws.run(verify.verify, strict=True)["problems"] == []
    before = team.project.tip()
    again = load(team)
    assert (again["created"], again["updated"], team.project.tip()) == (0, 0, before)


def test_each_cycle_loses_one_link(team):
    both = {name: needs(name) + needs(name, kind="parent-child") for name in "abc"}
    report = load(team, beads(*(issue(name, dependencies=both[other]) for name, other in ("ab", "ba", "cc"))))
    assert column(stored(team), "depends_on") == {"a": ["b"], "b": [], "c": []}
    assert column(stored(team), "parent") == {"a": "b", "b": None, "c": None}
    assert said(report, "b: dropped its link to a", "cycle")
    assert_sound_and_repeatable(team)


def test_a_long_chain_needs_no_deep_stack(team):
    report = load(
        team, beads(*(issue(f"t{n}", dependencies=needs(f"t{(n + 1) % 1500}")) for n in range(1500)))
    )
    assert (report["created"], len(report["warnings"])) == (1500, 1)


def test_a_cycle_with_a_link_made_here_costs_the_source_its_link(team):
    load(team, beads(issue("a"), issue("b")))
    team.alice.update("b", depends_on=["a"])
    assert said(
        load(team, beads(issue("a", dependencies=needs("b")), issue("b"))), "a: dropped its link to b"
    )
    assert column(stored(team), "depends_on") == {"a": [], "b": ["a"]}
    assert_sound_and_repeatable(team)


def test_a_link_to_a_task_here_takes_its_case(team):
    team.alice.create("Here")
    load(team, beads(issue("a", dependencies=needs("here") + needs("HERE", kind="parent-child"))))
    task = team.alice.show("a")
    assert (task["depends_on"], task["parent"], task["status"]) == (["Here"], "Here", "blocked")
    assert_sound_and_repeatable(team)


def test_ids_that_we_cannot_hold_are_renamed_and_links_follow(team):
    names = ["a/b", "a b", "語", "x" * 200, "case", "CASE", TOKEN]
    issues = [issue(name, title=f"Title {n}") for n, name in enumerate(names)]
    report = load(team, beads(*issues, issue("last", dependencies=needs(*names))))
    tasks = stored(team)
    assert [tasks[name]["title"] for name in tasks["last"]["depends_on"]] == [
        each["title"] for each in issues
    ]
    assert said(report, "a/b is a-b-") and TOKEN not in json.dumps(tasks)
    assert_sound_and_repeatable(team)


def test_what_is_too_long_is_cut_and_kept_in_source(team):
    title, long = "語" * 600, "ü" * 40_000
    criteria = "\n".join(f"- Step {n}" for n in range(1001))
    report = load(
        team, beads(issue("a", title=title, description=long, log=long, acceptance_criteria=criteria))
    )
    task = team.alice.show("a")
    assert (task["title"], len(task["work_items"])) == ("語" * 499 + "…", 1000)
    assert long.startswith(task["objective"].removesuffix("…"))
    uncut = task["source"]["uncut"]
    assert (uncut["title"], "".join(uncut["objective"]), "".join(task["source"]["log"])) == (
        title,
        long,
        long,
    )
    assert said(report, "a: cut title, work_items, objective")
    assert_sound_and_repeatable(team)


def test_a_task_that_no_document_could_hold_is_trimmed(team):
    report = load(team, beads(issue("a", comments=[{"text": f"{n} " + "x" * 3000} for n in range(1000)])))
    assert said(report, "a: too large") and team.alice.show("a")["title"] == "Issue a"
    assert_sound_and_repeatable(team)


def test_a_secret_is_masked_before_a_cut_could_hide_it(team):
    load(team, beads(issue("a", title="x" * 480 + " " + TOKEN)))
    assert team.alice.show("a")["title"].endswith("x [REDACTED]")


def test_odd_values(team):
    report = load(team, beads(issue(7, title=" ", priority=9, description="half \ud83d", created_at="soon")))
    task = team.alice.show("7")
    assert (task["title"], task["priority"], task["objective"]) == ("7", 2, "half \ufffd")
    assert (task["source"]["priority"], task["source"]["created_at"]) == (9, "soon")
    assert all(said(report, word) for word in ("no title", "priority", "Unicode", "soon"))
    assert_sound_and_repeatable(team)


@pytest.mark.parametrize(
    ("format_name", "source"),
    [
        ("beads", lambda status: issue("a-1", status=status)),
        ("github", lambda status: {"number": 1, "title": "One", "state": status}),
        ("taskmaster", lambda status: {"tasks": [{"id": 1, "title": "One", "status": status}]}),
        ("backlog", None),
    ],
)
def test_an_unknown_status_is_masked_before_it_is_cut(tmp_path, format_name, source):
    status = f"waiting for {TOKEN}"  # the cut at 40 characters falls inside the token
    if source:
        batch = import_formats.read_text(json.dumps(source(status)), "input", format_name)
    else:
        files = {"backlog/tasks/task-1 - One.md": markdown(id="task-1", title="One", status=status)}
        batch = import_formats.read(save(tmp_path, files))
    assert any("waiting for" in warning for warning in batch.warnings)
    assert TOKEN[:12] not in json.dumps([batch.warnings, batch.records[0].doc])
