"""A fresh clone for one replay, with the script and the log of its agents."""

import json
import shlex
import sys

from tests.bench.replay import agent, workbench


class Stage:
    def __init__(self, scratch, name, bench, plan, faults, agents, agent_seconds):
        self.plan = plan
        self.faults = faults
        self.agents = agents
        self.setup = bench.setup
        self.folder = scratch.folder(name).path
        self.repo = workbench.clone(scratch, f"{name}/project", bench.repo.path, plan.base)
        self._agent_seconds = agent_seconds
        self.agent_command = [sys.executable, "-IS", agent.__file__, str(self.folder)]
        self.check = f"{shlex.join(self.agent_command)} --flake || exit; {bench.test}"
        (self.folder / "log").touch()

    def write_script(self, completion):
        """Tell the agents what to do. `completion` is the command with which an agent reports that it is done."""
        broken = self.faults.broken
        tasks = {
            each.id: vars(each) | {"edits": broken[each.id].edits if each.id in broken else []}
            for each in self.plan.changes
        }
        script = {
            "tasks": tasks,
            "limits": self.faults.limits,
            "flaky": self.faults.flaky,
            "agent_seconds": self._agent_seconds,
            "completion": completion,
        }
        (self.folder / "script.json").write_text(json.dumps(script))

    def note(self, event, task_id=None, **facts):
        agent.write_log(self.folder, event, task_id, **facts)

    def events(self, kind=None):
        return [each for each in agent.read_log(self.folder) if kind in (None, each["event"])]

    def is_faulty(self, task_id):
        """Return whether the latest work of a task has a planted fault."""
        finished = [each for each in self.events("finished") if each["task"] == task_id]
        return bool(finished and finished[-1]["planted_commit"])

    def ask_person(self, task_id, what, holds_up):
        """Count one request to the person. `holds_up` says that the task can't land until the person has acted."""
        is_sound = not self.is_faulty(task_id)
        self.note("person", task_id, what=what, blames_sound_work=holds_up and is_sound)
