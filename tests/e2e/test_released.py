"""Whatever worked with the released commit still works. It is built, and run beside this one."""

import json
import shlex
import sys

import pytest

from tests.hook_support import add_remote
from tests.mcp.client import connect
from tests.mcp.test_every_tool import TOUR
from tests.store.test_released_formats import holds
from tests.support import Project

pytestmark = pytest.mark.slow

SURFACE = """
import click, json
from turgit.cli import root

def walk(command, words):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    flags = [each for each in command.params if each not in arguments]
    yield words, {
        "arguments": [[each.nargs, each.required] for each in arguments],
        "flags": {name: [each.is_flag, each.multiple, each.required]
            for each in flags for name in each.opts + each.secondary_opts},
    }
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from walk(command.get_command(click.Context(command), name), f"{words} {name}")

print(json.dumps({words: each for program in ("tur", "tur-adm") for words, each in walk(root.group(program), program)}))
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


def fields(value, path=""):
    """Each field at any depth, with its type."""
    yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from fields(inner, f"{path}.{key}")
    for inner in value if isinstance(value, list) else ():
        yield from fields(inner, f"{path}[]")


@pytest.fixture
def twins(tmp_path, release):
    """A repository for each version, with the variables that choose it."""
    pairs = [
        (Project.create(tmp_path / name / "project"), env)
        for name, env in (("old", release.env), ("new", {}))
    ]
    for project, _ in pairs:
        add_remote(project)
        project.write({"plan.jsonl": '{"task_id": "P", "title": "Planned"}\n'})
    return pairs


def test_each_command_and_flag_is_still_there(project, release):
    old, new = (
        json.loads(project.run(python, "-c", SURFACE).stdout) for python in (release.python, sys.executable)
    )
    assert len(old) > 90
    for words, then in old.items():
        takes_several = then["arguments"] == [[1, True]] and new[words]["arguments"] == [[-1, True]]
        assert takes_several or new[words]["arguments"] == then["arguments"], words
        assert {name: new[words]["flags"].get(name) for name in then["flags"]} == then["flags"], words


def test_each_command_gives_the_same_exit_code_error_type_and_json_fields(twins):
    for line in STORY.strip().splitlines():
        agent, command = line.split(": ", 1)
        old, new = (
            each.run(*shlex.split(command), "--json", agent=agent, env=env, code=None) for each, env in twins
        )
        assert new.returncode == old.returncode, (line, new.stderr)
        then, now = (
            json.loads(each.stderr.splitlines()[-1] if each.returncode else each.stdout)
            for each in (old, new)
        )
        assert set(fields(then)) <= set(fields(now)), line
        assert not old.returncode or now["error_type"] == then["error_type"], line


@pytest.mark.parametrize("tools", ["default", "all"])
def test_each_tool_and_argument_is_still_there_and_gives_the_same_fields(twins, release, tools):
    (old_project, old_env), (new_project, _) = twins
    flags = ("--tools", tools, "--agent-id", "alice")
    with (
        connect(release.scripts / "tur-mcp", *flags, cwd=old_project.path) as old,
        connect("tur-mcp", *flags, cwd=new_project.path) as new,
    ):
        offered = new.tools()
        for name, tool in old.tools().items():
            then, now = tool.input_schema, offered[name].input_schema
            assert then["properties"].keys() <= now["properties"].keys(), name
            assert set(now.get("required", ())) <= set(then.get("required", ())), name
            assert offered[name].annotations == tool.annotations, name
        for name, *step in TOUR if tools == "all" else ():
            if not step:
                old_project.tur(*name, agent="bob", env=old_env), new_project.tur(*name, agent="bob")
                continue
            then, now = ({**call(name, **step[0]), "warnings": []} for call in (old, new))
            assert set(fields(then)) <= set(fields(now)), name


def test_an_old_and_a_new_clone_share_one_remote(project, release, tmp_path):
    remote = add_remote(project)
    project.git("push", "-q", "origin", "main")
    project.git("clone", "-q", remote.path, tmp_path / "old")
    new, old, bob = project, Project(tmp_path / "old"), {"agent": "bob", "env": release.env}
    new.tur("init", agent="alice"), new.tur("sync", agent="alice"), old.tur("init", **bob)

    new.tur("task", "claim", "NEW", "-t", "Hers", "--target", "src/a.py", agent="alice")
    assert (
        "claimed by alice" in old.tur("task", "claim", "-t", "Also", "--target", "src/", code=1, **bob).stderr
    )
    old.tur("task", "claim", "OLD", "-t", "His", "--target", "src/b.py", **bob)
    assert "claimed by bob" in new.tur("task", "claim", "OLD", agent="alice", code=1).stderr

    # Each writes apart, the new one with fields that the old one has never seen, and the old one merges.
    nodes = [{"id": name, "type": "Concept", "content": name} for name in "ab"]
    graph = {"nodes": nodes, "edges": [{"source": "a", "target": "b", "type": "analogy_of"}]}
    new.tur("introspect", "--commit", json.dumps(graph), agent="alice")
    new.tur("plan", "mode", "plan", agent="alice")
    old.tur("note", "From the old one.", **bob)
    new.tur("task", "handover", "-n", "Yours now.", "--to", "bob", agent="alice")
    assert "Yours now." in old.json("wake", **bob)["briefing"]
    old.tur("task", "accept", "NEW", **bob), old.tur("sleep", **bob), new.tur("sync", agent="alice")

    assert holds(new.json("export"), old.json("export", **bob))
    assert "analogy_of" in new.tur("export").stdout and new.json("sync", "--conflicts") == []
    assert new.json("verify", "--strict")["status"] == old.json("verify", "--strict", **bob)["status"] == "ok"
    # The two also share one clone, and so its index.
    assert holds(old.json("task", "show", "NEW"), old.json("task", "show", "NEW", **bob))
