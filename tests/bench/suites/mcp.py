"""Tool calls on a running server among 10,000 tasks"""

import json
import subprocess
import sysconfig
import time
from functools import partial
from itertools import count
from pathlib import Path

import psutil

from tests.bench import backlog
from tests.bench.measure import Case
from tests.bench.scratch import BrokenRun, Folder


class Server:
    """Speaks the protocol by hand, so that no client library's time is counted."""

    def __init__(self, scratch, repo, agent):
        self.ids = count(1)
        self.process = scratch.cleanup.enter_context(
            subprocess.Popen(
                [Path(sysconfig.get_path("scripts"), "tur-mcp"), "--agent-id", agent],
                cwd=repo.path,
                env=repo.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                encoding="utf-8",
            )
        )
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self.send(method="notifications/initialized")

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, params):
        self.send(id=next(self.ids), method=method, params=params)
        reply = json.loads(self.process.stdout.readline() or "{}")
        if "result" not in reply:
            raise BrokenRun(f"the server answered {method} with {reply or 'nothing'}")
        return reply["result"]

    def call(self, tool, **arguments):
        start = time.perf_counter()
        result = self.ask("tools/call", {"name": tool, "arguments": arguments})
        seconds = time.perf_counter() - start
        code, output = int(result.get("isError", False)), result["content"][0]["text"]
        return {"seconds": seconds, "mb": self.peak_mb(), "code": code, "output": output}

    def peak_mb(self):
        """Since it started. Only Linux says; elsewhere this is its size just after a call."""
        status = Path(f"/proc/{self.process.pid}/status")
        if status.exists():
            return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
        return psutil.Process(self.process.pid).memory_info().rss / 1e6


def cases(scratch):
    repo = scratch.repo(files=backlog.files())
    repo.seed(backlog.tasks(10_000))
    repo.tur("wake")
    repo.tur(
        "task", "claim", "MINE", "-t", "Rotate tokens", "-i", "Test", "--target=src/auth/part0/", "--ttl=1440"
    )
    repo.tur("learn", "The clock fixture hides token expiry.")
    repo.tur("board", "write", "api", "8007")
    repo.tur("message", "send", "alice", "Hello", agent="bob")
    call = Server(scratch, repo, "alice").call

    def case(tool, arguments=lambda number: {}, remark="", where=repo, call=call, **options):
        def run(number):
            return call(tool, **arguments(number))

        return Case(f"`{tool}`{remark}", where, run=run, most_mb=150, **options)

    read = partial(case, target=0.05, commits=0)
    write = partial(case, target=0.15, commits=1)
    yield read("show_task", prints="MINE")
    yield read("list_tasks", remark=", the first 20", prints="T-")
    yield case("list_tasks", lambda number: {"limit": 50}, ", with a limit of 50", prints="T-")
    yield read("list_tasks", lambda number: {"ready": True, "limit": 5}, ", 5 that are ready", prints="T-")
    yield read("status", prints="MINE")
    yield read("recall", lambda number: {"query": "why is expiry hidden?"}, prints="clock fixture")
    yield read("read_messages", prints="Hello")
    yield read("read_board", lambda number: {"key": "api"}, prints="8007")
    yield write("note", lambda number: {"content": f"Finding {number}."})
    yield write("check_task_item", lambda number: {"item": 1, "done": number % 2 == 0})
    yield write("write_board", lambda number: {"key": "round", "value": number})
    yield write("claim_task", lambda n: {"task_id": f"N-{n}", "title": "New", "target_files": [f"new/{n}/"]})
    yield write("complete_task", lambda number: {"task_id": f"N-{number}"}, ", with no commits")
    # A repository of its own, so that its unlanded tasks and its moving trunk don't change the rows above.
    branched = scratch.repo("branched", backlog.files())
    branched.seed(backlog.tasks(10_000))
    carol = Server(scratch, branched, "carol").call

    def start_and_commit(number):
        started = carol("start_task", task_id=f"C-{number}", title="New", target_files=[f"made/{number}/"])
        place = Folder(branched.path / json.loads(started["output"])["worktree"], branched.env)
        for name in ("api", "rules", "views"):
            place.write({f"made/{number}/{name}.py": f"NAME = '{name}'\n"})
            place.git("add", ".")
            place.git("commit", "-qm", f"Add {name}", agent="carol")
        branched.write({"NEWS.md": f"The trunk has moved on {number + 1} times.\n"})
        branched.git("add", "NEWS.md")
        branched.git("commit", "-qm", "Other work", agent="bob")

    yield write(
        "complete_task",
        remark=", with 3 commits in its own worktree",
        where=branched,
        call=carol,
        before=start_and_commit,
        prints='"unlanded"',
    )
