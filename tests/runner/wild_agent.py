"""An agent that misbehaves as its seed says, and prints Claude Code's events.

It writes each edit that it has finished into a journal, and also the fate and the cost of each attempt.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

FATES = {"finish": 11, "crash": 2, "hang": 1, "hand over": 2, "collide": 3, "break": 2}
FATES |= {"limit": 2, "limit at once": 1, "stall": 1, "split": 1}

seed, journal = sys.argv[1], Path(sys.argv[2])
task_id, agent_id = os.environ["TUR_TASK_ID"], os.environ["TUR_AGENT_ID"]
fates_file = journal / f"{task_id}.fates"
earlier = (
    [json.loads(line)["fate"] for line in fates_file.read_text().splitlines()] if fates_file.exists() else []
)
chance = random.Random(f"{seed} {task_id} {len(earlier)}")
fate = chance.choices(list(FATES), list(FATES.values()))[0]
if fate in ("stall", "split") and (fate in earlier or task_id.endswith("part")):
    fate = "finish"
if task_id == "T05":  # no agent can do it
    fate = "hand over"
cost_usd = chance.randrange(5, 60) / 100


def sh(command):
    return subprocess.run(command, shell=True, check=False).returncode == 0


def append(path, line):
    with open(path, "a") as file:
        print(line, file=file)


def say(**record):
    print(json.dumps(record), flush=True)


def end():
    say(
        type="result",
        subtype="success",
        usage={"input_tokens": 9, "output_tokens": 3},
        total_cost_usd=cost_usd,
    )
    sys.exit()


def hit_limit():
    say(type="rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": time.time() + 2})
    words = [{"type": "text", "text": "Usage limit reached"}]
    say(type="assistant", error="rate_limit", api_error_status=429, message={"content": words})
    end()


append(fates_file, json.dumps({"agent_id": agent_id, "fate": fate, "cost_usd": cost_usd}))
say(type="system", subtype="init")
if fate == "limit at once":
    hit_limit()

# It mends what an earlier agent did wrong.
sh(
    "git merge --abort; git add -A; git commit -qm 'Keep what was there'; git merge -X ours --no-edit origin/main"
)
sh("git checkout origin/main -- done")
Path("done").mkdir(exist_ok=True)
Path(f"done/{task_id}").write_text("yes\n")
append(f"{task_id}.txt", agent_id)
append(journal / task_id, agent_id)

if fate == "limit":
    hit_limit()
if fate == "crash":
    print("Out of memory", flush=True)
    os.kill(os.getpid(), 9)
while fate == "hang":
    say(type="system", subtype="status")
    time.sleep(1)
if fate == "stall":
    time.sleep(600)
if fate == "split":
    sh(
        f"tur task create {task_id}-part -t 'A part of {task_id}' --parent {task_id} --target {task_id}-part.txt"
    )
    end()
if fate == "hand over":
    sh("tur task handover -n 'The schema that this needs is missing.'")
    end()
if fate == "collide":
    Path("CHANGELOG").write_text(f"{task_id}\n")
if fate == "break" and (others := sorted(set(os.listdir("done")) - {task_id})):
    Path("done", chance.choice(others)).write_text("no\n")
verify = "true" if task_id.endswith("part") else "tur task verify"
sh(f"git add -A && git commit -qm Work; {verify} && tur task complete -n 'Wrote {task_id}.txt.'")
end()
