"""Snapshots, in a tree of 10,000 files"""

import json
import time
from functools import partial

from tests.bench.goals import verdict
from tests.bench.measure import Case
from turgit.git import Repo
from turgit.tasks.snapshots import storage


def cases(scratch):
    files = {
        f"lib/part{number // 100}/module{number}.py": f"value = {number}\n" * 200 for number in range(10_000)
    }
    repo = scratch.repo(files=files)
    repo.git("gc", "-q")
    time.sleep(1)
    repo.git("status")  # as in any tree in use, the index is no longer as new as its files
    repo.tur("task", "claim", "MINE", "-t", "Work", "--target=lib/")
    names = list(files)[::997]

    def edit(number):
        with open(repo.path / names[number % len(names)], "a") as file:
            file.write(f"more = {number}\n")

    def hook(name, tool, **arguments):
        sent = {"session_id": "s-1", "cwd": str(repo.path), "tool_name": tool, "tool_input": arguments}
        return {"command": ["sh", "-c", f"git-tur hook run claude {name}; exit 0"], "stdin": json.dumps(sent)}

    def megabytes():
        return (
            sum(each.stat().st_blocks for each in (repo.path / ".git/tur-snapshots").rglob("*")) * 512 / 1e6
        )

    case = partial(Case, where=repo)
    after_edit = case(
        "the hook after an edit", before=edit, target=0.8, **hook("deliver", "Edit", file_path=names[0])
    )
    before, opened = megabytes(), Repo(repo.path, scratch.env)
    for number in range(1000):
        edit(number)
        storage.take(opened, "alice", "MINE", time.time())
    grown = megabytes() - before
    print(
        f"\n{len(storage.sightings(opened))} snapshots take {grown:.1f} MB; "
        f"at most 10: {verdict(after_edit, grown <= 10)}"
    )

    yield after_edit
    yield case(
        "the hook before an ordinary shell command", target=0.2, **hook("shell", "Bash", command="pytest -q")
    )
    yield case("the hook after it, with nothing changed", **hook("deliver", "Bash", command="pytest -q"))
    yield case(
        "the hook before `git reset --hard`", before=edit, **hook("shell", "Bash", command="git reset --hard")
    )
