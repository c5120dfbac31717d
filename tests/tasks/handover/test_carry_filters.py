"""A carried file travels as git would store it, or not at all."""

import shutil
import sys

import pytest

from tests.library import REF, Agent
from tests.planted import Planter, all_objects, key_lines
from tests.support import Project
from turgit import errors
from turgit.tasks.handover import handover, receive

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the filters are shell commands")
ROT13 = "tr A-Za-z N-ZA-Mn-za-m"
ATTRIBUTES = {".gitattributes": "*.enc filter=crypt\n"}


def set_filter(project, clean=ROT13, smudge=ROT13):
    project.git("config", "filter.crypt.clean", clean)
    project.git("config", "filter.crypt.smudge", smudge)


def hand_over(team):
    team.alice.start("T")
    return team.alice(handover.hand_over, with_changes=True)["handover"]["changes"]


def clone(team):
    """Another clone with the code and the state, and no filter set up."""
    path = team.project.path.parent / "clone"
    team.project.git("clone", "-q", "--no-local", team.project.path, path)
    other = Project(path)
    other.git("fetch", "-q", "origin", f"{REF}:{REF}")
    return other, Agent(team, "bob", path)


@pytest.fixture
def planter():
    return Planter(0)


@pytest.mark.parametrize("attributes_are_committed", [True, False])
def test_an_encrypted_file_travels_encrypted_and_arrives_plain(team, planter, attributes_are_committed):
    set_filter(team.project)
    (team.project.commit if attributes_are_committed else team.project.write)(ATTRIBUTES)
    content = f"{planter.password('file')}\n{planter.token('file')}\n"
    team.project.write({"db.enc": content})
    assert "db.enc" in hand_over(team)["taken"]
    other, bob = clone(team)
    set_filter(other)
    for _ in range(2):
        bob(receive.accept, apply=True)
        assert (other.path / "db.enc").read_text() == content
    other.git("add", "-A")
    assert not planter.found_in(all_objects(other))


@pytest.mark.parametrize("clean", [None, "false", "no-such-program"])
def test_a_file_stays_behind_if_its_filter_is_missing_or_fails(team, planter, clean):
    team.project.commit(ATTRIBUTES)
    if clean:
        set_filter(team.project, clean)
    team.project.write({"db.enc": planter.password("file"), "src/a.py": "edited"})
    changes = hand_over(team)
    assert (changes["taken"], changes["left"]) == (["src/a.py"], ["db.enc"])
    assert team.alice.warned("filter crypt", "db.enc")
    assert not planter.found_in(all_objects(clone(team)[0]))


@pytest.fixture
def carried(team):
    set_filter(team.project)
    team.project.commit(ATTRIBUTES)
    team.project.write({"db.enc": "plain", "src/a.py": "edited"})
    hand_over(team)
    return clone(team)


def test_a_locked_clone_gets_what_a_checkout_would_write(carried):
    other, bob = carried
    bob(receive.accept, apply=True)
    assert (other.path / "db.enc").read_text() == "cynva"


@pytest.mark.parametrize("problem", ["fails", "doesn't apply"])
def test_nothing_is_written_where_the_filter_fails_or_would_not_protect_the_file(carried, problem):
    other, bob = carried
    if problem == "fails":
        set_filter(other, smudge="false")
    else:
        set_filter(other)
        other.commit({".gitattributes": ""})
    with pytest.raises(errors.ValidationError, match=problem):
        bob(receive.accept, apply=True)
    assert other.git("status", "--porcelain").stdout == ""


def test_a_filter_that_loses_something_leaves_the_original_in_its_own_worktree(team):
    set_filter(team.project, clean="sed /output/d", smudge="cat")
    team.project.commit(ATTRIBUTES)
    team.project.write({"notebook.enc": "code\noutput\n"})
    hand_over(team)
    team.bob(receive.accept, apply=True)
    assert (team.project.path / "notebook.enc").read_text() == "code\noutput\n"


@pytest.mark.skipif(not shutil.which("git-crypt"), reason="needs git-crypt")
def test_git_crypt(team, planter, tmp_path):
    team.project.run("git-crypt", "init")
    team.project.run("git-crypt", "export-key", tmp_path / "key")
    team.project.commit({".gitattributes": "*.enc filter=git-crypt\n", "db.enc": planter.password("old")})
    content = planter.password("new")
    team.project.write({"db.enc": content})
    hand_over(team)
    other, bob = clone(team)
    other.run("git-crypt", "unlock", tmp_path / "key")
    bob(receive.accept, apply=True)
    assert (other.path / "db.enc").read_text() == content
    assert not planter.found_in(all_objects(other))


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_an_lfs_file_stays_behind_since_its_pointer_would_lead_nowhere(team):
    team.project.git("lfs", "install", "--local")
    team.project.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    team.project.write({"model.bin": bytes(11 * 2**20), "src/a.py": "edited"})
    changes = hand_over(team)
    assert (changes["taken"], changes["left"]) == (["src/a.py"], ["model.bin"])
    assert team.alice.warned("commit and push", "model.bin")


def test_a_new_key_between_committed_markers_is_refused(team):
    team.project.commit({"key.pem": "\n".join(key_lines(1))})
    team.alice.start("T")
    team.project.write({"key.pem": "\n".join(key_lines(2))})
    team.refused(errors.ValidationError, team.alice, handover.hand_over, with_changes=True)
    team.project.write({"key.pem": "\r\n".join(["# a test key", *key_lines(1)])})
    assert team.alice(handover.hand_over, with_changes=True)["handover"]["changes"]["taken"] == ["key.pem"]


@pytest.mark.parametrize(
    ("command", "exposed"),
    [
        ("mv db.enc db.txt && echo DEBUG=1 >> db.txt", "db.txt"),
        ("git mv db.enc db.txt && echo rewritten > db.txt", "db.txt"),
        ("echo '*.png binary' > .gitattributes && echo rewritten > db.enc", "db.enc"),
        ("echo > .gitattributes && echo rewritten > new.enc", "new.enc"),
        ("cp db.enc db.bak && echo rewritten > db.enc", "db.bak"),
        ("cat db.enc >> .gitattributes", ".gitattributes"),
    ],
)
def test_plaintext_that_has_left_its_filter_stays_behind(team, planter, command, exposed):
    set_filter(team.project)
    team.project.commit({**ATTRIBUTES, "db.enc": f"{planter.password('file')}\n"})
    team.project.write({"src/a.py": "an ordinary edit"})
    team.project.run("sh", "-c", command)
    changes = hand_over(team)
    assert exposed in changes["left"] and exposed not in changes["taken"] and "src/a.py" in changes["taken"]
    assert team.alice.warned(exposed, "filter crypt")


def test_a_token_in_a_new_files_name_is_refused(team, planter):
    token = planter.token("name")
    team.project.write({token: "text"})
    with pytest.raises(errors.ValidationError, match="the name of") as refusal:
        hand_over(team)
    assert token not in refusal.value.message and not planter.found_in(all_objects(team.project))
