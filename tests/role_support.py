"""Stands in for a runner: gives a task and a role to an agent whose commands the test then runs."""

import contextlib
import os
from functools import partial

from tests.support import Project
from turgit.runtime import assignments
from turgit.store.local import Local


class Assigned(Project):
    """A checkout, as a runner's agent uses it."""

    def __init__(self, path, variables):
        super().__init__(path)
        self.variables = variables
        self.denied = partial(self.refused, "NotAllowedError")

    def run(self, *command, env=None, **options):
        return super().run(*command, env=self.variables | (env or {}), **options)

    def at(self, checkout):
        return Assigned(checkout.path, self.variables)


@contextlib.contextmanager
def assigned(project, task_id, role="worker", agent_id="run-1"):
    """A worker gets the task's worktree. Any other role stays in the main checkout."""
    path = project.path
    if role == "worker":
        path = project.json("task", "start", task_id, "--agent-id", agent_id)["worktree"]
    with assignments.assign(
        Local(str(project.path / ".git" / "tur")), agent_id, role, task_id, os.environ
    ) as variables:
        yield Assigned(path, variables)
