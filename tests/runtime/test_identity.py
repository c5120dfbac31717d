"""Who a caller is taken to be. Real processes stand in for the harnesses, and start each command."""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import Project

pytestmark = pytest.mark.slow

HERS = "src/a.py"
STAND_IN = """
import json, os, subprocess, sys
for line in sys.stdin:
    command, cwd, env = json.loads(line)
    env = {name: value.replace("$PID", str(os.getpid())) for name, value in env.items()}
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    print(json.dumps([done.returncode, done.stdout.decode(), done.stderr.decode()]), flush=True)
"""
# What each harness sets in its shell. Gemini has a session id only in hooks, so its process must be found.
MARKERS = {
    "claude": {"CLAUDE_PID": "$PID", "CLAUDE_CODE_SESSION_ID": "{session}", "CLAUDECODE": "1"},
    "codex": {"CODEX_THREAD_ID": "{session}"},
    "gemini": {"GEMINI_CLI": "1"},
    "cursor": {"CURSOR_AGENT": "1", "CURSOR_CONVERSATION_ID": "{session}"},
    "copilot": {"COPILOT_CLI": "1", "COPILOT_AGENT_SESSION_ID": "{session}"},
}


class Shell(Project):
    """A harness's shell in one worktree."""

    def __init__(self, path, process, name, session):
        super().__init__(path)
        self.process, self.name, self.session = process, name, session

    def at(self, project):
        return Shell(project.path, self.process, self.name, self.session)

    def send(self, *command, agent=None, env=None, cwd="."):
        markers = {name: value.format(session=self.session) for name, value in MARKERS[self.name].items()}
        variables = {**os.environ, **markers, **({"TUR_AGENT_ID": agent} if agent else {}), **(env or {})}
        request = [list(map(str, command)), str(self.path / cwd), variables]
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def receive(self, code=0):
        done = subprocess.CompletedProcess((), *json.loads(self.process.stdout.readline()))
        assert "Traceback" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, done
        return done

    def run(self, *command, code=0, **options):
        self.send(*command, **options)
        return self.receive(code)

    def die(self):
        self.process.communicate(timeout=300)


@pytest.fixture
def repo(project):
    project.tur("init")
    return project


@pytest.fixture
def start(repo, tmp_path):
    """Starts a harness, as a process that bears its name."""
    started = []

    def start(name="claude", where=repo):
        script = tmp_path / name
        if not script.exists():
            script.write_text(STAND_IN)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen([sys.executable, "-S", script], **pipes)
        started.append(Shell(where.path, process, name, f"session-{len(started)}"))
        return started[-1]

    yield start
    for shell in started:
        if shell.process.returncode is None:
            shell.die()


def who(shell, *flags, **options):
    return shell.json("agent", "whoami", *flags, **options)["agent_id"]


def claim(shell, task_id="AUTH-12", target=HERS, *flags, **options):
    task = shell.json(
        "task", "claim", task_id, "-t", "Work", "-i", "A", "--target", target, *flags, **options
    )
    return task["manifestation"]["agent_id"]


def author(project):
    return project.git("log", "-1", "--format=%(trailers:key=Tur-Agent,valueonly)").stdout.strip()


def spend_half_the_lease(shell, agent):
    task = shell.json("task", "show", "AUTH-12")
    then = (datetime.now(UTC) - timedelta(minutes=30)).strftime("%Y-%m-%dT%H:%M:%SZ")
    task["manifestation"] |= {"claimed_at": then, "renewed_at": then}
    source = shell.path.parent / "older.jsonl"
    source.write_text(json.dumps(task | {"version": task["version"] + 1}))
    assert Project(shell.path).json("import", source, agent=agent)["updated"] == 1


