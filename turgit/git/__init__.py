"""Runs git, and answers questions about the project's code.

This module starts every git process, and `Repo` is the handle that all other code passes around. The modules beside
it each cover one subject: the worktree's files, branches, merges, path patterns, and the errors of hosts. None of
them knows about tasks or the state's documents.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property

from turgit import git_folder, log, processes, text
from turgit.errors import NotARepositoryError, StoreError

STATE_REF = "refs/tur/state"
FETCHED_REF = "refs/tur/fetched"
OLD_SNAPSHOTS_REF = "refs/tur/snapshots"  # where earlier releases kept the snapshots
OLDEST_VERSION = (2, 38)  # the first whose `merge-tree` tells what a merge only carries

# What git exports to its hooks. They describe one repository, and must not reach a call on another.
REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
)

# Since git 2.54 a hook can also come from config, where `core.hooksPath` has no say.
# That very version can't turn such hooks off by their event, and runs them all the same.
_HOOKED_EVENTS = ("reference-transaction", "pre-push", "post-index-change")
NO_HOOKS = (
    *("-c", f"core.hooksPath={os.devnull}"),
    *(part for event in _HOOKED_EVENTS for part in ("-c", f"hook.{event}.enabled=false")),
)
# We read some of git's messages, must never refresh the user's index, and write our own pathspecs.
_FIXED_ENV = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    **{f"GIT_{way}_PATHSPECS": "0" for way in ("LITERAL", "GLOB", "NOGLOB", "ICASE")},
}
# A partial clone would fetch what it lacks by itself, and a commit without its contents.
NO_LAZY_FETCH = {"GIT_NO_LAZY_FETCH": "1"}


class Result:
    """The exit code and output of a git process."""

    def __init__(self, code: int, data: bytes, error: bytes) -> None:
        self.code = code
        self.data = data
        self.error = error.decode("utf-8", "replace").strip()

    @property
    def ok(self) -> bool:
        """Whether git exited with 0."""
        return self.code == 0

    def required(self) -> Result:
        """Return this result, or raise if git failed."""
        if not self.ok:
            raise StoreError(f"git failed: {self.error or f'exit {self.code}'}")
        return self

    @property
    def text(self) -> str:
        """The standard output as text, without its last newline."""
        return os.fsdecode(self.data).removesuffix("\n")

    def fields(self) -> list[str]:
        """Split the output of a command that ran with `-z`."""
        return list(filter(None, os.fsdecode(self.data).split("\0")))

    def entries(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each path that `ls-files --stage` or `ls-tree` listed with `-z`, and the words that precede it."""
        for field in self.fields():
            facts, _, path = field.partition("\t")
            yield path, facts.split()


def _start(
    args: Sequence[str], cwd: str, env: Mapping[str, str], stdin: int, stderr: int, apart: bool
) -> subprocess.Popen[bytes]:
    """Start a git process. With `apart`, it runs in a session of its own, without a terminal."""
    log.debug("git %s (in %s)", " ".join(args), cwd)
    try:
        return subprocess.Popen(
            ["git", *args],
            cwd=cwd,
            env={**env, **_FIXED_ENV},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            **(processes.without_terminal() if apart else {}),
        )
    except (FileNotFoundError, NotADirectoryError) as error:
        if not os.path.isdir(cwd):
            raise NotARepositoryError(f"there is no folder {cwd}") from error
        raise StoreError("git is not on the PATH", "install git") from error


