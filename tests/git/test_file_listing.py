"""The listing of files gives the same answer by each of its ways."""

import contextlib

import pytest

from turgit.git import Repo, file_listing, working_tree

TRACKED = ["a.md", "src/b.md", "src/b.md.py", "src2/c.md"]


@pytest.mark.parametrize("many_matches", [1, 2000])
@pytest.mark.parametrize("has_status", [False, True])
def test_tracked_and_new_files_are_found_and_ignored_ones_are_not(
    project, monkeypatch, many_matches, has_status
):
    monkeypatch.setattr(file_listing, "_MANY_MATCHES", many_matches)
    project.git("rm", "-rq", ".")
    project.commit(dict.fromkeys(TRACKED, "") | {".gitignore": "ignored.*\n"})
    project.write({"src/new/cafe\u0301.md": "", "src/ignored.md": ""})
    project.worktree("other").write({"src/theirs.md": ""})
    repo = Repo(project.path)
    with working_tree.prefetching_status(repo) if has_status else contextlib.nullcontext():
        listing = file_listing.Listing(repo, None, list)
        in_src = ["src/b.md", "src/b.md.py", "src/new/caf\u00e9.md", "src/theirs.md"]
        assert listing.likely_for("**/*.md") == ["a.md", *in_src, "src2/c.md"]
        assert listing.likely_for("src/*.md") == listing.likely_for("src/") == listing("src") == in_src
        assert listing.likely_for("**/*.rs") == []
        assert len(working_tree.uncommitted(repo)) == 1
