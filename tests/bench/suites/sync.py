"""Sharing 10,000 tasks through a local remote"""

import json
from functools import partial

from tests.bench import backlog, goals
from tests.bench.measure import Case

# One process makes a side's changes, a commit each, which keeps the set-up of a round short.
CHANGES = """
import sys
import turgit

tur = turgit.open(".")
for task_id in sys.argv[2:]:
    tur.edit_task(task_id=task_id, breadcrumbs=[sys.argv[1]])
"""


def cases(scratch):
    remote = scratch.folder("remote.git")
    remote.git("init", "-q", "--bare")
    here = scratch.repo(files=backlog.files())
    here.git("remote", "add", "origin", remote.path)
    here.git("push", "-q", "origin", "main")
    here.seed(backlog.tasks(10_000))
    here.tur("sync")
    there = scratch.folder("there")
    there.git("clone", "-q", remote.path, ".")
    there.tur("init", agent="bob")
    pending = json.loads(here.tur("task", "list", "--status=pending", "--json"))
    edited = [task["task_id"] for task in pending[-15:]]
    ready = {}

    def pick(number):
        here.tur("sync")
        ready[number] = json.loads(here.tur("task", "next", "--json"))["task_id"]

    def pick_and_fall_behind(number):
        pick(number)
        there.tur("note", f"Finding {number}.", agent="bob")
        there.tur("sync", agent="bob")

    def diverge(number):
        here.tur("sync")
        # Five of the tasks change on both sides.
        there.run("python", "-c", CHANGES, f"There {number}.", *edited[:10], agent="bob")
        there.tur("sync", agent="bob")
        here.run("python", "-c", CHANGES, f"Here {number}.", *edited[5:])

    case = partial(Case, where=here, target=2.0, most_mb=100)
    claim = partial(
        case,
        command=lambda number: ["tur", "task", "claim", ready[number], "--json"],
        after=lambda number: here.tur("task", "complete", ready[number]),
        prints='"confirmed":true',
    )
    yield claim("a confirmed `task claim`", before=pick, commits=1)
    yield claim("the same, after another clone has pushed", before=pick_and_fall_behind)
    yield case(
        "`sync`, merging 10 changes from each side",
        before=diverge,
        command=["tur", "sync"],
        prints="pushed 11",
    )
    yield from _hanging(scratch)


def _hanging(scratch):
    """The automatic syncs of one command wait 3 s at most."""
    repo, watch = scratch.repo("cut-off"), goals.Watch(scratch)
    repo.git("config", "core.sshCommand", "sleep 4 #")  # it stands in for ssh, so no host is ever asked
    alone = watch(Case("`wake`, with no remote", repo, ["tur", "wake"]))
    hanging = watch(Case("`wake`, while the remote hangs", repo, ["tur", "wake"], prints="not synced"))
    hanging.before = lambda number: repo.git("config", "tur.remote", "ssh://host.invalid/state.git")
    hanging.after = lambda number: repo.git("config", "--unset", "tur.remote")

    def verdict():
        waited = watch.seconds(hanging) - watch.seconds(alone)
        met = goals.verdict(hanging, waited <= 3)
        yield f"A remote that hangs holds `wake` up for {waited:.2f} s, of 3 at most: {met}."

    return watch.at_the_end([alone, hanging], verdict)
