"""Secrets are planted wherever turgit meets outside text, and no part of one may reach the remote.

`TUR_TEST_LEAKS=20` runs more seeds.
"""

import json
import os
import sys

import pytest

from tests.landing.shop import Shop, read
from tests.planted import Planter, all_objects

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="the agents are scripts")]
ROT13 = "tr A-Za-z N-ZA-Mn-za-m"
FINISH = 'echo x > "$TUR_TASK_ID.txt"; git add -A; git commit -qm Done; tur task verify; tur task complete'


class Story:
    def __init__(self, project, seed):
        self.planter = Planter(seed)
        self.shop = Shop(project.path)
        self.shop.git("config", "filter.crypt.clean", ROT13)
        self.shop.git("config", "filter.crypt.smudge", ROT13)
        encrypted = self.planter.password("a committed encrypted file")
        self.shop.commit({".gitattributes": "*.enc filter=crypt\n", "db.enc": encrypted + "\n"})
        self.shop.tur("init", "--no-hooks")
        self.remote = self.shop.publish()

    def printing(self, place):
        """Return a command that prints secrets."""
        path = self.shop.path.parent / place.replace(" ", "-")
        path.write_text(self.planter.output(place))
        return f"cat {path}"

    def run(self, task_id, script, *task_flags):
        """Let the runner try one task once, and return the task afterwards."""
        self.shop.tur("task", "create", task_id, "-t", f"Job {task_id}", "--label", task_id, *task_flags)
        flags = ("--label", task_id, "--attempts", "1", "--land", "--push", "--trust")
        self.shop.run("git-tur", "run", *flags, "--", "sh", "-c", script, code=None)
        return self.shop.json("task", "show", task_id)

    def leaks(self):
        self.shop.tur("sync")
        return self.planter.found_in(all_objects(self.remote))


@pytest.fixture(params=range(int(os.environ.get("TUR_TEST_LEAKS", "1"))))
def story(project, request):
    return Story(project, request.param)


def was_masked(task):
    return "REDACTED]" in json.dumps(task)


def test_runs_handovers_landings_and_a_mirror_push(story):
    shop, planter = story.shop, story.planter
    uncommitted = f"echo '{planter.token('an uncommitted file')}' > notes.txt; tur snapshot take"
    assert was_masked(story.run("FAILS", f"{uncommitted}; {story.printing('agent output')}; exit 1"))

    (shop.path.parent / "password").write_text(planter.password("a carried encrypted file") + "\n")
    edit = f"KEY={planter.password('the command line')}; cat {shop.path.parent}/password >> db.enc"
    carried = story.run("CARRIES", f"{edit}; tur task handover --with-changes -n Next.")
    assert carried["handover"]["changes"]["taken"] == ["db.enc"]

    shop.done("alice", "WAITS", {"waits.txt": "x"}, "--baseline", "true")
    shop.tur("config", "write", "worktree.setup", f"{story.printing('set-up output')}; exit 1")
    shop.fails_to_land("WAITS", "--push", "--trust")
    story.run("NO-SETUP", "exit 1")
    shop.tur("config", "write", "worktree.setup", "true")

    assert was_masked(story.run("LANDS", FINISH, "--baseline", story.printing("baseline output")))
    assert story.remote.git("show", "main:LANDS.txt").stdout == "x\n"

    check = f"{story.printing('check output')}; test ! -f BREAKS.txt"
    shop.tur("config", "write", "landing.check", check)
    assert was_masked(story.run("BREAKS", FINISH))

    assert shop.json("snapshot", "list")
    assert story.leaks() == set()
    shop.git("push", "-q", "--mirror", "origin")
    assert planter.found_in(all_objects(story.remote)) == set()
    logs = b"\n".join(path.read_bytes() for path in shop.path.glob(".git/tur/logs/*"))
    assert b"[REDACTED]" in logs
    assert planter.found_in(logs) == {"the command line"}  # a transcript begins with it, and stays private


@pytest.mark.parametrize("moment", ["before the task starts", "before it lands"])
def test_an_unpushed_commit_on_the_trunk(story, moment):
    shop, planter = story.shop, story.planter
    private = {"private.txt": planter.output("an unpushed commit")}
    message = "x" * planter.chance.randrange(100) + " " + planter.token("an unpushed commit's subject")
    if moment == "before the task starts":
        shop.commit(private, message=message)
    shop.done("alice", "A", {"a.txt": "x"})
    if moment == "before it lands":
        shop.commit(private, message=message)
    shop.tur("task", "land", "A", "--push", code=None)  # it may refuse, or publish only the task's work
    assert story.leaks() == set()
    assert read(shop, "private.txt") == private["private.txt"]
