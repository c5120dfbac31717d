"""`tur import` and `tur export`, as a person runs them."""

import contextlib
import json
import os
import tracemalloc

import pytest

from tests.exchange.sources import (
    BACKLOG,
    BEADS,
    BEADS_FILE,
    PLAN,
    TASKMASTER,
    TASKMASTER_FILE,
    TUR,
    YAML_PLAN,
    save,
)
from tests.library import EXAMPLE, lines
from tests.support import Project
from turgit.cli import import_formats
from turgit.errors import LimitExceededError, ValidationError
from turgit.exchange import source_files
from turgit.exchange.export import FILE_SCHEMA
from turgit.model import KINDS
from turgit.store import limits


@pytest.mark.parametrize(
    ("name", "files", "paths"),
    [
        ("beads", BEADS, [".beads", BEADS_FILE]),
        ("backlog", BACKLOG, ["backlog", "backlog/tasks"]),
        ("taskmaster", TASKMASTER, [".taskmaster", ".taskmaster/tasks", TASKMASTER_FILE]),
        ("tur", TUR, [".tur", ".tur/state.yaml"]),
    ],
)
def test_the_file_the_folder_and_the_root_give_the_same(tmp_path, name, files, paths):
    root = save(tmp_path / "source", files)
    expected = [each.doc for each in import_formats.read(root).records]
    for path in paths:
        for wanted in (None, name):
            batch = import_formats.read(os.path.join(root, path), wanted)
            assert (batch.format, [each.doc for each in batch.records]) == (name, expected)


def test_one_task_file_of_a_backlog(tmp_path):
    batch = import_formats.read(save(tmp_path, BACKLOG) + "/backlog/tasks/shop-2 - Live.md")
    assert [(each.doc["task_id"], each.doc["status"]) for each in batch.records] == [("SHOP-2", "completed")]


@pytest.mark.parametrize("wanted", [None, *import_formats.NAMES])
@pytest.mark.parametrize("path", [".", "missing", "missing.md"])
def test_nothing_to_import_is_an_error(project, path, wanted):
    with pytest.raises(ValidationError, match="project"):
        import_formats.read(str(project.path / path), wanted)


def test_two_trackers_need_a_choice_and_the_report_is_plain(project):
    project.write(BEADS | BACKLOG)
    assert "--from beads" in project.refused("UsageError", "import", ".")["hint"]
    dry = project.tur("import", ".", "--from", "backlog", "--dry-run")
    assert dry.stdout.startswith(
        "Would import 3 tasks from backlog: 3 new, 0 updated, 0 unchanged, 1 skipped.\n"
    )
    assert (dry.stderr, project.tip()) == ("", None)
    assert project.json("import", "-", stdin=BEADS[BEADS_FILE])["counts"] == {"task": 4, "memory": 1}


def test_a_terminal_shows_progress(project):
    pty = pytest.importorskip("pty")
    project.write(BEADS)
    ours, theirs = pty.openpty()
    out, _ = project.start("tur", "import", ".", "--json", stderr=theirs).communicate()
    os.close(theirs)
    with contextlib.closing(open(ours, "rb", buffering=0)) as terminal:
        shown = terminal.read(4096)
    assert b"\rStoring 1 of 5" in shown and shown.endswith(b" \r")
    assert json.loads(out)["created"] == 5


def test_every_kind_of_document_comes_back_from_an_export(team, tmp_path):
    when = "2026-03-14T09:30:00.000Z"
    project = team.project
    team.alice.start("A", target_files=["src/"])
    project.write(
        {"src/a.py": "a = 2\n", "persona.yaml": "name: First  # ours\n", "next.yaml": "name: Second\n"}
    )
    for command in (
        "tur wake",
        "tur task handover A --with-changes -n Yours",
        "tur note Noted",
        "tur message send Hello",
        "tur board write port 80",
        "tur agent coordinate",
        "tur monitor add log --file out.log --match done",
        "tur config write claims.enforce warn",
        "tur learn Kept",
        "tur-adm persona import persona.yaml",
        "tur-adm persona import next.yaml",
    ):
        project.run(*command.split(), agent="alice")
    rest = {
        "run": {"id": "r-1", "started_at": when, "alive_until": when, "command": "tur run"},
        "attempt": {"id": "a-1", "agent": "claude", "agent_id": "run-1", "started_at": when},
        "tombstone": {"id": "gone", "forgotten_at": when},
        "concept": {"id": "a", "type": "Fact", "content": "A"},
        "link": {"id": "l", "source": "a", "target": "a", "type": "refines"},
        "conflict": {
            "id": "c",
            "timestamp": when,
            "kind": "task",
            "document": "A",
            "reason": "claim",
            "message": "Both changed it.",
        },
        "task": {**EXAMPLE, "status": "completed", "unknown": {"field": [1.5, None]}},
    }
    team.alice.load(lines(*({"$schema": KINDS[name].schema_url, **doc} for name, doc in rest.items())))
    exported = project.tur("export").stdout
    docs = [json.loads(line) for line in exported.splitlines()]
    assert {doc["$schema"] for doc in docs} == {
        FILE_SCHEMA,
        *(kind.schema_url for kind in KINDS.values()),
    }
    assert sum("base64" in doc for doc in docs) == 1
    other = Project.create(tmp_path / "other")
    other.tur("import", "-", stdin=exported)
    assert (
        other.git("rev-parse", "refs/tur/state:").stdout == project.git("rev-parse", "refs/tur/state:").stdout
    )


