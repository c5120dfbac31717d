"""A thin virtualenv on top of the user's Python, made without the network.

The overlay sees the packages of its parent, but editable installs point at the worktree, and pip installs
into the overlay. The parent is only ever read.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
import shutil
import subprocess
from collections.abc import Collection, Sequence
from typing import NamedTuple

from turgit.errors import LandingError
from turgit.toolchains.project import Machine, checkout_containing, moved_to
from turgit.toolchains.python import venvs
from turgit.toolchains.python.venvs import Package

_MARKER = "turgit-overlay.json"
# site reads .pth files in alphabetical order. The worktree's paths must come before the parent's packages,
# and the parent's own `import` lines after them.
_PATHS_FILE = "!turgit-overlay.pth"
_VISIBLE_FOLDER = "parent-packages"
_NOT_COPIED = r"(?i)(de)?activate.*|python[\d.w]*(\.exe)?|pypy[\d.]*|(git-)?tur(-adm|-mcp)?(\.exe)?"
_CREATE = """
import json, os, site, sys, sysconfig, venv
venv.create(sys.argv[1], symlinks=os.name != "nt")
known = {*site.getsitepackages(), site.getusersitepackages()}
folders = [each for each in sys.path if each in known and os.path.isdir(each)]
print(json.dumps([sys.executable, "%d.%d.%d" % sys.version_info[:3], sysconfig.get_path("scripts"), folders]))
"""


class Parent(NamedTuple):
    """The user's Python, on which an overlay is built."""

    python: str
    version: str
    scripts_folder: str
    site_folders: list[str]


def parent_of(venv: str) -> Parent | None:
    """Return the parent of an overlay, or None if the folder is no overlay."""
    try:
        with open(os.path.join(venv, _MARKER), "rb") as file:
            return Parent(*json.load(file))
    except (OSError, ValueError, TypeError):
        return None


def users_python(machine: Machine, project_folder: str) -> str | None:
    """Return the Python that the user works with in a project of the main checkout."""
    activated = venvs.activated(machine.env)
    own_name = venvs.name_in(project_folder)
    candidates = [activated, own_name and os.path.join(project_folder, own_name)]
    if activated and own_name and checkout_containing(activated, machine.checkouts):
        candidates.reverse()  # the activated one may belong to another project of this repository
    for venv in filter(None, candidates):
        parent = parent_of(venv)
        if parent:
            return parent.python
        found = shutil.which("python", path=os.pathsep.join([venvs.scripts_folder(venv), venv]))
        if found:
            return found
    path = machine.env.get("PATH")
    return shutil.which("python", path=path) or shutil.which("python3", path=path)


def create(venv: str, python: str, machine: Machine) -> Parent:
    """Create an empty virtualenv with this Python. `link` then turns it into an overlay."""
    # pyenv chooses the version by the folder, and the file that says so may be untracked.
    done = subprocess.run(
        [python, "-E", "-B", "-c", f"import sys; del sys.path[0]{_CREATE}", venv],
        cwd=machine.main_checkout,
        env=machine.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        shutil.rmtree(venv, ignore_errors=True)
        raise LandingError(f"{python} can't create a virtualenv: {done.stderr.strip()}")
    parent = Parent(*json.loads(done.stdout.splitlines()[-1]))
    _write(os.path.join(venv, ".gitignore"), "*\n")
    return parent


def link(venv: str, parent: Parent, root: str, sources: Sequence[str], hidden: Collection[Package]) -> None:
    """Make the parent's packages and scripts visible in the overlay, except the hidden packages.

    Paths inside any of the `sources`, which are other checkouts, are changed to point into `root`.
    """
    site = venvs.site_packages(venv) or venv
    hidden_entries = _entries_of(hidden, parent)
    reinstalled = venvs.packages_in([site]).keys()
    parents_packages = venvs.packages_in(parent.site_folders)
    replaced = [package for name, package in parents_packages.items() if name in reinstalled]
    skipped = hidden_entries | _entries_of(replaced, parent)

    paths: list[str] = []
    imports: list[str] = []
    for folder in parent.site_folders:
        for name in sorted(set(glob.glob("*.pth", root_dir=folder)) - skipped):
            for line in _read(os.path.join(folder, name)).splitlines():
                if line.startswith(("import ", "import\t")):
                    imports.append(_with_moved_paths(line, root, sources))
                elif line.strip() and not line.startswith("#"):
                    paths.append(_path_entry(os.path.join(folder, line.rstrip()), folder, root, sources))
        for pattern in ("__editable__*.py", "_*editable*.py"):
            for name in glob.glob(pattern, root_dir=folder):
                if name not in skipped:
                    _write(
                        os.path.join(site, name),
                        _with_moved_paths(_read(os.path.join(folder, name)), root, sources),
                    )
    visible = _visible_folders(venv, parent, hidden_entries)
    _write(os.path.join(site, _PATHS_FILE), "\n".join([*paths, *visible, *imports, ""]))
    _copy_scripts(venv, parent, sources)
    # The scripts of a hidden or reinstalled package must go, unless the new version has them too.
    outdated = _script_names([*hidden, *replaced]) - _script_names(venvs.packages_in([site]).values())
    for name in outdated:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(venvs.scripts_folder(venv), f"{name}.exe" if venvs.IS_WINDOWS else name))
    _write(os.path.join(venv, _MARKER), json.dumps(parent))


