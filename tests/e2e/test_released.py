"""Everything that the manual of the last release shows still works. That commit is built, and run beside this one."""

import json
import os
import re
import shlex
import shutil
import sys

import pytest

from tests.hook_support import add_remote
from tests.installs import LAST_RELEASE, ROOT
from tests.mcp.client import connect
from tests.mcp.test_every_tool import FIRST_NOTE, LANDING, LATEST_SNAPSHOT, PROPOSAL, TOUR
from tests.store.test_released_formats import holds
from tests.support import Project
from turgit.model import FORMAT

pytestmark = pytest.mark.slow

# What was changed on purpose: the line that the comparison reports, and words of its upgrade step in the changelog.
EXCEPTIONS = {
    "harness hook rebrief": "The harness hook `rebrief` is gone.",
    "git show SNAPSHOT": "Use `tur snapshot show ID` in place of `git show ID`.",
}

# Prints a line for each thing that a caller may rely on. Each version runs this with its own code.
SURFACE = """
import click, inspect, json, turgit
from turgit.cli import root

def describe(command, words):
    print(f"{words}: command")
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for count in range(sum(each.required for each in arguments), 5):
        print(f"{words}: requires at most {count} arguments")
    for position, each in enumerate(arguments):
        print(f"{words}: argument {position} takes {each.nargs}")
    for each in command.params:
        for name in [arguments.index(each)] if each in arguments else each.opts + each.secondary_opts:
            if each not in arguments:
                print(f"{words} {name}: flag={each.is_flag} multiple={each.multiple} required={each.required}")
            for choice in getattr(each.type, "choices", ()):
                print(f"{words} {name}: choice {choice}")
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        describe(command.get_command(click.Context(command), name), f"{words} {name}")

for program in ("tur", "tur-adm"):
    describe(root.group(program), program)
for name, error in vars(turgit.errors).items():
    if isinstance(error, type) and issubclass(error, turgit.errors.TurError):
        print(f"error {name}: exit code {error.exit_code}")
for name in ("Task", "Note", "Message", "Memory", "Agent"):
    for field in getattr(turgit, name).__annotations__:
        print(f"type {name}: field {field}")
with turgit.open(".", agent_id="alice") as tur:
    for name in dir(turgit.Turgit):
        if not name.startswith("_"):
            parameters = inspect.signature(getattr(tur, name)).parameters.values()
            print(f"method {name}: requires {[each.name for each in parameters if each.default is each.empty]}")
            for each in parameters:
                print(f"method {name}: takes {each.name}")
    for key, value in tur.read_config().items():
        print(f"setting {key}: default {json.dumps(value)}")
"""
# An agent and its command. Those that must fail are among them.
STORY = """
alice: tur init
alice: tur wake -b 900
alice: tur agent register -H vim --capability python
bob: tur agent register --capability python
alice: tur agent whoami
alice: tur agent list --active-only
alice: tur agent coordinate
alice: tur agent context 80
alice: tur plan write "1. Test"
alice: tur plan mode execute
alice: tur plan show
alice: tur plan classify "Fix a typo"
alice: tur task create A -t First -o Why -i One -i Two --target src/a.py --baseline false --expect ok
alice: tur task update A --breadcrumb Clue -p 1 --label x
alice: tur task create B -t Second -d A --parent A
alice: tur task next --label x
alice: tur task claim A --ttl 90
bob: tur task claim A
bob: tur task check 1 --task A
bob: tur guard src/a.py
alice: tur guard src/a.py
alice: tur task verify
alice: tur task complete
alice: tur task update --baseline true --remove-label x --if-version 99
alice: tur task update --baseline true --remove-label x
alice: tur task verify --timeout 60
alice: tur task check 1
alice: tur item add Three
alice: tur item start 2
alice: tur item replace 2 Zwei
alice: tur item done 2
alice: tur item update '[{"id": 3, "status": "completed"}]'
alice: tur item remove 3
alice: tur item set '["One", "Four"]'
alice: tur note "- A finding"
alice: tur note read -l 5 --include-previous
alice: tur agent heartbeat
alice: tur task handover -n Next --to bob --needs python --result Half
bob: tur task reject A -n No
alice: tur task handover -n Again
bob: tur task accept A
bob: tur task release
bob: tur task next --claim
bob: tur task complete
bob: tur task reopen
bob: tur task cancel B
bob: tur task show A --at HEAD~1
bob: tur task show Z
bob: tur task list --status open --search first --limit 5
bob: tur task graph --format mermaid
bob: tur message send alice Hello -t query
alice: tur message read --all
alice: tur message ack --all
alice: tur board write key '{"a": 1}'
alice: tur board read key
alice: tur board read task:A
alice: tur board list
alice: tur board clear key
alice: tur board clear
alice: tur monitor add readme --file README.md --match hello --ttl 5
alice: tur monitor check
alice: tur monitor wait readme --timeout 5
alice: tur monitor list
alice: tur status
alice: tur monitor remove readme
alice: tur learn "Tokens expire" --type fact --tag auth --confidence 0.9 --file README.md
alice: tur recall tokens -k 3 --deep
alice: tur recall tokens --mermaid
alice: tur memory introspect --all
alice: tur memory introspect --commit '{"nodes": [{"id": "t", "type": "Fact", "content": "Tokens"}]}'
alice: tur memory diff --since 1h --type fact
alice: tur sleep -n Bye
alice: tur sleep --commit '{"memories": [{"content": "A lesson"}]}'
alice: tur diff HEAD~3 --type memory
alice: tur log --task A -n 3
alice: tur config write claims.enforce warn
alice: tur config read claims.enforce
alice: tur config list
alice: tur verify --strict
alice: tur export
alice: tur import plan.jsonl --dry-run
alice: tur hook list
alice: tur doctor
alice: tur setup agents-md
alice: tur sync
alice: tur sync --conflicts
alice: tur-adm memory list
alice: tur-adm persona init reviewer --principle Read
alice: tur-adm persona list
alice: tur-adm persona export
alice: tur-adm session list
alice: tur-adm message inspect
alice: tur-adm clean --dry-run
"""
# The first release has none of these. A line may name its folder after the agent, and may be a shell command.
LANDING_STORY = """
alice: tur task start L -t Land --target src/b.py --shared README.md --baseline true --path ../L
alice ../L: sh -c 'echo b = 2 > src/b.py && git commit -qam Change && echo draft >> README.md'
alice ../L: tur snapshot take
alice ../L: git checkout -q README.md
alice: tur snapshot list --task L
alice ../L: tur snapshot restore --file README.md
alice ../L: git checkout -q README.md
alice ../L: tur task ask "May it go?"
alice: tur report --since 1d
bob: tur task answer L Yes
bob: tur task create D -t Deferred
bob: tur task defer D --until 2w -n Later
bob: tur undo --dry-run
bob: tur undo
alice: tur task forecast
alice: tur task diff L --stat
alice: tur task land L
alice ../L: tur task verify
alice ../L: tur task complete
alice: tur task list --unlanded
bob: tur task review L --approve -n Good
alice: tur report
alice: tur task land L --squash
alice: tur task land --all
alice: tur task create R -t Run --label run
alice: tur run --label run --land --json -- sh -c 'git rm -q src/a.py && git commit -qm R && tur task complete'
alice: tur report
alice: tur task edit D
alice: tur note retract n-missing
alice: tur-adm persona view
alice: tur-adm persona set reviewer
alice: tur-adm purge Zwei --dry-run
alice: tur wake
alice: tur-adm session end alice
alice: tur setup claude --status-line
alice: tur setup claude --remove
alice: tur hook uninstall
alice: tur hook install
alice: tur completion bash
alice: tur task list --no-such-flag
"""
# The pages of the released manual that have `sh` examples.
PAGES = """README claims harnesses hook-setup importing landing memory plans running snapshots start storage supervising
swarm sync workflow"""


