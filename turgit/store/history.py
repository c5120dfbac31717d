"""Commit messages, and the table that finds operations without a walk through all of history."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from turgit import text, times
from turgit.git import Repo
from turgit.store.index import Index, parse_row, with_checksum

if TYPE_CHECKING:
    from turgit.model.results import LogRow

PROJECT_TRAILER = "Tur-Project"
MAX_TRAILERS = 50
MANY = "*"
"""Stands for the tasks of a commit that changed too many to name."""


class Entry(NamedTuple):
    """An operation, as the commit message records it."""

    op: str
    agent_id: str
    session_id: str | None
    task_ids: list[str]
    summaries: list[str]

    def message(self) -> str:
        """Return the commit message: a subject, a list of further changes, and trailers."""
        subject, *more = self.summaries
        body = [f"- {line}" for line in more[:MAX_TRAILERS]]
        trailers = [
            f"Tur-Op: {self.op}",
            *(f"Tur-Task: {task_id}" for task_id in self.task_ids),
            f"Tur-Agent: {self.agent_id}",
            *([f"Tur-Session: {self.session_id}"] if self.session_id else []),
        ]
        return "\n\n".join("\n".join(part) for part in ([subject], body, trailers) if part) + "\n"


def _parse(author: str, message: str) -> Entry:
    """Parse a commit message of the state. A commit without trailers may have changed any task."""
    paragraphs = message.strip().split("\n\n")
    trailers: dict[str, list[str]] = {}
    for line in paragraphs[-1].split("\n") if len(paragraphs) > 1 else ():
        name, _, value = line.partition(": ")
        trailers.setdefault(name, []).append(value)
    return Entry(
        op=trailers.get("Tur-Op", ["unknown"])[0],
        agent_id=trailers.get("Tur-Agent", [author])[0],
        session_id=trailers["Tur-Session"][0] if "Tur-Session" in trailers else None,
        task_ids=trailers.get("Tur-Task", [] if "Tur-Op" in trailers else [MANY]),
        summaries=[paragraphs[0].split("\n")[0]],
    )


def append(index: Index, commit: str, when: float, entry: Entry) -> None:
    """Add a commit to the index's history tables."""
    row: LogRow = {
        "commit": commit,
        "timestamp": times.stamp(int(when)).replace(".000", ""),
        "agent_id": entry.agent_id,
        "op": entry.op,
        "task_id": next((task_id for task_id in entry.task_ids if task_id != MANY), None),
        "session_id": entry.session_id,
        "summary": entry.summaries[0],
    }
    n = index.db.execute("INSERT INTO history VALUES (NULL, ?, ?)", with_checksum(row)).lastrowid
    tags = {f"agent {entry.agent_id}".lower(), *(f"task {task_id}".lower() for task_id in entry.task_ids)}
    index.db.executemany("INSERT INTO mentions VALUES (?, ?)", [(tag, n) for tag in tags])
    if entry.session_id:
        index.db.execute(
            "INSERT OR IGNORE INTO sessions VALUES (?, ?, ?)", (entry.session_id, entry.agent_id, n)
        )
    index.set_meta("history", commit)


def catch_up(index: Index, repo: Repo, tip: str | None) -> None:
    """Add the commits up to `tip` that the history tables lack: those of a sync, or all after a rebuild."""
    done = index.meta("history")
    if done == tip:
        return
    if done and not (tip and repo.is_ancestor(done, tip)):
        for table in ("history", "mentions", "sessions"):
            index.db.execute(f"DELETE FROM {table}")
        done = None
    if tip:
        flags = ("--reverse", "--date-order", "-z", "--no-show-signature", "--encoding=UTF-8")
        log = repo.must("log", *flags, "--format=%H %ct %an%n%B", tip, *([f"^{done}"] if done else []), "--")
        for record in filter(None, log.data.decode("utf-8", "replace").split("\0")):
            head, _, message = record.partition("\n")
            commit, when, author = head.split(" ", 2)
            append(index, commit, min(int(when or 0), 2**35), _parse(author, message))
    index.set_meta("history", tip)


def authors(repo: Repo, *revisions: str) -> list[tuple[int, str]]:
    """Return the time and the agent of the latest 200 commits in these revisions."""
    log = repo.run("log", "-n200", "--no-show-signature", "--format=%ct %an", *revisions, "--").text
    return [(int(when or 0), who) for when, _, who in (line.partition(" ") for line in log.splitlines())]


def entries(index: Index, task_id: str | None, agent_id: str | None) -> Iterator[tuple[LogRow, bool]]:
    """Yield operations, newest first, each with whether it certainly concerns the task that was asked for."""
    if task_id:
        query = (
            "SELECT body, seal, min(tag = ?2) FROM mentions JOIN history USING (n) "
            "WHERE tag IN (?1, ?2) GROUP BY n"
        )
        values = [f"task {text.printable(task_id)}".lower(), f"task {MANY}"]
    elif agent_id:
        query = "SELECT body, seal, 0 FROM mentions JOIN history USING (n) WHERE tag = ?"
        values = [f"agent {text.printable(agent_id)}".lower()]
    else:
        query, values = "SELECT body, seal, 0 FROM history", []
    for body, seal, vague in index.db.execute(f"{query} ORDER BY n DESC", values):
        row: LogRow = parse_row(body, seal)
        if not agent_id or row["agent_id"].lower() == agent_id.lower():
            yield row, not vague


def session_starts(
    index: Index, limit: int, *, session_id: str | None = None, agent_id: str | None = None
) -> list[tuple[str, str]]:
    """Return the id and first commit of sessions, newest first, including those no longer in the state."""
    where, value = "?", "1"
    if session_id:
        where, value = "id = ?", session_id
    elif agent_id:
        where, value = "agent = ?", agent_id
    query = f"SELECT id, n FROM sessions WHERE {where} ORDER BY n DESC LIMIT ?"
    rows = index.db.execute(
        f"SELECT id, body, seal FROM ({query}) JOIN history USING (n) ORDER BY n DESC", (value, limit)
    )
    return [(found, parse_row(body, seal)["commit"]) for found, body, seal in rows]
