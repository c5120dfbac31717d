"""Recall also finds what agents wrote down as they worked, and a correction reaches every copy of a memory."""


def test_notes_handovers_and_closed_tasks_come_in_a_section_of_their_own(project):
    project.tur("task", "create", "OPEN", "-t", "Freeze the clock everywhere")
    project.tur("task", "claim", "DONE", "-t", "Fix expiry", "-o", "Tokens expire with frozen clocks.")
    project.tur("task", "complete")
    project.tur("task", "claim", "PASSED", "-t", "Rotate")
    note = project.json("note", "The clock fixture hides the bug.")["id"]
    project.tur("task", "handover", "-n", "Mind the clock in CI.")
    memory = project.json("learn", "Tests inject the clock.")["id"]

    assert [each["id"] for each in project.json("recall", "which clock?")] == [memory]
    first, *rest = project.json("recall", "which clock?", "--all")
    assert first["id"] == memory
    assert {(each["kind"], each["id"]) for each in rest} == {
        ("note", note),
        ("handover", "PASSED"),
        ("task", "DONE"),
    }
    assert "Mind the clock in CI." in project.tur("recall", "clock").stdout.partition("closed tasks:")[2]
    project.tur("task", "reopen", "DONE")
    assert project.json("recall", "expiring", "--all") == []


def test_a_restatement_is_named_and_superseded_with_the_memory(project):
    old = project.json("learn", "The API listens on port 8000.")["id"]
    assert f"restates memory {old}" in project.tur("learn", "the API listens on port 8000").stderr
    project.tur("learn", "The API listens on port 8000.", "--type", "fact")
    assert "restates" not in project.tur("learn", "The API listens on port 80.00 of the proxy.").stderr
    project.tur("learn", "The API listens on port 9000.", "--supersedes", old)
    assert "8000" not in project.tur("recall", "API port").stdout
    project.tur("verify", "--strict")
