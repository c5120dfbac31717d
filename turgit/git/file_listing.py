"""Lists a repository's files across branches and worktrees, so that every checkout gets the same answer."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from turgit import git
from turgit.git import Repo, path_patterns, working_tree
from turgit.git.branches import Branches

_MANY_MATCHES = 2000  # from here on, splitting the whole listing is quicker than searching it


class Listing:
    """The files on the trunk, on the branches that are being worked on, and in any worktree unless ignored."""

    def __init__(self, repo: Repo, trunk: str | None, branches: Callable[[], Sequence[str]]) -> None:
        self._repo = repo
        self._trunk = trunk
        self._branches = branches
        # Each listing is one string, in which a NUL ends every path. Most searches never have to split it.
        self._texts: dict[str, str] = working_tree.cached(("listing", repo.common_dir), dict)
        self._sorted: dict[str, list[str]] = working_tree.cached(("sorted listing", repo.common_dir), dict)

    def __call__(self, folder: str) -> list[str]:
        """Return the sorted files in a folder."""
        prefix = self._read(folder)
        if prefix not in self._sorted:
            # Unlike a set, this keeps git's order, which leaves the sort little to do.
            self._sorted[prefix] = sorted(dict.fromkeys(self._texts[prefix].split("\0")[:-1]))
        return path_patterns.inside(self._sorted[prefix], folder)

    def likely_for(self, target: str) -> list[str]:
        """Return, sorted, all the files that a target covers, and perhaps some more."""

        def sift() -> list[str]:
            folder, telltale = path_patterns.folder_of(target), path_patterns.required_text(target)
            found = list(islice(_paths_with(self._texts[self._read(folder)], telltale), _MANY_MATCHES))
            if len(found) == _MANY_MATCHES:
                return [path for path in self(folder) if telltale in path]
            return path_patterns.inside(sorted(set(found)), folder)

        return working_tree.cached(("likely", self._repo.common_dir, target), sift)

    def _read(self, folder: str) -> str:
        """List a folder unless it or a parent folder has been listed, and return the key of that listing."""
        prefix = f"{folder}/".lstrip("/")
        for known in self._texts:
            if prefix.startswith(known):
                return known
        outputs = dict.fromkeys(self._ask_git(path_patterns.pathspec(folder)))  # worktrees often agree
        self._texts[prefix] = path_patterns.comparable(os.fsdecode(b"".join(outputs)))
        return prefix

    def _ask_git(self, pathspec: str) -> list[bytes]:
        """Return git's lists of the files that match a pathspec, in all worktrees and relevant branches."""
        repo = self._repo
        found = []
        refs = working_tree.cached(("branches", repo.common_dir), lambda: Branches(repo, self._trunk))
        places = working_tree.cached(("checkouts", repo.common_dir), lambda: working_tree.checkouts(repo))
        places = [each for each in places if os.path.lexists(os.path.join(each.path, ".git"))]
        # Where `git status` has looked for untracked files, or is looking, they need not be looked for again.
        searched = [each.path for each in places if pathspec == ":/" and working_tree.has_status(each.path)]
        for place in places:
            others = () if place.path in searched else ("--others", "--exclude-standard")
            command = ("ls-files", "-z", "--cached", *others, "--", pathspec)
            found.append(git.run(command, place.path, git.without_repository(repo.env)).data)
        for path in searched:
            found += [os.fsencode(f"{name}\0") for name in working_tree.untracked_in_status(path)]

        checked_out = {refs.local(each.branch) for each in places}
        tips = [tip for name in self._branches() for tip in (refs.local(name), refs.on_remote(name))]
        tips = [tip for tip in dict.fromkeys([*refs.trunk_tips, *tips]) if tip and tip not in checked_out]
        if refs.trunk_tips and refs.trunk_tips[0] in tips:
            found.append(
                repo.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", refs.trunk_tips[0]).data
            )
        if tips:
            revisions = "".join(f"{each}\n" for each in (*tips, *(f"^{tip}" for tip in refs.trunk_tips[:1])))
            flags = ("--stdin", "--format=", "--name-only", "--no-renames", "--no-show-signature", "-z")
            added = repo.run("log", *flags, "--diff-filter=A", "--", pathspec, stdin=revisions.encode())
            found += [os.fsencode(f"{name}\0") for name in added.fields()]
        return found


def _paths_with(listing: str, text: str) -> Iterator[str]:
    """Yield the paths that contain a text, from a listing in which a NUL ends every path."""
    position = listing.find(text)
    while 0 <= position < len(listing):
        end = listing.index("\0", position)
        yield listing[listing.rfind("\0", 0, position) + 1 : end]
        position = listing.find(text, end + 1)