def fields(value, path=""):
    """Each field at any depth, with its type."""
    yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from fields(inner, f"{path}.{key}")
    for inner in value if isinstance(value, list) else ():
        yield from fields(inner, f"{path}[]")


def assert_nothing_is_lost(lost):
    assert sorted(set(lost) - EXCEPTIONS.keys()) == []


def released_page(name):
    path = "README.md" if name == "README" else f"docs/{name}.md"
    return Project(ROOT).git("show", f"{LAST_RELEASE}:{path}").stdout


def fenced(language, page):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


def create_project(folder):
    project = Project.create(folder / "project")
    add_remote(project)
    project.write({"plan.jsonl": '{"task_id": "P", "title": "Planned"}\n', **PROPOSAL})
    return project


def play(project, line, env):
    """Run a line of a story. Return its exit code, and the JSON of its result or error."""
    who, command = line.split(": ", 1)
    agent, _, folder = who.partition(" ")
    words = shlex.split(command)
    options = {"agent": agent, "env": {**env, "VISUAL": "true"}, "cwd": folder or "."}
    if not words[0].startswith("tur"):
        return project.run(*words, **options).returncode, None
    if "--json" not in words:
        words.append("--json")
    done = project.run(*words, code=None, **options)
    return done.returncode, json.loads(done.stderr.splitlines()[-1] if done.returncode else done.stdout)


