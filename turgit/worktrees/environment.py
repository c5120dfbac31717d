"""A worktree's environment: its dependencies, its variables, and its set-up and teardown."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from turgit import git, log, processes, text, times
from turgit.checks import process
from turgit.errors import LandingError
from turgit.git import Repo, working_tree
from turgit.git.branches import Branches
from turgit.privacy import outgoing
from turgit.store import log_files, trust
from turgit.store.local import Local, Record
from turgit.store.operation import WorkspaceProtocol
from turgit.toolchains.files import Files
from turgit.toolchains.project import Machine, Project, checkout_containing, moved_to, prepend_to_path
from turgit.worktrees import checkout, ports, records, settings, shared_hooks, unsaved

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "GOWORK", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_OWN_PROGRAMS = ("tur", "tur-adm", "tur-mcp", "git-tur")
_SERVICE_MARKER = "TUR_SETUP_OF"
_SHOWN: Record[dict[str, bool]] = Record("shown-commands", max_keys=200)


class SetupFailure(NamedTuple):
    """A worktree could not be given its dependencies."""

    summary: str
    output: str
    command: str
    is_detected: bool
    """False if the user chose the command."""
    remedy: str = "fix that"

    @property
    def message(self) -> str:
        return f"{self.summary}\n{self.output}".strip()

    @property
    def hint(self) -> str:
        return (
            f"{self.remedy}, or set the right command (`none` for no install): "
            "tur config write worktree.setup COMMAND"
        )


def machine_of(repo: Repo, local: Local) -> Machine:
    """Describe the user's own set-up for the toolchains."""
    checkouts = working_tree.checkouts(repo)
    # Where the home folder is a repository, most of the user's PATH lies inside it.
    home = os.path.expanduser("~")
    paths = [each.path for each in checkouts if not checkout_containing(home, [each.path])]
    env = git.without_repository(repo.env)
    return Machine(env, checkout.main_checkout(checkouts, local), paths, local.path("toolchains"))


def announce(ws: WorkspaceProtocol, what: str, command: str, key: str) -> None:
    """Show a detected command before it first runs in this clone."""
    with ws.store.local.edit(_SHOWN) as shown:
        is_new = command not in shown
        shown[command] = True
    if is_new:
        ws.progress(f"Detected {what}: {command} (to change it: tur config write {key} COMMAND)")


def end_services(root: str) -> None:
    """End the background processes that `worktree.setup` started for a worktree."""
    processes.end_with_variable(_SERVICE_MARKER, root)


