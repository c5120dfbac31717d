"""Targets that compare one command with another, where a `Case` compares it with the floor."""

import json
import statistics
import sys

from tests.bench import stopwatch


class Watch:
    """Keeps the runs of the cases that pass through it, so that a suite can judge them when all have run."""

    def __init__(self, scratch):
        self._scratch = scratch
        self._runs = {}

    def __call__(self, case):
        runs = self._runs[case.name] = []

        def run(number):
            command = case.command(number) if callable(case.command) else case.command
            watched = (sys.executable, "-P", "-S", stopwatch.__file__, *command)
            figures = json.loads(case.where.run(*watched, agent=case.agent))
            if number:
                runs.append(figures)
            return figures

        case.run = run
        return case

    def seconds(self, case):
        return statistics.median(run["seconds"] for run in self._runs[case.name])

    def mean(self, case):
        return statistics.mean(run["seconds"] for run in self._runs[case.name])

    def mb(self, case):
        return max(run["mb"] or 0 for run in self._runs[case.name])

    def at_the_end(self, cases, lines):
        """Print `lines()` after the last run of the last case."""
        after = cases[-1].after

        def finish(number):
            if after:
                after(number)
            if number == self._scratch.rounds:
                print("", *lines(), sep="\n", flush=True)

        cases[-1].after = finish
        return cases


def verdict(case, met):
    """A miss also shows in the case's own row, and so in the exit code: no run meets a target of 0."""
    if not met:
        case.target = 0
    return "met" if met else "MISSED"
