"""One run of a real harness. The test plays the model: each call of a tool returns what the model is told next."""

import contextlib
import os
import queue
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from tests.real import model
from tests.real.model import Reply

_PATIENCE = 180
_SUBAGENT_PROMPT = "You help with part {} of the work."


class Conversation:
    """The main one, or a subagent's."""

    def __init__(self, session):
        self.session, self.program, self.folder = session, session.program, session.folder
        self.requests, self.replies = queue.Queue(), queue.Queue()
        self.first = self.last = None
        self.found_tools = set()

    def listen(self):
        """Wait for the next request. False if the harness ends instead."""
        deadline = time.monotonic() + _PATIENCE
        while self.session.process.poll() is None:
            with contextlib.suppress(queue.Empty):
                self.last = self.requests.get(timeout=0.05)
                self.first = self.first or self.last
                return True
            assert time.monotonic() < deadline, (
                f"{self.program.name} has fallen silent\n{self.session.output()}"
            )
        return False

    def call(self, reply):
        self.replies.put(reply)
        assert self.listen(), f"{self.program.name} has ended\n{self.session.output()}"
        return self.last.news

    def shell(self, command):
        return self.call(self.program.shell(command))

    def write(self, path, content="new\n"):
        return self.call(self.program.write(self.folder / path, content))

    def mcp(self, tool, **arguments):
        if tool not in self.found_tools and (search := self.program.find_tool(tool)):
            self.call(search)
        self.found_tools.add(tool)
        return self.call(self.program.mcp(tool, arguments))

    def claim(self, task_id, *targets, **more):
        """It returns the id of the agent that holds the task."""
        result = self.mcp("claim_task", task_id=task_id, title="Some work", target_files=targets, **more)
        holder = re.search(r'"manifestation":\{"agent_id":"([\w-]+)"', result)
        assert holder, result
        return holder[1]

    def whoami(self, before=""):
        """Who its shell is."""
        return re.search(r"([\w-]+) \(by \w+\)", self.shell(f"{before}tur agent whoami"))[1]

    @property
    def briefed_as(self):
        return re.findall(r"# You are ([\w-]+)", self.first.text)[-1]


class Session(Conversation):
    def __init__(self, program, folder, home, path, resume=None, env=None, change_arguments=list):
        self.program, self.folder = program, Path(folder)
        super().__init__(self)
        self.subagents = {}
        self.server = model.Server(self._reply_to)
        arguments, settings = program.launch(self.server.url, home, self.folder, resume)
        scratch = Path(tempfile.mkdtemp(prefix="t", dir=home.parent))
        self.log = scratch / "output"
        (home / ".bash_profile").write_text(f"export PATH='{path}'\n")  # a login shell would reset it
        basics = {
            "HOME": home,
            "PATH": path,
            "PWD": folder,
            "TMPDIR": scratch,
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [program.path, *change_arguments(arguments)],
                cwd=folder,
                env=basics | settings | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _reply_to(self, request):
        if not request.body.get("tools") or self.program.summary_request in request.news[-12_000:]:
            return Reply("<summary><state_snapshot>Work was done.</state_snapshot></summary>")  # or a title
        helper = (each for prompt, each in self.subagents.items() if prompt in request.opening)
        conversation = next(helper, self)
        conversation.requests.put(request)
        return conversation.replies.get(timeout=10 * _PATIENCE)

    def output(self):
        return self.log.read_text(errors="replace")[-3000:]

    @contextlib.contextmanager
    def subagent(self, **options):
        prompt = _SUBAGENT_PROMPT.format(len(self.subagents))
        helper = self.subagents[prompt] = Conversation(self)
        self.replies.put(self.program.delegate(prompt, **options))
        assert helper.listen(), self.output()
        yield helper
        helper.replies.put(self.program.last_words())
        assert self.listen(), self.output()

    def stop(self):
        """The model says that it is done. If the harness goes on instead, this returns what the model is told."""
        self.replies.put(Reply("Done."))
        if self.listen():
            return self.last.news
        assert self.process.returncode == 0, self.output()
        return None

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def close(self):
        self.kill()
        for conversation in (self, *self.subagents.values()):
            conversation.replies.put(Reply("Done."))
        self.server.shutdown()
        self.server.server_close()