def _script_names(packages: Collection[Package]) -> set[str]:
    entry_points = [each for package in packages for each in package.distribution.entry_points]
    return {each.name for each in entry_points if each.group in ("console_scripts", "gui_scripts")}


def _entries_of(packages: Collection[Package], parent: Parent) -> set[str]:
    """Return the names in site-packages that belong to these packages and to no other."""
    entries = {entry for package in packages for entry in package.top_level_entries()}
    if entries:
        for other in venvs.packages_in(parent.site_folders).values():
            if other not in packages:
                entries -= other.top_level_entries()
    return entries


def _visible_folders(venv: str, parent: Parent, hidden_entries: set[str]) -> list[str]:
    """Return the folders through which the overlay sees the parent's packages."""
    folder = os.path.join(venv, _VISIBLE_FOLDER)
    shutil.rmtree(folder, ignore_errors=True)
    if not hidden_entries:
        return parent.site_folders
    os.mkdir(folder)
    for site in parent.site_folders:
        for name in set(os.listdir(site)) - hidden_entries:
            with contextlib.suppress(FileExistsError):  # an earlier folder has it too
                os.symlink(os.path.join(site, name), os.path.join(folder, name))
    return [folder]


def _path_entry(path: str, site: str, root: str, sources: Sequence[str]) -> str:
    """Return the overlay's version of a path in one of the parent's .pth files."""
    if checkout_containing(path, [os.path.realpath(site)]):
        return path
    return moved_to(root, path, sources)


def _with_moved_paths(code: str, root: str, sources: Sequence[str]) -> str:
    """Change the quoted paths in Python code that point into another checkout."""

    def move(match: re.Match[str]) -> str:
        path = match[2].replace("\\\\", "\\")
        moved = moved_to(root, path, sources)
        return match[0] if moved == path else repr(moved)

    return re.sub(r"""(["'])((?:/|[A-Za-z]:).*?)\1""", move, code)


def _copy_scripts(venv: str, parent: Parent, sources: Sequence[str]) -> None:
    """Copy the parent's console scripts, so that they run with the overlay's interpreter."""
    target_folder = venvs.scripts_folder(venv)
    # A virtualenv's folder is taken off the PATH, so its other programs are needed here too.
    needs_programs = venvs.is_venv(os.path.dirname(parent.scripts_folder)) or checkout_containing(
        parent.scripts_folder, sources
    )
    if needs_programs:
        scripts = glob.glob(os.path.join(glob.escape(parent.scripts_folder), "*"))
    else:
        scripts = _recorded_scripts(parent)
    for script in scripts:
        name = os.path.basename(script)
        target = os.path.join(target_folder, name)
        if re.fullmatch(_NOT_COPIED, name) or os.path.lexists(target) or not os.path.isfile(script):
            continue
        with open(script, "rb") as file:
            content = file.read(500_000)
        if venvs.IS_WINDOWS:  # a launcher is an .exe with the interpreter's path inside
            content = content.replace(os.fsencode(parent.python), os.fsencode(venvs.interpreter(venv)))
        elif re.match(rb"#!(.*python|/bin/sh\n'''exec'.*python)", content):
            body = re.sub(rb"\A#!.*\n('''exec'.*\n' '''\n)?", b"", content)
            # This form of the first line also works for a path that is long or has spaces.
            content = b"#!/bin/sh\n'''exec' \"%b\" \"$0\" \"$@\"\n' '''\n%b" % (
                os.fsencode(venvs.interpreter(venv)),
                body,
            )
        else:
            os.symlink(script, target)
            continue
        with open(target, "wb") as copy:
            copy.write(content)
        os.chmod(target, 0o755)


def _recorded_scripts(parent: Parent) -> list[str]:
    """Return the scripts of a Python that is no virtualenv, whose folder also holds unrelated programs."""
    scripts = []
    for package in venvs.packages_in(parent.site_folders).values():
        site = os.path.dirname(package.info_folder)
        record = package.distribution.read_text("RECORD") or ""
        for path in re.findall(r"(?m)^(\.\./[^,]*/(?:bin|Scripts)/[^,/]+),", record):
            scripts.append(os.path.normpath(os.path.join(site, path)))
    return scripts


def _read(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return file.read()


def _write(path: str, content: str) -> None:
    with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write(content)
