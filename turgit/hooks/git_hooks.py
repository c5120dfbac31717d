"""What each git hook does. git waits for them, so they import neither click nor dulwich."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence

from turgit import text
from turgit.errors import TurError, ValidationError
from turgit.git import commit_changes
from turgit.hooks import activity
from turgit.landing import advice
from turgit.model.task import TASK, UNLANDED, Task, author_of, holder_id
from turgit.model.team import AGENT
from turgit.runtime import sharing
from turgit.runtime.workspace import Workspace
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import describe, lookup
from turgit.tasks.claims import guard, leases
from turgit.tasks.commits import branch_names


def pre_commit(ws: Workspace, args: Sequence[str]) -> None:
    _gate(ws, commit_changes.staged(ws.repo))


def pre_merge_commit(ws: Workspace, args: Sequence[str]) -> None:
    # MERGE_HEAD doesn't exist yet, but git names what it merges in the environment.
    heads = [name.removeprefix("GITHEAD_") for name in ws.env if name.startswith("GITHEAD_")]
    heads = [head for head in heads if head != ws.repo.head]
    _gate(ws, commit_changes.staged(ws.repo, heads) if heads else {})


def _mended(ws: Workspace, paths: list[str] | None) -> Task | None:
    if not ws.run(
        query(lambda view: view.last(TASK, landing=UNLANDED) or view.last(TASK, landing="awaited"))
    ):
        return None
    return ws.run(advice.mended_task, list(commit_changes.staged(ws.repo)) if paths is None else paths)


def _gate(ws: Workspace, staged: dict[str, str]) -> None:
    paths = list(staged)
    try:
        ws.run(guard.check_paths, paths)
        with contextlib.suppress(TurError):  # advice must never hold a commit up
            if mended := _mended(ws, paths):
                ws.run(advice.tell_holders, mended["task_id"], paths)
            if "A" in staged.values() and (deleted := [path for path in staged if staged[path] == "D"]):
                from turgit.tasks.claims import renames

                renames.follow(ws, deleted)
            for warning in ws.run(advice.news):
                ws.warn(f"warning: {warning}")
    finally:
        activity.note(ws, committing=True)  # an agent whose commit is refused is still at work


# The message hooks: the task's summary in the editor, and trailers on the commit.


_MARK = " tur: "
_SCISSORS = " ------------------------ >8 ------------------------"


def _settings(ws: Workspace) -> dict[str, str]:
    found = ws.repo.settings(r"^(core\.comment(char|string)|commit\.(cleanup|template))$")
    return {key.replace("commentstring", "commentchar"): value for key, value in found.items()}


def _read(path: str) -> list[str]:
    # Whatever encoding the message has, its bytes must come back as they were.
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        return file.read().split("\n")


def _write(path: str, lines: list[str]) -> None:
    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        file.write("\n".join(lines))


def prepare(ws: Workspace, args: Sequence[str]) -> None:
    # Without an editor, which git signals with ":", comment lines would stay in the message.
    if not args or ws.env.get("GIT_EDITOR") == ":" or (task := ws.run(commit_author)[1]) is None:
        return
    settings = _settings(ws)
    comment = settings.get("core.commentchar", "#")
    if comment == "auto" or settings.get("commit.cleanup", "strip") not in ("strip", "default"):
        return
    summary = [describe.line(task, ws.clock())]
    summary += [text.one_line(task["objective"], 200)] if task["objective"] else []
    summary += [text.one_line(describe.item(item)) for item in task["work_items"][:20]]
    lines = [line for line in _read(args[0]) if not line.startswith(comment + _MARK)]
    first = next((n for n, line in enumerate(lines) if line.startswith(comment)), len(lines))
    lines[first:first] = [
        *(comment + _MARK + text.printable(line) for line in summary),
        *([""] * (first == len(lines))),
    ]
    _write(args[0], lines)


def sign(ws: Workspace, args: Sequence[str]) -> None:
    agent_id, task = ws.run(commit_author)
    if mended := _mended(ws, None):
        agent_id, task = author_of(mended), mended
    if not args or agent_id is None:
        return
    path, settings = os.path.abspath(args[0]), _settings(ws)
    edited = ws.env.get("GIT_EDITOR") != ":"
    comment = settings.get("core.commentchar", "#").replace("auto", "#")
    lines = _read(path)
    if edited:
        lines = [line for line in lines if not line.startswith(comment + _MARK)]  # for --cleanup=verbatim
    words = _words(lines, comment if edited else None)
    template = os.path.join(ws.repo.worktree or "", os.path.expanduser(settings.get("commit.template", "")))
    # git aborts on an empty message or an untouched template, and trailers must not talk it out of that.
    if not words or (edited and os.path.isfile(template) and words == _words(_read(template), comment)):
        return
    _write(path, lines if lines[-1] == "" else [*lines, ""])
    trailers = [f"Tur-Task: {task['task_id']}"] if task else []
    flags = [f"--trailer={trailer}" for trailer in (*trailers, f"Tur-Agent: {agent_id}")]
    # With -m a line that starts with # is text, so no character may count as a comment's.
    literal = () if edited else ("-c", "core.commentChar=\x01")
    # An agent that amends content into a commit makes it its own. Rewording it doesn't.
    adds = (
        any(line.startswith("Tur-Agent:") for line in lines) and ws.identity.is_agent() and _adds_content(ws)
    )
    existing = "--if-exists=replace" if adds else "--if-exists=doNothing"
    rules = ("--in-place", "--no-divider", "--where=end", existing, "--if-missing=add")
    ws.repo.must(*literal, "interpret-trailers", *rules, *flags, path)


def _adds_content(ws: Workspace) -> bool:
    replaying = ("CHERRY_PICK_HEAD", "REBASE_HEAD")
    if any(os.path.exists(os.path.join(ws.repo.git_dir, name)) for name in replaying):
        return False
    return not ws.repo.run("diff", "--cached", "--quiet").ok


def _words(lines: list[str], comment: str | None) -> list[str]:
    if comment is not None:
        end = next((n for n, line in enumerate(lines) if line.rstrip() == comment + _SCISSORS), len(lines))
        lines = [line for line in lines[:end] if not line.startswith(comment)]
    return " ".join(line for line in lines if not line.startswith("Signed-off-by: ")).split()


# The checkout hook: says where the work stands on arriving in a branch.


def post_checkout(ws: Workspace, args: Sequence[str]) -> None:
    of_branch = (args[2] if len(args) > 2 else ws.env.get("PRE_COMMIT_CHECKOUT_TYPE", "1")) == "1"
    rebasing = any(
        os.path.isdir(os.path.join(ws.repo.git_dir, name)) for name in ("rebase-merge", "rebase-apply")
    )
    if of_branch and not rebasing:
        ws.run(on_arrival)
        for warning in ws.run(advice.news):
            ws.warn(f"warning: {warning}")
        # A worktree that was only just made is nobody's workplace yet.
        is_new = not (args[0] if args else ws.env.get("PRE_COMMIT_FROM_REF", "1")).strip("0")
        if not is_new and ws.identity.caller and ws.identity.caller.resolved_by != "new":
            activity.note(ws)


# The push gate: catches what skipped the commit gate.


def pre_push(ws: Workspace, args: Sequence[str]) -> None:
    from turgit.sync import foreign_pushes  # the commit hooks need none of the sync

    updates = [line.split() for line in _stdin().splitlines()]
    if not updates and (pushed := ws.env.get("PRE_COMMIT_TO_REF") or ws.env.get("PRE_COMMIT_LOCAL_BRANCH")):
        # The pre-commit framework has read stdin itself.
        updates = [
            ["", pushed, ws.env.get("PRE_COMMIT_REMOTE_BRANCH", ""), ws.env.get("PRE_COMMIT_FROM_REF", "0")]
        ]
    updates = [update for update in updates if len(update) == 4]
    if any(update[0] == "refs/tur/snapshots" for update in updates):
        _refuse_old_snapshots(ws)
    foreign_pushes.check(ws.repo, updates, args)
    own = [update for update in updates if not any(ref.startswith("refs/tur/") for ref in update[::2])]
    # It pulls first, to know of other clones' claims. But a push that carries the state itself, as a mirror's
    # does, must not be overtaken.
    with sharing.briefly_synced(ws.store) if own == updates else contextlib.nullcontext():
        _judge(ws, own, args)


def _refuse_old_snapshots(ws: Workspace) -> None:
    """Stop a push of an earlier release's snapshots, and move them to where no push reaches them."""
    from turgit.tasks.snapshots import storage

    hint = "they have now been moved to a private store, so push again"
    try:
        with storage.opened(ws.repo, writing=True, check_old_ref=True):
            pass
    except (TurError, OSError) as error:
        ws.warn(f"warning: {error}")
    if ws.repo.commit_of(storage.OLD_REF):
        hint = f"some could not be moved to the private store; to delete those: git update-ref -d {storage.OLD_REF}"
    raise ValidationError(
        f"this push would publish snapshots of uncommitted work, in {storage.OLD_REF}", hint
    )