class Environment:
    """The environment of one worktree, for its files as they are when this object is made.

    A checkout that turgit doesn't manage, such as the user's own, has no projects: it is used as it is.
    """

    def __init__(self, ws: WorkspaceProtocol, repo: Repo, task_id: str | None = None) -> None:
        self.ws = ws
        self.repo = repo
        self.root = repo.root
        self.local = ws.store.local
        self.task_id = task_id or self.record.get("task_id")
        self.label: str | None = None
        """What the progress line calls the work, if not by its task."""
        self.last_log: str | None = None

    @property
    def record(self) -> records.Worktree:
        return records.get(self.local, self.root)

    @cached_property
    def settings(self) -> settings.Settings:
        return self.ws.run(settings.read)

    @cached_property
    def machine(self) -> Machine:
        return machine_of(self.repo, self.local)

    @cached_property
    def files(self) -> Files:
        return Files.of_checkout(self.repo)

    @cached_property
    def projects(self) -> list[Project]:
        if not self.record:
            return []
        from turgit.toolchains import (
            registry,  # slow to import, and a baseline in the user's checkout needs none
        )

        return registry.detect(self.files, self.machine)

    # Which files belong to the tools.

    def dependency_folders(self) -> list[str]:
        return [folder for each in self.projects for folder in each.in_repository(each.dependency_folders())]

    def lasting_patterns(self) -> list[str]:
        """Return patterns, as in .gitignore, for the folders that stay between checks."""
        caches = [folder for each in self.projects for folder in each.in_repository(each.build_caches())]
        return [f"/{_escaped(folder)}/" for folder in (*self.dependency_folders(), *caches)]

    def reproducible_patterns(self) -> list[str]:
        """Return patterns for everything that the toolchains can make again."""
        caches = [pattern for each in self.projects for pattern in each.caches]
        return [*self.lasting_patterns(), *caches, "__pycache__/"]

    def recording_outputs(self) -> contextlib.AbstractContextManager[None]:
        """Note the files that the block writes, so that they are not rescued when the worktree is removed."""
        if not self.record:
            return contextlib.nullcontext()
        return unsaved.recording_outputs(self.repo, self.reproducible_patterns())

    # Variables.

    def variables(self, folder: str = "") -> dict[str, str]:
        """Return the variables for a check. Of several projects, those that hold `folder` come first on the PATH."""
        env = git.without_repository(self.ws.env)
        if env.get("PORT") == env.get("TUR_PORT"):  # an agent's, which the project's tests would not expect
            env.pop("PORT", None)
        env.pop(_SERVICE_MARKER, None)
        env.pop("TUR_TASK_ID", None)
        if self.task_id:
            env["TUR_TASK_ID"] = self.task_id
        env["TUR_PORT"] = str(self._port())
        if not self.record:
            return env

        env["TUR_WORKTREE"] = self.root
        for name in _SEARCH_PATHS:
            if name in env:
                env[name] = os.pathsep.join(map(self._moved_here, env[name].split(os.pathsep)))
        prepend_to_path(env, self._programs_folder())
        nearest_first = sorted(self.projects, key=lambda each: -_depth_if_holding(each, folder))
        for project in reversed(nearest_first):
            project.activate(self.root, env)
        self._keep_programs_on_path(env)
        return env

    def agent_variables(self, folder: str = "") -> dict[str, str]:
        """Return the variables for an agent, or for a command that a person runs with `tur exec`."""
        env = self.variables(folder)
        env.setdefault("PORT", env["TUR_PORT"])
        for project in self.projects:
            project.redirect_global_installs(os.path.dirname(self._programs_folder()), env)
        return env

    def _port(self) -> int:
        record = self.record
        if "port" in record:
            return record["port"]
        port = ports.reserve(self.root, self.ws.env)
        if record:  # an agent in a sandbox may be unable to read the machine's record
            records.update(self.local, self.root, port=port)
        return port

    def _moved_here(self, entry: str) -> str:
        """Return an entry of a search path, changed to this worktree if it points into another checkout."""
        if checkout_containing(entry, [self.repo.common_dir]):
            return entry
        return moved_to(self.root, entry, self.machine.checkouts)

    def _programs_folder(self) -> str:
        return os.path.join(self.repo.git_dir, "tur-programs", "bin")

    def _keep_programs_on_path(self, env: Mapping[str, str]) -> None:
        """Link to turgit and the installers, if the folder in which the user has them was taken off the PATH."""
        for name in {*_OWN_PROGRAMS, *(name for each in self.projects for name in each.programs)}:
            users = shutil.which(name, path=self.ws.env.get("PATH"))
            found = shutil.which(name, path=env["PATH"])
            if (
                users is None
                or found == users
                or (found and checkout_containing(os.path.dirname(found), [self.root]))
            ):
                continue
            link = os.path.join(self._programs_folder(), os.path.basename(users))
            with contextlib.suppress(OSError):  # it exists already, or `.git` is read-only
                os.makedirs(os.path.dirname(link), exist_ok=True)
                make_link = shutil.copy2 if os.name == "nt" else os.symlink
                make_link(os.path.realpath(users), link)

    # Set-up and teardown.

    def fingerprint(self) -> str:
        """Return a digest of everything that decides the installed dependencies."""
        digest = hashlib.sha256(
            repr([self.root, self.settings.setup, self.settings.detects_install]).encode()
        )
        for project in self.projects:
            digest.update(repr([project.name, project.folder, project.outside_state(self.root)]).encode())
            paths = project.in_repository(project.dependency_files())
            for source in project.copied_sources(self.root):
                paths += [
                    path for path in self.files.paths if f"{path}/".startswith(f"{source}/") or source == "."
                ]
            for path in paths:
                digest.update(os.fsencode(path) + hashlib.sha256(self.files.data(path)).digest())
        return digest.hexdigest()[:32]

    def isolate(self) -> None:
        """Take the quick, offline steps that keep the worktree apart from the user's environment."""
        setup = self.settings.setup or (None if self.settings.detects_install else "none")
        for project in self.projects:
            project.isolate(self.root, setup)
        records.update(self.local, self.root, needs_exec=bool(self.dependency_folders()))

    def install(self, in_full: bool = False) -> SetupFailure | None:
        """Run `worktree.setup`, or else each project's install. `in_full` also runs one that is not needed."""
        records.update(self.local, self.root, installed=None, setup=None, needs_teardown=True)
        try:
            self.isolate()
            failure = (
                self._run_setup(self.settings.setup) if self.settings.setup else self._run_installs(in_full)
            )
            for project in self.projects:
                project.finish_install(self.root)
        except LandingError as error:
            failure = SetupFailure("the environment can't be made", error.message, "", is_detected=True)
        log.debug("set up %s: %s", self.root, failure.summary if failure else "done")
        if failure:
            records.update(self.local, self.root, install_error=failure.message)
        else:
            installed = self.fingerprint()
            records.update(
                self.local, self.root, install_error=None, installed=installed, setup=self.settings.setup
            )
        return failure

    def _run_setup(self, command: str) -> SetupFailure | None:
        env = self.variables() | {_SERVICE_MARKER: self.root}
        with shared_hooks.preserved(self.repo, self.local):
            result = self.run_logged(command, env, "setup", keep_services=True)
        if result.exit_code == 0:
            return None
        summary = f"worktree.setup failed ({result.ending}): {text.one_line(command)}"
        return SetupFailure(summary, _excerpt(result.output), command, False)

    def _run_installs(self, in_full: bool) -> SetupFailure | None:
        failures = []
        for project in self.projects if self.settings.detects_install else ():
            command = project.needed_install(self.root) or (project.install_command() if in_full else None)
            if command is None:
                continue
            command = project.from_root(command)
            announce(self.ws, f"the install for {project.name}", command, "worktree.setup")
            env = project.install_variables(self.root, self.variables(project.folder))
            with shared_hooks.preserved(self.repo, self.local):
                result = self.run_logged(command, env, "install")
            if result.exit_code:
                summary = f"the install failed ({result.ending}): {text.one_line(command, 200)}"
                output = _excerpt(result.output)
                failures.append(SetupFailure(summary, output, command, is_detected=True))
        return failures[0] if failures else None

    def run_logged(
        self, command: str, env: Mapping[str, str], purpose: str, keep_services: bool = False
    ) -> process.Result:
        """Run a command at the worktree's root, write its output to a new log, and show its progress."""
        owner = self.task_id or os.path.basename(self.root)
        recent = ""
        shown_seconds = 0

        def on_output(output: str) -> None:
            nonlocal recent
            log_file.write(output)
            recent = (recent + output)[-500:]

        def on_wait(seconds: float) -> None:
            nonlocal shown_seconds
            if int(seconds) > shown_seconds:
                shown_seconds = int(seconds)
                last_line = "".join(recent.strip().splitlines()[-1:])
                what = f"{self.label or owner}: {purpose} `{text.one_line(command, 30)}`"
                self.ws.show_status(f"{what}, {times.span(shown_seconds)}: {last_line}")

        with log_files.open_log(self.local, f"{owner}-{purpose}-{os.urandom(3).hex()}") as log_file:
            self.last_log = log_file.path
            try:
                return process.run(
                    command, self.root, env, self.settings.limits, on_output, keep_services, on_wait
                )
            finally:
                self.ws.show_status("")

    def ensure_installed(self, allow_untrusted: bool, retry_command: str) -> SetupFailure | None:
        """Install a task's dependencies, if they are missing or the files that decide them have changed."""
        record = self.record
        if not record:
            return None
        if self.settings.setup:
            if record.get("stage") == "ready" and "needs_exec" not in record:
                # turgit 0.1 set this worktree up, and did not record the command.
                self.isolate()
                records.update(self.local, self.root, setup=self.settings.setup, needs_teardown=True)
                return None
            # The user's command may create a database, so it runs again only when the command itself changes.
            if record.get("setup") == self.settings.setup:
                return None
            settings.require_trusted_setup(self.local, self.settings, allow_untrusted, retry_command)
            self.tear_down()
        else:
            had_folders = record.get("dependency_signature") == self._present_folders()
            if had_folders and record.get("installed") == self.fingerprint():
                return None
            self.require_trusted_dependencies("HEAD", allow_untrusted, retry_command)
        with self.local.lock(f"install-{os.path.basename(self.repo.git_dir)}", settings.GIT_TIMEOUT_SECONDS):
            with self.recording_outputs():
                failure = self.install()
            records.update(self.local, self.root, dependency_signature=self._present_folders())
        return failure

    def _present_folders(self) -> str:
        return " ".join(
            each for each in self.dependency_folders() if os.path.isdir(os.path.join(self.root, each))
        )

    def require_trusted_dependencies(self, revision: str, is_allowed: bool, retry_command: str) -> None:
        """Refuse to install dependencies that unlanded commits from another clone have changed."""
        paths = [path for each in self.projects for path in each.in_repository(each.dependency_files())]
        if not paths or not self.settings.detects_install:
            return
        refs = Branches(self.repo, self.settings.trunk)
        for commit in _commits_from_other_clones(self.repo, refs, revision, paths):
            names = self.repo.run("diff-tree", "-r", "-z", "--name-only", "--no-commit-id", commit).fields()
            what = (
                f"a change to the dependencies ({text.list_first([each for each in names if each in paths])})"
            )
            settings.require_trust(self.local, f"git show {commit}", what, is_allowed, retry_command)

    def copy_files(self) -> None:
        """Copy what `worktree.copy` names from the user's checkout."""
        # Without its local file, lefthook would rewrite the shared hooks without turgit's gate.
        patterns = [*self.settings.copy, "lefthook-local.*", ".lefthook-local.*"]
        checkout.copy_files(self.machine.main_checkout, self.root, patterns)

    def tear_down(self) -> None:
        """Run `worktree.teardown` if the worktree was set up, and end the services that the set-up started."""
        if not self.record.get("needs_teardown"):
            return
        command = self.settings.teardown
        if command and not trust.is_trusted(self.local, command):
            self.ws.warn(
                f"worktree.teardown came from another clone, so it did not run in {self.root}: {command}"
            )
        elif command:
            with self.recording_outputs():
                result = self.run_logged(command, self.variables(), "teardown")
            if result.exit_code:
                output = outgoing.tail(result.output, lines=3, characters=300)
                self.ws.warn(f"worktree.teardown failed in {self.root} ({result.ending}): {output}")
        if self.settings.setup:
            end_services(self.root)
        records.update(self.local, self.root, needs_teardown=False)


