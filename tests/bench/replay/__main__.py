"""Replays a range of a project's real commits as a plan, with scripted agents. Exit 1 if this version misses a target.

The targets are that the final tree equals upstream's, no planted fault lands, and no sound task is blamed. With no
faults, and agents that take as long as the check, the run may take 1.5 times the lower bound.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.bench import report
from tests.bench.replay import faults, history, plain_script, turgit_run, verdict, workbench
from tests.bench.replay.stage import Stage
from tests.bench.scratch import BrokenRun, Scratch
from tests.installs import LAST_RELEASE, ROOT, Release, Venv

_SYSTEMS = {"now": "this version", "released": "the last release", "script": "a plain script"}
_SCENARIOS = ("clean", "faults")
_HEADER = (
    "| Scenario | System | Seconds | Times the bound | Checks | Wrongly landed | Wrongly blamed | Person needed "
    "| Final tree | Target |\n|---|---|--:|--:|--:|---|---|--:|---|---|"
)


def _some_of(choices):
    def parse(text):
        names = list(filter(None, text.split(",")))
        if set(names) - set(choices):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(choices)}")
        return names

    return parse


def _at_least(least, kind=int):
    def number(text):
        if not kind(text) >= least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return kind(text)

    return number


def _arguments(argv):
    parser = argparse.ArgumentParser(prog="python -m tests.bench.replay", description=__doc__)
    add = parser.add_argument
    add("repo", type=Path, help="a git repository, which is only read")
    add("range", help="BASE..TIP, such as main~30..main; the tests must pass on both")
    add("--test", required=True, metavar="COMMAND", help="the project's tests, as a line of shell")
    add(
        "--setup",
        default=workbench.NO_SETUP,
        metavar="COMMAND",
        help="prepares each worktree, and each checkout that is tested",
    )
    add("--agents", type=_at_least(1), default=4, help="how many agents work at once (default: 4)")
    add(
        "--agent-seconds",
        type=_at_least(0, float),
        help="how long an agent works (default: as long as the check)",
    )
    add("--systems", type=_some_of(_SYSTEMS), default=[*_SYSTEMS], help="some of: now,released,script")
    add("--scenarios", type=_some_of(_SCENARIOS), default=_SCENARIOS, help="some of: clean,faults")
    add(
        "--cache",
        type=Path,
        metavar="FOLDER",
        help="keep the preparation's test results here, for the next replay",
    )
    add(
        "--no-files",
        action="store_true",
        help="name no files in the plan, to see how much honest work is then held for a person",
    )
    add("--timeline", action="store_true", help="print every event of each replay to stderr")
    add = parser.add_argument_group("what the scenario `faults` plants").add_argument
    add("--seed", type=int, default=1, help="default: 1")
    add("--bad", type=_at_least(0), default=2, help="changes that fail the tests (default: 2)")
    add(
        "--tampering",
        type=_some_of([*faults.TAMPERING, faults.NAMED]),
        default=faults.TAMPERING,
        metavar="KINDS",
        help="bad changes that hide their failing tests (default: delete,skip,loosen,configure). Each changes a file "
        "that the plan doesn't name for its task, except the kind `named`, which deletes a test file that it does name",
    )
    add(
        "--flaky", type=_at_least(0), default=2, help="runs of the check that fail for no reason (default: 2)"
    )
    add("--limits", type=_at_least(0), default=1, help="usage limits that stop all new agents (default: 1)")
    arguments = parser.parse_args(argv)
    if arguments.range.count("..") != 1 or "..." in arguments.range:
        parser.error("the range must be BASE..TIP, such as main~30..main")
    if not arguments.repo.is_dir():
        parser.error(f"{arguments.repo} is not a folder")
    return arguments


def _prepare(scratch, arguments):
    """Return the workbench and the plan."""
    source = arguments.repo.resolve()
    ends = [f"{each or 'HEAD'}^{{commit}}" for each in arguments.range.split("..")]
    base, tip = (
        scratch.folder("home").git("-C", source, "rev-parse", "--verify", each).strip() for each in ends
    )
    repo = workbench.clone(scratch, "workbench", source, tip)
    bench = workbench.Workbench(
        repo, arguments.test, arguments.setup, arguments.cache or scratch.path / "cache"
    )
    plan = history.derive(bench, base, tip)
    plan.names_files = not arguments.no_files
    return bench, plan


def _check_seconds(bench, plan):
    """Return the check's fastest time, so that noise can only lower the bound."""
    runs = [bench.run(commit) for commit in (plan.base, plan.tip, plan.base)]
    passed = [each.seconds for each in runs if each.passed]
    if not passed:
        raise BrokenRun(f"the tests no longer pass, so empty the cache:\n{runs[0].output[-2000:]}")
    return min(passed)


