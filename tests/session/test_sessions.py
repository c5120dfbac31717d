"""sleep, status, notes and agents."""

from turgit.errors import TaskNotFoundError, ValidationError
from turgit.session import sleep, status, wake
from turgit.tasks import finish
from turgit.tasks.edit import write_note
from turgit.team import agents, notes


def contents(found):
    return [note["content"] for note in found]


def test_the_epilogue_is_made_of_this_sessions_notes_and_tasks(team):
    team.alice(wake.wake)
    team.alice.start("OLD-1")
    team.alice(write_note, content="yesterday")
    team.alice(finish.complete)
    team.alice(sleep.sleep)
    team.alice(wake.wake)
    team.alice.start("DONE-1")
    team.alice(finish.complete)
    team.alice.start("HELD-1")
    team.alice(write_note, content="today")
    team.bob(write_note, content="from bob")
    epilogue = team.alice(sleep.sleep, "last words")["epilogue"]
    assert all(part in epilogue for part in ("last words", "DONE-1", "HELD-1", "today"))
    assert not any(part in epilogue for part in ("OLD-1", "yesterday", "from bob"))
    assert team.alice.show()["manifestation"]["agent_id"] == "alice"


def test_sleep_needs_no_wake_and_may_be_repeated(team):
    team.alice(write_note, content="unprompted")
    slept = team.alice(sleep.sleep)
    tip = team.project.tip()
    assert "unprompted" in slept["epilogue"]
    assert team.alice(sleep.sleep)["epilogue"] == slept["epilogue"]
    assert team.project.tip() == tip


def test_notes_are_read_from_the_start_of_the_callers_session(team):
    team.bob(write_note, content="ancient")
    team.alice(wake.wake)
    team.alice(write_note, content="previous")
    team.alice(sleep.sleep)
    team.alice(wake.wake)
    team.bob(write_note, content="one")
    team.alice(write_note, content="two")
    assert contents(team.alice(notes.read)) == ["one", "two"]
    assert contents(team.alice(notes.read, limit=1)) == ["two"]
    assert contents(team.alice(notes.read, include_previous=True)) == ["previous", "one", "two"]
    assert contents(team.bob(notes.read)) == ["ancient", "previous", "one", "two"]


def test_notes_keep_their_order_when_the_clock_stands_still(team):
    written = [team.alice.ws.run(write_note, content=f"note {n}") for n in range(8)]
    assert contents(team.alice(notes.read)) == contents(written)


def test_a_note_belongs_to_the_callers_own_task(team):
    team.alice.start("A")
    note = team.alice(write_note, content="mine")
    assert note.keys() >= {"id", "timestamp", "sender", "content", "task_id"}
    assert (note["sender"], note["task_id"]) == ("alice", "A")
    assert team.bob(write_note, content="his")["task_id"] is None
    team.refused(TaskNotFoundError, team.bob, write_note, content="lost", task_id="Z")
    team.refused(ValidationError, team.bob, write_note, content=" \n")


def test_status_counts_notes_tasks_and_live_leases(team):
    session = team.alice(wake.wake)["session_id"]
    team.bob.start("B", ttl=1)
    team.alice.start("A")
    team.alice(write_note, content="first")
    team.alice(write_note, content="second")
    team.wait(2)
    found = team.alice(status.status)
    assert (found["session_id"], found["note_count"], found["latest_note"]) == (session, 2, "second")
    assert found["memory_count"] == 0 and found["persona_name"]
    assert [lease["task_id"] for lease in found["leases"]] == ["A"]


def test_agents_register_and_fall_silent(team):
    agent = team.alice(agents.register, harness="codex", capabilities=["python"])
    assert agent.keys() >= {"id", "harness", "status", "capabilities", "last_heartbeat"}
    me = team.agent("ALICE")(agents.whoami)
    assert (me["agent_id"], me["harness"], me["capabilities"]) == ("alice", "codex", ["python"])
    team.wait(61)
    team.bob(wake.wake)
    assert {each["id"] for each in team.bob(agents.list_agents)} == {"alice", "bob"}
    assert [each["id"] for each in team.bob(agents.list_agents, active_only=True)] == ["bob"]
    team.bob(sleep.sleep)
    assert team.bob(agents.whoami)["status"] == "idle"
