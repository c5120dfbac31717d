"""The concerns that follow from a task and the list of its changed files, without running anything."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence

from turgit import text
from turgit.git import path_patterns
from turgit.model.landing import UNLANDED, Landing, is_approved
from turgit.model.review import Concern, ConcernKind
from turgit.model.task import (
    COMPLETED,
    RUNNER_AGENT_PREFIX,
    TASK,
    Task,
    baseline_of,
    completion_of,
    files_named_by,
    given_baseline,
    landing_of,
    with_baseline_accepted,
    writer_files,
)
from turgit.store.view import View
from turgit.tasks.commits import own_commits

MAX_LISTED = 200
_WORKFLOWS = (
    ".github/workflows .github/actions .gitea/workflows .forgejo/workflows .gitlab-ci.yml .gitlab/ci .circleci "
    ".buildkite .woodpecker .woodpecker.yml .travis.yml azure-pipelines.yml bitbucket-pipelines.yml Jenkinsfile"
)
_HARNESS_FILES = (
    ".claude/settings.json .claude/settings.local.json .claude/hooks .mcp.json .codex .cursor/hooks.json "
    ".cursor/hooks .cursor/mcp.json .cursor/cli.json .gemini/settings.json .github/hooks .opencode opencode.json "
    "opencode.jsonc"
)
_HOOK_FILES = ".husky .githooks .pre-commit-config.yaml .lefthook .lefthook.* lefthook.* lefthook-local.*"
PROTECTED = f"{_WORKFLOWS} {_HARNESS_FILES} {_HOOK_FILES}".split()
_ASK_HOOKS_FOLDER = ("config", "--get", "core.hooksPath")
_PLAIN_CONFIG = {"GIT_CONFIG_PARAMETERS": ""}  # an agent's environment may send git to another folder


def concern(kind: ConcernKind, summary: str, files: Sequence[str], blocks: bool) -> Concern:
    """Return a concern whose text is safe to store and to print."""
    listed = [text.printable(name) for name in files[:MAX_LISTED]]
    return {"kind": kind, "summary": text.printable(summary), "files": listed, "blocks": blocks}


def from_files(view: View, task: Task, changed: Sequence[str]) -> list[Concern]:
    """Return the concerns about which files a completed task has changed."""
    found = []
    named = files_named_by(task)
    is_unattended = completion_of(task).get("agent_id", "").startswith(RUNNER_AGENT_PREFIX)
    if named and not changed and is_unattended and not _has_worked_through_parts(view, task):
        summary = f"it names {text.list_first(named, 3)}, but was completed without any change"
        found.append(concern("no_change", summary, named, blocks=True))

    patterns = protected_patterns(view) if changed else []
    protected = [name for name in changed if path_patterns.any_covers(patterns, name)]
    unnamed = [name for name in protected if name not in writer_files(task)]
    if protected:
        summary = f"it changes {text.list_first(unnamed or protected, 3)}, {which_is(unnamed or protected)} protected"
        found.append(concern("protected", summary, unnamed or protected, blocks=bool(unnamed)))

    allowed = [*named, *view.setting("claims.shared")]
    outside = [name for name in changed if named and not path_patterns.any_covers(allowed, name)]
    if outside:
        summary = f"it changes {text.list_first(outside, 3)}, {which_is(outside)} outside the task's files"
        found.append(concern("outside_files", summary, outside, blocks=False))
    return found


def which_is(files: Sequence[str]) -> str:
    """Return the start of a clause about these files, in the singular or the plural."""
    return "which is" if len(files) == 1 else "which are"


def _has_worked_through_parts(view: View, task: Task) -> bool:
    """Return whether a task has a part that changed a file, or that answers for files of its own."""
    for part in view.scan(TASK, parent=task["task_id"]):
        work = landing_of(part)
        is_answerable = files_named_by(part) and part["status"] == COMPLETED
        if (work and work["files"]) or is_answerable or _has_worked_through_parts(view, part):
            return True
    return False


def protected_patterns(view: View) -> list[str]:
    """Return the paths and globs that a task may change only with an approval, unless its writer named the file."""
    return [*PROTECTED, *view.setting("landing.protected"), *_hooks_folder(view)]


def permitted_protected_files(view: View, task: Task) -> list[str]:
    """Return the protected files that a task may change without an approval, because its writer named them."""
    named = writer_files(task)
    if not named:
        return []
    matcher = view.once(
        "protected paths", lambda: path_patterns.Matcher((each, None) for each in protected_patterns(view))
    )
    return [name for name in named if any(matcher.covering(name))]


@contextlib.contextmanager
def prefetching(view: View, head: str | None) -> Iterator[None]:
    """While the block runs, read the git setting that the concerns about the commits up to `head` will need."""
    if head in own_commits.branches(view).trunk_tips:  # there may well be none
        yield
        return
    with view.repo.started(*_ASK_HOOKS_FOLDER, env=_PLAIN_CONFIG) as wait:
        yield
        view.once("hooks folder", lambda: wait().text)


def _hooks_folder(view: View) -> list[str]:
    """Return the folder of git's hooks, if the project keeps them among its own files."""
    folder = view.once("hooks folder", lambda: view.repo.run(*_ASK_HOOKS_FOLDER, env=_PLAIN_CONFIG).text)
    inside = folder and path_patterns.relative(view.repo, os.path.join(view.repo.root, folder))
    return [inside] if inside and inside != "." else []


def about_baseline(task: Task, old_one_fails: bool = False) -> list[Concern]:
    """Return the concern that a task's holder has replaced the baseline, if it has."""
    given, present = given_baseline(task), baseline_of(task).get("command")
    if given is None or given == present:
        return []
    change = f"replaced it with `{text.one_line(present, 80)}`" if present else "removed it"
    verdict = " fails, and" if old_one_fails else " still counts, although"
    summary = f"its baseline `{text.one_line(given, 80)}`{verdict} its holder {change}"
    return [concern("baseline_changed", summary, [], blocks=old_one_fails)]


def at_completion(view: View, task: Task) -> Landing | None:
    """Return a completed task's landing with its first concerns. A task without commits gets one for `no_change`."""
    work = task["landing"]
    if work:
        found = from_files(view, task, work["files"]) + about_baseline(task)
        return work | {"concerns": found} if work["state"] == UNLANDED else work
    completion = completion_of(task)
    found = from_files(view, task, [])
    if not found or completion.get("uncommitted"):
        return None
    refs = own_commits.branches(view)
    trunk = refs.newest(refs.trunk) or completion.get("head")
    if not trunk:
        return None
    return {
        "state": UNLANDED,
        "branch": completion.get("branch"),
        "base": trunk,
        "head": trunk,
        "files": [],
        "commit": None,
        "error": None,
        "review": None,
        "checks": [],
        "stage": None,
        "concerns": found,
        "completed_at": completion.get("at"),
    }


def approved(view: View, task: Task, work: Landing) -> tuple[Task, list[Concern]]:
    """Return the task as the caller's approval leaves it, and the concerns that the approval covers.

    A protected file always needs a person, and so does another task's withdrawn code. A replaced baseline is retired,
    if the reviewer was shown that.
    """
    known = work.get("concerns", [])
    if any(each["kind"] == "baseline_changed" for each in known):
        task = with_baseline_accepted(task)
    covered = [each for each in known if each["blocks"]]
    if view.me.startswith(RUNNER_AGENT_PREFIX):
        for_a_person = ("protected", "outside_files")
        covered = [each for each in covered if each["kind"] not in for_a_person or is_approved(each, work)]
    return task, covered
