"""Times this checkout and an earlier commit side by side. Exit 1 if a command is over 10% slower here."""

import argparse
import json
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

from tests.bench import backlog, report, stopwatch, trackers
from tests.bench.scratch import Scratch
from tests.installs import LAST_RELEASE, ROOT, Release, Venv
from tests.support import Project

MOST = 1.1
_EDIT = json.dumps({"session_id": "s", "tool_input": {"file_path": "src/auth/part0/api.py"}})
_SHELL = json.dumps({"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "ls src"}})
# In this order, each round leaves the state ready for the next. `{n}` is the round's number.
COMMANDS = """
wake
task create NEW-{n} -t Title -i One --target src/auth/part0/ --baseline true
task claim NEW-{n}
task show
task list
task next
task graph
task update --breadcrumb Clue
task check 1
item add Two
note Finding-{n}
note read
guard src/auth/part0/api.py
hook run pre-commit
hook run claude edit
hook run claude shell
hook run claude deliver
hook run claude status
task verify
task handover -n Next
task accept NEW-{n}
task complete
task reopen
task cancel NEW-{n}
status
report
agent whoami
agent list
agent heartbeat
plan write Plan-{n}
plan show
message send seeder Hello
message read
board write key {n}
board read key
monitor list
learn Lesson-number-{n}
recall lesson
memory diff
diff HEAD~3
log
config list
verify
export
doctor
setup agents-md
import backlog --dry-run
sleep
--help
"""


def _repository(scratch, name, install):
    scratch.env = scratch.env | {"PATH": f"{install.scripts}:{scratch.env['PATH']}"}
    repo = scratch.repo(name, backlog.files())
    repo.seed(backlog.tasks(1000))
    repo.write(trackers.as_backlog(backlog.tasks(200)))
    return repo


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.release", description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--against", default=LAST_RELEASE, metavar="COMMIT", help="default: %(default)s")
    options = parser.parse_args()
    rounds = options.rounds
    if Project(ROOT).git("cat-file", "-e", f"{options.against}^{{commit}}", code=None).returncode:
        parser.error(f"this clone has no commit {options.against}")
    print(report.machine(), flush=True)
    with tempfile.TemporaryDirectory(prefix="tur-bench-", ignore_cleanup_errors=True) as folder:
        ours = Venv(Path(folder, "ours"))
        ours.install_beside_our_dependencies(ROOT)
        scratch = Scratch(folder, rounds)
        theirs = Release(Path(folder), options.against)
        repos = [_repository(scratch, "old", theirs), _repository(scratch, "new", ours)]
        times = {command: ([], []) for command in COMMANDS.strip().splitlines()}
        for number in range(rounds + 1):
            for command, sides in times.items():
                watched = (
                    sys.executable,
                    "-P",
                    "-S",
                    stopwatch.__file__,
                    "tur",
                    *shlex.split(command.format(n=number)),
                )
                payload = _SHELL if command.endswith(" shell") else _EDIT
                for side in (0, 1) if number % 2 else (1, 0):
                    run = json.loads(repos[side].run(*watched, stdin=payload))
                    if run["code"]:
                        parser.exit(2, f"tur {command}: {run['output']}")
                    sides[side].append(run["seconds"])
    print(f"\n| Command | {options.against}, ms | Now, ms | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for command, sides in times.items():
        old, new = (statistics.median(each[1:]) for each in sides)  # the first round warms up
        # Each run is held against the one beside it, since the machine's speed drifts.
        ratios.append(statistics.median(now / then for then, now in list(zip(*sides, strict=True))[1:]))
        print(f"| {command} | {old * 1000:.0f} | {new * 1000:.0f} | {ratios[-1]:.2f} |")
    return int(max(ratios) > MOST)


if __name__ == "__main__":
    sys.exit(main())
