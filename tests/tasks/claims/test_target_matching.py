"""A claim guards the file that was meant, wherever and however that was typed."""

import pytest

from tests.support import Project


def claim(project, agent, task_id, *targets, **options):
    flags = [f"--target={each}" for each in targets]
    return project.tur("task", "claim", task_id, "-t", "Work", *flags, agent=agent, **options)


def is_free(project, path, agent="bob"):
    return project.tur("guard", path, agent=agent, code=None).returncode == 0


@pytest.mark.parametrize(
    "move",
    ["git mv src/a.py src/c.py && git commit -qm Move", "git mv src/a.py src/c.py", "mv src/a.py src/c.py"],
)
def test_claim_and_evidence_follow_a_rename(shop, move):
    shop.tur("task", "claim", "T", "-t", "Work", "--target", "src/a.py", "--baseline", "true", agent="alice")
    shop.run("sh", "-c", move)
    shop.tur("task", "verify", agent="alice")
    assert not is_free(shop, "src/c.py")
    shop.write({"src/c.py": "broken\n"})
    assert "stale" in shop.refused("EvidenceError", "task", "complete", agent="alice")["message"]


def test_a_commit_and_a_handover_follow_a_rename_too(guarded):
    claim(guarded, "alice", "T", "src/")
    guarded.git("mv", "src/a.py", "a.py")
    guarded.git("commit", "-qm", "Move", agent="alice")
    assert not is_free(guarded, "a.py")
    guarded.git("mv", "a.py", "c.py")
    assert guarded.json("task", "handover", "--with-changes", agent="alice")["handover"]["changes"][
        "taken"
    ] == ["a.py", "c.py"]


@pytest.mark.parametrize(
    ("link", "behind", "typed"), [("lib", "src", "lib/"), ("CLAUDE.md", "src/a.py", "CLAUDE.md")]
)
def test_what_lies_behind_a_link_is_guarded(shop, link, behind, typed):
    (shop.path / link).symlink_to(behind)
    claim(shop, "alice", "T", typed)
    assert not is_free(shop, "src/a.py") and not is_free(shop, link)
    claim(shop, "bob", "B", "src/a.py", code=1)


@pytest.mark.parametrize("typed", ["src/{a,b}.py", "src/a.py,src/b.py", "src/a.py src/b.py", "src/[ab].py"])
def test_another_tools_spelling_gets_the_one_that_works(shop, typed):
    assert "--target src/a.py --target src/b.py" in claim(shop, "alice", "T", typed).stderr


def test_brackets_and_commas_in_real_names_are_plain(shop):
    shop.write({"app/[id]/page.tsx": "", "app/i/page.tsx": "", "a,b.csv": ""})
    assert claim(shop, "alice", "T", "app/[id]/page.tsx", "app/[slug]/new.tsx", "a,b.csv").stderr == ""
    assert not is_free(shop, "app/[id]/page.tsx") and is_free(shop, "app/i/page.tsx")


@pytest.mark.parametrize("place", ["../beside", ".claude/worktrees/inside"])
def test_a_path_in_another_worktree_is_the_file_that_it_means(shop, place):
    shop.git("worktree", "add", "-q", place)
    claim(shop, "alice", "T", shop.path / place / "src/a.py")
    claim(Project(shop.path / place), "alice", "T", shop.path / "README.md")
    assert shop.json("task", "show", "T")["target_files"] == ["src/a.py", "README.md"]


@pytest.fixture
def library(guarded, tmp_path):
    source = Project.create(tmp_path / "library")
    guarded.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", source.path, "vendor/lib")
    guarded.git("commit", "-qm", "Add the library")
    return Project(guarded.path / "vendor/lib")


def test_a_file_in_a_submodule_is_guarded_and_counts_for_evidence(guarded, library):
    said = guarded.tur(
        "task", "claim", "T", "-t", "Work", "--target=vendor/lib/src/a.py", "--baseline=true", agent="alice"
    )
    assert "submodule" in said.stderr
    guarded.tur("task", "verify", agent="alice")
    library.commit({"src/b.py": "free\n"})
    guarded.git("commit", "-qam", "Take it in", agent="bob")
    library.commit({"src/a.py": "hers\n"})
    assert (
        "vendor/lib/src/a.py is claimed"
        in guarded.git("commit", "-qam", "Take it in", agent="bob", code=1).stderr
    )
    guarded.refused("EvidenceError", "task", "complete", agent="alice")


