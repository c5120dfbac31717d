"""The worktree `_landing`, in which landings are checked. Before every check it is as clean as a fresh clone."""

from __future__ import annotations

import hashlib
import os
import shutil
from typing import NamedTuple, Self

from turgit import git, log
from turgit.checks import process
from turgit.git import Repo
from turgit.store import user_store, worktree_records
from turgit.store.operation import WorkspaceProtocol
from turgit.tasks import tool_outputs
from turgit.toolchains.files import Files
from turgit.worktrees import checkout, installation, kept, settings, submodules, unsaved
from turgit.worktrees.checkout import STRICT
from turgit.worktrees.environment import Environment
from turgit.worktrees.installation import SetupFailure
from turgit.worktrees.logged_commands import run_logged
from turgit.worktrees.settings import GIT_TIMEOUT_SECONDS

NAME = "_landing"
_VOLATILE_VARIABLES = ("PWD", "OLDPWD", "SHLVL", "_", "TUR_AGENT_ID", "TUR_TASK_ID", log.VARIABLE)


class CheckRun(NamedTuple):
    result: process.Result
    changed_files: list[str]
    """The tracked files that the command changed. If there are any, it has failed."""
    log_path: str | None

    @property
    def passed(self) -> bool:
        return self.result.exit_code == 0 and not self.changed_files


class _Prepared(NamedTuple):
    """The checkout as it was once a commit had been set up."""

    commit: str
    environment: Environment
    failure: SetupFailure | None
    untracked: tool_outputs.Listing
    modified: tool_outputs.Listing
    identity: str


