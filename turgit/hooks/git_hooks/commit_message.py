"""The hooks that edit a commit message: the task's summary in the editor, and the trailers."""

from __future__ import annotations

import os
from collections.abc import Sequence

from turgit import log, text
from turgit.hooks.git_hooks import commit_gate
from turgit.model.task import Task, author_of
from turgit.model.team import AGENT
from turgit.runtime.workspace import Workspace
from turgit.store import files
from turgit.store.operation import query
from turgit.store.view import View
from turgit.tasks import describe, lookup
from turgit.tasks.commits import branch_names

_SUMMARY_MARK = " tur: "
_TEMPLATE_SUFFIX = ".tur-template"
_SCISSORS = " ------------------------ >8 ------------------------"


def add_task_summary(ws: Workspace, args: Sequence[str]) -> None:
    """Add the active task to the message as comment lines, for the person who edits it."""
    if not args or not _uses_editor(ws):  # without an editor, comment lines would stay in the message
        return
    # `add_trailers` must recognise an unedited template, and git tells only this hook that there is one.
    files.remove(args[0] + _TEMPLATE_SUFFIX)
    if "template" in (*args[1:2], ws.env.get("PRE_COMMIT_COMMIT_MSG_SOURCE")):
        _write_lines(args[0] + _TEMPLATE_SUFFIX, _read_lines(args[0]))
    _, task = ws.run(_agent_and_task)
    if task is None:
        return
    settings = _message_settings(ws)
    comment = settings.get("core.commentchar", "#")
    if comment == "auto" or settings.get("commit.cleanup", "strip") not in ("strip", "default"):
        return
    summary = [describe.line(task, ws.clock())]
    if task["objective"]:
        summary.append(text.one_line(task["objective"], 200))
    summary += [text.one_line(describe.item(item)) for item in task["work_items"][:20]]
    added = [comment + _SUMMARY_MARK + text.printable(line) for line in summary]

    lines = _without_summary(_read_lines(args[0]), comment)
    first_comment = next((n for n, line in enumerate(lines) if line.startswith(comment)), len(lines))
    if first_comment == len(lines):
        added.append("")
    lines[first_comment:first_comment] = added
    _write_lines(args[0], lines)


def add_trailers(ws: Workspace, args: Sequence[str]) -> None:
    """Add the `Tur-Task` and `Tur-Agent` trailers to the message of an agent's commit."""
    if "TUR_LANDING" in ws.env:  # a landing has written the trailers of the task that it squashes or rebases
        return
    agent_id, task = ws.run(_agent_and_task)
    unlanded = commit_gate.unlanded_task_of_commit(ws)
    if unlanded:
        task = unlanded
        agent_id = author_of(unlanded)
    log.debug("the commit is by agent %s, for task %s", agent_id, task["task_id"] if task else None)
    trailers = {
        "Tur-Task": task and task["task_id"],
        "Tur-Agent": agent_id,
        "Tur-Override": commit_gate.override_reason(ws),
    }
    if not args or not any(trailers.values()):
        return
    path = os.path.abspath(args[0])
    settings = _message_settings(ws)
    lines = _read_lines(path)
    if _uses_editor(ws):
        comment = settings.get("core.commentchar", "#").replace("auto", "#")
        lines = _without_summary(lines, comment)  # git would keep it under --cleanup=verbatim
        template = path + _TEMPLATE_SUFFIX
        words = _words(_without_comments(lines, comment))
        if os.path.isfile(template) and words == _words(_without_comments(_read_lines(template), comment)):
            return  # git aborts on an untouched template, and trailers must not prevent that
        git_options = []
    else:
        words = _words(lines)
        git_options = ["-c", "core.commentChar=\x01"]  # with -m, a line that starts with # is text
    if not words:
        return  # git aborts on an empty message too
    if lines[-1] != "":
        lines.append("")
    _write_lines(path, lines)

    # An agent that amends content into a commit becomes its author. Rewording it changes nothing.
    has_trailers = any(line.startswith("Tur-Agent:") for line in lines)
    if_exists = "doNothing"
    if has_trailers and ws.identity.is_agent() and _adds_content(ws):
        if_exists = "replace"
    flags = ["--in-place", "--no-divider", "--where=end", f"--if-exists={if_exists}", "--if-missing=add"]
    flags += [f"--trailer={name}: {value}" for name, value in trailers.items() if value]
    ws.repo.must(*git_options, "interpret-trailers", *flags, path)


@query
def _agent_and_task(view: View) -> tuple[str | None, Task | None]:
    """Return the agent that makes this commit, or None for a person, and the task that it is for."""
    task = lookup.held(view) if view.caller.person else lookup.active(view)
    is_person = not (view.caller.is_named or view.caller.harness)
    if task and is_person and branch_names.is_away_from(task, view.repo.branch):
        return None, None
    if task or view.caller.is_named or (view.caller.harness and view.get(AGENT, view.me)):
        return view.me, task
    return None, None


def _uses_editor(ws: Workspace) -> bool:
    return ws.env.get("GIT_EDITOR") != ":"  # git sets this when it will open no editor


def _adds_content(ws: Workspace) -> bool:
    """Return whether changes are staged, other than by a rebase or a cherry-pick."""
    replaying = ("CHERRY_PICK_HEAD", "REBASE_HEAD")
    if any(os.path.exists(os.path.join(ws.repo.git_dir, name)) for name in replaying):
        return False
    return not ws.repo.run("diff", "--cached", "--quiet").ok


def _message_settings(ws: Workspace) -> dict[str, str]:
    """Return git's settings for the comments and the cleanup of a commit message."""
    found = ws.repo.settings(r"^(core\.comment(char|string)|commit\.cleanup)$")
    return {key.replace("commentstring", "commentchar"): value for key, value in found.items()}


def _without_summary(lines: list[str], comment: str) -> list[str]:
    return [line for line in lines if not line.startswith(comment + _SUMMARY_MARK)]


def _without_comments(lines: list[str], comment: str) -> list[str]:
    """Return the lines above the scissors line that are not comments."""
    end = next((n for n, line in enumerate(lines) if line.rstrip() == comment + _SCISSORS), len(lines))
    return [line for line in lines[:end] if not line.startswith(comment)]


def _words(lines: list[str]) -> list[str]:
    """Return the words of a message, apart from its sign-offs."""
    return " ".join(line for line in lines if not line.startswith("Signed-off-by: ")).split()


def _read_lines(path: str) -> list[str]:
    # Whatever encoding the message has, its bytes must be written back as they were.
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        return file.read().split("\n")


def _write_lines(path: str, lines: list[str]) -> None:
    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        file.write("\n".join(lines))
