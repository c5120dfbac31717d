"""Throwaway machines: each step runs in a fresh clone, which has only what the remote's branches have."""

import json

import pytest

from tests.landing.shop import on_trunk
from tests.runner.runs import attempts, program

pytestmark = pytest.mark.slow
# A is held, since it changes a protected file. B squashes whatever is beneath it into its own commit.
AGENT = """
    if [ $TUR_TASK_ID = B ]; then echo b > b; git reset -q --soft origin/main
    elif [ "$1" = redo ]; then git reset -q --hard origin/main; echo good > a
    else echo bad > a; echo bad > Jenkinsfile; fi
    git add -A; git commit -qm Work; tur task complete
"""


def run(machine, *flags, mode="first", **options):
    command = ("git-tur", "run", "--json", "--backup", *flags, "--", "sh", "-c", AGENT, "agent", mode)
    return json.loads(machine.run(*command, **options).stdout)


def hidden_refs(remote):
    return remote.git("for-each-ref", "refs/tur/backup", "refs/tur/versions").stdout


@pytest.fixture
def remote(shop):
    """The remote, after a machine has completed A, and B on top of it, and has landed neither."""
    shop.tur("task", "create", "A", "-t", "Job", "--target", "a")
    shop.tur("task", "create", "B", "-t", "Job", "--target", "b", "--depends-on", "A")
    remote = shop.publish()
    first = shop.clone("first", "--no-hooks")
    run(first)
    first.fails_to_land("--all", "--push")
    first.tur("sync")
    shop.tur("sync")
    return remote


def test_held_work_is_reviewed_and_landed_without_the_machine_that_did_it(shop, remote):
    assert "+bad" in shop.tur("task", "diff", "A").stdout
    assert (shop.begin("carol", "C", "--depends-on", "B").path / "b").exists()
    shop.tur("task", "cancel", "C", agent="carol")
    shop.tur("sync")
    second = shop.clone("second", "--no-hooks")
    assert run(second, "--land", "--push")["waiting"] == ["A", "B"]
    for task_id in "AB":  # B's squash has the protected file too
        shop.tur("task", "review", task_id, "--approve")
    shop.tur("sync")
    assert run(second, "--land", "--push")["landed"] == ["A", "B"]
    assert on_trunk(remote) == {"a", "b", "Jenkinsfile"} and hidden_refs(remote) == ""


def test_a_manual_claim_says_how_to_get_work_that_is_only_in_a_backup(shop, remote):
    shop.tur("task", "create", "C", "-t", "Job", "--depends-on", "A")
    warnings = shop.tur("task", "claim", "C", agent="carol").stderr
    shop.run(*warnings.partition("To get it: ")[2].splitlines()[0].split())
    assert (shop.path / "a").exists() and not (shop.path / "b").exists()


def test_a_reviewing_run_takes_over_unreviewed_work_of_another_machine(shop, tmp_path):
    critic = program(tmp_path, "critic", 'test -z "$AWAY" && test -f b && tur task review B --approve')
    shop.tur("config", "write", "agents.critic", str(critic))
    shop.tur("task", "create", "B", "-t", "Job", "--target", "b")
    remote = shop.publish()
    flags = ("--review-with", "critic", "--trust", "--land", "--push")
    assert run(shop.clone("first", "--no-hooks"), *flags, env={"AWAY": "1"})["waiting"] == ["B"]
    second = shop.clone("second", "--no-hooks")
    assert run(second, *flags)["landed"] == ["B"]
    assert [role for (role,) in attempts(second, "role")].count("worker") == 1
    assert on_trunk(remote) == {"b"} and hidden_refs(remote) == ""


def test_a_replaced_version_is_kept_until_the_task_on_top_has_landed_without_it(shop, remote):
    shop.tur("task", "reopen", "A")
    shop.tur("sync")
    run(shop.clone("second", "--no-hooks"), mode="redo")
    third = shop.clone("third", "--no-hooks")
    third.tur("task", "land", "--all", "--push")
    assert on_trunk(remote) == {"a", "b"} and remote.git("show", "main:a").stdout == "good\n"
    third.tur("sync")
    run(shop.clone("fourth", "--no-hooks"))
    assert hidden_refs(remote) == ""