def assert_opens_whole(project, env):
    """Today's code reads every document and operation that a release wrote, and can write to that state."""
    documents, history = project.json("export", env=env), project.json("log", env=env)
    assert len(documents) > 10 and len(history) > 40
    assert holds(project.json("export"), documents)
    assert holds(project.json("log")[-len(history) :], history)
    assert project.json("verify", "--strict")["status"] == "ok"
    assert project.json("task", "claim", "A", agent="carol")["status"] == "in_progress"


@pytest.fixture
def twins(tmp_path, last_release):
    """A repository for each version, with the variables that choose it."""
    return [(create_project(tmp_path / "old"), last_release.env), (create_project(tmp_path / "new"), {})]


def test_each_exception_has_its_upgrade_step():
    changelog = " ".join((ROOT / "CHANGELOG.md").read_text(encoding="utf-8").split())
    steps = " ".join(re.findall(r"### Upgrading(.*?)###", changelog))
    assert steps and [words for words in EXCEPTIONS.values() if words not in steps] == []


def test_each_command_flag_error_type_method_and_default_is_still_there(project, last_release):
    old = set(project.run(last_release.python, "-c", SURFACE).stdout.splitlines())
    new = set(project.run(sys.executable, "-c", SURFACE).stdout.splitlines())
    assert {line.split()[0] for line in old} >= {"tur", "tur-adm", "error", "type", "method", "setting"}
    assert_nothing_is_lost(old - new)


def test_each_documented_setting_takes_its_documented_values(project, last_release):
    table = released_page("commands").partition("## Settings")[2]
    rows = re.findall(r"(?m)^\| `(\S+)` \| `(.*?)` \| .*?(?:One of: (.*)\. )?\|$", table)
    assert len(rows) == 24
    for key, default, choices in rows:
        for value in choices.split(", ") if choices else [default]:
            written = project.json("config", "write", key, value)["value"]
            assert json.dumps(written).strip('"') == value, key


def test_each_documented_harness_hook_still_runs(project, last_release):
    table = released_page("harnesses").partition("| Hook | When |")[2].partition("\n\n")[0]
    names = re.findall(r"(?m)^\| `(\w+)`", table) + re.findall(r"`(\w+)` is another name", table)
    assert len(names) == 13
    project.tur("init")
    payload = json.dumps({"session_id": "s", "cwd": str(project.path), "tool_input": {"command": "ls"}})
    errors = {name: project.tur("hook", "run", "claude", name, stdin=payload).stderr for name in names}
    assert_nothing_is_lost(f"harness hook {name}" for name in names if errors[name])


def test_git_shows_a_snapshot_or_tur_does(project):
    project.tur("task", "claim", "A", "-t", "Work", "--target", "src/", agent="alice")
    project.write({"src/a.py": "a = 2\n"})
    snapshot = project.json("snapshot", "take", agent="alice")["id"]
    assert "+a = 2" in project.tur("snapshot", "show", snapshot).stdout
    if project.git("show", snapshot, code=None).returncode:
        assert_nothing_is_lost(["git show SNAPSHOT"])


def test_each_command_gives_the_same_exit_code_error_type_and_json_fields(twins):
    lost = []
    for line in filter(None, (STORY + LANDING_STORY).splitlines()):
        (old_code, then), (new_code, now) = (play(project, line, env) for project, env in twins)
        assert new_code == old_code, (line, then, now)
        assert not old_code or now["error_type"] == then["error_type"], line
        lost += [f"{line} -> {field}" for field in set(fields(then)) - set(fields(now))]
    assert_nothing_is_lost(lost)
    for project, _ in twins:  # both stories got as far as the trunk
        assert project.git("grep", "-h", "", "main", "--", "src").stdout == "b = 2\n"
    assert_opens_whole(*twins[0])


def test_the_state_of_the_first_release_opens_whole(tmp_path, release):
    project = create_project(tmp_path)
    for line in STORY.strip().splitlines():
        play(project, line, release.env)
    assert_opens_whole(project, release.env)


@pytest.mark.parametrize("tools", ["default", "all"])
def test_each_tool_and_argument_is_still_there_and_gives_the_same_fields(twins, last_release, tools):
    (old_project, _), (new_project, _) = twins
    flags = ("--tools", tools, "--agent-id", "alice")
    old_env = os.environ | last_release.env
    with (
        connect(last_release.scripts / "tur-mcp", *flags, cwd=old_project.path, env=old_env) as old,
        connect("tur-mcp", *flags, cwd=new_project.path) as new,
    ):
        released, offered = old.tools(), new.tools()
        for name, tool in released.items():
            then, now = tool.input_schema, offered[name].input_schema
            assert then["properties"].keys() <= now["properties"].keys(), name
            assert set(now.get("required", ())) <= set(then.get("required", ())), name
            assert offered[name].annotations == tool.annotations, name
        if tools == "default":
            return
        lost, called = [], set()
        for name, *step in TOUR + LANDING:
            if not step:
                for project, env in twins:
                    if name[0] == "git":
                        project.run(*name, agent="alice", env=env, cwd="../project.worktrees/L")
                    else:
                        project.tur(*name, agent="bob", env=env)
            elif name in released and LATEST_SNAPSHOT not in step[0].values():
                then, now = (call_tool(call, name, step[0]) for call in (old, new))
                lost += [f"{name} -> {field}" for field in set(fields(then)) - set(fields(now))]
                called.add(name)
        assert called == released.keys()
        assert_nothing_is_lost(lost)


