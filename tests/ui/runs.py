"""Real runs in each of their states, with a scripted Claude Code, for the tests and the pictures."""

import contextlib
import time

import psutil

from tests.runner.runs import FINISH, claude_limit, claude_result, prints, program

TASKS = {
    "CART-3": "Fix the rounding of discounts",
    "SRCH-4": "Rank results by stock",
    "AUTH-12": "Rotate refresh tokens",
    "PAY-2": "Retry failed webhooks",
}
_SAYS = [
    {"type": "text", "text": "I will read the tests first."},
    {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "pytest -q tests/"}},
]
_RESULT = {"type": "tool_result", "tool_use_id": "1", "content": "1 failed, 41 passed in 2.31s"}


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return found


class Run:
    """`tur run` with two agents. Each talks, and then does what the file named after its task says."""

    def __init__(self, shop, *flags):
        self.shop, self.folder = shop, shop.path.parent / "orders"
        self.folder.mkdir(exist_ok=True)
        talk = prints(
            {"type": "assistant", "message": {"content": _SAYS}},
            {"type": "user", "message": {"content": [_RESULT]}},
        )
        order = f"{self.folder}/$TUR_TASK_ID"
        script = f'{talk}; until test -e "{order}"; do sleep 0.2; done; . "{order}"'
        shop.tur("config", "write", "agents.claude", f"{program(self.folder, 'claude', script)} -p")
        self.process = shop.start("tur", "run", "--with", "claude", "--agents", "2", "--land", *flags)

    def order(self, task_id, script):
        (self.folder / "new").write_text(script)
        (self.folder / "new").replace(self.folder / task_id)

    def finish(self, task_id):
        work = f"echo done > {task_id}.txt; tur task verify"
        self.order(task_id, f"{work}; {FINISH} -n 'Done, with a test.'; {claude_result(0.42)}")

    def fail(self, task_id):
        self.order(task_id, f"date +%N >> {task_id}.half; {claude_result(0.1)}; exit 1")

    def hit_limit(self, task_id):
        self.order(
            task_id, claude_limit(3600).replace("exit 1", f"{claude_result(0, is_error=True)}; exit 1")
        )

    def attempts(self, outcome):
        return sorted(
            each["task_id"] for each in self.shop.json("attempt", "list") if each["outcome"] == outcome
        )

    def wait_until_at_work(self, *task_ids):
        wait_for(lambda: self.attempts("running") == sorted(task_ids))

    def state(self):
        return self.shop.json("report")["runs"][0]["state"]

    def kill(self):
        if self.process.poll() is None:
            runner = psutil.Process(self.process.pid)
            for each in (runner, *runner.children(recursive=True)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
        self.process.communicate()


def through_each_state(shop):
    """Yield the state of the latest run, as one works, waits and dies, and a second one ends."""
    for task_id, title in TASKS.items():
        shop.tur("task", "create", task_id, "-t", title, "--target", f"{task_id}.txt", "--baseline", "true")
    run = Run(shop, "--budget", "20")
    try:
        run.finish("CART-3"), run.finish("SRCH-4")
        run.wait_until_at_work("AUTH-12", "PAY-2")
        wait_for(lambda: len(shop.json("report")["landed"]) == 2)
        yield "running"
        run.hit_limit("AUTH-12"), run.hit_limit("PAY-2")
        wait_for(lambda: run.state() == "waiting" and not run.attempts("running"))
        yield "waiting"
        run.kill()
        yield "died"
        run.finish("AUTH-12"), run.fail("PAY-2")
        run = Run(shop)
        run.process.communicate()
        yield "ended"
    finally:
        run.kill()
