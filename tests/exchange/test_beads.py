from tests.exchange.sources import BEADS, TOKEN, beads, column, issue, load, needs, said, stored
from turgit.memory import ledger
from turgit.model.memory import MEMORY
from turgit.store import settings


def test_each_field_finds_its_home_or_stays_in_source(team):
    report = load(team, BEADS)
    tasks = stored(team)
    assert (report["format"], report["counts"]) == ("beads", {"task": 4, "memory": 1})
    assert tasks["sh-2"]["status"] == "blocked"
    assert (tasks["sh-2"]["depends_on"], tasks["sh-2"]["parent"]) == (["sh-1", "sh-3"], "sh-4")
    assert (tasks["sh-3"]["status"], tasks["sh-3"]["context_breadcrumbs"]) == (
        "completed",
        ["Closed: Shipped"],
    )
    assert (tasks["sh-4"]["status"], tasks["sh-4"]["depends_on"]) == ("pending", [])
    assert tasks["sh-4"]["source"]["dependencies"] == needs("sh-1", kind="related")
    assert said(report, "sh-4", "deferred")
    first = tasks["sh-1"]
    assert (first["priority"], first["labels"]) == (1, ["cart", "mail"])
    assert (first["objective"], first["created_at"]) == (
        "Show the size.\n\nAlso in the mail.",
        "2026-03-14T09:30:00.123Z",
    )
    assert [(item["title"], item["done"]) for item in first["work_items"]] == [
        ("In the cart", True),
        ("In the mail", False),
    ]
    assert first["context_breadcrumbs"] == [
        "Design: One column more.",
        "Notes: Ask about inches.",
        "Comment by bob: Shoes too.",
    ]
    assert (first["source"]["issue_type"], first["source"]["status"]) == ("feature", "in_progress")


def test_work_in_progress_gets_no_lease(team):
    load(team, BEADS)
    task = team.alice.show("sh-1")
    assert (task["status"], task["manifestation"], task["last_holder"]) == ("pending", None, "alice")
    assert team.bob.claim("sh-1")["status"] == "in_progress"


def test_of_a_repeated_id_the_newest_counts_and_tombstones_are_skipped(team):
    report = load(
        team,
        beads(
            issue("a", title="Newer", updated_at="2026-03-14T01:00:00.000000002-08:00"),
            issue("a", title="Older", updated_at="2026-03-14T10:00:00.000000001+01:00"),
            issue("b", updated_at="2026-03-14T09:00:00Z"),
            issue("b", status="tombstone", updated_at="2026-03-15T09:00:00Z"),
            {"_type": "molecule", "id": "c"},
        ),
    )
    assert column(stored(team), "title") == {"a": "Newer"}
    assert (
        said(report, "a ", "line 2", "older") and said(report, "b ", "tombstone") and said(report, "molecule")
    )


def test_a_link_to_nothing_is_reported_and_blocks_nothing(team):
    report = load(team, beads(issue("a", dependencies=needs("gone", "external:shop:tax"))))
    task = team.alice.show("a")
    assert (task["status"], task["depends_on"]) == ("pending", ["gone"])
    assert said(report, "a depends on gone") and said(report, "external:shop:tax")


def test_a_memory_is_masked_before_it_is_sealed_and_stays_forgotten(team):
    source = beads({"_type": "memory", "key": "ci", "value": f"CI logs in with {TOKEN}"})
    assert said(load(team, source), "masked")
    (memory,) = stored(team, MEMORY).values()
    assert (memory["content"], memory["tags"]) == ("CI logs in with [REDACTED]", ["ci"])
    team.wait(60)
    assert load(team)["unchanged"] == 1
    team.alice(ledger.forget, memory["id"])
    assert said(load(team), "forgotten") and stored(team, MEMORY) == {}


def test_a_memorys_unclear_time_is_reported(team):
    report = load(team, beads({"_type": "memory", "value": "Be brief.", "created_at": "soon"}))
    assert said(report, "line 1", "'soon' is no clear time")


def test_a_status_with_a_typographic_apostrophe(team):
    load(team, beads(issue("a", status="Won\u2019t fix")))
    assert team.status("a") == "cancelled"


def test_masking_follows_the_setting(team):
    team.alice(settings.change, "secrets.mask", "false")
    team.project.write(beads(issue("a", title=TOKEN)))
    team.project.tur("import", ".")
    assert team.alice.show("a")["title"] == TOKEN
