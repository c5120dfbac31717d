"""The push gate judges what a commit really brings in, and when each target was taken."""

import json
import os
import random

import pytest

from tests.hook_support import add_remote
from tests.library import Agent, Team
from tests.support import Project
from turgit.errors import FileClaimedError, TurError
from turgit.sync import sync_and_join
from turgit.tasks import finish
from turgit.tasks.claims import guard, renames


class World(Team):
    """git and turgit share one clock, and the gates are called as the hooks call them."""

    def __init__(self, project):
        super().__init__(project)
        self.now += 10
        self.remote = add_remote(project)
        project.git("push", "-qu", "origin", "main")

    def git(self, agent, command, code=0):
        self.now += 2
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{int(self.now)} +0000")
        done = Project(agent.ws.repo.root).run("sh", "-c", command, env=dates, code=code)
        self.now += 2
        return done

    def may_push(self, agent):
        try:
            agent(guard.check_commits, ["HEAD", "--not", "--remotes"], made_here=True)
        except FileClaimedError:
            return False
        return True


@pytest.fixture
def world(project):
    world = World(project)
    world.bob = world.agent("bob", project.worktree("his").path)
    return world


def test_each_target_has_its_own_start(world):
    world.alice.start("OLD", target_files=["src/a.py"])
    world.bob.start("HIS", target_files=["src/b.py"])
    world.git(world.bob, "echo his > src/b.py; git commit -qam His")
    world.bob(finish.release)
    world.alice.update(target_files=["src/b.py"])
    assert world.may_push(world.bob)
    world.git(world.bob, "echo later > src/b.py; git commit -qam Later")
    assert not world.may_push(world.bob)


@pytest.mark.parametrize(
    ("command", "passes"),
    [
        ("git rebase -q main", True),
        ("git commit -q --amend -m Reworded", True),
        ("echo x > other; git add other; git commit -q --amend --no-edit", True),
        ("GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi main", True),
        ("echo sneaked >> src/a.py; git commit -qa --amend --no-edit", False),
        ("chmod +x src/a.py; git commit -qa --amend --no-edit", False),
        (
            "git rebase hers; echo mine > src/a.py; git add .; git rebase --continue || git rebase --skip",
            False,
        ),
    ],
)
def test_an_old_change_may_be_replayed_but_not_added_to(world, command, passes):
    world.git(
        world.bob, "echo one >> src/a.py; git commit -qam One; echo two >> src/a.py; git commit -qam Two"
    )
    world.git(world.alice, "echo moved > README.md; git commit -qam Moved; git switch -qc hers")
    world.alice.start("HERS", target_files=["src/a.py"])
    world.git(world.alice, "echo hers >> src/a.py; git commit -qam Hers; git push -q origin main hers")
    world.git(world.bob, command)
    assert world.may_push(world.bob) == passes


def test_a_shallow_checkout_says_that_history_is_missing(world, tmp_path):
    world.alice.start("HERS", target_files=["src/a.py"])
    world.git(
        world.bob,
        "for n in 1 2 3; do echo $n > free; git add .; git commit -qm $n; done; git push -q origin his",
    )
    world.alice(sync_and_join.run)
    world.project.git(
        "clone", "-q", "--depth=1", "--no-single-branch", f"file://{world.remote.path}", tmp_path / "ci"
    )
    ci = Project(tmp_path / "ci")
    ci.git("fetch", "-q", "origin", "refs/tur/state:refs/tur/state")
    error = json.loads(ci.tur("guard", "--range", "origin/main..origin/his", "--json", code=1).stderr)
    assert "history is missing" in error["message"] and "--unshallow" in error["hint"]
    ci.git("fetch", "-q", "--unshallow")
    ci.tur("guard", "--range", "origin/main..origin/his")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("TUR_TEST_SEEDS", "3"))))