def call_tool(call, name, arguments):
    if FIRST_NOTE in arguments.values():
        arguments = {"note_id": call("note", content="To take back.")["id"]}
    return {**call(name, **arguments), "warnings": []}


@pytest.mark.skipif(not shutil.which("sh"), reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", PAGES.split())
def test_the_released_shell_examples_run(project, tmp_path, last_release, page):
    examples = fenced("sh", released_page(page))
    assert examples
    for name in ("origin", "private"):
        remote = Project.create(tmp_path / name, "--bare", commit=False)
        project.git("remote", "add", name, remote.path)
    project.git("push", "-q", "origin", "main")
    project.run("sh", "-ec", "\n".join(examples))
    assert project.json("verify", "--strict")["status"] == "ok"


def test_the_released_python_examples_run(project, last_release):
    program = "\n".join(fenced("python", released_page("python")))
    assert project.run(sys.executable, "-c", program).stdout == "working on Document the rotation\n"


def test_a_clone_keeps_its_trust_its_worktrees_and_its_identities(project, last_release):
    old = {"env": last_release.env}
    new = {"env": {"PATH": os.environ["PATH"]}}  # in a process of its own, as the release is
    project.tur("init", **old)
    project.tur("config", "write", "worktree.setup", "echo once >> set-up", **old)
    for task_id, command, flags in (("OK", "git --version", ["--trust"]), ("NO", "git status", [])):
        task = {"task_id": task_id, "title": "Imported", "verification_baseline": {"command": command}}
        project.tur("import", "-", *flags, stdin=json.dumps(task), **old)
    alice, bob = (
        Project(project.json("task", "start", task_id, "--agent-id", agent, **old)["worktree"])
        for task_id, agent in (("OK", "alice"), ("NO", "bob"))
    )
    alice.commit({"new.txt": "work\n"}, **old)
    unnamed = project.json("agent", "whoami", **old)["id"]

    # From here on no command says who is calling, and none has --trust.
    assert [each.json("agent", "whoami", **new)["id"] for each in (alice, bob, project)] == [
        "alice",
        "bob",
        unnamed,
    ]
    assert "--trust" in bob.refused("EvidenceError", "task", "verify", **new)["hint"]
    assert alice.json("task", "start", **new)["worktree"] == str(alice.path)
    alice.tur("task", "verify", **new)
    assert (alice.path / "set-up").read_text() == "once\n"
    alice.tur("task", "complete", **new)
    project.tur("task", "land", "OK", **new)
    assert (project.path / "new.txt").read_text() == "work\n"
    assert not alice.path.exists() and bob.path.exists()  # landing removes only a worktree that `start` made


def test_an_old_clone_is_told_to_upgrade_and_its_unsynced_work_follows(project, last_release, tmp_path):
    remote = add_remote(project)
    project.git("push", "-q", "origin", "main")
    project.git("clone", "-q", remote.path, tmp_path / "old")
    first, second = project, Project(tmp_path / "old")
    alice, bob = ({"agent": name, "env": last_release.env} for name in ("alice", "bob"))
    first.tur("init", **alice), first.tur("sync", **alice), second.tur("init", **bob)
    second.tur("task", "claim", "OLD", "-t", "His", "--target", "src/b.py", **bob)

    # Alice upgrades. Reading leaves the format as it is, and her first write raises it.
    first.tur("task", "list")
    assert json.loads(first.git("show", "refs/tur/state:format.json").stdout) == {"format": 1}
    first.tur("task", "claim", "NEW", "-t", "Hers", "--target", "src/a.py", agent="alice")
    assert json.loads(remote.git("show", "refs/tur/state:format.json").stdout) == {"format": FORMAT}

    second.tur("note", "Written before the upgrade.", **bob)
    assert "upgrade" in second.tur("sync", code=1, **bob).stderr
    assert (
        "upgrade" in second.tur("task", "claim", "-t", "More", "--target", "README.md", code=1, **bob).stderr
    )

    second.tur("sync", agent="bob"), first.tur("sync", agent="alice")
    assert "Written before the upgrade." in first.tur("task", "show", "OLD").stdout
    assert first.json("export") == second.json("export") and first.json("sync", "--conflicts") == []
    assert second.json("verify", "--strict")["status"] == "ok"
