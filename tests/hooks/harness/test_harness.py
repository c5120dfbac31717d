"""Runs the commands that `tur setup` wrote, as each harness would: in a shell, with its documented payload."""

import ast
import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hooks.harness.stand_in import (
    EVENTS,
    FILES,
    FREE,
    GATED,
    HIS,
    NEXT_CHANCE,
    context,
    denial,
    edit_call,
    payload,
    written,
)
from tests.support import Project
from turgit import harnesses
from turgit.harnesses import patch
from turgit.hooks.harness.run import HOOKS
from turgit.runtime.workspace import Workspace
from turgit.setup import harness


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_hooks_and_shell_are_one_agent_from_start_to_end(name, start, repo, tur):
    harness = start(name)
    first = harness.briefing(source="startup")
    me = harness.shell(f"task claim MINE -t Rotate --target {FREE}")["manifestation"]["agent_id"]
    assert me.startswith(f"{name}-") and f"You are {me}" in first and "HIS" in first

    if name in GATED:
        reason = denial(name, harness.edit(HIS))
        assert f"{HIS} is claimed by bob (HIS" in reason and "tur message send bob" in reason
        assert harness.edit(FREE) is None
    else:
        assert "preToolUse" not in (repo.path / FILES[name]).read_text()

    repo.write({FREE: "changed\n"})
    assert harness.fire("compact", trigger="manual") is None
    again = harness.briefing(NEXT_CHANCE[name]) if name in NEXT_CHANCE else harness.briefing(source="compact")
    head = repo.git("rev-parse", "HEAD").stdout[:10]
    assert "## ACTIVE TASK\nMINE" in again and f"on main at {head}" in again and f"You are {me}" in again

    assert harness.fire("end", reason="other") is None
    assert tur("agent", "whoami", agent=me)["session_id"] is None
    assert tur("task", "show", "MINE")["manifestation"]["agent_id"] == me


def test_two_harnesses_are_two_agents_and_each_stays_itself_after_clear(start):
    one, two = start("claude"), start("claude")
    me = one.shell(f"task claim MINE -t Rotate --target {FREE}")["manifestation"]["agent_id"]
    assert me in denial("claude", two.edit(FREE))
    one.fire("end", reason="clear")
    one.session = "after-clear"
    assert f"You are {me}" in one.briefing(source="clear")
    assert one.edit(FREE) is None


def test_a_file_is_judged_in_its_own_worktree_and_the_agent_by_the_payload(start, repo):
    harness, other = start("claude"), repo.worktree("side").path
    harness.shell(f"task claim HERE -t Here --target {FREE}")
    there = harness.shell("task claim THERE -t There --target README.md", other)["manifestation"]["agent_id"]
    assert "bob" in denial("claude", harness.edit(other / HIS))
    assert harness.edit(other / FREE) is None
    assert harness.edit("README.md", cwd=other) is None
    assert there in denial("claude", harness.edit("README.md"))


@pytest.mark.parametrize("name", GATED)
def test_the_written_gate_blocks_nothing_on_garbage_or_without_turgit(name, repo, tmp_path):
    tool, fields = edit_call(name, repo.path, HIS)
    command = written(repo, name, EVENTS[name]["edit"], tool)
    assert repo.run("sh", "-c", command, stdin=b"\xff{not json").stdout == ""

    sent, shell = json.dumps(payload(name, "", repo.path, **fields)), shutil.which("sh")
    assert repo.run(shell, "-c", command, stdin=sent, env={"PATH": str(tmp_path)}).stdout == ""
    for program in ("tur", "git-tur"):  # another package's, and a turgit that knows no such hook
        (tmp_path / program).write_text("#!/bin/sh\necho usage >&2\nexit 2\n")
        (tmp_path / program).chmod(0o755)
    assert repo.run(shell, "-c", command, stdin=sent, env={"PATH": str(tmp_path)}).stdout == ""


