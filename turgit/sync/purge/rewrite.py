"""Makes the history that would have been, had a text never been written. It moves no ref."""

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
    """It remembers its work, so that a history which has grown meanwhile costs only its new commits."""

    def __init__(self, repo: Repo, texts: Collection[str], is_strict: bool) -> None:
        """A strict one refuses to spoil a document. One that follows a purge has no such choice."""
        self.repo = repo
        self.scrubber = Scrubber(texts)
        self._texts = frozenset(texts)
        self.is_strict = is_strict
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.clues: list[Clue] = []
        self.commits = 0
        """How many brought the text in, or changed a file that held it."""
        self.files: set[str] = set()
        """The new paths of those files."""
        self._tips: list[str] = []
        self._new_ids: dict[str, str] = {}
        self._new_files: dict[Change, Change] = {}
        self._new_paths: dict[str, str] = {}
        self._old_paths: dict[str, str] = {}
        self._hinted: dict[str, frozenset[str]] = {}
        """For a commit, the forms of the text that have a clue in it or in an ancestor."""

    def rewrite(self, tip: str, dry_run: bool = False) -> str:
        """The commit that takes the tip's place. That is the tip itself, if its history never held the text."""
        if self._tips and not dry_run and not self.repo.is_ancestor(self._tips[-1], tip):
            self._start_afresh()  # another purge came in between
        rows = [ids for _, ids in commits.listing(self.repo, tip, self._tips)]
        writer = Writer()
        for batch in commits.read(self.repo, rows):
            changes = (change for commit in batch for change in commit.changes if change.has_content)
            unseen = [change for change in dict.fromkeys(changes) if change not in self._new_files]
            contents = commits.contents(self.repo, unseen)
            for commit in batch:
                self._rewrite(commit, contents, writer)
        self._tips.append(tip)
        if dry_run:
            return tip
        marks = writer.store(self.repo)
        self._new_ids = {old: marks.get(new, new) for old, new in self._new_ids.items()}
        return self._new_ids.get(tip, tip)

    def _rewrite(self, commit: Commit, contents: Iterator[bytes], writer: Writer) -> None:
        new_contents: dict[str, bytes] = {}
        changes = [self._change(each, contents, new_contents) for each in commit.changes]
        copy = commit._replace(
            author=self._signature(commit.author),
            committer=self._signature(commit.committer),
            message=self.scrubber.text(commit.message),
            changes=changes,
        )
        hinted = frozenset().union(*(self._hinted.get(parent, ()) for parent in commit.parents))
        if copy != commit:
            self.commits += 1
            if self.is_strict and not hinted & self._texts:
                hinted |= self._leave_clues(commit, changes, hinted)
        copy = copy._replace(parents=[self._new_ids.get(parent, parent) for parent in commit.parents])
        if copy != commit:
            self._new_ids[commit.id], self._hinted[commit.id] = writer.add(copy, new_contents), hinted

    def _signature(self, line: str) -> str:
        name, *date = line.rsplit(" ", 2)
        return " ".join([self.scrubber.text(name), *date])

    def _change(self, change: Change, contents: Iterator[bytes], new_contents: dict[str, bytes]) -> Change:
        if not change.has_content:
            return change._replace(path=self._new_paths.get(change.path, change.path))
        if change not in self._new_files:
            old = next(contents)
            path, data = self.scrubber.file(change.path, old)
            new = change
            if (path, data) != (change.path, old):
                new = Change(path, change.mode, blob := self.repo.blob_id(data))
                new_contents[blob], self._new_paths[change.path] = data, path
                self.files.add(path)
                if self.is_strict:
                    self._require_sound(change.path, old, path, data)
            if self.is_strict:
                self._require_apart(change.path, path)
            self._new_files[change] = new
        return self._new_files[change]

    def _require_sound(self, old_path: str, old: bytes, path: str, data: bytes) -> None:
        if self.scrubber.holds(scrub.strings(path, data)):
            raise ValidationError(f"{path} would hold the text even after the purge", LONGER_HINT)
        if (problem := _problem(path, data)) and not _problem(old_path, old):
            raise ValidationError(f"the purge would leave a document invalid: {problem}", LONGER_HINT)

    def _require_apart(self, old_path: str, path: str) -> None:
        """Two memories or attachments that come to have the same content are rightly one."""
        first = self._old_paths.setdefault(path.lower(), old_path.lower())
        if first != old_path.lower() and not scrub.is_named_by_content(path):
            raise ValidationError(
                f"the purge would give two documents one id: {path}", "give more or less of the text"
            )

    def _leave_clues(self, commit: Commit, changes: list[Change], hinted: frozenset[str]) -> set[str]:
        """Every clone that has this commit must be able to find the text, or as much of it as is there."""
        files = [n for n, (old, new) in enumerate(zip(commit.changes, changes, strict=True)) if old != new]
        found: dict[str, Clue] = {}
        for form, clue in clues.leave(self.repo, commit, files, self.scrubber):
            if form in self._texts:
                found = {form: clue}
                break
            if form not in hinted:
                found.setdefault(form, clue)
        self.clues += found.values()
        return set(found)


def _problem(path: str, data: bytes) -> str | None:
    try:
        if model.locate(path) or path in ROOT_FILES:
            codec.decode_path(path, data)
    except TurError as error:
        return error.message
    return None
