"""Finds what a change does to the check files, and builds a commit in which that is undone."""

from __future__ import annotations

import os
import posixpath
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from turgit.git import Repo, merging
from turgit.landing.check_files import commands, manifests, test_code
from turgit.toolchains.files import Files

_TEST_NAME = (
    r"(.*/)?((test[_-][^/]*|[^/]*[_.-](tests?|spec|unittest)|tests?|[^/]*[a-z0-9](Tests?|Spec))"
    r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|cs|php|exs|swift|c|cc|cpp|sh|lua|dart)|[^/]*\.(bats|t))"
)
_TEST_FOLDERS = ("tests", "__tests__", "__snapshots__", "testdata")
_LIKELY_TEST_FOLDERS = ("test", "spec", "specs", "e2e", "testing", "t")
"""These may also hold a product, such as `django/test`, so they count only if they have a test file."""
_EXPECTED_OUTPUT = (
    r".*\.(snap|snapshot|ambr|golden|expected|approved\.\w+)|(.*/)?(expected|golden)([/_.-].*|)"
)
_CONFIGURATION = (
    r"(.*/)?(conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|(site|user)customize\.py"
    r"|(jest|vitest|playwright|cypress|ava|karma)[.-](config|conf|setup|workspace)\b[^/]*|setupTests\.\w+"
    r"|\.(mocharc|taprc|nycrc|c8rc|rspec)[^/]*|__mocks__/.*|phpunit\.xml[^/]*|nextest\.toml)"
    r"|(pytest|unittest)(\.py|/.*)"  # `python -m` would run these instead of the real runner
)
_MIXED_CONFIGURATION = {
    r"(.*/)?vite\.config\.\w+": r"\btest:",
    r"(.*/)?\.(npmrc|yarnrc(\.yml)?)": r"(?i)script-?shell|node-?options",
    r"(.*/)?\.cargo/config(\.toml)?": r"\brunner\b",
}
"""Files that configure the tests only if they have a certain setting."""
_MAY_START_DOCTESTS = ("*.ini", "*.cfg", "*.toml", "noxfile.py", "*test*.py", "test*/**/*.py")
_MAY_HAVE_DOCTESTS = r".*\.(pyx?|re?st|mdx?|markdown|txt|doctest)"
_HAS_TESTS = r"(?m)^\s*(async )?def test|\bmain\(|^TEST"
_CODE = r".*\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt)"
_REGULAR_FILE = "100"


class Role(Enum):
    """How a file takes part in a verdict."""

    TEST = auto()
    """A test, or a helper or data of the tests."""
    SCRIPT = auto()
    CONFIGURATION = auto()
    MANIFEST = auto()
    SOURCE = auto()
    """A source file that has tests inside it."""


class Change(NamedTuple):
    """One changed check file."""

    path: str
    role: Role
    is_new: bool
    may_weaken: bool
    """False if the change only adds tests."""
    restored: tuple[str, str]
    """The mode and blob with which the change to the checks is undone. The mode is zero if that removes the file."""
    removed_tests: Counter[str]
    added_tests: Counter[str]


class Diff(NamedTuple):
    """What a task, or several, changed."""

    paths: list[str]
    check_files: list[Change]

    @property
    def doubtful(self) -> list[Change]:
        """Return the changes after which the trunk's checks have to run."""
        return [each for each in self.check_files if each.may_weaken]


