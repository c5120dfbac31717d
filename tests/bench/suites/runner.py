"""The runner, with agents that take 5 s and a check that takes 5 s"""

import json
import time

from tests.bench.goals import verdict
from tests.bench.measure import Case
from tests.bench.scratch import BrokenRun

WORK_SECONDS = 5
CHECK_SECONDS = 5
MOST_ROUNDS = 3
# The agent's own commands are part of its working time.
AGENT = (
    f'sleep {WORK_SECONDS} & echo done > "$TUR_TASK_ID"; git add .; git commit -qm Work; '
    "tur task verify; tur task complete; wait"
)


def cases(scratch):
    scratch.rounds = min(scratch.rounds, MOST_ROUNDS)

    def timed(name, tasks, agents):
        repo = scratch.repo(name)
        repo.tur("config", "write", "landing.check", f"sleep {CHECK_SECONDS}")
        for n in range(tasks):
            repo.tur("task", "create", f"T{n}", "-t", "Job", f"--target=T{n}", f"--baseline=test -f T{n}")
        began = time.perf_counter()
        outcome = json.loads(
            repo.tur("run", f"--agents={agents}", "--land", "--json", "--", "sh", "-c", AGENT)
        )
        if len(outcome["landed"]) != tasks:
            raise BrokenRun(f"the run gave {outcome}")
        return time.perf_counter() - began

    def added_to_a_task(number):
        seconds = timed(f"single{number}", 1, 1) - WORK_SECONDS - CHECK_SECONDS
        return {"seconds": seconds, "mb": None, "code": 0, "output": ""}

    case = Case(
        "what a run adds to one task's work and check",
        scratch.folder("unused"),
        run=added_to_a_task,
        target=5,
    )
    one, eight = timed("one", 32, 1), timed("eight", 32, 8)
    print(
        f"\n32 tasks take one agent {one:.0f} s and eight {eight:.0f} s, "
        f"{one / eight:.1f} times as fast; at least 4: {verdict(case, one >= 4 * eight)}"
    )
    yield case
