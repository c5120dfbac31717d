"""What the tests of pull requests share."""

import tempfile
from pathlib import Path

import pytest

from tests.support import Project
from tests.sync.network import eventually

on_github = pytest.mark.parametrize("host", ["github"], indirect=True)
on_gitea = pytest.mark.parametrize("host", ["gitea"], indirect=True)


def pull_of(host, task_id):
    """The task's latest pull request."""
    return [each for each in host.pulls() if each["branch"] == f"task/{task_id}"][-1]


def remote_tip(clone, branch):
    return clone.git("ls-remote", "origin", f"refs/heads/{branch}").stdout.partition("\t")[0]


def settled_pull(host, clone, task_id):
    """The task's pull request, once the forge has noticed the latest push."""
    tip = remote_tip(clone, f"task/{task_id}")
    eventually(lambda: pull_of(host, task_id)["head"] == tip)
    return pull_of(host, task_id)


def merge(host, number, method="squash", delete_branch=False):
    eventually(lambda: host.try_merge(number, method, delete_branch))


def push_as_reviewer(host, branch, files, message="Suggestion"):
    """Commit to a branch from another clone, and return the commit."""
    other = Project(tempfile.mkdtemp(dir=Path.home()))
    other.git("clone", "-q", "-b", branch, host.url, ".")
    other.commit(files, message=message)
    other.git("push", "-q")
    return other.git("rev-parse", "HEAD").stdout.strip()


def subjects(clone, revisions):
    clone.git("fetch", "-q", "origin")
    return clone.git("log", "--format=%s", revisions).stdout.splitlines()


def worktrees(clone):
    return [line for line in clone.git("worktree", "list").stdout.splitlines()[1:] if "_landing" not in line]
