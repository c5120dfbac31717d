"""The gates, fired by real git commands. Alice holds AUTH-12, which covers src/a.py and src/auth/."""

import json
import os
import shlex
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support import Project

pytestmark = pytest.mark.slow

HERS, FREE = "src/a.py", "src/b.py"
TRAILERS = ["Tur-Task: AUTH-12", "Tur-Agent: alice"]
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
EDITOR = """
import pathlib, sys
shown, words, message = pathlib.Path(sys.argv[1]), sys.argv[2], pathlib.Path(sys.argv[3])
shown.write_bytes(message.read_bytes())
message.write_bytes(words.encode() + message.read_bytes())
"""


def ago(minutes):
    return (datetime.now(UTC) - timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


def give_alice(project, minutes_ago, **fields):
    """Import her task with a lease of an hour, of which some is spent."""
    task = {
        "task_id": "AUTH-12",
        "title": "Rotate refresh tokens",
        "objective": "A stolen token works once at most.",
        "status": "in_progress",
        "manifestation": {"agent_id": "alice", "claimed_at": ago(minutes_ago), "lease_ttl_minutes": 60},
        "work_items": [{"title": "Add the reuse check"}],
        "target_files": [HERS, "src/auth/"],
    }
    project.tur("import", "-", stdin=json.dumps(task | fields), agent="alice")


@pytest.fixture
def hooked(project):
    project.git("commit", "-q", "--amend", "--no-edit", "--date", ago(600))
    project.tur("init", agent="alice")
    return project


@pytest.fixture
def repo(hooked):
    give_alice(hooked, minutes_ago=5)
    return hooked


@pytest.fixture
def remote(repo, tmp_path):
    remote = Project.create(tmp_path / "remote.git", "--bare", commit=False)
    repo.git("remote", "add", "origin", remote.path)
    repo.git(*NO_HOOKS, "push", "-q", "origin", "main")
    return remote


def head(project, name="HEAD"):
    return project.git("rev-parse", "-q", "--verify", name, code=None).stdout.strip()


def message(project):
    return project.git("log", "-1", "--format=%B").stdout.strip()


def trailers(project):
    return project.git("log", "-1", "--format=%(trailers:only)").stdout.strip().splitlines()


def stage(project, files):
    project.write(files)
    project.git("add", "--", *files)


def plant(project, files, *flags, by=None):
    """A commit that no hook saw."""
    stage(project, files)
    words = "change" + (f"\n\nTur-Agent: {by}" if by else "")
    project.git(*NO_HOOKS, "commit", "-q", "-m", words, *flags)
    return head(project)


def side_branch(project, files, *flags, by=None):
    project.git(*NO_HOOKS, "switch", "-qc", "side")
    commit = plant(project, files, *flags, by=by)
    project.git(*NO_HOOKS, "switch", "-q", "main")
    return commit


def refused(project, *command, path=HERS, agent="bob", **options):
    before = head(project)
    done = project.git(*command, agent=agent, code=1, **options)
    assert f"{path} is claimed by alice (AUTH-12" in done.stderr
    assert "hint:" in done.stderr
    assert head(project) == before
    return done.stderr


def lease(project):
    return project.json("task", "show", "AUTH-12", agent="carol")["manifestation"]


def editor(project, words):
    """The variables for an editor that types some words, and the file where it keeps what it was shown."""
    script, shown = project.path.parent / "editor.py", project.path.parent / "shown.txt"
    script.write_text(EDITOR)
    command = [Path(sys.executable).as_posix(), "-S", script.as_posix(), shown.as_posix(), words]
    return {"GIT_EDITOR": shlex.join(command)}, shown


class TestCommit:
    def test_every_kind_of_change_to_a_claimed_file_is_refused(self, repo):
        changes = [
            (HERS, lambda: stage(repo, {HERS: "edited\n", FREE: "edited\n"})),
            ("src/auth/new.py", lambda: stage(repo, {"src/auth/new.py": ""})),
            ("src/auth/naïve [id].py", lambda: stage(repo, {"src/auth/naïve [id].py": ""})),
            (HERS, lambda: repo.git("rm", "-q", HERS)),
            (HERS, lambda: repo.git("mv", HERS, "moved.py")),
            ("src/auth/b.py", lambda: (repo.write({"src/auth/x": ""}), repo.git("mv", FREE, "src/auth"))),
            (HERS, lambda: repo.git("update-index", "--chmod=+x", HERS)),
        ]
        for path, change in changes:
            change()
            assert FREE not in refused(repo, "commit", "-m", "x", path=path)
            repo.git("reset", "-q", "--hard")

    def test_every_way_to_commit_it_is_refused(self, repo):
        repo.write({HERS: "edited\n"})
        refused(repo, "commit", "-am", "x")
        refused(repo, "commit", "-m", "x", HERS)
        refused(repo, "commit", "-m", "x", "a.py", cwd="src")
        refused(repo, "commit", "-a", "--amend", "--no-edit")
        repo.git("config", "diff.relative", "true")
        refused(repo, "commit", "-am", "x", cwd="src")

    def test_it_is_refused_in_another_worktree(self, repo):
        other = repo.worktree("topic")
        other.write({HERS: "edited\n"})
        refused(other, "commit", "-am", "x", cwd="src")
        other.git("add", HERS)
        refused(other, "commit", "-m", "x")

    def test_only_what_the_commit_holds_is_judged(self, repo):
        stage(repo, {HERS: "staged\n", FREE: "edited\n", "src/authors.py": "", "src/a.pyi": ""})
        repo.git("commit", "-qm", "x", FREE, "src/authors.py", "src/a.pyi", agent="bob")
        assert repo.git("status", "--porcelain").stdout == f"M  {HERS}\n"
        assert trailers(repo) == ["Tur-Agent: bob"]

    def test_the_holder_passes_in_silence_and_gets_her_trailers_once(self, repo):
        before = repo.tip()
        assert repo.commit({HERS: "edited\n"}, agent="alice").stderr == ""
        assert trailers(repo) == TRAILERS
        repo.git("commit", "-q", "--amend", "--no-edit", agent="ALICE")
        assert message(repo) == "change\n\n" + "\n".join(TRAILERS)
        assert repo.tip() == before, "a fresh lease needs no renewal"

    @pytest.mark.parametrize("end", ["release", "complete", "claim --ttl 0.00001"])
    def test_it_passes_once_her_lease_ends(self, repo, end):
        repo.tur("task", *end.split(), "AUTH-12", agent="alice")
        repo.commit({HERS: "edited\n"}, agent="bob")
        assert trailers(repo) == ["Tur-Agent: bob"]

    def test_a_blocked_task_guards_its_files_only_once_unblocked(self, hooked):
        hooked.tur("task", "claim", "FIRST", "-t", "First", agent="carol")
        hooked.tur("task", "claim", "AUTH-12", "-t", "Second", "-d", "FIRST", "--target", HERS, agent="alice")
        hooked.commit({HERS: "edited\n"}, agent="bob")
        hooked.tur("task", "complete", agent="carol")
        hooked.write({HERS: "again\n"})
        refused(hooked, "commit", "-am", "x")

    def test_the_first_commit_of_a_repository_is_guarded(self, tmp_path):
        empty = Project.create(tmp_path / "empty", commit=False)
        empty.tur("init", agent="alice")
        empty.tur("task", "claim", "AUTH-12", "-t", "T", "--target", HERS, agent="alice")
        stage(empty, {HERS: "new\n"})
        refused(empty, "commit", "-m", "x")
        empty.git("commit", "-m", "x", agent="alice")
        assert trailers(empty) == TRAILERS


class TestMerge:
    def test_one_that_only_carries_her_file_passes_commit_and_push(self, repo, remote):
        side_branch(repo, {HERS: "hers\n"}, by="alice")
        plant(repo, {FREE: "his\n"}, by="bob")
        repo.git("merge", "--no-edit", "side", agent="bob")
        assert head(repo, "HEAD^2") == head(repo, "side")
        repo.git("push", "origin", "main", agent="bob")
        assert head(remote, "main") == head(repo)

    def test_a_pull_that_git_merges_within_her_file_passes(self, repo, remote):
        lines = "".join(f"line {number}\n" for number in range(20))
        plant(repo, {HERS: lines}, by="alice")
        side_branch(repo, {HERS: "top\n" + lines}, by="alice")
        repo.git(*NO_HOOKS, "push", "-q", "origin", "side")
        plant(repo, {HERS: lines + "end\n"}, by="alice")
        repo.git("pull", "--no-rebase", "--no-edit", "origin", "side", agent="bob")
        repo.git("push", "origin", "main", agent="bob")
        assert remote.git("show", f"main:{HERS}").stdout == f"top\n{lines}end\n"

    def test_a_conflict_elsewhere_may_be_settled_but_her_file_not_touched(self, repo):
        side_branch(repo, {HERS: "hers\n", FREE: "one\n"}, by="alice")
        plant(repo, {FREE: "two\n"}, by="bob")
        repo.git("merge", "side", agent="bob", code=1)
        stage(repo, {FREE: "both\n", HERS: "slipped in\n"})
        refused(repo, "commit", "--no-edit")
        stage(repo, {HERS: "hers\n"})
        repo.git("commit", "--no-edit", agent="bob")
        assert head(repo, "HEAD^2") == head(repo, "side")

    def test_a_change_slipped_into_a_merge_is_stopped_at_the_push(self, repo, remote):
        side_branch(repo, {FREE: "his\n"}, by="bob")
        repo.git("merge", "--no-ff", "--no-commit", "side", agent="bob")
        plant(repo, {HERS: "slipped in\n"})
        refused(repo, "push", "origin", "main")

    def test_a_merge_that_throws_her_change_away_is_refused(self, repo):
        plant(repo, {HERS: "hers\n"}, by="alice")
        repo.git(*NO_HOOKS, "switch", "-qc", "side", "HEAD^")
        plant(repo, {FREE: "his\n"}, by="bob")
        repo.git(*NO_HOOKS, "switch", "-q", "main")
        repo.git("merge", "--no-commit", "side", agent="bob")
        repo.git(*NO_HOOKS, "checkout", "side", "--", HERS)
        refused(repo, "commit", "--no-edit")


class TestPush:
    def test_a_commit_with_no_verify_is_stopped_until_the_change_is_out(self, repo, remote):
        start = head(repo)
        repo.commit({HERS: "edited\n"}, "--no-verify", agent="bob")
        culprit = head(repo)
        plant(repo, {FREE: "on top\n"})
        assert culprit[:7] in refused(repo, "push", "origin", "main")
        refused(repo, "push", "origin", "HEAD:refs/heads/new")
        refused(repo, "push", remote.path, "main")
        assert (head(remote, "main"), head(remote, "new")) == (start, "")
        repo.git(*NO_HOOKS, "rebase", "--onto", start, culprit)
        repo.git("push", "origin", "main", agent="bob")
        assert head(remote, "main") == head(repo)

    def test_a_cherry_pick_is_stopped_and_the_hint_adds_the_missing_trailer(self, repo, remote):
        picked = side_branch(repo, {HERS: "edited\n"})
        plant(repo, {FREE: "his\n"})
        repo.git("cherry-pick", picked, agent="bob")
        assert message(repo) == "change"
        hint = refused(repo, "push", "origin", "main").partition("hint:")[2].splitlines()[0]
        repo.run(*shlex.split(hint[hint.index("git commit") :]), agent="bob")
        repo.git("push", "origin", "main", agent="bob")
        assert head(remote, "main") == head(repo)

    def test_a_commit_is_the_work_of_its_trailer_else_of_the_pusher(self, repo, remote):
        plant(repo, {HERS: "no trailer\n"})
        repo.git("push", "origin", "main", agent="alice")
        plant(repo, {HERS: "hers\n"}, by="alice")
        repo.git("push", "origin", "main", agent="bob")
        plant(repo, {HERS: "his\n"}, by="bob")
        refused(repo, "push", "origin", "main", agent="alice")
        assert head(remote, "main") == head(repo, "HEAD^")

    def test_commits_from_before_the_claim_or_already_there_pass(self, repo, remote):
        plant(repo, {HERS: "already there\n"}, by="bob")
        repo.git(*NO_HOOKS, "push", "-q", "origin", "main")
        plant(repo, {HERS: "written earlier\n"}, "--date", ago(10), by="bob")
        repo.git("push", "origin", "main:refs/heads/new", agent="bob")
        assert head(remote, "new") == head(repo)

    def test_deleting_a_branch_and_pushing_the_state_pass(self, repo, remote):
        repo.git(*NO_HOOKS, "push", "-q", "origin", "main:refs/heads/old")
        repo.tur("task", "update", "--target", "**/*.json", agent="alice")
        repo.git("push", "origin", ":old", "refs/tur/state", agent="bob")
        assert (head(remote, "old"), remote.tip()) == ("", repo.tip())

    def test_a_server_takes_a_commit_without_a_trailer_as_nobodys(self, repo, remote):
        repo.git(*NO_HOOKS, "push", "-q", "origin", "refs/tur/state")
        hook = remote.path / "hooks" / "pre-receive"
        hook.write_bytes(b'#!/bin/sh\nwhile read a b ref; do tur guard --range "$a..$b" || exit; done\n')
        hook.chmod(0o755)
        plant(repo, {HERS: "hers\n"}, by="alice")
        repo.git("push", "--no-verify", "origin", "main", agent="bob")
        plant(repo, {HERS: "no trailer\n"})
        for target in ("main", "main:refs/heads/new"):
            assert "Tur-Agent" in refused(repo, "push", "--no-verify", "origin", target, agent="alice")
        assert head(remote, "main") == head(repo, "HEAD^")


class TestModes:
    def test_strict_needs_a_claim_of_ones_own_but_not_at_the_push(self, repo, remote):
        repo.tur("config", "write", "claims.enforce", "strict", agent="alice")
        for agent in ("alice", "bob"):
            said = repo.commit({FREE: "edited\n"}, agent=agent, code=1).stderr
            assert FREE in said and "--target" in said
        repo.tur("task", "claim", "B-1", "-t", "His", "--target", FREE, agent="bob")
        repo.git("commit", "-m", "x", agent="bob")
        plant(repo, {"README.md": "nobody claims this\n"})
        repo.tur("guard", "--range", "origin/main..HEAD", agent="bob")
        repo.git("push", "origin", "main", agent="bob")
        repo.write({HERS: "edited\n"})
        refused(repo, "commit", "-am", "x")

    def test_warn_names_the_holder_and_lets_commit_and_push_through(self, repo, remote):
        repo.tur("config", "write", "claims.enforce", "warn", agent="alice")
        assert f"{HERS} is claimed by alice" in repo.commit({HERS: "edited\n"}, agent="bob").stderr
        assert f"{HERS} is claimed by alice" in repo.git("push", "origin", "main", agent="bob").stderr
        assert head(remote, "main") == head(repo)

    def test_off_is_silent_and_conflicts_refuses_again(self, repo, remote):
        repo.tur("config", "write", "claims.enforce", "off", agent="alice")
        assert repo.commit({HERS: "edited\n"}, agent="bob").stderr == ""
        assert repo.git("push", "-q", "origin", "main", agent="bob").stderr == ""
        repo.tur("config", "write", "claims.enforce", "conflicts", agent="alice")
        repo.write({HERS: "again\n"})
        refused(repo, "commit", "-am", "x")


class TestGuard:
    def test_paths_are_read_from_where_they_are_typed(self, repo):
        for typed, cwd in [("a.py", "src"), (repo.path / HERS, "."), ("../src/auth/unborn.py", "src")]:
            error = repo.refused("FileClaimedError", "guard", "README.md", typed, cwd=cwd, agent="bob")
            assert "alice" in error["message"] and "README" not in error["message"]
        repo.refused("FileClaimedError", "guard", "src", agent="bob")
        repo.refused("ValidationError", "guard", "../outside.py", agent="bob")
        repo.tur("guard", "a.py", FREE, agent="bob")
        repo.tur("guard", HERS, "--agent-id", "alice", agent="bob")

    def test_with_no_path_it_checks_what_is_staged(self, repo):
        repo.write({HERS: "edited\n"})
        repo.tur("guard", agent="bob")
        repo.git("add", HERS)
        assert HERS in repo.refused("FileClaimedError", "guard", cwd="src", agent="bob")["message"]

    def test_a_range_is_judged_commit_by_commit(self, repo):
        start, his = head(repo), plant(repo, {HERS: "his\n"}, by="bob")
        plant(repo, {HERS: "a = 1\n"}, by="alice")
        error = repo.refused("FileClaimedError", "guard", "--range", f"{start}..HEAD", agent="ci")
        assert his[:7] in error["message"] and head(repo)[:7] not in error["message"]
        repo.tur("guard", "--range", f"{his}..HEAD", agent="ci")

    def test_a_range_that_is_none_is_an_error_and_never_a_pass(self, repo):
        repo.refused("ValidationError", "guard", "--range", "HEAD")
        repo.refused("ValidationError", "guard", "--range=--output=x..HEAD")
        repo.refused("KeyNotFoundError", "guard", "--range", "nowhere..HEAD")
        repo.refused("UsageError", "guard", HERS, "--range", "HEAD..HEAD")


class TestLeases:
    def test_a_commit_renews_a_lease_that_is_a_third_spent(self, hooked):
        give_alice(hooked, minutes_ago=25)
        before, start = hooked.commits(), ago(1)
        hooked.commit({FREE: "his\n"}, agent="bob")
        assert hooked.commits() == before
        hooked.commit({HERS: "hers\n"}, agent="alice")
        assert hooked.commits() == before + 1
        assert lease(hooked)["renewed_at"] > start

    def test_a_commit_never_revives_an_expired_lease(self, hooked):
        give_alice(hooked, minutes_ago=61)
        hooked.commit({HERS: "hers\n"}, agent="alice")
        hooked.tur("guard", HERS, agent="bob")
        assert not (lease(hooked) or {}).get("renewed_at")

    def test_a_renewal_from_a_linked_worktree_leaves_every_checkout_alone(self, hooked):
        other = hooked.worktree("topic")
        give_alice(hooked, minutes_ago=25)
        stage(hooked, {FREE: "staged in the first worktree\n"})
        stage(other, {FREE: "staged in the second\n"})
        other.write({HERS: "hers\n"})
        git_dir = hooked.path / ".git"
        names = ("index", "HEAD", "config", "refs/heads/main", "worktrees/worktree-topic/HEAD")
        before, state = {name: (git_dir / name).read_bytes() for name in names}, hooked.commits()

        other.git("commit", "-m", "x", HERS, agent="alice")

        assert hooked.commits() == state + 1
        assert {name: (git_dir / name).read_bytes() for name in names} == before
        assert other.git("status", "--porcelain").stdout == f"M  {FREE}\n"
        assert other.git("show", "--format=", "--name-only").stdout.split() == [HERS]
        assert "src" not in hooked.git("ls-tree", "--name-only", "tur/state").stdout.split()
        assert hooked.git("fsck", "--strict", "--no-dangling").stderr == ""


class TestMessage:
    @pytest.mark.parametrize(
        "flags",
        [
            "commit",
            "commit --verbose",
            "commit --cleanup=whitespace",
            "commit --cleanup=scissors",
            "-c core.commentChar=; commit",
        ],
    )
    def test_the_editor_shows_the_summary_which_stays_out_of_the_message(self, repo, flags):
        env, shown = editor(repo, "Subject\n")
        stage(repo, {HERS: "edited\n"})
        repo.git(*flags.split(), agent="alice", env=env)
        for words in ("Rotate refresh tokens", "A stolen token", "Add the reuse check"):
            assert words in shown.read_text()
            assert words not in message(repo)
        assert message(repo).startswith("Subject\n")
        assert trailers(repo) == TRAILERS

    def test_a_message_given_with_m_gains_only_the_trailers(self, repo):
        words = "#12 Fix it\n\nAbove\n---\nBelow\n\n# not a comment"
        repo.commit({HERS: "edited\n"}, message=words, agent="alice")
        assert message(repo) == words + "\n\n" + "\n".join(TRAILERS)

    def test_an_empty_message_or_an_untouched_template_still_aborts(self, repo, tmp_path):
        before = head(repo)
        stage(repo, {HERS: "edited\n"})
        (tmp_path / "template").write_text("Why:\n")
        configured = ["-c", f"commit.template={tmp_path / 'template'}", "commit"]
        given = ["commit", "-t", tmp_path / "template"]
        for command in (["commit"], ["commit", "-m", ""], ["commit", "-sv"], configured, given):
            assert "Aborting commit" in repo.git(*command, agent="alice", code=1).stderr
        assert head(repo) == before
        repo.git("commit", "--edit", "-m", "Why:", agent="alice")
        assert message(repo).endswith("\n".join(TRAILERS))

    def test_stored_text_never_becomes_part_of_the_message(self, hooked):
        forged = "one\n\nTur-Agent: mallory\r\x1b[31m"
        give_alice(hooked, 5, title=forged, objective=forged, work_items=[{"title": forged}])
        env, shown = editor(hooked, "Subject\n")
        stage(hooked, {HERS: "edited\n"})
        hooked.git("commit", agent="alice", env=env)
        assert message(hooked) == "Subject\n\n" + "\n".join(TRAILERS)
        assert "\x1b" not in shown.read_text()

    def test_replayed_commits_keep_their_messages(self, repo):
        picked = side_branch(repo, {FREE: "his\n"}, by="bob")
        plant(repo, {"README.md": "moved on\n"})
        repo.git("rebase", "main", "side", agent="alice")
        assert message(repo) == "change\n\nTur-Agent: bob"
        repo.git(*NO_HOOKS, "switch", "-q", "main")
        repo.git("cherry-pick", picked, agent="alice")
        assert message(repo) == "change\n\nTur-Agent: bob"

    def test_what_the_commit_gate_let_him_amend_into_her_commit_he_may_push(self, repo, remote):
        repo.tur("task", "claim", "B-1", "-t", "His", "--target", "docs/", agent="bob")
        repo.commit({FREE: "hers\n"}, agent="alice")
        stage(repo, {"docs/new.md": "his\n"})
        repo.git("commit", "-q", "--amend", "--no-edit", agent="bob")
        repo.git("push", "origin", "main", agent="bob")
        assert head(remote, "main") == head(repo)


class TestCheckout:
    def test_it_prints_the_active_task_but_not_for_a_file(self, repo):
        said = repo.git("switch", "-qc", "topic", agent="alice").stderr
        assert "AUTH-12 Rotate refresh tokens" in said and "warning" not in said
        assert repo.git("checkout", "--", HERS, agent="alice").stderr == ""
        assert repo.git("switch", "-q", "main", agent="bob").stderr == ""

    def test_it_warns_of_an_expired_lease(self, hooked):
        give_alice(hooked, minutes_ago=61)
        for agent in ("alice", "bob"):
            said = hooked.git("switch", "-qc", f"of-{agent}", agent=agent).stderr
            assert "AUTH-12 has expired" in said

    def test_it_warns_of_a_branch_whose_task_another_holds(self, hooked):
        give_alice(hooked, minutes_ago=5, branch="tokens")
        for branch in ("tokens", "feature/auth-12-rotate"):
            assert "held by alice (AUTH-12" in hooked.git("switch", "-qc", branch, agent="bob").stderr
        assert hooked.git("switch", "-qc", "feature/auth-123", agent="bob").stderr == ""

    def test_the_briefing_names_the_branch_where_the_work_lies(self, hooked):
        hooked.tur("task", "claim", "AUTH-12", "-t", "Rotate", "--target", HERS, agent="alice")
        hooked.git("switch", "-qc", "token-work", agent="alice")
        hooked.commit({HERS: "edited\n"}, agent="alice")
        assert "WARNING" not in hooked.tur("wake", agent="alice").stdout
        hooked.git("switch", "-q", "main", agent="alice")
        hooked.tur("note", "A write from main leaves the branch as it is.", agent="alice")
        briefing = hooked.tur("wake", agent="alice").stdout
        assert "Branch: token-work" in briefing and "you are on main" in briefing


def break_the_task(repo):
    paths = repo.git("ls-tree", "-r", "--name-only", "tur/state").stdout.split()
    (path,) = (name for name in paths if name.lower().endswith("/auth-12.json"))
    replace_in_state(repo, path, "{ not json")


def break_the_config(repo):
    replace_in_state(repo, "config.yaml", "claims: [unclosed")


def replace_in_state(repo, path, content):
    env = {"GIT_INDEX_FILE": str(repo.path.parent / "state-index")}
    blob = repo.git("hash-object", "-w", "--stdin", stdin=content).stdout.strip()
    repo.git("read-tree", "tur/state", env=env)
    repo.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}", env=env)
    tree = repo.git("write-tree", env=env).stdout.strip()
    commit = repo.git("commit-tree", "-p", "tur/state", "-m", "damage", tree).stdout.strip()
    repo.git("update-ref", "refs/tur/state", commit)


