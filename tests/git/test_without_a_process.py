"""What is read from git's files agrees with git, and anything unusual is left to git."""

import shutil

import pytest

from turgit.git import Repo, ref_files, working_tree
from turgit.git.branches import Branches


def listed_by_git(project):
    shape = "--format=%(refname) %(objectname) %(symref)"
    listing = project.git("for-each-ref", shape, *ref_files.FOLDERS).stdout
    return [tuple(line.split(" ")) for line in listing.splitlines()]


def test_loose_packed_and_symbolic_branches_are_listed_as_git_does(project):
    repo = Repo(project.worktree("a/b").path)
    for name in ("heads/a-b", "heads/a.b", "heads/Z", "remotes/origin/main"):
        project.git("update-ref", f"refs/{name}", "HEAD")
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    project.git("tag", "-am", "One", "v1")
    assert ref_files.branches(repo) == listed_by_git(project)
    project.git("pack-refs", "--all")
    assert ref_files.branches(repo) == listed_by_git(project)
    project.commit({"later.txt": ""})
    project.git("branch", "-D", "Z")
    assert ref_files.branches(repo) == listed_by_git(project)
    assert len(listed_by_git(project)) == 6


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty", ""),
        ("zero", "0" * 40),
        ("dangling", "ref: refs/heads/gone"),
        ("main.lock", "{head}"),
        (".hidden", "{head}"),
        ("caf\u00e9", "{head}"),
    ],
)
def test_an_unusual_ref_is_left_to_git(project, name, content):
    repo = Repo(project.path)
    project.write({f".git/refs/heads/{name}": content.format(head=repo.head) + "\n"})
    assert ref_files.branches(repo) is None
    expected = [row[0].removeprefix("refs/heads/") for row in listed_by_git(project)]
    assert Branches(repo, None).local_names() == expected


def test_a_linked_worktree_opens_as_git_would_open_it(project, tmp_path):
    repo, other = Repo(project.path), project.worktree("other")
    assert vars(working_tree.open_worktree(repo, str(other.path))) == vars(Repo(other.path))
    assert working_tree.open_worktree(Repo(other.path), repo.worktree).git_dir == repo.git_dir
    project.git("init", "-q", tmp_path / "stranger")
    assert working_tree.open_worktree(repo, str(tmp_path / "stranger")) is None


@pytest.mark.parametrize("damage", ["pruned", "corrupt HEAD"])
def test_a_worktree_that_git_no_longer_knows_is_gone(project, damage):
    other = Repo(project.worktree("other").path)
    if damage == "pruned":
        shutil.rmtree(other.git_dir)
    else:
        project.write({f"{other.git_dir}/HEAD": "garbage\n"})
    assert working_tree.open_worktree(Repo(project.path), other.worktree) is None


def test_a_status_that_started_before_an_edit_is_dropped_with_the_cache(project):
    repo = Repo(project.path)
    with working_tree.caching():
        working_tree.start_status(repo, ["docs/"])
        assert not working_tree.has_status(repo.worktree)
        project.write({"docs/new.md": "", "elsewhere.md": ""})
        working_tree.clear_cache()
        working_tree.start_status(repo, ["docs/"])
        assert [each.path for each in working_tree.uncommitted(repo, ["docs/"])] == ["docs/new.md"]
        assert len(working_tree.uncommitted(repo)) == 2
