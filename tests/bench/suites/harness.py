"""A harness's hooks among 10,000 tasks"""

import json
from functools import partial

from tests.bench import backlog
from tests.bench.measure import Case
from tests.bench.scratch import BrokenRun

MINE, THEIRS = "src/auth/part0/api.py", "src/auth/part1/api.py"


def cases(scratch):
    repo = scratch.repo(files=backlog.files())
    repo.seed(backlog.tasks(10_000))
    for arguments in (["claude", "--status-line"], ["codex"]):
        repo.tur("setup", *arguments)
    claude, codex = (
        json.loads((repo.path / name).read_text()) for name in (".claude/settings.json", ".codex/hooks.json")
    )
    # As under a real harness, no agent names itself: each hook has to work out who is calling.
    session = "CLAUDE_CODE_SESSION_ID=s-1"
    repo.run("env", session, "tur", "wake", agent=None)
    claim = ["task", "claim", "MINE", "-t", "Rotate tokens", "--target=src/auth/part0/", "--ttl=1440"]
    repo.run("env", session, "tur", *claim, agent=None)

    def command(config, event):
        entry = config["hooks"][event][0]
        return ["sh", "-c", entry.get("hooks", [entry])[0]["command"]]

    def sent(**fields):
        return json.dumps({"session_id": "s-1", "cwd": str(repo.path), **fields})

    def editing(path):
        return sent(tool_name="Edit", tool_input={"file_path": str(repo.path / path)})

    case = partial(Case, where=repo, most_mb=80, agent=None, commits=0)
    gate = partial(case, command=command(claude, "PreToolUse"), target=0.45)
    if repo.run(*command(claude, "PreToolUse"), stdin=editing(MINE), agent=None):
        raise BrokenRun("the edit gate didn't pass the agent's own file")
    yield gate("the edit gate", stdin=editing(MINE))
    yield gate("the edit gate, denying", stdin=editing(THEIRS), prints='"deny"')
    patch = "".join(f"*** Update File: {path}\n@@\n-a\n+b\n" for path in list(backlog.files())[:20])
    yield gate(
        "the edit gate, denying a patch of 20 files",
        command=command(codex, "PreToolUse"),
        stdin=sent(tool_name="apply_patch", tool_input={"command": patch}),
        agent="bob",
        prints='"deny"',
    )
    yield case(
        "the status line",
        command=["sh", "-c", claude["statusLine"]["command"]],
        stdin=sent(context_window={"used_percentage": 40}),
        prints="MINE",
    )
    after_tool = partial(case, command=command(claude, "PostToolUse"), stdin=sent(tool_name="Read"))

    def settle(number):
        """Once a minute the hook takes a full look. That is timed as the hook that brings a message."""
        repo.run(*command(claude, "PostToolUse"), stdin=sent(), agent=None)

    def write_something_else(number):
        settle(number)
        repo.tur("board", "write", "unrelated", str(number), agent="bob")

    yield after_tool("the hook after a tool that only reads, with nothing new", before=settle, target=0.2)
    yield after_tool("the same, after another agent's write", before=write_something_else, target=0.2)
    yield after_tool(
        "the same, bringing a message",
        before=lambda number: repo.tur("message", "send", f"News {number}", agent="bob"),
        prints="1 new message",
    )
    yield case("the session's end", command=command(claude, "SessionEnd"), stdin=sent(), commits=1)
    yield case(
        "the session's start",
        command=command(claude, "SessionStart"),
        stdin=sent(source="startup"),
        prints="## ACTIVE TASK",
        commits=1,
    )