class TestOrder:
    def test_the_flag_comes_before_the_variable_and_that_before_the_context(self, start):
        shell = start()
        bound = claim(shell)
        assert who(shell, "--agent-id", "flag", agent="variable") == "flag"
        assert who(shell, agent="variable") == "variable"
        shell.tur("note", "Naming oneself once rebinds nothing.", agent="variable")
        assert who(shell) == bound
        assert who(shell, env={"TUR_AGENT_ID": ""}) == bound

    def test_a_new_id_holds_for_the_next_call_and_asking_writes_no_state(self, project):
        first = who(project)
        assert project.tip() is None
        assert claim(project, cwd="src") == first

    def test_a_plain_shell_is_the_only_agent_at_work(self, repo):
        claim(repo, agent="alice")
        assert repo.json("task", "check", "1")["manifestation"]["agent_id"] == "alice"

    def test_a_plain_shell_is_the_last_agent_that_worked_here_once_all_are_gone(self, repo):
        repo.tur("config", "write", "claims.ttl_minutes", "0.00001", agent="alice")
        claim(repo, "B-1", "src/b.py", agent="bob")
        claim(repo, agent="alice")
        assert who(repo) == "alice"

    def test_an_agent_in_another_worktree_is_no_candidate(self, repo):
        claim(repo.worktree("topic"), agent="alice")
        assert who(repo) != "alice"

    def test_a_terminal_of_the_ide_is_no_harness(self, repo):
        assert who(repo, env={"CLAUDECODE": "1"}) == who(repo)

    def test_broken_records_and_markers_never_make_it_fail(self, repo, start):
        shell = start()
        agent = claim(shell)
        (record,) = (repo.path / ".git/tur").glob("contexts.json")
        fields = json.loads(record.read_text())["rows"][0]
        for content in (
            "{ cut off",
            "[]",
            json.dumps({"rows": [7, dict.fromkeys(fields, "x") | {"worktree": fields["worktree"]}]}),
        ):
            record.write_text(content)
            assert who(shell) == agent
        for pid in ("0", "-1", "words", "9" * 9, "9" * 30):
            assert who(repo, env={"CLAUDE_PID": pid}) != ""


class TestHarnesses:
    @pytest.mark.parametrize("name", MARKERS)
    def test_shell_and_hooks_are_one_agent_after_a_clear_and_a_second_harness_is_another(self, start, name):
        first, second = start(name), start(name)
        agent = claim(first)
        first.session = "cleared"
        first.commit({HERS: "edited\n"})
        assert author(first) == agent
        said = second.commit({HERS: "again\n"}, code=1).stderr
        assert f"claimed by {agent}" in said

    def test_a_server_that_kept_the_old_session_is_the_same_agent_as_the_shell(self, start):
        server = start()
        shell = server.at(server)
        shell.session = "cleared"
        assert claim(shell) == who(server)

    def test_two_live_harnesses_are_two_agents_even_if_they_start_together(self, start):
        shells = [start(), start(), start("codex")]
        for shell in shells:
            shell.send("tur", "wake", "--json")
        agents = [json.loads(shell.receive().stdout)["agent_id"] for shell in shells]
        assert len(set(agents)) == 3
        assert [who(shell) for shell in shells] == agents

    def test_harnesses_known_only_by_their_sessions_are_told_apart_by_them(self, repo):
        one, two = ({"CLAUDE_CODE_SESSION_ID": session} for session in ("one", "two"))
        agent = claim(repo, env=one)
        assert who(repo, env=two) != agent
        assert who(repo, env=one) == agent

    def test_a_harness_that_another_started_is_its_own_agent(self, start):
        outer, inner = start("claude"), start("codex")
        agent = claim(outer)
        inherited = {"CLAUDE_PID": str(outer.process.pid), "CLAUDE_CODE_SESSION_ID": outer.session}
        assert who(inner, env=inherited) != agent

    def test_neither_a_shell_nor_a_harness_takes_the_name_of_one_that_runs(self, repo, start):
        shell = start()
        claim(shell, agent="alice")
        assert who(shell) == "alice"
        assert who(start()) != "alice"
        repo.refused("NotHolderError", "task", "check", "1", "--task", "AUTH-12")

    def test_it_takes_no_named_agents_live_lease_over(self, repo, start):
        claim(repo, agent="carol")
        shell = start()
        assert shell.json("wake")["agent_id"] != "carol"
        assert "claimed by carol" in shell.commit({HERS: "edited\n"}, code=1).stderr

    def test_a_resumed_session_is_itself_again_whoever_came_in_between(self, start):
        first, second = start(), start()
        agent = claim(first)
        claim(second, "B-1", "src/b.py")
        first.die(), second.die()
        resumed = start()
        resumed.session = first.session
        assert who(resumed) == agent

    def test_a_resumed_session_does_not_share_an_id_with_the_harness_that_took_its_place(self, start):
        first = start()
        agent = claim(first)
        first.die()
        assert start().json("wake")["agent_id"] == agent
        resumed = start()
        resumed.session = first.session
        assert who(resumed) != agent


