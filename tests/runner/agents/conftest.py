import json
import os
import threading

import pytest

from turgit.runner import agent_process, agents, transcripts
from turgit.runtime.workspace import Workspace


class Bench:
    """Runs shell scripts as agents, also under the name of a harness."""

    def __init__(self, project, programs):
        self.project = project
        self.programs = programs
        self.ws = Workspace(str(project.path), "runner")
        self.local = self.ws.store.local
        self.events = []
        self.stop = threading.Event()
        self.count = 0

    def install(self, name, script="exit 0"):
        path = self.programs / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def resolve(self, *names, command=(), trust=True, **options):
        return agents.resolve(self.ws, names, command, trust=trust, **options)

    def run(self, agent, fingerprint=lambda: None, **job):
        self.count += 1
        self.id = f"a{self.count}"
        self.events.clear()
        job = agent_process.Job(self.id, "Do it.", str(self.project.path), os.environ, **job)
        return agent_process.run(
            self.local, agent, job, self.stop, on_event=self.events.append, fingerprint=fingerprint
        )

    def plain(self, script, **job):
        return self.run(self.resolve(command=["sh", "-c", script])[0], **job)

    def harness(self, name, *lines, then="exit 0", **job):
        """Run a stand-in for a harness that prints these records or lines."""
        stream = self.programs / "stream"
        stream.write_text(
            "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
        )
        self.install(name, f"cat {stream}\n{then}")
        return self.run(self.resolve(name)[0], **job)

    def entries(self):
        page = transcripts.read(self.local, self.id)
        entries = list(page.entries)
        while not page.is_finished:
            page = transcripts.read(self.local, self.id, page.cursor)
            entries += page.entries
        return entries

    def log(self):
        return "\n".join(filter(None, map(transcripts.render, self.entries())))


@pytest.fixture
def bench(project, tmp_path, monkeypatch):
    programs = tmp_path / "programs"
    programs.mkdir()
    first, rest = os.environ["PATH"].split(os.pathsep, 1)
    monkeypatch.setenv("PATH", os.pathsep.join([first, str(programs), rest]))
    project.tur("init", "--no-hooks")
    bench = Bench(project, programs)
    for name in agents.STREAMS:  # so that no test can start a harness that this machine has
        bench.install(name)
    return bench