def _judge(ws: Workspace, updates: list[list[str]], args: Sequence[str]) -> None:
    if code := [(new, old) for _, new, _, old in updates if new.strip("0")]:
        remote = args[0] if args else ws.env.get("PRE_COMMIT_REMOTE_NAME", "")
        known = f"--remotes={remote}" if remote and ws.repo.config(f"remote.{remote}.url") else "--remotes"
        there = [old for _, old in code if old.strip("0") and ws.repo.commit_of(old)]
        ws.run(guard.check_commits, [*(new for new, _ in code), "--not", known, *there], made_here=True)
        activity.note(ws)


def _stdin() -> str:
    return "" if sys.stdin is None or sys.stdin.isatty() else os.fsdecode(sys.stdin.buffer.read())


# What the state has to say about a commit and a checkout.


_MOST_WARNINGS = 5


@query
def commit_author(view: View) -> tuple[str | None, Task | None]:
    """Whose work the commit is, and for which task."""
    task = lookup.held(view) if view.caller.person else lookup.active(view)
    is_agent = task or view.caller.is_named or (view.caller.harness and view.get(AGENT, view.me))
    return (view.me if is_agent else None), task


@query
def on_arrival(view: View) -> None:
    """Say where the work stands, to one who has just checked a branch out."""
    if task := lookup.active(view):
        view.warn(f"active task: {describe.line(task, view.now)}")
    for task in lookup.lapsed(view)[:_MOST_WARNINGS]:
        if other := leases.hold(task, view.now):
            view.warn(
                f"warning: your lease on {task['task_id']} expired or was taken: {other.describe(view.now)}"
            )
        else:
            view.warn(
                f"warning: your lease on {task['task_id']} has expired; to go on: tur task claim {task['task_id']}"
            )
    for task in leases.expired(view)[:_MOST_WARNINGS]:
        if not view.is_me(holder := holder_id(task)):
            view.warn(f"warning: the lease of {holder} on {task['task_id']} has expired")
    for other in leases.holds(view):
        if branch_names.belongs(other.task, view.repo.branch) and not view.is_me(other.agent_id):
            view.warn(f"warning: the task of branch {view.repo.branch} is held by {other.describe(view.now)}")
