"""Beside Tur 0.15.1 and Backlog.md 1.52, among 10 and 1,000 tasks

They are installed into the user's cache folder, or into TURGIT_BENCH_CACHE.
"""

import shlex

from tests.bench import backlog, goals, peers
from tests.bench.measure import Case
from tests.bench.shared_jobs import JOBS, TRANSCRIPT

SIZES = (10, 1_000)
MOST_ROUNDS = 7  # a round runs about two hundred commands
RACERS, RACES = 8, 5
US, TUR, BACKLOG = "turgit", "Tur", "Backlog.md"


def _goal(peer, size, job):
    """How many times faster we must be."""
    return 3 if peer == TUR else 1 if size == SIZES[0] else 2.5 if job.writes else 4


def cases(scratch):
    scratch.rounds = min(scratch.rounds, MOST_ROUNDS)
    programs = {US: "tur", TUR: peers.install_tur(), BACKLOG: peers.install_backlog()}
    watch, rows = goals.Watch(scratch), {}
    for size in SIZES:
        projects = {}
        for job in JOBS:
            tools = {
                tool: programs[tool] for tool in (US, *[TUR] * job.in_tur, *[BACKLOG] * bool(job.backlog))
            }
            if job.apart not in projects:
                projects[job.apart] = _projects(scratch, tools if job.apart else programs, size, job.apart)
            rows[size, job] = {
                tool: watch(_case(tool, program, projects[job.apart][tool], job, size))
                for tool, program in tools.items()
            }
    racing = _projects(scratch, programs, SIZES[0], "racing")

    def verdicts():
        yield "## peers: goals\n"
        yield "| Command | Tasks | Peer | Its ms | Our ms | Times faster | At least | Goal |"
        yield "|---|--:|---|--:|--:|--:|--:|---|"
        for (size, job), row in rows.items():
            for peer in list(row)[1:]:
                ours, theirs, goal = watch.seconds(row[US]), watch.seconds(row[peer]), _goal(peer, size, job)
                figures = f"{theirs * 1000:.0f} | {ours * 1000:.0f} | {theirs / ours:.2f} | {goal}"
                verdict = goals.verdict(row[US], theirs / ours >= goal)
                yield f"| `{job.name}` | {size:,} | {peer} | {figures} | {verdict} |"
        yield f"\n| {RACERS} agents claim one task at once | Told that they succeeded, in each race | Goal: 1 |"
        yield "|---|---|---|"
        claim = next(row[US] for (_, job), row in rows.items() if job.name == "task claim")
        for tool, project in racing.items():
            winners = [peers.race(project, _claims(tool, programs[tool], project, n)) for n in range(RACES)]
            verdict = goals.verdict(claim, set(winners) == {1}) if tool == US else ""
            yield f"| {tool} | {', '.join(map(str, winners))} | {verdict} |"

    return watch.at_the_end([case for row in rows.values() for case in row.values()], verdicts)


def _projects(scratch, programs, size, purpose):
    tasks = list(backlog.tasks(size, claims=0))
    tasks[0] |= {
        "status": "pending",
        "manifestation": None,
        "work_items": [{"title": "First", "done": False}],
    }
    found = {US: scratch.repo(f"turgit-{size}-{purpose}")}
    found[US].seed(tasks)
    found[US].tur("wake", agent="bob")
    if TUR in programs:
        found[TUR] = peers.tur_project(scratch, f"tur-{size}-{purpose}", programs[TUR], tasks)
        found[TUR].run(programs[TUR], "wake", "--agent-id", "bob", agent="bob")
    if BACKLOG in programs:
        found[BACKLOG] = peers.backlog_project(scratch, f"backlog-{size}-{purpose}", programs[BACKLOG], tasks)
    for project in found.values():
        project.write(TRANSCRIPT)
    return found


def _case(tool, program, project, job, size):
    line = job.backlog if tool == BACKLOG else job.command
    flips = ("--check-ac", "--uncheck-ac") if tool == BACKLOG else ("--done", "--undone")

    def command(number, line=line):
        return [program, *shlex.split(line.format(n=number, flip=flips[number % 2]))]

    def prepare(number):
        for earlier in job.after if tool != BACKLOG else ():
            project.run(*command(number, earlier))
        if job.name == "task claim" and tool == US and number:
            project.tur("task", "reopen", "T-1")

    case = Case(f"{tool}: `{job.name}`, {size:,} tasks", project, command, prints=job.prints, before=prepare)
    if tool == US and job.name != "wake":  # which resumes its session, as Tur's does
        case.commits = int(job.writes)
    if line.endswith("bob"):
        case.agent = "bob"
    if tool == TUR and job.name == "sleep":
        case.prints = "DELEGATION"  # its prompt names the transcript, where ours quotes it
    if job.name == "task list":
        case.prints = f'-{size}"'
    return case


def _claims(tool, program, project, number):
    racers = [f"racer{each}" for each in range(RACERS)]
    if tool == BACKLOG:
        return [[program, "task", "edit", str(number + 1), "-a", f"@{racer}"] for racer in racers]
    return [
        [program, "task", "claim", f"RACE-{number}", "-t", "Race", "--agent-id", racer] for racer in racers
    ]