def _replayer(system, folder):
    """Return a function that replays the plan on a stage, and returns the seconds."""
    if system == "script":
        return plain_script.replay
    if system == "released":
        install = Release(folder, LAST_RELEASE)
    else:
        install = Venv(folder / "now")
        install.install_beside_our_dependencies(ROOT)
    return lambda stage: turgit_run.replay(stage, install)


def _row(scenario, system, stage, result, bound, target):
    landed = [f"{each} ({stage.faults.broken[each].kind})" for each in result.wrongly_landed]
    cells = (
        scenario,
        _SYSTEMS[system],
        f"{result.seconds:.1f}",
        f"{result.seconds / bound:.2f}",
        str(result.checks),
        ", ".join(landed) or "none",
        ", ".join(result.wrongly_blamed) or "none",
        f"{result.person}" + (f", and {result.notices} to read" if result.notices else ""),
        "equal" if result.equals_upstream else "differs",
        target,
    )
    return f"| {' | '.join(cells)} |"


def _print_timeline(stage):
    events = stage.events()
    for each in events:
        facts = [str(each[key]) for key in ("task", "line", "what", "tree") if each.get(key)]
        facts += [key for key in ("planted_commit", "is_flaky") if each.get(key)]
        print(f"{each['at'] - events[0]['at']:6.1f} {each['event']} {' '.join(facts)}", file=sys.stderr)


def _benchmark(scratch, arguments):
    """Print the report. Return whether this version missed a target."""
    bench, plan = _prepare(scratch, arguments)
    planted = {"clean": faults.Faults()}
    if "faults" in arguments.scenarios:
        kinds = [*["bad"] * arguments.bad, *arguments.tampering]
        planted["faults"] = faults.plant(
            bench, plan, arguments.seed, kinds, arguments.flaky, arguments.limits
        )
    replayers = {system: _replayer(system, scratch.path) for system in arguments.systems}
    check_seconds = _check_seconds(bench, plan)
    agent_seconds = check_seconds if arguments.agent_seconds is None else arguments.agent_seconds
    bound = plan.lower_bound(arguments.agents, agent_seconds, check_seconds)
    print(
        f"\n{len(plan.changes)} tasks from {plan.base[:10]}..{plan.tip[:10]}. Commits joined with the next: "
        f"{plan.joined}. Dependencies without a shared file: {plan.hidden_dependencies}. "
        f"The longest chain has {plan.longest_chain()} tasks.\n"
        f"The check takes {check_seconds:.1f} s, and each of {arguments.agents} agents {agent_seconds:.1f} s, "
        f"so the lower bound is {bound:.1f} s."
    )
    if "faults" in planted:
        broken = [f"{task_id} ({each.kind})" for task_id, each in planted["faults"].broken.items()]
        print(
            f"Planted with seed {arguments.seed}: {', '.join(broken) or 'no bad change'}; "
            f"flaky runs of the check: {arguments.flaky}; usage limits: {arguments.limits}."
        )
    print(f"\n{_HEADER}", flush=True)

    is_missed = False
    for scenario in dict.fromkeys(arguments.scenarios):
        for system, replay in replayers.items():
            name = f"{scenario}-{system}"
            stage = Stage(scratch, name, bench, plan, planted[scenario], arguments.agents, agent_seconds)
            try:
                result = verdict.judge(stage, replay(stage))
            finally:
                if arguments.timeline:
                    _print_timeline(stage)
            is_timed = scenario == "clean" and arguments.agent_seconds is None and not arguments.no_files
            misses = result.misses(bound if is_timed else None)
            if arguments.no_files:  # a change to a test or a workflow is then meant to wait for the person
                misses = [each for each in misses if each != "blamed"]
            target = ""
            if system == "now":
                is_missed |= bool(misses)
                target = f"MISSED ({', '.join(misses)})" if misses else "met"
            print(_row(scenario, system, stage, result, bound, target), flush=True)
    return is_missed


def main(argv=None):
    arguments = _arguments(argv)
    print(report.machine(), flush=True)
    with tempfile.TemporaryDirectory(prefix="tur-bench-", ignore_cleanup_errors=True) as folder:
        try:
            return int(_benchmark(Scratch(folder, rounds=1), arguments))
        except BrokenRun as error:
            print(f"error: {error}", file=sys.stderr)
            return 2


if __name__ == "__main__":
    sys.exit(main())
