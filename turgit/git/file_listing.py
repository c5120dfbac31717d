"""Lists a repository's files across branches and worktrees, so that every checkout gets the same answer."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from turgit import git
from turgit.git import Repo, path_patterns, working_tree
from turgit.git.branches import Branches


class Listing:
    """The files on the trunk, on the branches that are being worked on, and in any worktree unless ignored."""

    def __init__(self, repo: Repo, trunk: str | None, branches: Callable[[], Sequence[str]]) -> None:
        self._repo = repo
        self._trunk = trunk
        self._branches = branches
        self._read: dict[str, list[str]] = working_tree.cached(("listing", repo.common_dir), dict)

    def __call__(self, folder: str) -> list[str]:
        """Return the sorted files in a folder. A cached listing of a parent folder is reused."""
        prefix = f"{folder}/".lstrip("/")
        files = next((files for known, files in self._read.items() if prefix.startswith(known)), None)
        if files is None:
            # Unlike a set, this keeps git's order, which leaves the sort little to do.
            unique = dict.fromkeys(
                map(path_patterns.comparable, self._ask_git(path_patterns.pathspec(folder)))
            )
            files = self._read[prefix] = sorted(unique)
        return path_patterns.inside(files, folder)

    def likely_for(self, target: str) -> list[str]:
        """Return, sorted, all the files that a target covers, and perhaps some more."""

        def sift() -> list[str]:
            telltale = path_patterns.required_text(target)
            return [path for path in self(path_patterns.folder_of(target)) if telltale in path]

        return working_tree.cached(("likely", self._repo.common_dir, target), sift)

    def _ask_git(self, pathspec: str) -> list[str]:
        """Return the files that match a pathspec in all worktrees and relevant branches, with duplicates."""
        repo = self._repo
        found = []
        refs = working_tree.cached(("branches", repo.common_dir), lambda: Branches(repo, self._trunk))
        places = working_tree.cached(("checkouts", repo.common_dir), lambda: working_tree.checkouts(repo))
        places = [each for each in places if os.path.lexists(os.path.join(each.path, ".git"))]
        for place in places:
            command = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", pathspec)
            found += git.run(command, place.path, git.without_repository(repo.env)).fields()

        checked_out = {refs.local(each.branch) for each in places}
        tips = [tip for name in self._branches() for tip in (refs.local(name), refs.on_remote(name))]
        tips = [tip for tip in dict.fromkeys([*refs.trunk_tips, *tips]) if tip and tip not in checked_out]
        if refs.trunk_tips and refs.trunk_tips[0] in tips:
            found += repo.run(
                "ls-tree", "-r", "-z", "--name-only", "--full-tree", refs.trunk_tips[0]
            ).fields()
        if tips:
            revisions = "".join(f"{each}\n" for each in (*tips, *(f"^{tip}" for tip in refs.trunk_tips[:1])))
            flags = ("--stdin", "--format=", "--name-only", "--no-renames", "--no-show-signature", "-z")
            found += repo.run(
                "log", *flags, "--diff-filter=A", "--", pathspec, stdin=revisions.encode()
            ).fields()
        return found