class TestWorktrees:
    def test_an_agent_stays_itself_when_the_folder_is_renamed_and_is_another_in_a_copy(
        self, repo, start, tmp_path
    ):
        shell = start()
        agent = claim(shell)
        copy = Project(shutil.copytree(repo.path, tmp_path / "copy"))
        assert who(start(where=copy)) != agent
        renamed = shell.at(Project(repo.path.rename(tmp_path / "renamed")))
        renamed.commit({HERS: "edited\n"})
        assert author(renamed) == agent

    def test_a_plain_shell_stays_itself_when_the_folder_is_renamed(self, repo, tmp_path):
        agent = claim(repo)
        assert who(Project(repo.path.rename(tmp_path / "renamed"))) == agent

    def test_two_subagents_in_two_worktrees_are_two_agents(self, repo, start):
        parent = start()
        one, two = (parent.at(parent.worktree(branch)) for branch in ("one", "two"))
        agents = [claim(parent, "P-1", "docs/"), claim(one), claim(two, "B-1", "src/b.py")]
        assert len(set(agents)) == 3
        assert f"claimed by {agents[1]}" in two.commit({HERS: "edited\n"}, code=1).stderr

    def test_an_agent_stays_itself_in_a_worktree_that_names_its_task(self, repo, start):
        shell = start()
        agent = claim(shell)
        moved = shell.at(shell.worktree("feature/auth-12-rotate"))
        moved.commit({HERS: "edited\n"})
        assert author(moved) == agent
        moved.tur("task", "complete")
        assert who(moved) == agent

    def test_an_agent_stays_itself_in_a_worktree_on_its_tasks_branch(self, repo, start, tmp_path):
        shell = start()
        shell.git("switch", "-qc", "tokens")
        agent = claim(shell)
        shell.git("switch", "-q", "main")
        shell.git("worktree", "add", "-q", tmp_path / "tokens", "tokens")
        assert who(shell.at(Project(tmp_path / "tokens"))) == agent

    def test_an_agent_that_makes_the_worktree_first_and_claims_second_stays_itself(self, repo, start):
        shell = start()
        moved = shell.at(shell.worktree("auth-12"))
        assert claim(shell) == who(moved)

    def test_a_branchs_name_gives_another_live_harness_nothing(self, repo, start):
        agent = claim(start())
        assert who(start(where=repo.worktree("auth-12"))) != agent