class LandingCheckout:
    """Use it while holding the landing lock. Leaving the `with` block runs the teardown."""

    def __init__(self, ws: WorkspaceProtocol, allow_untrusted: bool, retry_command: str) -> None:
        self._ws = ws
        self._local = ws.store.local
        self._settings = ws.run(settings.read)
        self._allow_untrusted = allow_untrusted
        self._retry_command = retry_command
        self.path = _location(ws, self._settings)
        self.label: str | None = None
        """What the progress line calls the work that is being checked."""
        self._prepared: _Prepared | None = None
        self._left_by_check: tuple[tool_outputs.Listing, tool_outputs.Listing] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._prepared:
            installation.tear_down(self._prepared.environment)

    def prepare(self, commit: str, task_id: str | None, in_full: bool = False) -> SetupFailure | None:
        """Make the checkout a clean, installed copy of a commit. `in_full` repeats even an install that is current."""
        prepared = self._prepared
        if not (prepared and prepared.commit == commit and not in_full and self._undo_last_check(prepared)):
            self._prepared = None
            prepared = self._prepared = self._set_up(commit, task_id, in_full)
        self._left_by_check = None
        return prepared.failure

    def run(self, command: str, task_id: str | None, folder: str = "", is_detected: bool = False) -> CheckRun:
        """Run a check on the commit that was just prepared. `folder` says which project it belongs to."""
        assert self._prepared is not None and self._left_by_check is None
        environment = self._prepared.environment
        environment.task_id = task_id
        repo = environment.repo
        env = environment.variables(folder)
        if is_detected:
            env.setdefault(
                "CI", "true"
            )  # some runners would otherwise wait for changes, or rewrite snapshots
        try:
            result = run_logged(environment, command, env, "check")
        finally:
            untracked = unsaved.untracked(repo, self._lasting_patterns(environment))
            modified = unsaved.modified(repo)
            tool_outputs.set_outputs(repo, untracked | modified)
            self._left_by_check = (untracked, modified)
        changed = tool_outputs.changed(self._prepared.modified, modified)
        head = repo.commit_of("HEAD")
        if head and head != self._prepared.commit:  # the check has committed its changes
            changed += repo.run("diff-tree", "-r", "-z", "--name-only", self._prepared.commit, head).fields()
            worktree_records.update(self._local, self.path, commit=head)
        return CheckRun(result, changed, environment.last_log)

    def identity(self) -> str:
        """Return a digest of the prepared commit's tree, and of everything else that a check of it can see."""
        assert self._prepared is not None
        return self._prepared.identity

    def forget_failed_setup(self) -> None:
        """Have the next `prepare` try again, if the last one failed."""
        if self._prepared and self._prepared.failure:
            installation.tear_down(self._prepared.environment)
            self._prepared = None

    def show(self, commit: str) -> None:
        """Leave a commit checked out, so that a person can look into its failure."""
        if not (self._prepared and self._prepared.commit == commit):
            self.prepare(commit, None)

    def _lasting_patterns(self, environment: Environment) -> list[str]:
        return [*environment.lasting_patterns(), *self._settings.keep]

    def _undo_last_check(self, prepared: _Prepared) -> bool:
        """Delete the files that the last check added. Return False if it did more, so that a set-up is needed."""
        if self._left_by_check is None:
            return True
        untracked, modified = self._left_by_check
        record = worktree_records.get(self._local, self.path)
        if modified != prepared.modified or tool_outputs.changed(untracked, prepared.untracked):
            return False
        if record.get("commit") != prepared.commit:
            return False
        if record.get("dependency_signature") != self._dependency_signature(prepared.environment):
            return False
        for path in untracked.keys() - prepared.untracked.keys():
            _delete_with_empty_parents(os.path.join(self.path, path))
        return True

    def _set_up(self, commit: str, task_id: str | None, in_full: bool) -> _Prepared:
        ws = self._ws
        settings.require_trusted_setup(
            self._local, self._settings, self._allow_untrusted, self._retry_command
        )
        repo = checkout.create(ws.repo, self._local, self.path, None, commit, None)
        previous = Environment(ws, repo)
        installation.tear_down(previous)
        self._keep_edits(previous)
        self._switch_to(repo, commit)
        problem = submodules.check_out(repo, previous.machine.main_checkout)

        environment = Environment(ws, repo, task_id)
        environment.label = self.label
        environment.files = Files.of_checkout(repo, tracked_only=True)
        lasting = self._lasting_patterns(environment)
        _clean(repo, lasting)
        environment.copy_files()
        identity = _identity(
            environment, commit, unsaved.untracked(repo, lasting) if self._settings.copy else {}
        )
        try:
            failure = self._install(environment, commit, in_full)
        finally:
            untracked = unsaved.untracked(repo, lasting)
            modified = unsaved.modified(repo)
            tool_outputs.set_outputs(repo, untracked | modified)
        if problem:
            failure = SetupFailure(
                problem, "", "git submodule update", True, "push the submodule's commit to its remote"
            )
        return _Prepared(
            commit, environment, failure, untracked, modified, identity + environment.fingerprint()
        )

    def _keep_edits(self, previous: Environment) -> None:
        """Rescue what a person has done here since the last check, for example while debugging it."""
        repo = previous.repo
        repo.refresh()
        checked = previous.record.get("commit")
        if checked and repo.branch is None and repo.head != checked:
            own_commits = ("HEAD", "--not", checked, "--branches", "--remotes", "--")
            patches = repo.run("format-patch", "--stdout", "--binary", *own_commits).data
            if patches:
                with open(os.path.join(self.path, "commits.patch"), "ab") as file:
                    file.write(patches)
        skipped = [*previous.reproducible_patterns(), *self._settings.keep]
        kept.move(self._ws, repo, NAME, unsaved.find(repo, skipped, previous.machine.main_checkout))

    def _switch_to(self, repo: Repo, commit: str) -> None:
        checkout.remove_stale_locks(repo)
        checkout.turn_off_sparse_checkout(repo)
        attributes = ("diff", "--quiet", "HEAD", commit, "--", ":(glob)**/.gitattributes")
        # git leaves a file alone if it is marked as overlooked, or if only its attributes have changed.
        if unsaved.overlooked(repo) or not repo.run(*attributes).ok:
            for path in repo.must("ls-files", "-z").fields():
                if not os.path.isdir(os.path.join(self.path, path)):
                    _delete_with_empty_parents(os.path.join(self.path, path))
            os.unlink(os.path.join(repo.git_dir, "index"))
        flags = ("--quiet", "--force", "--detach")
        done = repo.run(*git.NO_HOOKS, *STRICT, "checkout", *flags, commit, "--", timeout=GIT_TIMEOUT_SECONDS)
        if not done.ok:
            raise checkout.checkout_error(self.path, done.error)
        worktree_records.update(self._local, self.path, commit=commit, stage="ready", adopted=False)

    def _install(self, environment: Environment, commit: str, in_full: bool) -> SetupFailure | None:
        """Install the dependencies from scratch, unless those of an earlier check are still right."""
        record = environment.record
        signature = self._dependency_signature(environment)
        is_current = (
            not in_full
            and record.get("installed") == environment.fingerprint()
            and record.get("dependency_signature") == signature
        )
        builds = record.get("install_builds") or any(each.install_builds() for each in environment.projects)
        log.debug("dependencies are current: %s; the install builds: %s", is_current, builds)
        if is_current and not builds and not self._settings.setup:
            worktree_records.update(self._local, self.path, needs_teardown=True)
            return None

        if not self._settings.setup:
            installation.require_trusted_dependencies(
                environment, commit, self._allow_untrusted, self._retry_command
            )
        if not (is_current and self._settings.setup):
            for folder in environment.dependency_folders():
                shutil.rmtree(os.path.join(self.path, folder), ignore_errors=True)
        skipped = environment.reproducible_patterns()
        before = unsaved.untracked(environment.repo, skipped)
        failure = installation.install(environment, in_full)
        worktree_records.update(
            self._local,
            self.path,
            install_builds=unsaved.untracked(environment.repo, skipped) != before,
            dependency_signature=self._dependency_signature(environment),
        )
        return failure

    def _dependency_signature(self, environment: Environment) -> str:
        """Clear the tools' caches, and return a digest that changes if a check has touched the dependencies."""
        for project in environment.projects:
            project.clear_caches(self.path)
        return tool_outputs.folder_signature(
            [os.path.join(self.path, each) for each in environment.dependency_folders()]
        )


