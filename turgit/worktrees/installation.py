"""Installing a worktree's dependencies, and running its set-up and teardown."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from turgit import log, processes, text
from turgit.errors import LandingError
from turgit.git import Repo
from turgit.git.branches import Branches
from turgit.privacy import outgoing
from turgit.store import trust
from turgit.store.local import Record
from turgit.store.operation import WorkspaceProtocol
from turgit.worktrees import settings, shared_hooks
from turgit.worktrees.environment import SERVICE_MARKER, Environment
from turgit.worktrees.logged_commands import run_logged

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


def announce(ws: WorkspaceProtocol, what: str, command: str, key: str) -> None:
    """Show a detected command before it first runs in this clone."""
    with ws.store.local.edit(_SHOWN) as shown:
        is_new = command not in shown
        shown[command] = True
    if is_new:
        ws.progress(f"Detected {what}: {command} (to change it: tur config write {key} COMMAND)")


def end_services(root: str) -> None:
    """End the background processes that `worktree.setup` started for a worktree."""
    processes.end_with_variable(SERVICE_MARKER, root)


def isolate(environment: Environment) -> None:
    """Take the quick, offline steps that keep the worktree apart from the user's environment."""
    setup = environment.settings.setup or (None if environment.settings.detects_install else "none")
    for project in environment.projects:
        project.isolate(environment.root, setup)
    environment.update_record(needs_exec=bool(environment.dependency_folders()))


def install(environment: Environment, in_full: bool = False) -> SetupFailure | None:
    """Run `worktree.setup`, or else each project's install. `in_full` also runs one that is not needed."""
    environment.update_record(installed=None, setup=None, needs_teardown=True)
    try:
        isolate(environment)
        failure = (
            _run_setup(environment, environment.settings.setup)
            if environment.settings.setup
            else _run_installs(environment, in_full)
        )
        for project in environment.projects:
            project.finish_install(environment.root)
    except LandingError as error:
        failure = SetupFailure("the environment can't be made", error.message, "", is_detected=True)
    log.debug("set up %s: %s", environment.root, failure.summary if failure else "done")
    if failure:
        environment.update_record(install_error=failure.message)
    else:
        installed = environment.fingerprint()
        environment.update_record(install_error=None, installed=installed, setup=environment.settings.setup)
    return failure


def _run_setup(environment: Environment, command: str) -> SetupFailure | None:
    env = environment.variables() | {SERVICE_MARKER: environment.root}
    with shared_hooks.preserved(environment.repo, environment.local):
        result = run_logged(environment, command, env, "setup", keep_services=True)
    if result.exit_code == 0:
        return None
    summary = f"worktree.setup failed ({result.ending}): {text.one_line(command)}"
    return SetupFailure(summary, _excerpt(result.output), command, False)


def _run_installs(environment: Environment, in_full: bool) -> SetupFailure | None:
    failures = []
    for project in environment.projects if environment.settings.detects_install else ():
        command = project.needed_install(environment.root) or (project.install_command() if in_full else None)
        if command is None:
            continue
        command = project.from_root(command)
        announce(environment.ws, f"the install for {project.name}", command, "worktree.setup")
        env = project.install_variables(environment.root, environment.variables(project.folder))
        with shared_hooks.preserved(environment.repo, environment.local):
            result = run_logged(environment, command, env, "install")
        if result.exit_code:
            summary = f"the install failed ({result.ending}): {text.one_line(command, 200)}"
            output = _excerpt(result.output)
            failures.append(SetupFailure(summary, output, command, is_detected=True))
    return failures[0] if failures else None


def ensure_installed(
    environment: Environment, allow_untrusted: bool, retry_command: str
) -> SetupFailure | None:
    """Install a task's dependencies, if they are missing or the files that decide them have changed."""
    record = environment.record
    if not record:
        return None
    if environment.settings.setup:
        if record.get("stage") == "ready" and "needs_exec" not in record:
            # turgit 0.1 set this worktree up, and did not record the command.
            isolate(environment)
            environment.update_record(setup=environment.settings.setup, needs_teardown=True)
            return None
        # The user's command may create a database, so it runs again only when the command itself changes.
        if record.get("setup") == environment.settings.setup:
            return None
        settings.require_trusted_setup(
            environment.local, environment.settings, allow_untrusted, retry_command
        )
        tear_down(environment)
    else:
        had_folders = record.get("dependency_signature") == _present_folders(environment)
        if had_folders and record.get("installed") == environment.fingerprint():
            return None
        require_trusted_dependencies(environment, "HEAD", allow_untrusted, retry_command)
    with environment.local.lock(
        f"install-{os.path.basename(environment.repo.git_dir)}", settings.GIT_TIMEOUT_SECONDS
    ):
        with environment.recording_outputs():
            failure = install(environment)
        environment.update_record(dependency_signature=_present_folders(environment))
    return failure


def _present_folders(environment: Environment) -> str:
    return " ".join(
        each
        for each in environment.dependency_folders()
        if os.path.isdir(os.path.join(environment.root, each))
    )


def require_trusted_dependencies(
    environment: Environment, revision: str, is_allowed: bool, retry_command: str
) -> None:
    """Refuse to install dependencies that unlanded commits from another clone have changed."""
    paths = [path for each in environment.projects for path in each.in_repository(each.dependency_files())]
    if not paths or not environment.settings.detects_install:
        return
    refs = Branches(environment.repo, environment.settings.trunk)
    for commit in _commits_from_other_clones(environment.repo, refs, revision, paths):
        names = environment.repo.run(
            "diff-tree", "-r", "-z", "--name-only", "--no-commit-id", commit
        ).fields()
        what = f"a change to the dependencies ({text.list_first([each for each in names if each in paths])})"
        settings.require_trust(environment.local, f"git show {commit}", what, is_allowed, retry_command)


def tear_down(environment: Environment) -> None:
    """Run `worktree.teardown` if the worktree was set up, and end the services that the set-up started."""
    if not environment.record.get("needs_teardown"):
        return
    command = environment.settings.teardown
    if command and not trust.is_trusted(environment.local, command):
        environment.ws.warn(
            f"worktree.teardown came from another clone, so it did not run in {environment.root}: {command}"
        )
    elif command:
        with environment.recording_outputs():
            result = run_logged(environment, command, environment.variables(), "teardown")
        if result.exit_code:
            output = outgoing.tail(result.output, lines=3, characters=300)
            environment.ws.warn(f"worktree.teardown failed in {environment.root} ({result.ending}): {output}")
    if environment.settings.setup:
        end_services(environment.root)
    environment.update_record(needs_teardown=False)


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