def run(
    args: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    stdin: bytes | None = None,
    timeout: float | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Result:
    """Run git and wait for it. With a timeout, it gets no terminal to prompt on, and may raise `TimeoutError`.

    `meanwhile` is called once git has started, for work that need not wait for git's answer.
    """
    source = subprocess.DEVNULL if stdin is None else subprocess.PIPE
    with _start(args, cwd, env, source, subprocess.PIPE, apart=timeout is not None) as process:
        try:
            meanwhile()
            out, err = process.communicate(stdin, timeout)
        except BaseException as error:
            if timeout is not None:
                processes.kill_tree(process)
            if isinstance(error, subprocess.TimeoutExpired):
                raise TimeoutError("no answer in time") from None
            raise
    return Result(process.returncode, out, err)


def run_watched(
    args: Sequence[str], cwd: str, env: Mapping[str, str], watch: Callable[[int], None]
) -> Result:
    """Run git without a terminal, and call `watch` many times a second with the bytes written to stderr so far.

    `watch` ends git by raising.
    """
    reader, writer = os.pipe()
    stderr_data = bytearray()

    def listen() -> None:
        with open(reader, "rb", buffering=0) as pipe:
            while chunk := pipe.read(65536):
                stderr_data.extend(chunk)

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        process = _start(args, cwd, env, subprocess.DEVNULL, writer, apart=True)
    finally:
        os.close(writer)
    with process:
        try:
            while True:
                try:
                    out, _ = process.communicate(timeout=0.05)
                    break
                except subprocess.TimeoutExpired:
                    watch(len(stderr_data))
        except BaseException:
            processes.kill_tree(process)
            raise
    if process.returncode:
        listener.join(1)  # an ssh that stays for later connections may keep the pipe open
    return Result(process.returncode, out, bytes(stderr_data))


def without_repository(env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment without the variables that point git at one repository."""
    return {name: value for name, value in env.items() if name not in REPOSITORY_VARIABLES}


@cache
def version() -> tuple[int, ...]:
    """Return the installed git's version."""
    words = run(["--version"], os.path.abspath(os.sep), os.environ).text.split()
    return tuple(int(part) for part in words[2].split(".")[:3] if part.isdigit())


def require_version() -> None:
    """Raise if the installed git is too old."""
    if version() < OLDEST_VERSION:
        found, oldest = (".".join(map(str, numbers)) for numbers in (version(), OLDEST_VERSION))
        raise StoreError(f"git {found} is too old: turgit needs {oldest} or later", "upgrade git")


def _is_object_id(value: str) -> bool:
    return len(value) in (40, 64) and value.isalnum()


# `--show-toplevel` comes last: in a bare repository it fails, after the rest was printed.
_LOCATE = (
    "rev-parse",
    "--path-format=absolute",
    "--git-common-dir",
    "--git-dir",
    "--show-object-format",
    "--show-toplevel",
)


class Repo:
    """A repository, as seen from one folder."""

    def __init__(
        self,
        cwd: str | os.PathLike[str],
        env: Mapping[str, str] | None = None,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> None:
        """Ask git where the repository is, and call `meanwhile` while git works on the answer."""
        self.env = dict(os.environ if env is None else env)
        try:
            self.cwd = os.path.realpath(cwd)
        except FileNotFoundError:  # as in a task's worktree, once the task has landed
            raise NotARepositoryError("the current folder has been removed", "cd to the repository") from None
        self.worktree: str | None = None
        found = run(_LOCATE, self.cwd, self.env, meanwhile=meanwhile)
        lines = found.text.split("\n")
        if len(lines) < 3:
            if "not a git repository" in found.error:
                raise NotARepositoryError(f"{self.cwd} is not in a git repository")
            raise NotARepositoryError(f"git can't open this repository: {found.error}", "see: git status")
        if lines[0].startswith("--"):  # an old git echoes the flags that it doesn't know
            require_version()
        self.common_dir = os.path.realpath(lines[0])
        self.git_dir = os.path.realpath(lines[1])
        self.object_format = lines[2]
        self.worktree = os.path.realpath(lines[3]) if found.ok else None
        self.local_dir = os.path.join(self.common_dir, "tur")
        # We run git from the worktree's root, where a relative GIT_DIR would mean something else.
        if "GIT_DIR" in self.env or "GIT_WORK_TREE" in self.env:
            self.env["GIT_DIR"] = self.git_dir
            if self.worktree:
                self.env["GIT_WORK_TREE"] = self.worktree

    def other_worktree(self, folder: str) -> Repo:
        """Open the repository at a folder with a `.git`. A linked worktree of this repository needs no git process."""
        env = without_repository(self.env)
        folder = os.path.realpath(folder)
        link = git_folder.first_line(os.path.join(folder, ".git"))
        git_dir = os.path.realpath(os.path.join(folder, link.removeprefix("gitdir: ")))
        if not self._is_plain_worktree(folder, git_dir):
            return Repo(folder, env)
        other = self.copy()
        other.env = env
        other.cwd = other.worktree = folder
        other.git_dir = git_dir
        return other

    def copy(self) -> Repo:
        """Return another handle for the same folder, with no cached branch or HEAD, without starting git."""
        other = object.__new__(Repo)
        vars(other).update(vars(self), env=dict(self.env))
        other.refresh()
        return other

    def _is_plain_worktree(self, folder: str, git_dir: str) -> bool:
        """Return whether a folder is a sound linked worktree of this repository, with its owner and its settings."""
        if os.path.dirname(git_dir) != os.path.join(self.common_dir, "worktrees"):
            return False
        try:
            owners = {os.stat(path).st_uid for path in (folder, git_dir, self.git_dir)}
        except OSError:
            return False
        head = git_folder.first_line(os.path.join(git_dir, "HEAD"))
        return (
            len(owners) == 1
            and (head.startswith("ref: refs/") or _is_object_id(head))
            and git_folder.first_line(os.path.join(git_dir, "commondir")) == "../.."
            and not os.path.exists(os.path.join(git_dir, "config.worktree"))
        )

    def run(
        self,
        *args: str,
        stdin: bytes | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Result:
        """Run git at the root of the worktree, so that paths go in and come out relative to it."""
        return run(args, self.root, {**self.env, **(env or {})}, stdin, timeout)

    @contextlib.contextmanager
    def started(self, *args: str, env: Mapping[str, str] | None = None) -> Iterator[Callable[[], Result]]:
        """Start a git command that only reads, and give the function that waits for its result."""
        env = {**self.env, **(env or {})}
        with _start(args, self.root, env, subprocess.DEVNULL, subprocess.PIPE, apart=False) as process:

            def wait() -> Result:
                out, err = process.communicate()
                return Result(process.returncode, out, err)

            try:
                yield wait
            finally:
                process.kill()  # if nobody asked for the result

    def must(self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None) -> Result:
        """Run git like `run`, and raise if it fails."""
        return self.run(*args, stdin=stdin, env=env).required()

    def commit_of(self, revision: str) -> str | None:
        """Return the id of the commit that a revision names, or None."""
        found = self.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return found.text if found.ok else None

    def tree_of(self, commit: str) -> str:
        """Return the id of a commit's tree. Raise if there is no such commit."""
        return self.must("rev-parse", f"{commit}^{{tree}}").text

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Return whether `older` is `newer` or one of its ancestors."""
        return self.run("merge-base", "--is-ancestor", "--end-of-options", older, newer).ok

    def config(self, key: str) -> str | None:
        """Return a value from git's config, or None."""
        found = self.run("config", "--get", key)
        return found.text if found.ok else None

    def settings(self, pattern: str) -> dict[str, str]:
        """Return the entries of git's config whose keys match a regular expression. Keys are in lower case."""
        pairs = (
            field.partition("\n") for field in self.run("config", "-z", "--get-regexp", pattern).fields()
        )
        return {key: value for key, _, value in pairs}

    def blob_id(self, data: bytes) -> str:
        """Return the id that git would give a blob with this content."""
        return text.hex_digest(b"blob %d\0%b" % (len(data), data), self.object_format)

    @cached_property
    def branch(self) -> str | None:
        """The checked-out branch, or None if HEAD is detached. Cached until `refresh`."""
        # Reading the ref's file saves a process. git is asked where that doesn't settle it.
        name = git_folder.first_line(os.path.join(self.git_dir, "HEAD")).removeprefix("ref: ")
        if not name.startswith("refs/heads/") or name.endswith("/.invalid"):  # a reftable's HEAD says that
            name = self.run("symbolic-ref", "--quiet", "HEAD").text
        return name.removeprefix("refs/heads/") or None

    @cached_property
    def head(self) -> str | None:
        """The commit at HEAD, or None before the first commit. Cached until `refresh`."""
        if self.branch:
            loose = git_folder.first_line(os.path.join(self.common_dir, "refs", "heads", self.branch))
            if _is_object_id(loose):
                return loose
        return self.commit_of("HEAD")

    @property
    def root(self) -> str:
        """The folder that stored paths are relative to: the worktree's root, or in a bare repository the current
        folder.
        """
        return self.worktree or self.cwd

    def inside(self, full: str) -> str | None:
        """Return an absolute path relative to the root, with forward slashes. None if it lies outside."""
        below = os.path.join(self.root, "")
        return full.removeprefix(below).replace(os.sep, "/") if full.startswith(below) else None

    def file_at(self, path: str) -> str | None:
        """Return the real path of a file in the worktree. None if it is missing, or a link leads out of the
        worktree.
        """
        full = os.path.realpath(os.path.join(self.root, path.replace("\0", "")))
        return full if self.worktree and self.inside(full) and os.path.isfile(full) else None

    def files(self, under: str = "") -> list[str]:
        """Return the worktree's tracked and untracked files, without ignored ones, optionally only `under` a
        folder.
        """
        if not self.worktree or not os.path.isdir(os.path.join(self.worktree, under)):
            return []
        return self.run(
            "--literal-pathspecs", "ls-files", "-z", "-co", "--exclude-standard", "--", under or "."
        ).fields()

    def refresh(self) -> None:
        """Clear the cached branch and HEAD."""
        for name in ("branch", "head"):
            self.__dict__.pop(name, None)
