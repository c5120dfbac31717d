"""`tur why` finds the task behind a file or a line, however its commits reached the trunk."""

import pytest

from tests.landing.shop import Shop, rev


@pytest.fixture
def shop(project):
    """Without git's hooks, so that only a landing writes trailers."""
    project.tur("init", "--no-hooks")
    return Shop(project.path)


def tasks(project, path, **options):
    return [row["task_id"] for row in project.json("why", path, **options)]


def add_line(shop, task_id, line, *flags):
    place = shop.begin("alice", task_id, *flags)
    place.finish({"src/a.py": (place.path / "src/a.py").read_text() + line + "\n"})
    return place


@pytest.mark.slow
@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_a_line_leads_to_its_task_its_reasons_and_its_checks(shop, method):
    shop.tur("config", "write", "landing.method", method)
    place = shop.begin("alice", "A", "-o", "Tokens must expire.", "--baseline", "grep -q ttl src/a.py")
    place.commit({"src/a.py": "a = 1\nttl = 600\n"}), place.commit({"src/b.py": "b = 5\n"})
    place.tur("note", "Ten minutes, as the provider does."), place.tur("task", "verify")
    place.tur("task", "complete", "-n", "Added a lifetime.")
    shop.tur("task", "land", "A")
    add_line(shop, "B", "retries = 3"), shop.tur("task", "land", "B")

    (row,) = shop.json("why", "src/a.py:2")
    assert (row["task_id"], row["title"], row["agent_id"]) == ("A", "Job A", "alice")
    assert (row["objective"], row["summary"]) == ("Tokens must expire.", "Added a lifetime.")
    assert row["commit"] == shop.git("blame", "-l", "-L2,2", "src/a.py").stdout.split()[0]
    assert [note["content"] for note in row["notes"]] == ["Ten minutes, as the provider does."]
    assert [(each["command"], each["passed"]) for each in row["checks"]] == [("grep -q ttl src/a.py", True)]
    assert tasks(shop, "a.py:3:7", cwd="src") == ["B"]
    assert tasks(shop, "src/a.py") == tasks(shop, "src") == ["B", "A"]
    assert "Ten minutes" in shop.tur("why", "src/a.py:2").stdout
    done = shop.tur("why", "src/a.py:1")
    assert done.stdout == "No task.\n" and "outside any task" in done.stderr


def test_a_persons_commit_that_a_task_merged_in_is_not_the_tasks(shop):
    place = shop.begin("alice", "A")
    shop.commit({"src/a.py": "a = 1\nby = 'a person'\n"})
    place.commit({"new.py": "x = 1\n"}), place.git("merge", "-q", "--no-edit", "main")
    place.finish({"src/a.py": "a = 1\nby = 'a person'\nown = 1\n"})
    shop.tur("task", "land", "A")
    assert (tasks(shop, "src/a.py:2"), tasks(shop, "src/a.py:3")) == ([], ["A"])


def test_renames_and_listed_reformatting_are_seen_through(shop):
    add_line(shop, "A", "name = 'a long enough value'"), shop.tur("task", "land", "A")
    shop.git("mv", "src/a.py", "src/nämed: 1.py"), shop.git("commit", "-qm", "Rename")
    shop.commit({"src/nämed: 1.py": 'a = 1\nname = "a long enough value"\n'})
    shop.commit({".git-blame-ignore-revs": rev(shop) + "\n"})
    assert (
        tasks(shop, "src/nämed: 1.py:2") == tasks(shop, "src/nämed: 1.py") == tasks(shop, "src/a.py") == ["A"]
    )


def test_a_line_that_a_revert_brought_back_leads_to_the_task_that_wrote_it(shop):
    add_line(shop, "A", "ttl = 600"), shop.tur("task", "land", "A")
    shop.git("revert", "--no-edit", "-m1", "HEAD")
    shop.commit({"src/a.py": "import os\nimport re\na = 1\n"})
    shop.git("revert", "--no-edit", "HEAD^")
    assert (tasks(shop, "src/a.py:3"), tasks(shop, "src/a.py:4")) == ([], ["A"])


@pytest.mark.slow
def test_another_clone_finds_a_squash_that_has_no_trailer(shop):
    shop.publish()
    other = shop.clone("other", "--no-hooks")
    add_line(shop, "A", "lifetime = 600\nretries = 3\nbackoff = 2")
    shop.git("merge", "-q", "--squash", "task/A"), shop.git("commit", "-qm", "Job A (#7)")
    shop.git("push", "-q", "origin", "main"), shop.tur("sync")
    other.git("pull", "-q")
    (row,) = other.json("why", "src/a.py:2")
    assert (row["task_id"], row["commit"], row["state"]) == ("A", rev(other), "landed")


@pytest.mark.slow
def test_a_clone_that_lacks_history_or_state_says_so_and_blames_no_other_task(shop, tmp_path):
    for task_id in "AB":
        add_line(shop, task_id, f"{task_id} = 1"), shop.tur("task", "land", task_id, "--squash")
    shop.git("clone", "-q", "--depth=1", shop.path.as_uri(), tmp_path / "shallow")
    shallow = Shop(tmp_path / "shallow")
    shallow.git("fetch", "-q", "origin", "refs/tur/state:refs/tur/state")
    done = shallow.tur("why", "src/a.py:2", "--json")
    assert done.stdout.strip() == "[]" and "git fetch --unshallow" in done.stderr
    shop.git("clone", "-q", shop.path, tmp_path / "plain")
    assert "lacks A; to fetch it: tur init" in Shop(tmp_path / "plain").tur("why", "src/a.py:2").stderr


def test_bad_paths_and_uncommitted_lines_name_the_cause(shop):
    shop.write({"src/a.py": "new = 0\na = 1\n", "draft.py": "x\n"})
    for path in ("src/a.py:1", "draft.py", "draft.py:1"):
        assert "not committed yet" in shop.tur("why", path).stderr
    assert "only 2 lines" in shop.refused("KeyNotFoundError", "why", "src/a.py:9")["message"]
    assert "no file nowhere.py" in shop.refused("KeyNotFoundError", "why", "nowhere.py")["message"]
    assert "from 1" in shop.tur("why", "src/a.py:0", code=2).stderr
    assert "inside the repository" in shop.tur("why", "../outside", code=2).stderr