@pytest.mark.parametrize(
    "sizes",
    [
        {BEADS_FILE: limits.IMPORT + 1},
        {TASKMASTER_FILE: limits.IMPORT + 1},
        {"backlog/tasks/task-1 - T.md": source_files.MAX_FILE_BYTES + 1},
        {f"backlog/tasks/task-{n} - T.md": source_files.MAX_FILE_BYTES for n in range(17)},
        {".tur/sessions/s/session.db": limits.IMPORT + 1},
    ],
    ids=["beads", "taskmaster", "one task", "many tasks", "tur"],
)
def test_what_is_past_a_limit_is_refused_unread(tmp_path, sizes):
    root = save(tmp_path / "source", dict.fromkeys(sizes, ""))
    for name, size in sizes.items():
        os.truncate(os.path.join(root, name), size)
    tracemalloc.start()
    try:
        with pytest.raises(LimitExceededError):
            import_formats.read(root)
        assert tracemalloc.get_traced_memory()[1] < 8 * limits.MIB
    finally:
        tracemalloc.stop()


def test_a_pipe_is_left_at_the_limit(tmp_path):
    (tmp_path / "long").write_bytes(b" " * 4 * limits.MIB)
    with open(tmp_path / "long", "rb") as stream:
        with pytest.raises(LimitExceededError):
            limits.read_stream(stream, "stdin", limits.MIB)
        assert stream.tell() < 2 * limits.MIB


@pytest.mark.parametrize("name", ["tasks.csv", "tasks.json", "-"])
def test_a_table_is_told_which_formats_there_are(project, name):
    table = "id,title\nA,Parse sizes\n"
    project.write({"tasks.csv": table, "tasks.json": table})
    message = project.refused("ValidationError", "import", name, stdin=table)["message"]
    assert all(word in message for word in ("Markdown", "YAML", "JSON Lines", "GitHub", "Beads"))


def test_a_dry_run_shows_what_was_understood(project):
    project.write({"plan.md": PLAN})
    assert project.tur("import", "plan.md", "--dry-run").stdout.splitlines() == [
        "Would import 3 tasks (1 of them a heading) from markdown: 3 new, 0 updated, 0 unchanged.",
        "  plan-sizes  Sizes",
        "    SIZE-1  Parse Größe (2 items)",
        "        files: src/size.py, tests/test_size.py",
        "        baseline: pytest tests/test_size.py",
        "    SIZE-2  Document it (blocked)",
        "        after: SIZE-1",
        "        shared: CHANGELOG.md",
        "1 baseline can't run here yet. If the source's commands are safe, import it with --trust.",
        "Parallelism: 1 at a time, on average.",
        "Longest chain: 2 tasks, SIZE-1 > SIZE-2",
        "No baseline: SIZE-2",
    ]
    assert project.json("import", "plan.md", "--dry-run")["analysis"]["critical_path"] == ["SIZE-1", "SIZE-2"]
    assert project.tip() is None


@pytest.mark.parametrize(("source", "name"), [(PLAN, "markdown"), (YAML_PLAN, "yaml")])
def test_a_plan_on_stdin_is_recognised(project, source, name):
    report = project.json("import", "-", stdin=source)
    assert (report["format"], report["created"]) == (name, 3)


def test_two_plans_from_stdin_are_not_taken_for_one(project):
    project.tur("import", "-", stdin="- [ ] Test the cart\n")
    report = project.json("import", "-", stdin="- [ ] Test the card\n")
    assert (report["created"], report["warnings"]) == (1, [])


def test_a_prefix_is_checked(project):
    project.write(BEADS)
    assert "--prefix" in project.refused("UsageError", "import", "-", stdin="- [ ] 1.1 One\n")["hint"]
    project.refused("UsageError", "import", "-", "--prefix", "a b", stdin=PLAN)
    project.refused("UsageError", "import", ".", "--prefix", "a")


def test_trust_covers_each_baseline_of_the_source_and_no_other(project):
    project.write({"plan.md": "".join(f"- [ ] A-{n} T\n  - baseline: exit 0{' ' * n}#\n" for n in (1, 2, 3))})
    project.tur("import", "plan.md")
    project.tur("import", "plan.md", "--trust", "--dry-run")
    for name in ("A-1", "A-2", "A-3"):
        project.tur("task", "claim", name, agent="alice")
    project.refused("EvidenceError", "task", "verify", "A-1", agent="alice")
    changed = {"task_id": "A-3", "title": "T", "version": 9, "baseline": "echo elsewhere"}
    project.tur("import", "-", stdin=lines(changed), agent="alice")
    assert len(project.json("import", "plan.md", "--trust")["trusted"]) == 3
    assert project.json("import", "plan.md")["untrusted"] == []
    for name in ("A-1", "A-2"):
        project.tur("task", "verify", name, agent="alice")
    assert "elsewhere" in project.refused("EvidenceError", "task", "verify", "A-3", agent="alice")["message"]