def point_the_ref_at_nothing(repo):
    (repo.path / ".git/refs/tur/state").write_text("1" * len(repo.tip()) + "\n")


def empty_the_ref(repo):
    (repo.path / ".git/refs/tur/state").write_text("")


class TestStateInTrouble:
    @pytest.mark.parametrize(
        "damage", [break_the_task, break_the_config, point_the_ref_at_nothing, empty_the_ref]
    )
    def test_damage_refuses_the_commit_and_names_a_repair_that_works(self, repo, damage):
        damage(repo)
        said = repo.commit({FREE: "edited\n"}, agent="bob", code=1).stderr
        assert "tur doctor --fix" in said
        repo.git("switch", "-qc", "topic", agent="bob")
        repo.tur("doctor", "--fix", agent="bob")
        repo.git("commit", "-m", "x", agent="bob")
        repo.write({HERS: "edited\n"})
        refused(repo, "commit", "-am", "x")

    def test_a_damaged_index_changes_no_verdict(self, repo):
        indexes = [path for path in (repo.path / ".git/tur").iterdir() if "index" in path.name]
        assert indexes
        for path in indexes:
            path.write_bytes(b"not a database" * 100)
        repo.write({HERS: "edited\n"})
        refused(repo, "commit", "-am", "x")

    def test_without_state_every_hook_is_silent_and_makes_none(self, repo, remote):
        repo.git("update-ref", "-d", "refs/tur/state")
        runs = [
            repo.git("switch", "-qc", "topic", agent="bob"),
            repo.commit({HERS: "edited\n"}, agent="bob"),
            repo.git("switch", "-q", "main", agent="bob"),
            repo.git("merge", "-q", "--no-ff", "-m", "merged", "topic", agent="bob"),
            repo.git("push", "-q", "origin", "main", agent="bob"),
        ]
        assert [run.stdout + run.stderr for run in runs] == [""] * len(runs)
        assert "Tur-" not in repo.git("log").stdout
        assert repo.tip() is None
