"""What a planner is told."""

from __future__ import annotations

from collections.abc import Sequence

from turgit.landing import checker
from turgit.store.operation import query
from turgit.store.view import View
from turgit.worktrees import detection, settings

PLAN_FILE = "plan.md"

_JOB = f"""\
# You are the planner

Read this repository, and write a plan to the file {PLAN_FILE} in the current folder. Nobody is watching,
so ask nothing: where the goal is unclear, choose, and write the assumption under the plan's title.

Only {PLAN_FILE} is kept. Don't implement anything, commit, or run `tur`. No dependencies are installed here,
so you may be unable to run tests or baselines. That is fine: judge from the code whether a baseline fails now."""

_HOW_IT_RUNS = """\
## How the plan is run

- Each task goes to a new coding agent, on a branch of its own. It gets its task's text, the text under the plan's
  title and under its heading, and a summary from each prerequisite. It can't ask you, and sees no other task.
- Tasks run side by side, unless one is `after` another. Give tasks that have the same file in `files` an order
  with `after`.
- A task is merged into the project when its baseline and the project's tests pass. So each task must leave the
  project working, and must hold its code and its tests together.
- A task that changes an existing test, the test configuration or a CI workflow waits for a person, unless its
  `files` has that exact path. A folder or glob doesn't count for this. List a file to which a task only adds a
  test, too."""

_NO_TESTS = """\
No test command is set or was detected, so only the baselines check the work. If the project has tests, find out
  how they are run, and end each baseline with `&&` and that command."""

_FORMAT = """\
## The format

```markdown
# Coupons

Rules for every task, in at most 150 words: conventions, what must not change, and assumptions.

- [ ] COUPON-1 Check a code
  Add `check(code: str) -> Coupon` to src/coupons.py. An expired code raises `CouponError` with its date.
  - files: src/coupons.py, tests/test_coupons.py
  - baseline: `pytest tests/test_coupons.py`
  - [ ] An unknown code is refused
  - [ ] An expired code is refused
- [ ] COUPON-2 Show the discount in the cart
  Call `coupons.check` in `Cart.total`. Add `test_discount`.
  - after: COUPON-1
  - files: src/cart.py, tests/test_cart.py
  - shared: CHANGELOG.md
  - baseline: `pytest tests/test_cart.py::test_discount`
```

- An outermost checkbox is a task. Start it with an id: a word in capitals for this plan, a hyphen and a number.
- The indented text says what to build and why, in at most 200 words. Name the functions, signatures and formats
  that other tasks rely on, in each task that uses them.
- A nested checkbox is a step or criterion of that task. Use no checkbox anywhere else. `[x]` marks what is done
  already.
- `files`: every file that the task creates or changes, from the repository's root, with its tests and any
  manifest or lock file.
- `shared`: files to which several tasks only add a line, such as a changelog. They make no task wait.
- `after`: the ids of the tasks whose code this one needs or whose files it also changes, and no others.
- `baseline`: one shell command in backticks, run from the root. It must fail now, and pass once the task is done.
  It may run a test that the task adds. It must need no input and change no tracked file; it may leave build output.
  Use only the project's own test runner, the tools that its manifests or requirements files declare, and `grep`.
  If the runner can't select a single test, name the new test in the task's text, and check that it exists before
  running them all: `grep -q test_discount tests/cart.c && make test`. A task that only changes documentation needs
  no baseline. Every other task needs one.
- `## Headings` may group tasks. They give no order.

## A good plan

- Rests on the code: open the files that you name, and follow the project's conventions.
- Has tasks that one agent finishes in one sitting, each with a result that a test shows. A small goal may be one
  task.
- Settles shared interfaces in an early task, and then splits the work by file, so that few tasks wait for each
  other.
- Has no task that only investigates, reviews, commits or runs the tests, and nothing that the goal doesn't ask
  for."""

_FROM_EXISTING = """\
## The existing plan

Rewrite the plan below in the format above. Keep every task with its title, its meaning and whether it is done. Keep the
rules and criteria. Its steps become nested checkboxes. Fill in the `files`, `after` and `baseline` that it lacks.
It is {name}, and runs to the end of this message."""


@query
def install_commands(view: View, head: str) -> list[str]:
    """Return the commands that install the dependencies in an agent's worktree."""
    setup = settings.read(view)
    installs = [setup.setup] if setup.setup else []
    if setup.detects_install:
        projects = detection.projects_at(view.repo, view.local, head)
        installs = [each.from_root(command) for each in projects if (command := each.install_command())]
    return installs


@query
def project_facts(view: View, head: str) -> list[str]:
    """Return the sentences on how the project's dependencies are installed, and how its tests are run."""
    installs = install_commands(view, head)
    facts = []
    if installs:
        facts.append(f"Each agent's dependencies are installed for it, as by: {_listed(installs)}")
    checks = [each.command for each in checker.project_checks(view, head)]
    if checks:
        return [*facts, f"The project's tests are run with: {_listed(checks)}"]
    return [*facts, _NO_TESTS]


def _listed(commands: Sequence[str]) -> str:
    return "; ".join(f"`{each}`" for each in commands)


def build(goal: str, facts: Sequence[str], existing: tuple[str, str] | None, findings: Sequence[str]) -> str:
    """Return the prompt. `existing` is a plan's name and text, and `findings` are about the planner's last draft."""
    parts = [_JOB]
    if goal:
        parts.append(f"## The goal\n\n{goal}")
    if findings:
        listed = "\n".join(f"- {each}" for each in findings)
        parts.append(
            f"## What to correct\n\nAn earlier planner has had a turn, and its draft is in {PLAN_FILE} if it wrote "
            f"one. The plan check found:\n\n{listed}\n\nCorrect the file. Leave as it is what can't be improved."
        )
    parts += ["\n- ".join([_HOW_IT_RUNS, *facts]), _FORMAT]
    if existing:
        parts += [_FROM_EXISTING.format(name=existing[0]), existing[1]]
    return "\n\n".join(parts) + "\n"