def _excerpt(output: str) -> str:
    """Return the first lines of an installer's output that report an error, and its last lines."""
    lines = [line[:300] for line in output[-100_000:].split("\n") if line.strip()]
    errors = [line for line in lines[:-8] if re.search(r"(?i)\berr(or)?\b.*\w", line)][:6]
    return "\n".join([*errors, *lines[-8:]])


def _commits_from_other_clones(repo: Repo, refs: Branches, revision: str, paths: Sequence[str]) -> list[str]:
    """Return the unlanded commits that change these files, and that were not made in this clone."""
    if refs.remote is None:
        return []
    unlanded = [revision, "--not", *refs.trunk_tips]
    commits = repo.run(
        "--literal-pathspecs", "rev-list", "--no-merges", *unlanded, "--", *paths[:500]
    ).text.split()
    if not commits:
        return []
    # git's log of ref updates says "commit", "rebase" and so on for each commit that was made here.
    ways = "^(commit|rebase|cherry-pick|revert|am|pull --rebase)"
    listing = repo.run("log", "--walk-reflogs", "--all", "-E", f"--grep-reflog={ways}", "--format=%H")
    made_here = set(listing.text.split())
    return [commit for commit in commits if commit not in made_here]


def _depth_if_holding(project: Project, folder: str) -> int:
    is_holding = not project.folder or f"{folder}/".startswith(f"{project.folder}/")
    return len(project.folder) if is_holding else -1


def _escaped(path: str) -> str:
    """Escape a path for use as a .gitignore pattern."""
    return path.translate({ord(each): f"\\{each}" for each in "\\*?["})
