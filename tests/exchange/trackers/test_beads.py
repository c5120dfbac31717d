import pytest

from tests.exchange.sources import BEADS, TOKEN, beads, column, issue, load, needs, ready, said, stored
from tests.library import lines
from turgit.cli import import_formats
from turgit.errors import ValidationError
from turgit.exchange import importer
from turgit.memory import memories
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
    team.alice(memories.forget, memory["id"])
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


def under(parent):
    return needs(parent, kind="parent-child")


@pytest.mark.parametrize(
    "fields",
    [
        *(
            {"issue_type": each}
            for each in ("gate", "molecule", "message", "merge-request", "agent", "role", "rig")
        ),
        *({each: True} for each in ("ephemeral", "wisp", "pinned", "is_template")),
        *({"status": each} for each in ("deferred", "pinned", "hooked", "blocked", "awaiting_legal")),
        {"defer_until": "2999-01-01T00:00:00Z"},
        {"defer_until": "some day"},
        {"status": "deferred", "defer_until": "2020-01-01T00:00:00Z"},
        {"dependencies": needs("external:shop:tax")},
    ],
    ids=str,
)
def test_what_beads_does_not_hand_out_is_deferred(team, fields):
    report = load(
        team,
        beads(issue("a", **fields), issue("b", ephemeral=False), issue("c", **fields | {"status": "closed"})),
    )
    tasks = stored(team)
    assert [name for name, task in tasks.items() if task.get("deferred")] == ["a"]
    assert tasks["a"]["deferred"]["by"] == "alice" and said(report, "deferred, since", ": a")
    assert ready(team) == ["b"]
    team.wait(5)
    assert (
        team.bob(importer.store, import_formats.read(str(team.project.path)))["unchanged"],
        team.project.commits(),
    ) == (3, 1)


def test_a_deferral_keeps_its_time_and_ends_when_the_source_ends_it(team):
    load(
        team,
        beads(
            issue("a", defer_until="2999-01-01T01:00:00+01:00"),
            issue("b", defer_until="2020-01-01T00:00:00Z"),
        ),
    )
    assert team.alice.show("a")["deferred"]["until"] == "2999-01-01T00:00:00.000Z"
    assert ready(team) == ["b"]
    load(team, beads(issue("a"), issue("b")))
    assert sorted(ready(team)) == ["a", "b"]


def test_waits_for_waits_for_the_children(team):
    any_child = [{"depends_on_id": "epic", "type": "waits-for", "metadata": '{"gate":"any-children"}'}]
    load(
        team,
        beads(
            issue("epic"),
            issue("one", dependencies=under("epic")),
            issue("two", status="closed", dependencies=under("epic")),
            issue("childless"),
            issue("all", dependencies=needs("epic", kind="waits-for")),
            issue("any", dependencies=any_child),
            issue("early", dependencies=needs("childless", kind="waits-for")),
        ),
    )
    links = column(stored(team), "depends_on")
    assert (links["all"], links["any"], links["early"]) == (["one", "two"], [], ["childless"])
    assert sorted(ready(team)) == ["any", "childless", "one"]


def test_a_conditional_link_is_ready_only_after_a_failure(team):
    others = [
        issue("open"),
        issue("fine", status="closed"),
        issue("bad", status="closed", close_reason="Failed twice"),
    ]
    waiting = [
        issue(f"if-{each['id']}", dependencies=needs(each["id"], kind="conditional-blocks"))
        for each in others
    ]
    load(team, beads(*others, *waiting))
    assert (team.status("if-open"), sorted(ready(team))) == ("blocked", ["if-bad", "open"])


def test_a_blocked_parent_holds_its_children_back_and_a_molecule_does_not(team):
    load(
        team,
        beads(
            issue("first"),
            issue("epic", dependencies=needs("first")),
            issue("child", dependencies=under("epic")),
            issue("molecule", issue_type="molecule"),
            issue("step", dependencies=under("molecule")),
            issue("both", dependencies=under("molecule") + under("epic")),
        ),
    )
    assert sorted(ready(team)) == ["first", "step"]


def test_the_header_of_an_export_is_no_issue(team):
    source = lines({"_schema": "beads-jsonl/1", "_sort": "stable"}, issue("a"))
    report = team.alice(importer.store, import_formats.read_text(source, "stdin"))
    assert (report["format"], report["created"], report["skipped"], report["warnings"]) == (
        "beads",
        1,
        [],
        [],
    )


def test_issues_that_are_only_in_the_database_get_a_hint(team):
    error = team.refused(ValidationError, load, team, {".beads/embeddeddolt/manifest": ""})
    assert "bd export --include-memories" in error.hint
    assert said(load(team, beads(issue("a"))), "may be older", "bd export")


def test_a_key_of_ours_in_an_issue_is_named(team):
    assert said(load(team, beads(issue("a", targets=["src/"]))), "'targets' is not read")