class TestAfterAHarnessDies:
    @pytest.mark.parametrize("names", [("claude", "claude"), ("gemini", "codex")], ids="-".join)
    def test_a_fresh_one_picks_its_task_up(self, start, names):
        dead = start(names[0])
        agent = claim(dead)
        dead.die()
        fresh = start(names[1])
        woken = fresh.json("wake")
        assert (woken["agent_id"], woken["active_task"]["task_id"]) == (agent, "AUTH-12")
        assert fresh.json("task", "check", "1")["work_items"][0]["done"]

    def test_the_next_morning_its_task_still_leads_the_briefing(self, repo, start):
        repo.tur("config", "write", "claims.ttl_minutes", "0.00001", agent="admin")
        dead = start()
        agent = claim(dead)
        dead.die()
        woken = start().json("wake")
        assert woken["agent_id"] == agent
        assert "## ACTIVE TASK\nAUTH-12" in woken["briefing"]

    def test_of_two_fresh_ones_only_one_picks_it_up(self, start):
        dead = start()
        agent = claim(dead)
        dead.die()
        shells = [start(), start()]
        for shell in shells:
            shell.send("tur", "wake", "--json")
        assert [json.loads(shell.receive().stdout)["agent_id"] for shell in shells].count(agent) == 1

    def test_it_is_picked_up_beside_a_live_harness_but_not_from_another_worktree(self, repo, start):
        dead, alive = start(), start()
        agent = claim(dead)
        claim(alive, "B-1", "src/b.py")
        dead.die()
        assert who(start(where=repo.worktree("topic"))) != agent
        assert who(start()) == agent

    def test_a_persons_note_in_between_does_not_strand_its_task(self, repo, start):
        dead = start()
        agent = claim(dead)
        repo.tur("note", "Looks good so far.")
        dead.die()
        assert who(start()) == agent

    def test_where_two_died_a_fresh_one_is_neither_and_is_told_how_to_name_itself(self, start):
        shells = [start(), start()]
        agents = [claim(shells[0]), claim(shells[1], "B-1", "src/b.py")]
        for shell in shells:
            shell.die()
        fresh = start()
        assert who(fresh) not in agents
        error = fresh.refused("NotHolderError", "task", "check", "1", "--task", "AUTH-12")
        assert "TUR_AGENT_ID" in error["hint"] or "--agent-id" in error["hint"]


class TestAPersonCommits:
    def test_it_is_the_one_agents_work_with_a_notice_and_renews_no_harness_lease(self, repo, start):
        shell = start()
        agent = claim(shell)
        spend_half_the_lease(shell, agent)
        before = repo.tip()
        assert agent in repo.commit({HERS: "edited\n"}).stderr
        assert author(repo) == agent
        assert repo.tip() == before
        shell.commit({HERS: "again\n"})
        assert repo.tip() != before, "the harness's own commit renews it"

    def test_it_keeps_no_dead_harness_lease_alive(self, repo, start):
        shell = start()
        agent = claim(shell)
        spend_half_the_lease(shell, agent)
        shell.die()
        assert who(repo) == agent
        before = repo.tip()
        repo.commit({HERS: "edited\n"})
        assert (author(repo), repo.tip()) == (agent, before)

    def test_it_renews_the_lease_that_the_person_took_in_that_shell(self, repo):
        agent = claim(repo)
        spend_half_the_lease(repo, agent)
        before = repo.commits()
        repo.commit({HERS: "edited\n"})
        assert (author(repo), repo.commits()) == (agent, before + 1)

    def test_it_passes_though_the_person_has_used_tur_too(self, repo, start):
        agent = claim(start())
        repo.tur("note", "Looks good so far.")
        repo.commit({HERS: "edited\n"})
        assert author(repo) == agent

    def test_with_two_agents_at_work_it_is_neither_and_the_refusal_says_how_to_name_oneself(
        self, repo, start
    ):
        agent = claim(start())
        claim(start(), "B-1", "src/b.py")
        repo.commit({"README.md": "nobody claims this\n"})
        assert author(repo) == ""
        assert f"TUR_AGENT_ID={agent}" in repo.commit({HERS: "edited\n"}, code=1).stderr
        repo.git("commit", "-m", "x", agent=agent)

    def test_from_another_worktree_it_is_refused(self, repo, start):
        agent = claim(start())
        assert f"claimed by {agent}" in repo.worktree("topic").commit({HERS: "edited\n"}, code=1).stderr
