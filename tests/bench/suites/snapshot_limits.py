"""Snapshots over each limit, and at ten times the usual size"""

import json
import random
import time

from tests.bench.goals import Watch, verdict
from tests.bench.measure import Case
from turgit.git import Repo
from turgit.tasks.snapshots import limits, storage

MOST_SECONDS, MOST_MB, MOST_GROWTH = 3, 200, 12
_CHANCE = random.Random(0)


def _hook(repo, name, before, prints=""):
    """Return a case for the hook after a shell command. `before` makes the command's changes."""
    sent = {"session_id": "s", "cwd": str(repo.path), "tool_name": "Bash", "tool_input": {"command": "make"}}
    payload = repo.path.with_suffix(".json")
    payload.write_text(json.dumps(sent))
    command = ["sh", "-c", 'git-tur hook run claude deliver < "$0"', str(payload)]
    return Case(name, repo, command, before=before, prints=prints)


def _forget(repo):
    """Delete the snapshots, so that each round times a first hook and gets its message."""
    (repo.path / ".git/tur-snapshots/snapshots.db").unlink(missing_ok=True)


def _small_files(count):
    return {
        f"vendor/p{number // 50}/m{number}.js": f"export default {number}\n" * 20 for number in range(count)
    }


def _random_files(repo, count, size):
    for number in range(count):
        (repo.path / f"data{number}.bin").write_bytes(_CHANCE.randbytes(size))


def _first_hook(scratch, name, small=0, large=0, size=0, prints=""):
    repo = scratch.repo(f"first-{small}-{large}-{size}")
    repo.write(_small_files(small))
    _random_files(repo, large, size)
    return _hook(repo, name, lambda number: _forget(repo), prints)


def _take_many(repo, count, change):
    opened = Repo(repo.path, repo.env)
    for number in range(count):
        change(number)
        storage.take(opened, "alice", None, time.time(), report="none")


def _changing_file(scratch):
    repo = scratch.repo("changing")
    _take_many(repo, 10, lambda number: _random_files(repo, 1, 9_000_000))
    size = (repo.path / ".git/tur-snapshots/snapshots.db").stat().st_size
    case = _hook(repo, "a 9 MB file that keeps changing", lambda number: _random_files(repo, 1, 9_000_000))
    is_met = size < limits.FILE_HISTORY_BYTES
    print(f"\n10 snapshots of a 9 MB file take {size / 1e6:.0f} MB; at most 31: {verdict(case, is_met)}")
    return case


def _full_store(scratch):
    """Fill the store before each round, with files whose names differ, so that no other limit applies."""
    repo = scratch.repo("full")
    store = repo.path / ".git/tur-snapshots/snapshots.db"

    def replace_file(number):
        for old in repo.path.glob("*.bin"):
            old.unlink()
        (repo.path / f"{_CHANCE.random()}.bin").write_bytes(_CHANCE.randbytes(10_000_000))

    def fill(number):
        while not store.exists() or store.stat().st_size < limits.TOTAL_BYTES - 10_000_000:
            _take_many(repo, 1, replace_file)
        replace_file(number)

    return _hook(repo, "1 GiB of snapshots", fill, "the oldest were dropped")


def _long_branch(scratch):
    repo = scratch.repo("branch")
    repo.git("switch", "-qc", "topic")
    _random_files(repo, 5, 9_000_000)
    repo.git("add", ".")
    repo.git("commit", "-qm", "Add data")
    repo.write({"a": "new\n"})
    return _hook(repo, "45 MB of unpublished commits", lambda number: _forget(repo))


def _restore(scratch, count, files):
    repo = scratch.repo(f"restore-{count}-{files}")
    repo.write(_small_files(files))
    _take_many(repo, count, lambda number: repo.write({"a": f"{number}\n"}))
    command = ["tur", "snapshot", "restore", "--file", "a"]
    return Case(f"`restore --file`, {count} snapshots of {files:,} files", repo, command, prints="Restored")


def cases(scratch):
    watch = Watch(scratch)
    over = [
        _first_hook(scratch, "50,000 new files", small=50_000, prints="leave out vendor/"),
        _first_hook(scratch, "a 200 MB file", large=1, size=200_000_000, prints="leave out data0.bin"),
        _first_hook(scratch, "30 files of 9 MB", large=30, size=9_000_000, prints="the largest files"),
        _changing_file(scratch),
        _full_store(scratch),
        _long_branch(scratch),
    ]
    pairs = [
        [_first_hook(scratch, f"{count:,} new files", small=count) for count in (1000, 10_000)],
        [_first_hook(scratch, f"10 files of {mb:g} MB", large=10, size=int(mb * 1e6)) for mb in (0.9, 9)],
        [_restore(scratch, count, 5000) for count in (30, 300)],
    ]
    every = [watch(case) for case in (*over, *(case for pair in pairs for case in pair))]

    def lines():
        for case in over:
            is_met = watch.seconds(case) <= MOST_SECONDS and watch.mb(case) <= MOST_MB
            yield (
                f"{case.name}: {watch.seconds(case):.2f} s and {watch.mb(case):.0f} MB; "
                f"at most {MOST_SECONDS} s and {MOST_MB} MB: {verdict(case, is_met)}"
            )
        for usual, large in pairs:
            slower = watch.seconds(large) / watch.seconds(usual)
            larger = watch.mb(large) / (watch.mb(usual) or 1)
            yield (
                f"{large.name}: {slower:.1f} times the time and {larger:.1f} times the memory of a tenth of that; "
                f"at most {MOST_GROWTH}: {verdict(large, max(slower, larger) <= MOST_GROWTH)}"
            )

    return watch.at_the_end(every, lines)