def test_the_gate_renews_a_lease_that_is_a_third_spent_and_only_once(repo, tur, edit, tmp_path):
    then = f"{datetime.now(UTC) - timedelta(minutes=30):%Y-%m-%dT%H:%M:%SZ}"
    lease = {"agent_id": "alice", "claimed_at": then, "lease_ttl_minutes": 60}
    task = {"task_id": "MINE", "title": "T", "status": "in_progress", "manifestation": lease}
    (tmp_path / "task.jsonl").write_text(json.dumps(task))
    tur("import", str(tmp_path / "task.jsonl"))
    before = repo.commits()
    assert edit(FREE) is None and edit(FREE) is None
    assert repo.commits() == before + 1
    assert tur("task", "show", "MINE")["manifestation"]["renewed_at"] > then


def test_every_way_to_name_a_claimed_file_is_denied(repo, edit, fire, tmp_path):
    (repo.path / "link.py").symlink_to(HIS)
    (tmp_path / "alias").symlink_to(repo.path)
    Project.create(repo.path / "docs/theme")
    for path in (
        "link.py",
        "src/../src/./b.py",
        "docs/new/deep.md",
        "docs/theme/x.css",
        tmp_path / "alias" / HIS,
    ):
        assert "bob" in denial("claude", edit(path)), path
    assert "bob" in denial("codex", edit("b.py", "codex", repo.path / "src"))
    assert "bob" in denial("gemini", edit(repo.path / HIS, "gemini", tmp_path))
    notebook = {"tool_name": "NotebookEdit", "tool_input": {"notebook_path": "docs/a.ipynb"}}
    assert "bob" in denial("claude", fire("claude", "edit", notebook))
    moving = f"*** Begin Patch\n*** Update File: {FREE}\n*** Move to: docs/a.py\n*** End Patch\n"
    for call in (
        {"toolName": "create", "toolArgs": {"path": HIS}},
        {"toolName": "apply_patch", "toolArgs": moving},
    ):
        assert "bob" in denial("copilot", fire("copilot", "edit", call))
    with_stray_byte = b'\xef\xbb\xbf{"tool_input": {"file_path": "src/b.py", "content": "\xff"}}'
    assert "bob" in denial("claude", fire("claude", "edit", with_stray_byte))


def test_reading_and_what_lies_outside_the_project_pass(tur, edit, fire, tmp_path):
    tur("config", "write", "claims.enforce", "strict")
    assert "claim it first" in denial("claude", edit(FREE))
    assert edit(tmp_path / HIS) is None and edit(".git/info/exclude") is None
    assert fire("copilot", "edit", {"toolName": "view", "toolArgs": {"path": HIS}}) is None


def test_the_gate_follows_the_settings(tur, edit):
    tur("config", "write", "claims.enforce", "warn")
    assert "claimed by bob" in context("claude", edit(HIS), "PreToolUse")
    assert edit(HIS, "gemini").keys() == {"systemMessage"}
    tur("config", "write", "claims.enforce", "off")
    assert edit(HIS) is None
    tur("config", "write", "plan.enforce", "true")
    tur("wake", agent="alice")
    assert "plan mode" in denial("claude", edit(FREE))


def test_damaged_state_blocks_no_edit_and_is_reported(repo, edit, fire):
    (repo.path / ".git/refs/tur/state").write_text("1" * 40 + "\n")
    assert "not checked" in context("claude", edit(HIS), "PreToolUse")
    assert "no briefing" in context("claude", fire("claude", "start", {}), "SessionStart")


@pytest.mark.parametrize("name", ["claude", "cursor"])
def test_firing_twice_changes_nothing_more(name, repo, fire):
    for hook in ("start", "compact", "deliver", "end"):
        sent = payload(name, hook, repo.path)
        fire(name, hook, sent)
        tip = repo.tip()
        assert (fire(name, hook, sent) is not None) == (hook == "start")
        assert repo.tip() == tip


def test_geminis_check_before_each_turn_brings_no_briefing(fire):
    fire("gemini", "compact", {"session_id": "s", "trigger": "auto"})
    assert fire("gemini", "prompt", {"session_id": "s"}) is None


