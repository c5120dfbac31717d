"""The user's machine: a Python that the tests may change, the tools on the PATH, and what is running."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import psutil
import pytest


def require(*programs):
    """Skip the test unless all of these programs are installed."""
    missing = [name for name in programs if not shutil.which(name)]
    if missing:
        pytest.skip(f"not on the PATH: {', '.join(missing)}")


def install_python(prefix, registry):
    """Make a Python that is no virtualenv and has only pip, as pyenv would. Return its `bin` folder.

    The interpreter is a copy and the standard library is linked, so a stray install can't reach the real Python.
    """
    stdlib = Path(sysconfig.get_path("stdlib"))
    own_stdlib = prefix / stdlib.parent.name / stdlib.name
    (own_stdlib / "site-packages").mkdir(parents=True)
    for entry in stdlib.iterdir():
        if entry.name not in ("site-packages", "EXTERNALLY-MANAGED"):
            (own_stdlib / entry.name).symlink_to(entry)
    for library in stdlib.parent.glob("lib*.*"):
        (own_stdlib.parent / library.name).symlink_to(library)
    python = prefix / "bin" / "python"
    python.parent.mkdir()
    shutil.copy(os.path.realpath(sys.executable), python)
    python.with_name("python3").symlink_to("python")
    script = "import sysconfig; print(sysconfig.get_path('scripts'))"
    found = subprocess.run([python, "-c", script], capture_output=True, text=True)
    if found.stdout.strip() != str(python.parent):
        pytest.skip("this build of Python can't be copied to another folder")
    (wheel,) = registry.folder.glob("python/pip/*.whl")
    install = [python, wheel / "pip", "--isolated", "install", "--no-index", wheel]
    subprocess.run(install, env={"PIP_CONFIG_FILE": os.devnull}, check=True, capture_output=True)
    return python.parent


def fingerprint(*folders):
    """Return the mode and the content's hash of everything in these folders. Links are not followed."""
    found = {}
    for folder in folders:
        for parent, subfolders, files in os.walk(folder):
            for name in (*subfolders, *files):
                path = Path(parent, name)
                if path.is_symlink():
                    content = os.readlink(path)
                elif path.is_file():
                    content = hashlib.sha256(path.read_bytes()).hexdigest()
                else:
                    content = "folder"
                found[str(path)] = (path.lstat().st_mode, content)
    return found


def processes_with_home(home):
    """Return the running processes that a test started, which all have its HOME."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get("HOME") == str(home):
                found.append(process)
    return found
