import random
from functools import partial

import pytest

from turgit.errors import FileClaimedError, ValidationError
from turgit.git import path_patterns
from turgit.git.path_patterns import inside
from turgit.tasks import finish
from turgit.tasks.claims import guard


@pytest.mark.parametrize(
    ("pattern", "covered", "outside"),
    [
        ("src/a.py", ["src/a.py"], ["src/a.pyc", "x/src/a.py", "src/aXpy"]),
        ("src/", ["src/a.py", "src/x/y"], ["src2/a.py"]),
        ("src/*.py", ["src/a.py", "src/.hidden.py", "src/a\nb.py"], ["src/x/a.py", "a.py"]),
        ("src/?.py", ["src/a.py"], ["src/ab.py", "src/.py"]),
        ("**/*.md", ["a.md", "x/y/a.md"], ["a.mdx"]),
        ("src/**/t.py", ["src/t.py", "src/x/y/t.py"], ["t.py", "src/at.py"]),
        ("app/[id]/page.tsx", ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
        ("app/[id]/*.tsx", ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
        ("{a,b}+(c)*", ["{a,b}+(c).py"], ["a+(c).py"]),
        ("caf\u00e9/", ["cafe\u0301/x"], ["cafe/x"]),
        ("*a" * 30 + "b", ["a" * 40 + "b"], ["a" * 200]),
    ],
)
def test_what_a_target_covers(pattern, covered, outside):
    assert [path for path in covered + outside if path_patterns.covers(pattern, path)] == covered


@pytest.mark.parametrize(
    ("first", "second", "overlaps"),
    [
        ("src/", "src/new.py", True),
        ("src/*.py", "src/new.py", True),
        ("src/**", "src/new/*.py", True),
        ("src/a.*", "**/*.py", True),
        ("**/*.py", "src/", True),
        ("new/*.py", "new/*.py", True),
        ("src/a.py", "src/b.py", False),
        ("src/", "src2/", False),
        ("src/*.py", "src/*.md", False),
        ("**/*.md", "src/", False),
    ],
)
def test_overlap_is_the_same_both_ways(first, second, overlaps):
    for ours, theirs in ((first, second), (second, first)):
        assert (
            bool(path_patterns.overlap([ours], [theirs], lambda under: ["README.md", "src/a.py"])) == overlaps
        )


def test_the_shortcut_among_many_claims_finds_the_same_overlaps():
    chance = random.Random(1)

    def spell(*words):
        return "/".join(chance.choices(words, k=chance.randint(1, 3)))

    for _ in range(300):
        files = sorted({spell("a", "b", "ab", "x.py", "y.md") for _ in range(8)})
        ours, *others = (spell("a", "b", "ab", "x.py", "*", "**", "*.py", "a?") for _ in range(20))
        likely = [
            path
            for path in inside(files, path_patterns.folder_of(ours))
            if path_patterns.required_text(ours) in path
        ]
        kept = path_patterns.overlap_candidates([(each, None) for each in others], ours, likely)
        quick = {each: path_patterns.overlap([ours], [each], partial(inside, likely)) for each, _ in kept}
        assert [quick.get(each) for each in others] == [
            path_patterns.overlap([ours], [each], partial(inside, files)) for each in others
        ]


def test_a_file_has_one_holder(team):
    team.alice.start("A", target_files=["src/"])
    error = team.refused(FileClaimedError, team.bob.start, "B", target_files=["src/a.py"])
    assert "alice" in error.message and "src/a.py" in error.message
    team.bob.start("B")
    team.refused(FileClaimedError, team.bob.update, target_files=["**/*.py"])
    team.alice.start("A2", target_files=["src/b.py"])
    team.alice(finish.complete, task_id="A")
    assert team.bob.update(target_files=["src/a.py"])["target_files"] == ["src/a.py"]


def test_a_forced_claim_leaves_one_holder(team):
    team.alice.start("A", target_files=["src/"])
    team.bob.start("B", target_files=["src/a.py"], force=True)
    assert team.bob(guard.check_paths, ["src/a.py"])["conflicts"] == []
    team.refused(FileClaimedError, team.alice, guard.check_paths, ["src/a.py"])


def test_where_two_globs_meet_at_a_new_file_the_older_claim_owns_it(team):
    team.bob.start("Z", target_files=["**/*.md"], priority=4)
    team.alice.start("A", target_files=["src/*"], priority=0)
    team.bob.claim("Z")
    assert team.bob(guard.check_paths, ["src/new.md"])["conflicts"] == []
    team.refused(FileClaimedError, team.alice, guard.check_paths, ["src/new.md"])


def test_targets_are_stored_relative_to_the_root(team):
    typed = ["b.py", "../README.md", "./new/", "*.txt", str(team.project.path / "src/a.py"), "."]
    task = team.agent("alice", "src").start("A", target_files=typed)
    assert task["target_files"] == ["src/b.py", "README.md", "src/new/", "src/*.txt", "src/a.py", "src/"]
    team.refused(FileClaimedError, team.bob, guard.check_paths, ["src/b.py"])


@pytest.mark.parametrize("target", ["..", "../project2/x", "/etc/hosts", "src/../../x", "../*", "", "a\0b"])
def test_a_target_outside_the_repository_is_refused(team, target):
    team.refused(ValidationError, team.alice.start, "A", target_files=[target])
