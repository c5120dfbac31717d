"""Installs the peers into a cache folder, and gives each a project that holds the made-up backlog."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import platformdirs

from tests.bench import trackers
from tests.bench.scratch import BrokenRun, Folder

TUR, BACKLOG, TISKET = "0.15.1", "1.52.0", "0.2.4"
_PERSONA = "00000000-0000-4000-8000-000000000001"
_BACKLOG_INIT = (
    "init bench --defaults --integration-mode none --check-branches false --include-remote false "
    "--auto-open-browser false"
)


def _installed(name, steps):
    """Installers run with the user's own settings, which may name a mirror."""
    cache = os.environ.get("TURGIT_BENCH_CACHE") or platformdirs.user_cache_dir(
        "turgit-bench", appauthor=False
    )
    folder = Path(cache).resolve() / name
    if not (folder / "installed").exists():
        print(f"Installing {name} into {folder}", file=sys.stderr, flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        for step in steps(folder):
            done = subprocess.run(step, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise BrokenRun(f"can't install {name}\n{done.stderr}")
        (folder / "installed").touch()
    return folder


def install_tur():
    return _from_pypi("tur", TUR)


def install_tisket():
    return _from_pypi("tisket", TISKET)


def _from_pypi(name, version):
    """Each in an environment of its own, since Tur's command has our name."""
    scripts = "Scripts" if sys.platform == "win32" else "bin"

    def steps(folder):
        yield [sys.executable, "-m", "venv", folder]
        yield [folder / scripts / "python", "-m", "pip", "install", "--quiet", f"{name}=={version}"]

    return str(_installed(f"{name}-{version}", steps) / scripts / name)


def install_backlog():
    """Its native program: the Node script in front of that would only add to its times."""

    def steps(folder):
        if not (npm := shutil.which("npm")):
            raise BrokenRun("installing Backlog.md takes npm, which is not on the PATH")
        yield [npm, "install", "--prefix", folder, "--ignore-scripts", f"backlog.md@{BACKLOG}"]

    folder = _installed(f"backlog.md-{BACKLOG}", steps)
    if not (found := sorted(folder.glob("node_modules/backlog.md-*/backlog*"))):
        raise BrokenRun(f"Backlog.md has no program for this machine in {folder}")
    return str(found[0])


def _project(scratch, name):
    """With a home of its own, and no key with which it could call a model."""
    home = scratch.folder(f"{name}-home").path
    shutil.copy(Path(scratch.env["HOME"], ".gitconfig"), home)
    home.chmod(0o700)
    env = {name: value for name, value in scratch.env.items() if not name.endswith(("_API_KEY", "TUR_HOME"))}
    own = dict.fromkeys(("HOME", "USERPROFILE", "XDG_RUNTIME_DIR"), str(home))
    project = Folder(scratch.folder(name).path, env | own)
    project.git("init", "-q")
    return project, Folder(home, env)


def tur_project(scratch, name, program, tasks):
    project, home = _project(scratch, name)
    home.write(
        {
            ".tur/personas.yaml": f"personas: [{{id: {_PERSONA}, name: bench, version: 1.0.0}}]\n",
            f".tur/personas/{_PERSONA}/persona.yaml": "name: bench\nversion: 1.0.0\naleph: Finish the work.\n",
        }
    )
    project.run(program, "wake", "--agent-id", "alice")
    # It has no import, and a thousand commands would take longer than the benchmark.
    (database,) = project.path.glob(".tur/sessions/*/session.db")
    with contextlib.closing(sqlite3.connect(database)) as db, db:
        db.executemany(
            "INSERT INTO session_state (key, value, updated_by) VALUES (?, ?, 'alice')",
            [(f"task:{task['task_id']}", json.dumps(_as_tur(task), indent=2)) for task in tasks],
        )
    # It wraps long lines, also inside JSON's strings, so that no parser reads them.
    _require_all(project.run(program, "task", "list", "--json").count('"task_id"'), tasks, "Tur")
    return project


def _as_tur(task):
    fields = (
        "task_id",
        "title",
        "objective",
        "depends_on",
        "work_items",
        "target_files",
        "context_breadcrumbs",
    )
    lease = {"agent_id": "alice", "claimed_at": task["created_at"], "lease_ttl_minutes": 1}
    status = "in_progress" if task["status"] == "pending" else "completed"  # it has no task that is unclaimed
    return {**{name: task[name] for name in fields}, "status": status, "manifestation": lease}


def backlog_project(scratch, name, program, tasks):
    project, _ = _project(scratch, name)
    project.run(program, *_BACKLOG_INIT.split())
    project.write(trackers.as_backlog(tasks))
    _require_all(
        len(json.loads(project.run(program, "task", "list", "--json"))["tasks"]), tasks, "Backlog.md"
    )
    return project


def tisket_project(scratch, name, program, tasks):
    project, _ = _project(scratch, name)
    project.run(program, "init")
    project.write(trackers.as_tisket(tasks))
    _require_all(len(json.loads(project.run(program, "issue", "list", "--format", "json"))), tasks, "tisket")
    return project


def _require_all(listed, tasks, peer):
    if listed != len(tasks):
        raise BrokenRun(f"{peer} lists {listed} of {len(tasks)} tasks")


def race(project, commands):
    """Start them all at once, and count those that say that they succeeded."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    started = [subprocess.Popen(each, cwd=project.path, env=project.env, **quiet) for each in commands]
    return sum(process.wait() == 0 for process in started)
