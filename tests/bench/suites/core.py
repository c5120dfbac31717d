"""Everyday commands among 10,000 tasks"""

import json
from functools import partial

from tests.bench import backlog
from tests.bench.measure import Case
from tests.bench.scratch import Folder
from turgit.runtime import assignments
from turgit.store.local import Local

STAGED = "src/auth/part0/api.py"


def cases(scratch):
    repo = scratch.repo(files=backlog.files())
    repo.seed(backlog.tasks(10_000))
    yield from everyday(repo)
    yield Case("`report`", repo, ["tur", "report"], target=1.5, most_mb=80, prints="Under way", commits=0)
    # The same tasks, each as a part of one of 500 epics, which are older and so are passed over first.
    epics = scratch.repo("epics", backlog.files())
    epics.seed(
        {"task_id": f"E-{number}", "title": "An epic", "created_at": "2020-01-01T00:00:00Z"}
        for number in range(500)
    )
    epics.seed(task | {"parent": f"E-{number // 20}"} for number, task in enumerate(backlog.tasks(10_000)))
    yield Case(
        "`task next`, among epics",
        epics,
        ["tur", "task", "next"],
        target=0.7,
        most_mb=80,
        prints="T-",
        commits=0,
    )
    yield from _plain_commits(scratch)


def start_with_work(repo, agent, path, *arguments):
    """Start a task in its own worktree, commit a change to `path` there and edit it again. Return the worktree."""
    started = json.loads(repo.tur("task", "start", *arguments, "--json", agent=agent))
    place = Folder(repo.path / started["worktree"], repo.env)
    place.write({path: "committed = True\n"})
    place.git("commit", "-qam", "First step", agent=agent)
    place.write({path: "edited = True\n"})
    return place


def _plain_commits(scratch):
    """`git commit` with the usual hooks, and with the reference-transaction hook that a run adds to them."""
    for during_a_run in (False, True):
        repo = scratch.repo(f"commits-{during_a_run}", backlog.files())
        place = start_with_work(repo, "run-1", STAGED, "JOB", "-t", "Job", f"--target={STAGED}")
        variables = {}
        if during_a_run:
            role = assignments.assign(Local(str(repo.path / ".git/tur")), "run-1", "worker", "JOB", place.env)
            variables = scratch.cleanup.enter_context(role)
        when = "during a run" if during_a_run else "with no run"
        for who, agent, where, path in (
            ("an agent on its branch", "run-1", Folder(place.path, place.env | variables), STAGED),
            ("a person on the trunk", None, repo, "src/cart/part0/api.py"),
        ):
            yield Case(
                f"`git commit` by {who}, {when}",
                where,
                ["git", "commit", "-am", "A step"],
                agent=agent,
                before=lambda number, where=where, path=path: where.write({path: f"step = {number}\n"}),
                prints="1 file changed",
            )


def everyday(repo):
    items = [f"--item=Step {number}" for number in range(1, 6)]
    repo.tur("wake")
    repo.tur("task", "claim", "MINE", "-t", "Rotate tokens", *items, "--target=src/auth/part0/", "--ttl=1440")
    folder = "src/billing/part0/"
    fields = ("-t", "Retry invoices", *items, f"--target={folder}")
    place = start_with_work(repo, "carol", f"{folder}api.py", "OWN", *fields)
    place.tur("wake", agent="carol")
    place.git("add", ".")
    repo.write({STAGED: "changed = True\n"})
    repo.git("add", STAGED)
    ready = []

    def pick(number):
        ready.append(json.loads(repo.tur("task", "next", "--json", agent="bob"))["task_id"])

    case = partial(Case, where=repo, most_mb=80)
    gate = ["git", "hook", "run", "pre-commit"]
    yield case("the pre-commit gate", command=gate, target=0.45, commits=0)
    yield case("the pre-commit gate, refusing", command=gate, target=0.45, agent="bob", code=1, prints=STAGED)
    yield case(
        "the pre-commit gate, on a task's own branch", command=gate, target=0.45, where=place, agent="carol"
    )
    yield case("`task show`", command=["tur", "task", "show"], target=0.7, prints="MINE", commits=0)
    yield case("`task next`", command=["tur", "task", "next"], target=0.7, prints="T-", commits=0)
    yield case(
        "`task claim`",
        before=pick,
        command=lambda number: ["tur", "task", "claim", ready[number]],
        after=lambda number: repo.tur("task", "complete", ready[number], agent="bob"),
        agent="bob",
        target=1.1,
        commits=1,
    )
    yield case(
        "`task check`",
        command=lambda number: ["tur", "task", "check", "1", "--undone" if number % 2 else "--done"],
        target=1.1,
        commits=1,
    )
    yield case("`note`", command=lambda number: ["tur", "note", f"Finding {number}."], target=1.1, commits=1)
    yield case(
        "`wake`",
        where=place,
        agent="carol",
        # So that it opens a session, which is its dearer path.
        before=lambda number: place.tur("sleep", agent="carol"),
        command=["tur", "wake"],
        target=1.3,
        prints="Uncommitted (1)",
        commits=1,
    )
