"""Eight clones of one remote claim at the same moment."""

import json
import sys

import pytest

from tests.library import lines
from tests.sync.network import Network

pytestmark = pytest.mark.slow

ROUNDS = 20
# It stays alive between rounds, so that the claims really start together.
WORKER = """
import json, sys
from turgit.errors import TurError
from turgit.runtime.workspace import Workspace
from turgit.tasks.claims import claims

ws = Workspace(".")
print("ready", flush=True)
for task_id in sys.stdin:
    try:
        answer = ws.run(claims.claim, task_id=task_id.strip())
    except TurError as error:
        answer = error.envelope()
    print(json.dumps(answer), flush=True)
"""


def eight_clones(tmp_path, tasks):
    network = Network(tmp_path)
    clones = [network.clone(f"agent-{number}") for number in range(8)]
    clones[0].load(lines(*tasks))
    for clone in clones:
        clone.sync()
    return network, clones


def winner(clones, answers, *errors):
    """Exactly one won, and each of the others names it."""
    (won,) = [answer for answer in answers if "error_type" not in answer]
    name = won["manifestation"]["agent_id"]
    assert won["confirmed"] is True and name == clones[answers.index(won)].name
    for answer in answers:
        assert answer is won or (answer["error_type"] in errors and name in answer["message"]), answer
    return won["task_id"], name


@pytest.mark.parametrize("sides", ["a", "ab"], ids=["one task", "two tasks that name one file"])
def test_each_round_has_one_winner(tmp_path, sides):
    tasks = [
        {"task_id": f"{number}{side}", "title": "Race", "target_files": [f"{number}.py"]}
        for number in range(ROUNDS)
        for side in sides
    ]
    network, clones = eight_clones(tmp_path, tasks)
    workers = [
        clone.project.start(sys.executable, "-c", WORKER, agent=clone.name, bufsize=0) for clone in clones
    ]
    winners = []
    try:
        assert {worker.stdout.readline().strip() for worker in workers} == {b"ready"}
        for number in range(ROUNDS):
            for n, worker in enumerate(workers):
                worker.stdin.write(f"{number}{sides[n % len(sides)]}\n".encode())
            answers = [json.loads(worker.stdout.readline()) for worker in workers]
            winners.append(winner(clones, answers, "TaskClaimedError", "FileClaimedError"))
    finally:
        complaints = [worker.communicate()[1] for worker in workers]
    assert not any(complaints)
    assert {clone.tip() for clone in clones} == {network.remote.tip()}
    assert network.remote.commits() == 1 + ROUNDS
    held = [task["task_id"] for task in clones[0].all("task") if task["manifestation"]]
    assert {task_id: clones[0].holder(task_id) for task_id in held} == dict(winners)


def together(clones, *args):
    started = [clone.project.start("tur", *args, "--json", agent=clone.name) for clone in clones]
    return [json.loads(out or err) for out, err in (process.communicate() for process in started)]


def test_a_round_on_the_command_line_and_then_eight_take_eight_tasks(tmp_path):
    network, clones = eight_clones(tmp_path, [{"task_id": f"T{n}", "title": "Race"} for n in range(9)])
    for clone in clones:
        clone.init()
    winner(clones, together(clones, "task", "claim", "T0"), "TaskClaimedError")
    answers = together(clones, "task", "next", "--claim")
    assert sorted((task["task_id"], task["confirmed"]) for task in answers) == [
        (f"T{n}", True) for n in range(1, 9)
    ]
    assert network.converge(*clones) == []
