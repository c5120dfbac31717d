"""Among 10,000 tasks and 10,000 files, with 10 tasks in progress and 10 unlanded"""

import json
from functools import partial

from tests.bench import backlog
from tests.bench.measure import Case
from tests.bench.scratch import Folder

COMMON = "".join(f"line {number}\n" for number in range(200))


def cases(scratch):
    files = {f"lib/part{number // 100}/module{number}.py": f"value = {number}\n" for number in range(10_000)}
    repo = scratch.repo(files={**backlog.files(), **files, "COMMON.md": COMMON})
    repo.seed(backlog.tasks(10_000))

    def begin(name, number, *flags):
        """Each task changes a file of its own and the common one, so that every pair has to be tried."""
        own = list(files)[number]
        fields = ("-t", "Job", f"--target={own}", "--shared=COMMON.md", *flags, "--json")
        place = Folder(
            scratch.path / json.loads(repo.tur("task", "start", name, *fields, agent=name))["worktree"],
            scratch.env,
        )
        common = (place.path / "COMMON.md").read_text().replace(f"line {number * 3 % 200}\n", f"{name}\n")
        place.write({own: "changed = True\n", "COMMON.md": common})
        place.git("commit", "-qam", "Work", agent=name)
        return place, own

    places = [begin(f"W{number}", number) for number in range(20)]
    for number in range(10, 20):
        places[number][0].tur("task", "complete", agent=f"W{number}")

    def edit(number):
        """Nothing is answered from an earlier look at these."""
        for place, own in places[:10]:
            place.write({own: f"changed = {number}\n"})

    def edit_and_sleep(number):
        edit(-number - 1)
        places[0][0].tur("sleep", agent="W0")

    def finish(number):
        place, _ = begin(f"L{number}", 20 + number, "--baseline=true")
        for verb in ("verify", "complete"):
            place.tur("task", verb, agent=f"L{number}")

    case = partial(Case, where=repo, agent="W0")
    yield case("`task forecast`", before=edit, command=["tur", "task", "forecast"], prints="W19", target=5)
    yield case(
        "`wake`", where=places[0][0], before=edit_and_sleep, command=["tur", "wake"], prints="W10", target=1.5
    )
    yield case("`git blame` of a line", command=["git", "blame", "-L61,61", "COMMON.md"])
    yield case(
        "`task land`",
        before=finish,
        command=lambda number: ["tur", "task", "land", f"L{number}"],
        prints="landed",
        target=8,
    )
    # These follow the first landing. The target allows nothing for the time that `git blame` takes.
    yield case("`why` for a task's line", command=["tur", "why", "COMMON.md:61"], prints="L0", target=1.5)
    yield case(
        "`why` for a person's line", command=["tur", "why", "COMMON.md:2"], prints="No task", target=1.5
    )
