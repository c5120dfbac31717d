"""Every command that turgit shares with Tur, and the like ones of Backlog.md and tisket."""

import json
import shlex
from typing import NamedTuple

AS_ALICE = "--agent-id alice"
CLAIM = f"task claim T-1 -t Rotate -i First -i Second {AS_ALICE}"
TRANSCRIPT = {"log.txt": "user: Why does the cache miss?\nassistant: Its key leaves the locale out.\n"}


class Job(NamedTuple):
    """One thing to do. `{n}` is the round's number, and `{flip}` an option that changes with it."""

    name: str
    writes: bool
    command: str
    """Tur's grammar is ours, so this serves both."""
    backlog: str | None = None
    prints: str = ""
    in_tur: bool = True
    after: tuple[str, ...] = ()
    """Commands that run before it, and aren't timed."""
    apart: str = ""
    """It gets a project of its own by this name, since it would change what the others measure."""


# tisket's like commands, by the name of the job.
IN_TISKET = {
    "task claim": "issue edit 0001-task-1 -a agent{n} --status in_progress",
    "task show": "issue show 0001-task-1 --format json",
    "task list": "issue list --format json",
    "task list --search": "search failover",
    "task update": "issue edit 0001-task-1 --body 'Round {n}'",
    "task create": "issue create 'New {n}'",
    "note write": "scratch 0001-task-1 append 'Finding {n}'",
    "verify": "check",
}


def _argument(value):
    return shlex.quote(json.dumps(value).replace("{", "{{").replace("}", "}}").replace("#", "{n}"))


_MEMORIES = _argument({"memories": [{"type": "fact", "content": "Cache # is cold", "scope": "incarnation"}]})
_GRAPH = _argument({"nodes": [{"id": "release-#", "type": "Fact", "content": "Release #"}], "edges": []})
_A_SESSION = (f"wake {AS_ALICE}", "note write 'Finding {n}'")

# In an order in which each leaves the state as the next needs it.
JOBS = (
    Job("wake", True, f"wake {AS_ALICE}"),
    Job("task claim", True, CLAIM, "task edit 1 -a @agent{n} -s 'In Progress'"),
    Job("task show", False, "task show T-1 --json", "task view 1 --json", "-1"),
    Job("task list", False, "task list --json", "task list --json"),
    Job("task list --ready", False, "task list --ready", "task list --ready --plain", in_tur=False),
    Job(
        "task list --search",
        False,
        "task list --search failover",
        "task list --search failover --plain",
        "failover",
        in_tur=False,
    ),
    Job("task check", True, f"task check 1 --task T-1 {{flip}} {AS_ALICE}", "task edit 1 {flip} 1"),
    Job("task update", True, "task update T-1 -o 'Round {n}'", "task edit 1 -d 'Round {n}'", in_tur=False),
    Job("task handover", True, f"task handover T-1 -n 'Round {{n}}' {AS_ALICE}"),
    Job("task complete", True, f"task complete T-1 {AS_ALICE}", "task edit 1 -s Done", after=(CLAIM,)),
    Job(
        "task create",
        True,
        "task create -t 'New {n}'",
        "task create 'New {n}'",
        in_tur=False,
        apart="growing",
    ),
    Job("note write", True, "note write 'Finding {n}'"),
    Job("note read", False, "note read --json", prints="Finding"),
    Job("board write", True, f"board write port 80{{n}} {AS_ALICE}"),
    Job("board read", False, "board read port", prints="80"),
    Job("board list", False, "board list --json", prints="port"),
    Job("board clear", True, "board clear port"),
    Job("message send", True, f"message send 'Round {{n}}' {AS_ALICE}"),
    Job("message read", False, "message read --json --agent-id bob", prints="Round"),
    Job("message ack", True, "message ack --all --agent-id bob"),
    Job("agent register", True, f"agent register -H harness{{n}} {AS_ALICE}"),
    Job("agent whoami", False, "agent whoami", prints="alice"),
    Job("agent list", False, "agent list --json", prints="alice"),
    Job("learn", True, "learn 'Release {n} went out' --type event"),
    Job("recall", False, "recall release", prints="Release"),
    Job("introspect", False, "introspect", prints="went out"),
    Job("status", False, "status"),
    Job("verify", False, "verify", "doctor"),
    Job("diff", False, "diff", prints="ADDED"),
    Job("memory diff", False, "memory diff", prints="ADDED"),
    Job(
        "introspect --commit",
        True,
        f"introspect --commit {_GRAPH}",
        after=("learn 'Fact {n}'",),
        apart="graph",
    ),
    Job("sleep", True, "sleep log.txt -n Done", prints="locale", after=_A_SESSION, apart="sleeping"),
    Job("sleep --commit", True, f"sleep -n Done --commit {_MEMORIES}", after=_A_SESSION, apart="sleeping"),
)