def _location(ws: WorkspaceProtocol, worktree_settings: settings.Settings) -> str:
    """Return the checkout's path. It is never inside the user's, since Node and others search parent folders."""
    path = checkout.default_path(ws.repo, worktree_settings, NAME)
    if not worktree_settings.root:
        return path
    home = checkout.home(ws.repo)
    if not path.startswith(os.path.join(home, "")):
        return path
    name = f"{os.path.basename(home)}-{hashlib.sha256(os.fsencode(home)).hexdigest()[:8]}"
    return os.path.realpath(os.path.join(os.path.dirname(user_store.path(ws.env)), "checkouts", name, NAME))


def _identity(environment: Environment, commit: str, copies: tool_outputs.Listing) -> str:
    variables = sorted(each for each in environment.ws.env.items() if each[0] not in _VOLATILE_VARIABLES)
    tree = environment.repo.tree_of(commit)
    return hashlib.sha256(repr([tree, variables, copies, environment.settings]).encode()).hexdigest()


def _clean(repo: Repo, lasting: list[str]) -> None:
    """Delete every untracked file, in submodules too, except those that match a lasting pattern."""
    repo.must(*STRICT, "clean", "-ffdxq", *(f"--exclude={pattern}" for pattern in lasting))
    for folder, inner in submodules.populated(repo):
        _clean(inner, unsaved.patterns_inside(folder, lasting))


def _delete_with_empty_parents(path: str) -> None:
    try:
        if path.endswith("/"):
            shutil.rmtree(path)
        else:
            os.unlink(path)
        os.removedirs(os.path.dirname(path.rstrip("/")))
    except OSError:
        pass  # the file is gone already, or its folder holds more
