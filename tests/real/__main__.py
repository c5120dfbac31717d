"""Installs the harnesses, and runs their tests where there is no network but loopback. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys

from tests.real import programs


def main():
    if sys.platform != "linux" or not all(map(shutil.which, ("npm", "unshare", "ip"))):
        sys.exit("these tests need Linux, npm, unshare and ip")
    for program in programs.ALL.values():
        program.install()
    # In a namespace for processes too, nothing that a harness starts can outlive the run.
    namespaces = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    namespaces += ["--map-root-user"] if os.geteuid() else []
    pytest = [sys.executable, "-m", "pytest", "-m", "real", *sys.argv[1:]]
    inside = ["sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh", *pytest]
    return subprocess.run(["unshare", *namespaces, *inside], check=False).returncode


sys.exit(main())
