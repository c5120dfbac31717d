"""Ports, `tur exec`, and the install in a task's worktree."""

import json
import shutil
import socket

import pytest

from tests.landing.shop import Shop, Workplace

needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
SHOW = ("exec", "--", "sh", "-c", 'echo "$TUR_TASK_ID" "$TUR_PORT" "$PORT"')


@pytest.mark.slow
def test_each_worktree_on_the_machine_has_ports_of_its_own(shop, tmp_path):
    other = Shop.create(tmp_path / "other")
    places = [shop.begin("alice", "A"), shop.begin("bob", "B"), other.begin("alice", "A")]
    shown = [place.tur(*SHOW).stdout.split() for place in places]
    assert [task_id for task_id, _, _ in shown] == ["A", "B", "A"]
    assert all(first == port for _, first, port in shown)
    assert len({int(first) + offset for _, first, _ in shown for offset in range(10)}) == 30
    with socket.create_server(("127.0.0.1", int(shown[0][1]))):
        assert places[0].tur(*SHOW).stdout.split() == shown[0]
    assert places[0].tur(*SHOW, env={"PORT": "3000"}).stdout.split()[2] == "3000"


@pytest.mark.slow
def test_a_check_gets_the_task_and_its_ports_but_not_port(shop):
    place = shop.begin("alice", "A", "--baseline", 'test "$TUR_TASK_ID" = A -a -n "$TUR_PORT" -a -z "$PORT"')
    place.tur("exec", "--", "tur", "task", "verify")
    place.finish({"src/a.py": "a = 2\n"})
    place.tur("task", "land")


@pytest.mark.slow
def test_two_agents_of_a_run_get_different_ports(shop, tmp_path):
    for task_id in ("A", "B"):
        shop.tur("task", "create", task_id, "-t", "Serve")
    both = f"echo $PORT >> {tmp_path}/ports; until [ $(wc -l < {tmp_path}/ports) = 2 ]; do sleep 0.1; done"
    shop.tur("run", "--agents", "2", "--", "sh", "-c", f"{both}; tur task complete")
    assert len(set((tmp_path / "ports").read_text().split())) == 2


def test_exec_passes_on_flags_input_and_the_exit_code(shop):
    assert shop.tur("exec", "sh", "-c", "cat; exit 7", stdin="typed", code=7).stdout == "typed"
    assert "was not found" in shop.tur("exec", "--", "no-such-program", code=2).stderr


def node_project(dependencies):
    manifest = {
        "name": "shop",
        "version": "1.0.0",
        "scripts": {"test": "node -e 1"},
        "dependencies": dependencies,
    }
    return {"package.json": json.dumps(manifest), ".gitignore": "node_modules/\n", ".npmrc": "offline=true\n"}


@needs_npm
@pytest.mark.slow
def test_a_failed_install_keeps_the_claim_reaches_the_briefing_and_blames_no_task(shop):
    shop.commit(node_project({"missing-package": "1.0.0"}))
    started = shop.tur(
        "task", "start", "A", "-t", "Fix the dependencies", "--baseline", "true", agent="alice"
    )
    assert "tur exec" in started.stdout and "npm" not in started.stderr
    place = shop.begin("alice", "A")
    assert "worktree.setup" in place.tur("task", "verify").stderr
    briefing = place.tur("wake").stdout
    assert "missing-package" in briefing and "tur exec" in briefing
    place.finish({"src/a.py": "a = 2\n"})
    assert "the install failed" in place.json("task", "land")["landing"]["unchecked"][0]["reason"]


@needs_npm
@pytest.mark.slow
def test_dependencies_that_another_clone_changed_need_trust(shop):
    shop.commit(node_project({}))
    shop.publish()
    change = node_project({"local": "file:local"}) | {
        "local/package.json": '{"name": "local", "version": "1.0.0"}'
    }
    place = shop.done("alice", "A", change)
    place.git("push", "-q", "origin", "task/A")
    assert "--trust" not in place.tur("exec", "true").stderr
    shop.tur("task", "create", "B", "-t", "After", "--depends-on", "A")
    shop.tur("sync")
    other = shop.clone("other", "--no-hooks")
    later = Workplace(other.json("task", "start", "B", agent="bob")["worktree"], "bob", "B")
    assert "--trust" in later.tur("exec", "true", code=1).stderr
    assert "package.json" in other.fails_to_land("A", error_type="EvidenceError")["message"]
    assert not (later.path / "node_modules").exists()
    other.tur("task", "land", "A", "--trust")


def test_an_install_does_not_change_the_hooks_that_all_worktrees_share(guarded):
    hooks = guarded.path / ".git/hooks"
    before = {each.name: (each.stat().st_mode, each.read_bytes()) for each in hooks.iterdir()}
    setup = f"echo mine > {hooks}/pre-commit; touch {hooks}/commit-msg; git config core.hooksPath .githooks"
    guarded.tur("config", "write", "worktree.setup", setup)
    guarded.begin("alice", "A")
    assert {each.name: (each.stat().st_mode, each.read_bytes()) for each in hooks.iterdir()} == before
    guarded.git("config", "core.hooksPath", code=1)


def test_a_teardown_that_cannot_run_is_named(shop):
    shop.tur("config", "write", "worktree.setup", "true")
    shop.tur("config", "write", "worktree.teardown", "echo dropdb")
    shutil.rmtree(shop.done("alice", "A", {"src/a.py": "a = 2\n"}).path)
    assert "run: echo dropdb" in shop.tur("task", "land", "A").stderr