def test_claudes_hooks_under_another_harness_speak_its_format_and_brief_once(repo, fire):
    call = {"tool_name": "Write", "tool_input": {"file_path": HIS}}
    as_copilot = {"hook_event_name": "X", "session_id": "s", "timestamp": "2026-01-01T09:00:00Z"}
    as_cursor = payload("cursor", "X", repo.path)
    assert "bob" in denial("copilot", fire("claude", "edit", as_copilot | call))
    assert fire("claude", "edit", as_cursor | call)["permission"] == "deny"
    for name, sent, key in (
        ("cursor", as_cursor, "additional_context"),
        ("copilot", as_copilot, "additionalContext"),
    ):
        assert fire("claude", "start", sent) is None
        harness.run(Workspace(repo.path), name, remove=True)
        assert "You are alice" in fire("claude", "start", sent)[key]


def test_hooks_are_silent_where_turgit_is_not_in_use(fire, tmp_path):
    bare = Project.create(tmp_path / "other")
    for folder in (bare.path, tmp_path / "home", tmp_path / "gone"):
        sent = {"cwd": str(folder), "tool_input": {"file_path": HIS}}
        for hook in HOOKS:
            assert not fire("claude", hook, sent)
    assert bare.tip() is None and not (bare.path / ".git/tur").exists()
    harness.run(Workspace(bare.path), "claude")
    assert "tur init" in context("claude", fire("claude", "start", {"cwd": str(bare.path)}), "SessionStart")


def test_a_large_budget_stays_within_what_a_harness_passes_on(repo, tur, fire):
    tur("config", "write", "budget.tokens", "50000")
    repo.write({".agents/context.md": "Keep the code plain and test it.\n" * 2000})
    for number in range(4):
        tur("task", "create", f"T-{number}", "-t", "word " * 90)
    assert 1000 < len(context("codex", fire("codex", "start", {}), "SessionStart")) <= 10_000


def test_the_status_line_writes_only_when_the_level_changes_and_hands_nothing_over(repo, tur, fire):
    tur("task", "claim", "MINE", "-t", "Rotate \x1b[2J", "-i", "one", "-i", "two", agent="alice")
    tur("task", "check", "1", agent="alice")
    command = json.loads((repo.path / FILES["claude"]).read_text())["statusLine"]["command"]
    sent = {"workspace": {"current_dir": str(repo.path)}, "context_window": {"used_percentage": 8}}
    shown = repo.run("sh", "-c", command, stdin=json.dumps(sent), cwd="..").stdout
    assert re.fullmatch(r"alice \| MINE Rotate \\x1b\[2J 1/2 \| .* left \| context 8%\n", shown)
    for used, commits in ((None, 0), (50, 0), (80, 1), (85.5, 0), (95, 1), (120, 0)):
        before = repo.commits()
        shown = fire("claude", "status", {"context_window": {"used_percentage": used}})
        assert repo.commits() == before + commits, used
    assert shown.endswith("context 100% (red)\n")
    briefing = context("claude", fire("claude", "start", {"source": "compact"}), "SessionStart")
    assert "in_progress, yours" in briefing and "context red" not in briefing


ODD = st.sampled_from(
    ["\0", "a\0b", "\ud800", "\udcff", "x" * 5000, "/", ".", "..", "", "README.md/x", "*", "-h"]
)
# Folders stay relative and never climb, so that no hook is pointed at a repository that isn't the test's.
FOLDERS = st.sampled_from(["src", "gone", ".git", "README.md", "\0", "\ud800", "x" * 5000, None, 7, []])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | ODD
    | st.text(st.characters(exclude_characters="/")),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["file_path", "path", "command", "input", "used_percentage", "cwd", "prompt"]),
            inner,
        )
    ),
    max_leaves=4,
)
FIELDS = (
    "agent_id",
    "agentId",
    "mcp_context",
    "tool_name",
    "session_id",
    "sessionId",
    "conversation_id",
    "tool_input",
    "toolArgs",
    "context_window",
    "source",
)
PAYLOADS = st.fixed_dictionaries(
    {},
    optional=dict.fromkeys(FIELDS, VALUES)
    | {"cwd": FOLDERS, "workspace_roots": FOLDERS | st.lists(FOLDERS), "toolName": st.just("edit") | VALUES},
)