class CheckFiles:
    """Knows which files decide the verdicts of one batch."""

    def __init__(
        self, repo: Repo, trunk: str, tip: str, project_checks: Sequence[str], baselines: Sequence[str]
    ) -> None:
        self._repo = repo
        self._commits = (trunk, tip)
        self._commands = (project_checks, baselines)
        self._diffs: dict[tuple[str, str], Diff] = {}

    @cached_property
    def _files(self) -> Files:
        """Return the trunk's files, and those that the batch adds."""
        trunk, tip = (Files.of_commit(self._repo, commit) for commit in self._commits)
        return Files([*trunk.paths, *tip.paths], lambda path: (trunk if path in trunk else tip).data(path))

    @cached_property
    def _reach(self) -> commands.Reach:
        return commands.follow(self._files, *self._commands)

    @cached_property
    def _configuration(self) -> re.Pattern[str]:
        """Return a pattern for the paths that configure the tests, or a linter that a check runs."""
        linters = [tool.replace("tsc", "tsconfig") for tool in manifests.LINTERS if tool in self._reach.words]
        for_linters = [
            rf"(.*/)?\.?{name}(rc.*|ignore|\.?config\..*|\.(ini|toml|jsonc?))?" for name in linters
        ]
        return re.compile("|".join([_CONFIGURATION, *_MIXED_CONFIGURATION, *for_linters]))

    @cached_property
    def _folders_with_tests(self) -> set[str]:
        splits = (path.split("/") for path in self._files.matching(_TEST_NAME))
        return {"/".join(parts[:end]) for parts in splits for end in range(1, len(parts))}

    @cached_property
    def _runs_doctests(self) -> bool:
        """Return whether a check's command, a file of settings or a test's code mentions a runner of doctests."""
        if any("doctest" in word for word in self._reach.words):
            return True
        paths = (f":(top,glob)**/{name}" for name in _MAY_START_DOCTESTS)
        return self._repo.run("grep", "-qiE", "doctest|sybil", *self._commits, "--", *paths).ok

    def run_by(self, command: str) -> set[str]:
        """Return the scripts and manifests that one command runs."""
        reach = commands.follow(self._files, [command])
        return reach.scripts | reach.manifests

    def diff(self, before: str, after: str) -> Diff:
        """Return the files that differ between two commits, and what that does to the checks."""
        if (before, after) in self._diffs:
            return self._diffs[before, after]
        fields = self._repo.must("diff-tree", "-r", "-z", "--no-renames", before, after, "--").fields()
        changes = []
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            role = self._role(path)
            change = role and self._change(path, role, *facts[1:].split()[:4])
            if change:
                changes.append(change)
        return self._diffs.setdefault((before, after), Diff(fields[1::2], changes))

    def had_tests(self, changes: Sequence[Change], test_ids: Iterable[str]) -> bool:
        """Return whether the old versions of these files had all of these tests, going by their paths and names."""
        tests = [each for each in changes if each.role is Role.TEST and re.fullmatch(_CODE, each.path)]
        code = "\n".join(self._text(*each.restored) for each in tests)
        return all(name in code or any(each.path in name for each in tests) for name in test_ids)

    def _role(self, path: str) -> Role | None:
        """Return the part that a file may have in a verdict, going by its path."""
        *folders, name = path.split("/")
        if self._configuration.fullmatch(path):
            return Role.CONFIGURATION
        if path in self._reach.scripts:
            return Role.SCRIPT
        if name in manifests.NAMES:
            return Role.MANIFEST
        if self._is_in_test_folder(folders) or re.fullmatch(_EXPECTED_OUTPUT, path):
            return Role.TEST
        if re.fullmatch(_TEST_NAME, path) and not self._is_only_named_like_a_test(path):
            return Role.TEST
        if re.fullmatch(r".*\.rs|test.*\.txt", name):  # pytest runs such a text file without being told to
            return Role.SOURCE
        if re.fullmatch(_MAY_HAVE_DOCTESTS, name) and self._runs_doctests:
            return Role.SOURCE
        return None

    def _is_only_named_like_a_test(self, path: str) -> bool:
        """Return whether a file such as `test_results.py` is a module of the product."""
        may_be_module = re.fullmatch(r"(.*/)?test_[^/]*\.(py|c|cc|cpp)", path)
        return bool(may_be_module and not re.search(_HAS_TESTS, self._files.text(path)))

    def _may_replace_code(self, path: str, content: str) -> bool:
        """Return whether Python may import a new file among the tests before them, or instead of the product's."""
        name = posixpath.basename(path).removesuffix(".py")
        if name == "__init__":
            return bool(content.strip())
        if not path.endswith(".py") or re.fullmatch(_TEST_NAME, path):
            return False
        return self._files.matching(rf"(.*/)?{re.escape(name)}(\.py|/__init__\.py)") != [path]

    def _is_in_test_folder(self, folders: list[str]) -> bool:
        return folders[:1] == ["test"] or any(
            name in _TEST_FOLDERS
            or (name in _LIKELY_TEST_FOLDERS and "/".join(folders[: depth + 1]) in self._folders_with_tests)
            for depth, name in enumerate(folders)
        )

    def _change(
        self, path: str, role: Role, old_mode: str, mode: str, old_blob: str, blob: str
    ) -> Change | None:
        """Describe the change to a file. Return None if its content shows that the checks are not affected."""
        is_new, is_deleted = not int(old_mode), not int(mode)
        restored = (old_mode, old_blob)
        if role is Role.TEST and not re.fullmatch(
            _CODE, path
        ):  # data, which may be large and need not be read
            return Change(path, role, is_new, not is_new, restored, Counter(), Counter())
        old, new = self._text(old_mode, old_blob), self._text(mode, blob)
        may_weaken = True
        if role is Role.TEST:
            has_tests = old_mode == mode and test_code.declared(new)
            may_be_addition = not self._may_replace_code(path, new) if is_new else has_tests
            may_weaken = not (may_be_addition and test_code.only_adds_tests(path, old, new))
        elif role is Role.SCRIPT and is_new:
            may_weaken = False
        elif role is Role.CONFIGURATION:
            needed = [setting for name, setting in _MIXED_CONFIGURATION.items() if re.fullmatch(name, path)]
            if needed and not re.search(needed[0], old + new):
                return None
        elif role in (Role.MANIFEST, Role.SOURCE):
            content = self._with_old_checks(path, role, old, new)
            if content is None:
                return None
            if role is Role.SOURCE and is_deleted:
                restored = (mode, blob)
            elif content:
                written = self._repo.must("hash-object", "-w", "--stdin", stdin=os.fsencode(content))
                restored = (mode if new else old_mode, written.text)
        before, after = test_code.declared(old), test_code.declared(new)
        return Change(path, role, is_new, may_weaken, restored, before - after, after - before)

    def _with_old_checks(self, path: str, role: Role, old: str, new: str) -> str | None:
        """Return a manifest or a source file with only its checks put back, or None if those are unchanged."""
        if role is Role.SOURCE:
            content = test_code.with_old_embedded_tests(path, old, new)
            has_fewer = test_code.embedded(path, old) - test_code.embedded(path, new)
            skips_more = test_code.doctest_skips(new) > test_code.doctest_skips(old)
            return content if content != new or has_fewer or (old and skips_more) else None
        folder, name = posixpath.split(path)
        if not old and name in manifests.MAKEFILES:  # make reads only the first of these that it finds
            hides_another = any(posixpath.dirname(each) == folder for each in self._reach.manifests - {path})
            return "" if hides_another else None
        content = manifests.with_old_test_settings(name, old, new, self._reach.words)
        if content == new:
            return None
        return content if new else old

    def _text(self, mode: str, blob: str) -> str:
        return (
            os.fsdecode(self._repo.must("cat-file", "blob", blob).data)
            if mode.startswith(_REGULAR_FILE)
            else ""
        )


def undone(repo: Repo, trunk: str, commit: str, changes: Iterable[Change]) -> str:
    """Return a scratch commit on top of `commit`, in which these changes to the checks are undone."""
    entries = "".join(f"{' '.join(each.restored)}\t{each.path}\0" for each in changes)
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
        repo.must(*whole, "read-tree", commit, env=env)
        repo.must(*whole, "update-index", "-z", "--index-info", stdin=os.fsencode(entries), env=env)
        tree = repo.must(*whole, "write-tree", env=env).text
    # As a merge, it isn't taken for another clone's change to the dependencies, which would need --trust.
    return merging.scratch_commit(repo, tree, commit, trunk)
