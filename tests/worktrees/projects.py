"""Small additions to a scratch repository: a submodule, and a server that a check or an agent may leave running."""

import shlex
import sys

import psutil

from tests.support import Project


def add_submodule(shop, name="lib"):
    """Add a submodule whose `lib.sh` succeeds. Return the repository that it comes from."""
    shop.git("config", "--global", "protocol.file.allow", "always")
    upstream = Project.create(shop.path.parent / f"upstream-{name}", commit=False)
    upstream.commit({"lib.sh": "true\n"})
    shop.git("submodule", "add", "-q", upstream.path, name)
    shop.git("commit", "-qm", "Add the submodule")
    return upstream


def daemon_command(pid_file):
    """Return a shell command that leaves a process running in a session of its own, and records its pid."""
    program = (
        "import subprocess, sys; "
        "child = subprocess.Popen(['sleep', '120'], start_new_session=True); "
        "print(child.pid, file=open(sys.argv[1], 'a'))"
    )
    return shlex.join([sys.executable, "-c", program, str(pid_file)])


def still_running(pid_file):
    pids = [int(each) for each in pid_file.read_text().split()]
    assert pids
    return [
        pid for pid in pids if psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    ]
