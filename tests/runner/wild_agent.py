"""An agent that misbehaves as its seed says. It writes each edit that it has finished into a journal."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

seed, journal = sys.argv[1], Path(sys.argv[2])
task_id, agent_id = os.environ["TUR_TASK_ID"], os.environ["TUR_AGENT_ID"]
earlier = (journal / task_id).read_text().split() if (journal / task_id).exists() else []
chance = random.Random(f"{seed} {task_id} {len(earlier)}")


def sh(command):
    return subprocess.run(command, shell=True, check=False).returncode == 0


def append(path, line):
    with open(path, "a") as file:
        print(line, file=file)


# It mends what an earlier agent did wrong.
sh(
    "git merge --abort; git add -A; git commit -qm 'Keep what was there'; git merge -X ours --no-edit origin/main"
)
sh("git checkout origin/main -- done")
Path("done").mkdir(exist_ok=True)
Path(f"done/{task_id}").write_text("yes\n")
append(f"{task_id}.txt", agent_id)
append(journal / task_id, agent_id)

fate = chance.choices(["finish", "crash", "hang", "hand over", "collide", "break"], [10, 2, 1, 2, 3, 2])[0]
if fate == "crash":
    os.kill(os.getpid(), 9)
if fate == "hang":
    time.sleep(600)
if fate == "hand over":
    sys.exit(sh("tur task handover -n 'Half done.'"))
if fate == "collide":
    Path("CHANGELOG").write_text(f"{task_id}\n")
if fate == "break" and (others := sorted(set(os.listdir("done")) - {task_id})):
    Path("done", chance.choice(others)).write_text("no\n")
sh("git add -A && git commit -qm Work; tur task verify && tur task complete")
