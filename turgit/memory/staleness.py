"""Decides when a memory is stale: it is old, refuted, or its file has changed. A stale memory is never deleted."""

from __future__ import annotations

from turgit import times
from turgit.git import Repo
from turgit.model.memory import MEMORY, PROJECT_SCOPE, Memory, file_of

HALF_LIFE_DAYS = {"fact": 14, "event": 30, "insight": 90, "preference": 180}


def file_digest(repo: Repo, path: str) -> str | None:
    """Return a hash of a file's content that ignores line endings, or None if the worktree lacks the file."""
    import hashlib  # loads OpenSSL, which most reads don't need

    full = repo.file_at(path)
    if full is None:
        return None
    digest = hashlib.sha256()
    try:
        with open(full, "rb") as file:
            while block := file.read(1 << 20):
                digest.update(block.replace(b"\r", b""))
    except OSError:
        return None
    return digest.hexdigest()[:32]


def file_changed(repo: Repo, memory: Memory) -> bool:
    """Return whether the file that the memory is about has changed since it was learned."""
    path = file_of(memory)
    if not (path and memory["file_digest"] and repo.worktree and memory["scope"] == PROJECT_SCOPE):
        return False
    return bool(file_digest(repo, path) != memory["file_digest"])


def freshness(memory: Memory, now: float) -> float:
    """Return 1 for a new memory, halving with each half-life. Types without a half-life stay at 1."""
    if memory["type"] not in HALF_LIFE_DAYS:
        return 1.0
    age = max(now - times.seconds(MEMORY.order(memory)), 0)
    return float(0.5 ** (age / (HALF_LIFE_DAYS[memory["type"]] * times.DAY)))


def why_stale(repo: Repo, memory: Memory, now: float) -> str | None:
    """Return why the memory is stale, or None if it is not."""
    if memory["refuted_by"]:
        return f"refuted by {memory['refuted_by']}"
    if file_changed(repo, memory):
        return f"{file_of(memory)} has changed"
    return "old" if freshness(memory, now) < 0.5 else None
