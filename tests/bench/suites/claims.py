"""Among 100,000 files and 2,000 live claims, 10 of them globs over the whole tree, and at a tenth of that"""

import json
import time
from functools import partial

from tests.bench.goals import Watch, verdict
from tests.bench.measure import Case
from tests.bench.suites.core import start_with_work
from turgit import times


def _project(scratch, claims):
    """Each claim has a folder of 25 files. As many again are free."""
    files = {f"src/area{n // 2500}/part{n // 25}/module{n}.py": "" for n in range(50 * claims)}
    files |= {f"assets/file{n}.kind{n % 20}": "" for n in range(100)}
    repo = scratch.repo(f"project{claims}", files)
    time.sleep(1)
    repo.git("status")
    folders = list(dict.fromkeys(name.rpartition("/")[0] + "/" for name in files))
    targets = [*(f"**/*.kind{n}" for n in range(10, 20)), *folders[: claims - 10]]
    lease = {"claimed_at": times.stamp(time.time() - 60), "lease_ttl_minutes": 1440}
    held = [
        {
            "task_id": f"H{n}",
            "title": "Held",
            "status": "in_progress",
            "manifestation": {"agent_id": f"agent{n}", **lease},
            "target_files": [target],
        }
        for n, target in enumerate(targets)
    ]
    # These come after the files that the gates are given, since some of them get claimed.
    wanted = [*(f"**/*.kind{n}" for n in range(10)), *folders[2 * claims - 40 : 2 * claims]]
    repo.seed(
        [
            *held,
            *(
                {"task_id": f"P{n:02}", "title": "Pending", "target_files": [each]}
                for n, each in enumerate(wanted)
            ),
        ]
    )
    return repo, list(files)[25 * claims : 50 * claims]


def _history(repo, free, count):
    def commit(n):
        header = f"commit refs/heads/work\ncommitter A <a@example.invalid> {int(time.time())} +0000\ndata 0\n"
        return header + "from refs/heads/main\n" * (n == 0) + f"M 100644 inline {free[n]}\ndata 1\nx\n"

    repo.git("fast-import", "--quiet", stdin="".join(map(commit, range(count))))
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    return repo.git("rev-parse", "work").strip()


def _cases(scratch, claims):
    repo, free = _project(scratch, claims)
    is_full = claims == 2000

    def case(name, target, where=repo, **fields):
        return Case(
            f"{name}{'' if is_full else ', at a tenth'}",
            where,
            target=target if is_full else None,
            most_mb=200,
            **fields,
        )

    def gate(count, target):
        """In an index of its own, as `git commit -a` has."""
        index, blob = (
            f"GIT_INDEX_FILE={repo.path}/.git/index{count}",
            repo.git("hash-object", "-w", "--stdin", stdin="x").strip(),
        )
        repo.run("env", index, "git", "read-tree", "HEAD")
        repo.run(
            "env",
            index,
            "git",
            "update-index",
            "--index-info",
            stdin="".join(f"100644 {blob}\t{name}\n" for name in free[: count * claims // 2000]),
        )
        return case(
            f"the commit gate, {count:,} files",
            target,
            command=["env", index, "git-tur", "hook", "run", "pre-commit"],
        )

    release = partial(repo.tur, "task", "release")
    sent = json.dumps({"tool_name": "Edit", "tool_input": {"file_path": str(repo.path / free[0])}})
    pushed = f"refs/heads/work {_history(repo, free, claims)} refs/heads/work {'0' * 40}"
    place = start_with_work(repo, "carol", free[-1], "P49")
    time.sleep(1)
    place.git("status")  # as in any tree in use, the index is no longer as new as its files
    return [
        case(
            "`wake`, with a task on its own branch",
            3,
            where=place,
            command=["tur", "wake"],
            agent="carol",
            prints=f"Uncommitted (1): {free[-1]}",
        ),
        case("`task next`", 3, command=["tur", "task", "next"], prints="P00"),
        case(
            "`task claim`, of a glob",
            3,
            command=["tur", "task", "claim", "P01"],
            after=lambda n: release(),
            commits=1,
        ),
        case(
            "`task claim`, of a folder",
            3,
            command=["tur", "task", "claim", "P20"],
            after=lambda n: release(),
            commits=1,
        ),
        case("the edit gate", 0.6, command=["sh", "-c", f"echo '{sent}' | git-tur hook run claude edit"]),
        gate(2000, 3),
        gate(20_000, 10),
        case(
            "the push gate, 2,000 commits",
            15,
            command=["sh", "-c", f"echo {pushed} | git-tur hook run pre-push"],
        ),
        case("`verify`", 8, command=["tur", "verify"]),
    ]


def cases(scratch):
    watch = Watch(scratch)
    small, large = ([watch(each) for each in _cases(scratch, claims)] for claims in (200, 2000))

    def growth():
        for tenth, full in zip(small, large, strict=True):
            ratio = watch.seconds(full) / watch.seconds(tenth)
            yield (
                f"{full.name}: ten times as much takes {ratio:.1f} times as long; "
                f"at most 12: {verdict(full, ratio <= 12)}"
            )

    return watch.at_the_end([*small, *large], growth)