def test_own_work_is_never_refused_and_no_change_to_anothers_file_is_pushed(project, seed, tmp_path):
    """The model: who holds each file and since when, and when each agent made each change that it has not pushed."""
    chance, names = random.Random(seed), [f"f{n}" for n in range(6)]
    for name in names:
        (project.path / f"to-{name}").symlink_to(name)
    project.write({name: "".join(f"{name} {n}\n" for n in range(200)) for name in names})
    project.run("sh", "-c", "git add .; git commit -qm Files")
    world = World(project)
    world.alice(sync_and_join.run)
    project.git("clone", "-q", world.remote.path, tmp_path / "clone")
    Project(tmp_path / "clone").run("sh", "-c", "git switch -qc carol; tur init --no-hooks")
    places = {
        "alice": project.worktree("alice").path,
        "bob": project.worktree("bob").path,
        "carol": tmp_path / "clone",
    }
    agents = {name: Agent(world, name, path) for name, path in places.items()}
    holders, changes, unpushed, verdicts = {}, {name: [] for name in agents}, dict.fromkeys(agents, 0), []

    for step in range(70):
        who = chance.choice(list(agents))
        agent, trailer = agents[who], f"--trailer 'Tur-Agent: {who}'"
        for each in (*agents.values(), agent):
            each(sync_and_join.run)
        name = chance.choice([each for each in sorted(os.listdir(places[who])) if each.startswith("f")])
        is_others = holders.get(name, (who,))[0] != who
        action = chance.choice(
            ["claim"] * 3 + ["release", "rename", "rebase", "squash", "amend"] + ["commit", "push"] * 3
        )
        if action == "claim":
            typed = f"to-{name}" if name in names and chance.random() < 0.5 else name
            try:
                agent.start(who, target_files=[typed])
            except FileClaimedError:
                assert is_others
            else:
                assert not is_others
                holders.setdefault(name, (who, world.now))
        elif action == "release" and agent.show():
            agent.update(remove_targets=agent.show()["target_files"])
            holders = {file: held for file, held in holders.items() if held[0] != who}
        elif action in ("commit", "amend"):
            world.git(agent, f"echo {who} {step} >> {name}; git add {name}")
            try:
                agent(guard.check_paths)
            except TurError:
                assert is_others
            else:
                assert not is_others
            if (
                is_others and chance.random() < 0.5
            ):  # otherwise it goes past the gate, as a rebase or a script would
                world.git(agent, "git reset -q --hard")
                continue
            amends = action == "amend" and unpushed[who]
            world.git(
                agent, "git commit -q --amend --no-edit" if amends else f"git commit -qm {step} {trailer}"
            )
            unpushed[who] += not amends
            changes[who].append((name, world.now))
        elif action == "rename" and holders.get(name, ("",))[0] == who and not unpushed[who]:
            world.git(agent, f"git mv {name} f{step}x; git commit -qm {step} {trailer}")
            agent.ws.repo.refresh()
            renames.follow(agent.ws)
            holders[f"f{step}x"] = who, world.now
            assert world.may_push(agent)
            world.git(agent, f"git push -q origin HEAD:refs/heads/{who}")
        elif action == "rebase" and unpushed[who]:
            world.git(agent, f"git rebase -qf HEAD~{unpushed[who]}")
        elif action == "squash" and unpushed[who] > 1:
            world.git(agent, "GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi HEAD~2")
            unpushed[who] -= 1
        elif action == "push" and unpushed[who]:
            is_clean = all(
                holders.get(file, (who,))[0] == who or when < holders[file][1] for file, when in changes[who]
            )
            verdicts.append(is_clean)
            assert world.may_push(agent) == is_clean, (step, who, changes[who], holders)
            world.git(
                agent,
                f"git push -q origin HEAD:refs/heads/{who}"
                if is_clean
                else f"git reset -q --hard HEAD~{unpushed[who]}",
            )
            changes[who], unpushed[who] = [], 0
    assert len(verdicts) > 2