@pytest.mark.slow
def test_no_payload_blocks_an_edit_or_hits_a_bug(fire):
    hook_names = st.sampled_from(["edit"] * 5 + [*HOOKS, "unknown"])

    @settings(max_examples=400)
    @given(st.sampled_from(harnesses.NAMES), hook_names, PAYLOADS | PAYLOADS | VALUES | st.binary())
    def check(name, hook, sent):
        answer = fire(name, hook, sent)
        assert not answer if hook in ("edit", "unknown") else "deny" not in json.dumps(answer)

    check()
    assert fire("claude", "edit", b"[" * 100_000) is None


def test_a_patch_is_denied_exactly_when_a_header_names_a_claimed_file(fire):
    pieces = st.lists(ODD.filter(lambda piece: piece not in ("..", "/")) | st.text("ab é\t\\:*?"), max_size=3)
    paths = pieces.map(lambda parts: "/".join(["free", *parts])) | st.just(HIS)
    bodies = st.sampled_from(["", *(f"{mark}*** Delete File: {HIS}\n" for mark in "+- ")])
    sections = st.tuples(
        st.sampled_from(["Add File", "Update File", "Delete File", "Move to"]), paths, bodies
    )

    @settings(max_examples=100)
    @given(st.lists(sections, max_size=3), st.sampled_from(["\n", "\r\n"]))
    def check(sections, newline):
        text = "".join(
            f"*** {verb}: {path}\n{body * (verb == 'Update File')}" for verb, path, body in sections
        )
        command = f"*** Begin Patch\n{text}*** End Patch\n".replace("\n", newline)
        answer = fire("codex", "edit", {"tool_input": {"command": command}})
        assert bool(answer) == any(path == HIS for _, path, _ in sections)

    check()


def test_a_patch_names_both_ends_of_a_move():
    text = "*** Begin Patch\n  *** Add File: a b.py\n+x\n*** Update File: c:d\n*** Move to: e\n*** End Patch"
    assert patch.files(text) == ["a b.py", "c:d", "e"]


def test_only_a_harnesss_own_module_knows_its_name():
    package = Path(harnesses.__file__).parents[1]
    named = [
        f"{path.name}: {node.value}"
        for path in package.rglob("*.py")
        if "harnesses" not in path.relative_to(package).parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in harnesses.NAMES
    ]
    assert named == ["transcript.py: gemini"], "there it is the name of a speaker"


def test_only_the_latest_checkpoint_is_kept_and_the_agents_note_stays(repo, tur, fire):
    tur("task", "claim", "MINE", "-t", "Move the table", agent="alice")
    tur("note", "Altering in place locks the table.", agent="alice")
    for number in range(8):
        repo.write({f"new{number}.py": "x\n"})
        fire("codex", "compact", {"session_id": "s"})
    briefing = context(
        "codex", fire("codex", "start", {"session_id": "s", "source": "compact"}), "SessionStart"
    )
    assert "Altering in place" in briefing and briefing.count("Checkpoint") == 1 and "new7.py" in briefing


def test_the_footers_hint_shows_the_notes_that_found_no_room(repo, tur):
    tur("task", "claim", "MINE", "-t", "Move the table", agent="alice")
    for number in range(12):
        tur("note", f"Finding {number}: " + "words " * 40, agent="alice")
    briefing = tur("wake", "-b", "300", agent="alice")["briefing"]
    assert "Finding 0:" not in briefing
    hints = re.findall(r"tur ([a-z][\w -]*)", briefing.splitlines()[-1])
    assert any("Finding 0:" in repo.tur(*hint.split(), agent="alice").stdout for hint in hints), briefing


def test_our_tools_get_the_sessions_folder_unless_it_has_left_the_project(repo, fire, tmp_path):
    def given(folder, **arguments):
        answer = fire("claude", "mcp", {"cwd": str(folder), "tool_input": arguments})
        return answer and answer["hookSpecificOutput"]["updatedInput"]

    side = repo.worktree("side").path
    assert given(side, task_id="A") == {"task_id": "A", "cwd": str(side)}
    assert given(side, cwd="src") == {"cwd": str(side / "src")}
    assert given(side, cwd=str(repo.path)) is None
    assert given(tmp_path) is None and given(Project.create(repo.path / "vendor").path) is None
    another = {"cwd": str(side), "mcp_context": {"server_name": "tur_other"}}
    assert fire("gemini", "mcp", another) is None
