"""The parallelism that the plan check predicts, beside what a run with equal tasks achieves"""

import json
import random

from tests.bench.goals import verdict
from tests.bench.measure import Case
from tests.bench.scratch import BrokenRun
from turgit import times

SECONDS = 20
# It completes last, since that frees its files and its dependants.
AGENT = f'sleep {SECONDS}; echo done > "$TUR_TASK_ID"; git add .; git commit -qm Work; tur task complete'


def _task(number, files="", after=""):
    return f"- [ ] J-{number} Job\n  - files: J-{number}, {files}\n  - after: {after}\n"


def _mixed():
    chance = random.Random(0)
    for n in range(12):
        earlier = chance.sample(range(n), min(n, chance.choice((0, 0, 1, 2))))
        yield _task(
            n, chance.choice(("", "", "a.py", "lib/", "lib/b.py")), ", ".join(f"J-{each}" for each in earlier)
        )


PLANS = {
    "one, then six, then one": [
        _task(0),
        *(_task(n, after="J-0") for n in range(1, 7)),
        _task(7, after="J-1, J-6"),
    ],
    "nine, of which three share a file": [_task(n, "" if n % 3 else "app.py") for n in range(9)],
    "twelve with random links and files": list(_mixed()),
}


def _busy_agents(repo, tasks):
    """Run the plan, and return how many agents were at work on average, from the first start to the last end."""
    repo.tur("import", "plan.md")
    outcome = json.loads(repo.tur("run", f"--agents={tasks}", "--land", "--json", "--", "sh", "-c", AGENT))
    attempts = json.loads(repo.tur("attempt", "list", "--json"))
    if not len(outcome["landed"]) == len(attempts) == tasks:
        raise BrokenRun(f"the run gave {outcome}")
    starts, ends = ([times.seconds(each[key]) for each in attempts] for key in ("started_at", "ended_at"))
    return (sum(ends) - sum(starts)) / (max(ends) - min(starts))


def cases(scratch):
    print("\n| Plan | Predicted | Achieved | Within 20% |\n|---|--:|--:|---|")
    for number, (name, tasks) in enumerate(PLANS.items()):
        repo = scratch.repo(f"plan{number}", {"plan.md": "".join(tasks)})
        case = Case(f"the check of {name}", repo, ["tur", "import", "plan.md", "--dry-run"], commits=0)
        predicted = json.loads(repo.run(*case.command, "--json"))["analysis"]["parallelism"]
        achieved = _busy_agents(repo, len(tasks))
        is_close = abs(predicted - achieved) <= achieved / 5
        print(f"| {name} | {predicted:.1f} | {achieved:.1f} | {verdict(case, is_close)} |", flush=True)
        yield case