def test_inside_a_submodule_the_state_is_the_projects(guarded, library):
    library.tur("note", "A finding.", agent="alice")
    claim(library, "alice", "T", "src/a.py")
    assert guarded.json("task", "show", "T")["target_files"] == ["vendor/lib/src/a.py"]
    assert "A finding." in guarded.tur("note", "read").stdout and library.tip() is None


def test_init_gives_a_submodule_a_state_of_its_own(guarded, library):
    library.tur("init")
    claim(library, "alice", "T", "src/a.py")
    assert library.json("task", "show", "T")["target_files"] == ["src/a.py"]
    assert guarded.json("task", "list") == []


@pytest.mark.parametrize(
    "where", ["sparse", "on her branch", "uncommitted in her worktree", "on a branch without a worktree"]
)
def test_overlap_is_the_same_in_every_checkout(shop, where):
    hers, his = shop.worktree("hers"), shop.worktree("his")
    name = "a.py" if where == "sparse" else "only.py"
    claim(hers, "alice", "T", f"**/{name}")
    if where == "sparse":
        for each in (shop, hers, his):
            each.git("sparse-checkout", "set", "docs")
    else:
        hers.write({"src/only.py": ""}) if "uncommitted" in where else hers.commit({"src/only.py": ""})
    if "without" in where:
        shop.git("worktree", "remove", hers.path)
    for place in (shop, his):
        assert f"src/{name} is claimed by alice" in claim(place, "bob", "B", "src/", code=1).stderr
        claim(place, "bob", "B", "docs/")


def test_a_new_file_where_two_claims_meet_is_the_older_ones_and_evicts_nobody(shop):
    shop.publish()
    claim(shop, "alice", "DOCS", "**/*.md")
    claim(shop, "bob", "CODE", "src/")
    shop.write({"src/NOTES.md": "new\n"})
    claim(shop, "bob", "CODE", "lib/")
    claim(shop, "alice", "DOCS")
    shop.tur("doctor", "--fix", code=None)
    shop.tur("verify")
    assert (
        is_free(shop, "src/NOTES.md", "alice")
        and not is_free(shop, "src/NOTES.md")
        and is_free(shop, "src/a.py")
    )
    assert shop.json("task", "handover", "--to", "carol", agent="bob")["handover"]["to"] == "carol"
    shop.tur("task", "accept", agent="carol")


@pytest.mark.parametrize("other", ["2", "parser"])
def test_a_word_of_a_branchs_name_never_overwrites_a_task(shop, other):
    shop.tur("task", "create", other, "-t", "Write the manual")
    shop.git("switch", "-qc", "bump-parser-1.2.3")
    assert shop.json("task", "claim", "-t", "Bump")["task_id"] == "bump-parser-1.2.3"
    assert (task := shop.json("task", "show", other))["title"] == "Write the manual" and task[
        "status"
    ] == "pending"


@pytest.mark.parametrize("command", [("complete", "A"), ("handover", "A"), ("check", "1", "--task", "A")])
@pytest.mark.parametrize("agent", ["alice", "carol"])
def test_forcing_one_task_leaves_another_alone(shop, command, agent):
    shop.tur(
        "task", "claim", "A", "-t", "Work", "-i", "Step", "--target=src/a.py", "--ttl=0.00001", agent="alice"
    )
    claim(shop, "bob", "B", "src/a.py")
    before = shop.json("task", "show", "B")
    shop.tur("task", *command, "--force", agent=agent)
    assert shop.json("task", "show", "B") == before


def test_reopening_a_prerequisite_tells_both(shop):
    claim(shop, "alice", "A")
    shop.tur("task", "complete", agent="alice")
    shop.tur("task", "claim", "B", "-t", "Work", "-d", "A", "--target=src/", agent="bob")
    assert "B, which bob holds" in shop.tur("task", "reopen", "A", agent="alice").stderr
    assert "guards no files" in shop.inbox("bob")[0]
