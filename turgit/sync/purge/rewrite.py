"""Rewrites the state's history as if a text had never been written. It moves no ref."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from turgit import model
from turgit.errors import TurError, ValidationError
from turgit.git import Repo
from turgit.model import ROOT_FILES
from turgit.store import codec
from turgit.sync.purge import clues, commits, scrub
from turgit.sync.purge.clues import Clue
from turgit.sync.purge.commits import Change, Commit, Writer
from turgit.sync.purge.scrub import Scrubber

LONGER_HINT = "give more of the text, so that it matches only what must go"


class Rewriter:
    """Rewrites commits and caches the results, so that a second run handles only the new commits."""

    def __init__(self, repo: Repo, texts: Collection[str], is_strict: bool) -> None:
        """With `is_strict`, raise rather than make a document invalid. A clone that follows a purge can't."""
        self.repo = repo
        self.scrubber = Scrubber(texts)
        self._texts = frozenset(texts)
        self.is_strict = is_strict
        self._reset()

    def _reset(self) -> None:
        self.clues: list[Clue] = []
        self.commits = 0
        """The number of commits that added the text, or changed a file that held it."""
        self.files: set[str] = set()
        """The new paths of those files."""
        self._tips: list[str] = []
        self._new_ids: dict[str, str] = {}
        self._new_files: dict[Change, Change] = {}
        self._new_paths: dict[str, str] = {}
        self._old_paths: dict[str, str] = {}
        self._clued_forms: dict[str, frozenset[str]] = {}
        """For a commit, the forms of the text that have a clue in it or in an ancestor."""

    def rewrite(self, tip: str, dry_run: bool = False) -> str:
        """Rewrite the history of `tip` and return the new tip, which is `tip` if it never held the text."""
        if self._tips and not dry_run and not self.repo.is_ancestor(self._tips[-1], tip):
            self._reset()  # another purge came in between
        rows = [ids for _, ids in commits.listing(self.repo, tip, self._tips)]
        writer = Writer()
        for batch in commits.read(self.repo, rows):
            changes = (change for commit in batch for change in commit.changes if change.has_content)
            unseen = [change for change in dict.fromkeys(changes) if change not in self._new_files]
            contents = commits.contents(self.repo, unseen)
            for commit in batch:
                self._rewrite_commit(commit, contents, writer)
        self._tips.append(tip)
        if dry_run:
            return tip
        marks = writer.store(self.repo)
        self._new_ids = {old: marks.get(new, new) for old, new in self._new_ids.items()}
        return self._new_ids.get(tip, tip)

    def _rewrite_commit(self, commit: Commit, contents: Iterator[bytes], writer: Writer) -> None:
        """Queue a scrubbed copy of the commit, if the commit or one of its ancestors changes."""
        new_contents: dict[str, bytes] = {}
        changes = [self._rewrite_change(each, contents, new_contents) for each in commit.changes]
        copy = commit._replace(
            author=self._scrub_signature(commit.author),
            committer=self._scrub_signature(commit.committer),
            message=self.scrubber.text(commit.message),
            changes=changes,
        )
        clued = frozenset().union(*(self._clued_forms.get(parent, ()) for parent in commit.parents))
        if copy != commit:
            self.commits += 1
            if self.is_strict and not clued & self._texts:
                clued |= self._add_clues(commit, changes, clued)
        copy = copy._replace(parents=[self._new_ids.get(parent, parent) for parent in commit.parents])
        if copy != commit:
            self._new_ids[commit.id] = writer.add(copy, new_contents)
            self._clued_forms[commit.id] = clued

    def _scrub_signature(self, line: str) -> str:
        name, *date = line.rsplit(" ", 2)
        return " ".join([self.scrubber.text(name), *date])

    def _rewrite_change(
        self, change: Change, contents: Iterator[bytes], new_contents: dict[str, bytes]
    ) -> Change:
        """Return the scrubbed change, and add its blob to `new_contents` if that is new."""
        if not change.has_content:
            return change._replace(path=self._new_paths.get(change.path, change.path))
        if change not in self._new_files:
            old = next(contents)
            path, data = self.scrubber.file(change.path, old)
            new = change
            if (path, data) != (change.path, old):
                blob = self.repo.blob_id(data)
                new = Change(path, change.mode, blob)
                new_contents[blob] = data
                self._new_paths[change.path] = path
                self.files.add(path)
                if self.is_strict:
                    self._require_clean_and_valid(change.path, old, path, data)
            if self.is_strict:
                self._require_unique_path(change.path, path)
            self._new_files[change] = new
        return self._new_files[change]

    def _require_clean_and_valid(self, old_path: str, old: bytes, path: str, data: bytes) -> None:
        if self.scrubber.holds(scrub.strings(path, data)):
            raise ValidationError(f"{path} would hold the text even after the purge", LONGER_HINT)
        problem = _validation_error(path, data)
        if problem and not _validation_error(old_path, old):
            raise ValidationError(f"the purge would leave a document invalid: {problem}", LONGER_HINT)

    def _require_unique_path(self, old_path: str, path: str) -> None:
        """Raise if two files would get one path. Files that are named by their content may merge."""
        first = self._old_paths.setdefault(path.lower(), old_path.lower())
        if first != old_path.lower() and not scrub.is_named_by_content(path):
            raise ValidationError(
                f"the purge would give two documents one id: {path}", "give more or less of the text"
            )

    def _add_clues(self, commit: Commit, changes: list[Change], clued: frozenset[str]) -> set[str]:
        """Add clues by which any clone with this commit can find the text. Return the forms that they cover."""
        files = [n for n, (old, new) in enumerate(zip(commit.changes, changes, strict=True)) if old != new]
        found: dict[str, Clue] = {}
        for form, clue in clues.create(self.repo, commit, files, self.scrubber):
            if form in self._texts:
                found = {form: clue}
                break
            if form not in clued:
                found.setdefault(form, clue)
        self.clues += found.values()
        return set(found)


def _validation_error(path: str, data: bytes) -> str | None:
    try:
        if model.locate(path) or path in ROOT_FILES:
            codec.decode_path(path, data)
    except TurError as error:
        return error.message
    return None
