"""One request means the same, however it is typed and whichever front end it comes through."""

import json

import pytest

import turgit
from tests.hook_support import add_remote
from tests.support import Project


@pytest.fixture
def repo(project, monkeypatch):
    monkeypatch.setenv("TUR_AGENT_ID", "alice")
    project.tur("init", "--no-hooks")
    return project


@pytest.fixture
def tur(repo):
    return turgit.open(repo.path)


def subject(repo):
    return repo.git("log", "-1", "--format=%s", "tur/state").stdout.strip()


def test_short_flags_may_be_joined_and_have_their_value_attached(repo, tur):
    assert json.loads(repo.tur("task", "create", "A", "-jt", "Title").stdout)["title"] == "Title"
    repo.tur("task", "claim", "A", "-iTwo words")
    handed = json.loads(repo.tur("task", "handover", "-jn", "H").stdout)
    assert (handed["handover"]["note"], handed["work_items"][0]["title"]) == ("H", "Two words")
    assert repo.json("sleep", "-nlast words")["epilogue"].startswith("last words\n")
    assert json.loads(repo.tur("task", "create", "A", "-jt", "Again", code=1).stderr)["status"] == "error"


@pytest.mark.parametrize(
    "text", ["---", "- first step", "-j is the flag", "--> next", "-5 degrees", "-v breaks it"]
)
def test_text_that_only_begins_like_a_flag_is_text(repo, text):
    assert repo.json("note", text)["content"] == text
    assert repo.json("task", "create", "-t", text, "-i", text)["work_items"][0]["title"] == text


@pytest.mark.slow
@pytest.mark.parametrize("status", ["completed", "cancelled", "pending", "handover"])
def test_a_status_written_on_the_board_reaches_other_clones_at_once(repo, tmp_path, status):
    remote = add_remote(repo)
    repo.tur("sync")
    repo.tur("task", "claim", "B", "-t", "Work", "--target", "src/a.py")
    repo.tur("board", "write", "task:B", json.dumps({"status": status}))
    assert remote.tip() == repo.tip()
    repo.git("clone", "-q", remote.path, tmp_path / "other")
    other = Project(tmp_path / "other")
    other.tur("init", "--no-hooks", agent="bob")
    other.tur("task", "claim", "C", "-t", "Next", "--target", "src/a.py", agent="bob")


def test_blocked_cannot_be_written(repo):
    repo.tur("task", "claim", "B", "-t", "Work")
    error = repo.refused("InvalidTransitionError", "board", "write", "task:B", '{"status": "blocked"}')
    assert "depends on" in error["message"]


def test_the_tools_take_what_the_commands_take(repo, tur):
    assert tur.create_task(task_id="A", title="T", breadcrumbs=["A clue"], work_items=["One"])[
        "context_breadcrumbs"
    ] == ["A clue"]
    assert tur.claim_task(task_id="A", priority=0, labels=["auth"])["priority"] == 0
    bob = turgit.open(repo.path, "bob")
    with pytest.raises(turgit.errors.NotHolderError) as refused:
        bob.check_task_item(task_id="A", item=1)
    assert "force" in refused.value.hint
    assert bob.check_task_item(task_id="A", item=1, force=True)["work_items"][0]["done"]


def test_the_subject_is_what_the_caller_did_whatever_its_name(repo):
    assert subject(repo) == "init: the state is created"
    repo.tur("task", "claim", "A", "-t", "Work")
    repo.tur("task", "claim", "A", "--force", agent="the")
    assert subject(repo) == "task: the claims A"


def test_export_says_that_history_is_left_out(repo):
    said = repo.tur("export", "--help").stdout
    assert "history is not included" in said and "whole state" not in said


class TestAsTurDocumentsIt:
    def test_one_memory_as_json(self, repo):
        learned = repo.json("learn", '{"content": "Use tabs", "type": "preference"}')
        assert (learned["content"], learned["type"]) == ("Use tabs", "preference")
        assert repo.json("learn", "{braces} open a block")["content"] == "{braces} open a block"

    def test_the_tools_arguments(self, repo, tur):
        repo.tur("message", "send", "alice", "Hello", agent="bob")
        tur.ack_messages()
        assert (len(tur.read_messages(unread_only=True)), len(tur.read_messages(unread_only=False))) == (0, 1)
        for word in ("one", "two"):
            tur.learn(content=f"Tokens expire after {word} hours here")
        assert len(tur.recall(query="tokens", top_k=1)) == 1
        assert "> user: why?" in tur.sleep(note="Bye", log_content="user: why?")["delegation"]["prompt"]

    def test_the_flags(self, repo):
        session = repo.json("wake", "--include-stale", "--session-id", "any")["session_id"]
        repo.tur("message", "send", "alice", "Hello", "--session-id", session, agent="bob")
        assert len(repo.json("message", "read", "--unread-only", "--session-id", session)) == 1
        repo.tur("learn", "Of this project", "--force")
        repo.tur("learn", "Of every project", "--scope", "universal")
        for scope, content in (("incarnation", "Of this project"), ("universal", "Of every project")):
            assert [each["content"] for each in repo.json("diff", "--scope", scope)] == [content]
        repo.write(
            {f"chunks/{name}.json": json.dumps({"memories": [{"content": name}]}) for name in ("a", "b")}
        )
        slept = repo.json("sleep", "--session-id", session, "--commit", "chunks/*.json")
        assert [each["content"] for each in slept["memories"]] == ["a", "b"]
        assert "none/*.json" in repo.refused("ValidationError", "sleep", "--commit", "none/*.json")["message"]

    @pytest.mark.parametrize("relation", ["metaphor_for", "analogy_of"])
    def test_the_relations(self, tur, relation):
        nodes = [{"id": name, "type": "Concept", "content": f"A {name}"} for name in ("lease", "loan")]
        graph = {"nodes": nodes, "edges": [{"source": "loan", "target": "lease", "type": relation}]}
        assert tur.introspect(graph=graph)["edges"][0]["relation"] == relation
        assert f"loan {relation} lease" in [each.get("via") for each in tur.recall(query="loan", effort=5)]
