"""A memory goes stale with age, or when the file that it is about changes. It is never deleted for that."""

from __future__ import annotations

from turgit import times
from turgit.git import Repo
from turgit.kinds import MEMORY, Doc, at
from turgit.kinds.memory import PROJECT_SCOPE

HALF_LIFE_DAYS = {"fact": 14, "event": 30, "insight": 90, "preference": 180}


def file_digest(repo: Repo, path: str) -> str | None:
    """Of a file's content, whatever its line endings. None if the worktree has no such file."""
    import hashlib

    if (full := repo.file_at(path)) is None:
        return None
    digest = hashlib.sha256()
    try:
        with open(full, "rb") as file:
            while block := file.read(1 << 20):
                digest.update(block.replace(b"\r", b""))
    except OSError:
        return None
    return digest.hexdigest()[:32]


def file_changed(repo: Repo, memory: Doc) -> bool:
    path = at(memory, "provenance.file")
    if not (path and memory["file_digest"] and repo.worktree and memory["scope"] == PROJECT_SCOPE):
        return False
    return bool(file_digest(repo, path) != memory["file_digest"])


def by_age(memory: Doc, now: float) -> float:
    """1 when it is learned, and half as much with each half-life."""
    if memory["type"] not in HALF_LIFE_DAYS:
        return 1.0
    age = max(now - times.seconds(MEMORY.order(memory)), 0)
    return float(0.5 ** (age / (HALF_LIFE_DAYS[memory["type"]] * times.DAY)))


def why_stale(repo: Repo, memory: Doc, now: float) -> str | None:
    if memory["refuted_by"]:
        return f"refuted by {memory['refuted_by']}"
    if file_changed(repo, memory):
        return f"{memory['provenance']['file']} has changed"
    return "old" if by_age(memory, now) < 0.5 else None
