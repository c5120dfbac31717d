"""Finds past states by revision, session or time."""

from __future__ import annotations

from typing import NamedTuple

from turgit import text, times
from turgit.errors import KeyNotFoundError, ValidationError
from turgit.git import STATE_REF, Repo
from turgit.model import FORMAT_FILE
from turgit.store import history
from turgit.store.view import View


def resolve(repo: Repo, revision: str) -> str:
    """Return the state commit that a revision names. HEAD means the state's own tip here, as in `HEAD~3`."""
    name = text.printable(revision)
    if name.startswith(("HEAD", "~", "^")):
        name = STATE_REF + name.removeprefix("HEAD")
    commit = repo.commit_of(name)
    if commit is None or not repo.run("cat-file", "-e", f"{commit}:{FORMAT_FILE}").ok:
        raise KeyNotFoundError(f"{revision} is not a revision of the state", "list them: tur log")
    return commit


def _time_and_parent(repo: Repo, commit: str) -> tuple[int, str | None]:
    """Return a commit's time and first parent. Asking git is quicker than importing dulwich."""
    when, *parents = repo.must(
        "rev-list", "-1", "--no-commit-header", "--format=%ct %P", commit, "--"
    ).text.split()
    return int(when), next(iter(parents), None)


def time_of(repo: Repo, revision: str) -> int:
    """Return the commit time of a revision of the state."""
    return _time_and_parent(repo, resolve(repo, revision))[0]


class Point(NamedTuple):
    """A state and its time."""

    commit: str | None
    """None is the empty state."""
    time: float


def span(
    view: View, base: str | None, target: str | None, sessions: int | None, since: str | None
) -> tuple[Point, Point]:
    """Return the two states that a diff compares. By default it starts with the caller's previous session."""
    if sum(given is not None for given in (base, sessions, since)) > 1:
        raise ValidationError("BASE, --sessions and --since each say where to start", "give only one of them")
    if base and not target and ".." in base:
        base, _, target = base.partition("..")
    end = _point(view, target) if target else Point(view.commit, view.now)
    if base:
        return _point(view, base), end
    if sessions:
        starts = history.session_starts(view.index, sessions)
        return (_before(view, starts[-1][1]) if starts else Point(None, 0)), end
    if since is None:
        own = history.session_starts(view.index, 2, agent_id=view.me)
        previous = [commit for session_id, commit in own if session_id != view.session_id]
        if previous:
            return _before(view, previous[0]), end
    moment = max(view.now - times.duration(since or "1d"), 1)
    return Point(at_time(view, moment), moment), end


def at_time(view: View, moment: float) -> str | None:
    """Return the state's commit at a moment, or None if there was none yet."""
    until = f"--until=@{max(int(moment), 1)} +0000"
    return view.repo.run("rev-list", "-1", "--first-parent", until, STATE_REF, "--").text or None


def _point(view: View, name: str) -> Point:
    """Return the state that a session id or a revision names."""
    starts = history.session_starts(view.index, 1, session_id=text.printable(name))
    if starts:
        return _before(view, starts[0][1])
    try:
        commit = resolve(view.repo, name)
    except KeyNotFoundError:
        raise KeyNotFoundError(
            f"{name} is no revision of the state and no session", "list them: tur log"
        ) from None
    return Point(commit, _time_and_parent(view.repo, commit)[0])


def _before(view: View, commit: str) -> Point:
    """Return the state just before a commit."""
    when, parent = _time_and_parent(view.repo, commit)
    return Point(parent, when)
