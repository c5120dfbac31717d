"""Beside Tur 0.15.1, Backlog.md 1.52 and tisket 0.2.4, among 10 and 1,000 tasks

They are installed into the user's cache folder, or into TURGIT_BENCH_CACHE.
"""

import shlex

from tests.bench import backlog, goals, peers, trackers
from tests.bench.measure import Case
from tests.bench.shared_jobs import IN_TISKET, JOBS, TRANSCRIPT

SIZES = (10, 1_000)
MOST_ROUNDS = 7  # a round runs about two hundred commands
RACERS, RACES = 8, 5
US, TUR, BACKLOG, TISKET = "turgit", "Tur", "Backlog.md", "tisket"


def _goal(peer, size, job):
    """How many times faster we must be. None where we only report it."""
    if peer == TISKET:
        return None if job.writes or size == SIZES[0] else 1
    return 3 if peer == TUR else 1 if size == SIZES[0] else 2.5 if job.writes else 4


def cases(scratch):
    scratch.rounds = min(scratch.rounds, MOST_ROUNDS)
    programs = {
        US: "tur",
        TUR: peers.install_tur(),
        BACKLOG: peers.install_backlog(),
        TISKET: peers.install_tisket(),
    }
    watch, rows = goals.Watch(scratch), {}
    for size in SIZES:
        projects = {}
        for job in JOBS:
            tools = {tool: program for tool, program in programs.items() if _line(tool, job)}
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
                figures = f"{theirs * 1000:.0f} | {ours * 1000:.0f} | {theirs / ours:.2f} | {goal or ''}"
                verdict = goals.verdict(row[US], theirs / ours >= goal) if goal else ""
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
    if TISKET in programs:
        found[TISKET] = peers.tisket_project(scratch, f"tisket-{size}-{purpose}", programs[TISKET], tasks)
    for project in found.values():
        project.write(TRANSCRIPT)
    return found


def _line(tool, job):
    """Nothing where the tool has no such command."""
    others = {TUR: job.in_tur and job.command, BACKLOG: job.backlog, TISKET: IN_TISKET.get(job.name)}
    return others.get(tool, job.command)


def _case(tool, program, project, job, size):
    line = _line(tool, job)
    flips = ("--check-ac", "--uncheck-ac") if tool == BACKLOG else ("--done", "--undone")

    def command(number, line=line):
        return [program, *shlex.split(line.format(n=number, flip=flips[number % 2]))]

    def prepare(number):
        for earlier in job.after if tool in (US, TUR) else ():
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
    if tool == TISKET:
        return [[program, "issue", "edit", trackers.tisket_id(number + 1), "-a", racer] for racer in racers]
    if tool == BACKLOG:
        return [[program, "task", "edit", str(number + 1), "-a", f"@{racer}"] for racer in racers]
    return [
        [program, "task", "claim", f"RACE-{number}", "-t", "Race", "--agent-id", racer] for racer in racers
    ]
