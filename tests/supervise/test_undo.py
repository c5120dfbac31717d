"""Undo gives the earlier state or a clear refusal, and the rules of tasks hold."""

import contextlib
import random

import pytest

from tests.library import assert_sound
from turgit.errors import (
    DependencyError,
    FileClaimedError,
    InvalidTransitionError,
    KeyNotFoundError,
    NotHolderError,
    TurError,
    VersionConflictError,
)
from turgit.memory import learning, memories
from turgit.session import wake
from turgit.store import diff, settings
from turgit.store.operation import query
from turgit.supervise import verify
from turgit.supervise.undo import undo
from turgit.tasks import board, edit, finish, items, questions
from turgit.tasks.claims import leases
from turgit.tasks.dependencies import dependencies
from turgit.tasks.handover import handover
from turgit.team import messages, notes


def test_later_changes_to_other_fields_stay_and_one_to_the_same_field_refuses(team):
    team.alice.create("T", title="First", labels=["a"], work_items=["One"])
    team.alice.update("T", title="Second", labels=["b"], work_items=["Two"])
    mistake = team.project.tip()
    team.bob.update("T", priority=0, labels=["c"], work_items=["Three"])
    team.alice(wake.run)
    before = team.project.tip()
    assert team.alice(undo, dry_run=True)["commit"] == mistake and team.project.tip() == before
    team.alice(undo)
    task = team.alice.show("T")
    assert (task["title"], task["priority"], task["labels"]) == ("First", 0, ["a", "c"])
    assert [(each["id"], each["title"]) for each in task["work_items"]] == [(1, "One"), (3, "Three")]
    team.refused(InvalidTransitionError, team.alice, undo, commit=mistake)
    team.alice(undo)  # which undoes the undo
    team.bob.update("T", title="Third")
    team.refused(VersionConflictError, team.alice, undo, commit=mistake)
    team.refused(KeyNotFoundError, team.agent("carol"), undo)
    team.refused(KeyNotFoundError, team.alice, undo, commit="main")


def test_it_takes_no_lease_and_no_file_from_another_agent(team):
    team.alice.start("A", target_files=["src/"])
    team.refused(NotHolderError, team.bob, undo, commit="HEAD")
    team.alice(finish.complete)
    team.bob.start("B", target_files=["src/a.py"])
    team.refused(FileClaimedError, team.alice, undo)
    team.bob(undo)
    team.alice(undo)
    assert team.alice.show()["task_id"] == "A"


def test_undoing_a_forced_claim_gives_the_task_back(team):
    team.alice.start("A", target_files=["src/"])
    team.bob.start("B", target_files=["src/a.py"], force=True)
    team.bob(undo)
    assert [each.agent_id for each in team.bob(query(leases.holds))] == ["alice"]


def test_a_task_that_others_refer_to_is_not_removed(team):
    team.alice.create("A")
    team.bob.create("B", depends_on=["A"])
    team.refused(DependencyError, team.alice, undo)


def test_settings_keep_their_later_changes(team):
    team.alice(settings.change, "claims.enforce", "off")
    team.bob(settings.change, "claims.ttl_minutes", "5")
    team.alice(undo)
    found = team.alice(settings.read)
    assert (found["claims.enforce"], found["claims.ttl_minutes"]) == ("conflicts", 5)


def operations(chance):
    name, other, word = chance.choice("ABCD"), chance.choice("ABCD"), f"word{chance.randrange(4)}"
    return [
        lambda agent: agent.create(name, work_items=["One", "Two"]),
        lambda agent: agent.start(name, target_files=[word], force=chance.random() < 0.2),
        lambda agent: agent.update(name, depends_on=[other]),
        lambda agent: agent.update(name, remove_dependencies=[other], parent=other),
        lambda agent: agent.update(name, title=word, labels=[word], work_items=[word]),
        lambda agent: agent(items.check, item=1, task_id=name),
        lambda agent: agent(
            chance.choice([finish.complete, finish.release, finish.cancel, finish.reopen]), task_id=name
        ),
        lambda agent: agent(finish.complete),
        lambda agent: agent(handover.hand_over, note=word),
        lambda agent: agent(questions.ask, text=word, task_id=name),
        lambda agent: agent(questions.answer, text=word, task_id=name),
        lambda agent: agent(questions.defer, task_id=name, clear=chance.random() < 0.5),
        lambda agent: agent(notes.retract, note_id=agent(edit.write_note, content=word)["id"]),
        lambda agent: agent(edit.write_note, content=word),
        lambda agent: agent(messages.send, content=word),
        lambda agent: agent(board.put, key=name, value=word),
        lambda agent: agent(learning.learn, content=word),
        lambda agent: agent(memories.forget, agent(learning.learn, content=word)["id"]),
        lambda agent: agent(settings.change, "budget.tokens", str(chance.randrange(1000, 1004))),
    ]


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 5))])
def test_random_operations_are_undone_or_refused(team, seed):
    chance, made, undone = random.Random(seed), [], 0
    team.alice(wake.run)
    team.bob(wake.run)
    kinds = ["task", "note", "board", "memory", "config"]
    for _ in range(120):
        agent, before = chance.choice([team.alice, team.bob]), team.project.tip()
        with contextlib.suppress(TurError):
            chance.choice(operations(chance))(agent)
        if team.project.tip() == before:
            continue
        made.append(team.project.tip())
        if chance.random() < 0.5:
            continue
        commit = made[-1] if chance.random() < 0.6 else chance.choice(made)
        holds = {(each.agent_id, each.task["task_id"]) for each in agent(query(leases.holds))}
        try:
            agent(undo, commit=commit)
        except (
            VersionConflictError,
            NotHolderError,
            FileClaimedError,
            DependencyError,
            InvalidTransitionError,
        ) as error:
            assert team.project.tip() == made[-1] and error.hint
            assert commit != made[-1] or not isinstance(error, VersionConflictError)
            continue
        undone += 1
        if commit == made[-1]:
            assert agent(diff.diff, base=f"{commit}~", type=kinds) == [], team.out("show", "-s", commit)
        left = {(each.agent_id, each.task["task_id"]) for each in agent(query(leases.holds))}
        assert all(who == agent.ws.identity.caller.id for who, _ in holds - left)
        assert agent(query(lambda view: list(dependencies.rule_violations(view)))) == []
    assert undone > 10 and team.alice(verify.verify)["status"] == "ok"
    assert_sound(team.project)
