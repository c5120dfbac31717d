import pytest

from turgit import errors
from turgit.tasks import items


@pytest.fixture
def edit(team):
    team.alice.start("T", work_items=["one", "two", "three"])

    def run(action, item=None, **given):
        task = team.alice(items.edit, action=action, item=item, **given)
        marks = {"pending": "", "in_progress": ">", "completed": "x"}
        assert all(each["done"] == (each["status"] == "completed") for each in task["work_items"])
        return " ".join(f"{each['id']}{marks[each['status']]}:{each['title']}" for each in task["work_items"])

    return run


def test_numbers_are_stable_and_never_reused(edit):
    assert edit("remove", 3) == "1:one 2:two"
    assert edit("add", text="four") == "1:one 2:two 4:four"
    assert edit("done", "two") == "1:one 2x:two 4:four"
    assert edit("replace", 2, text="deux") == "1:one 2x:deux 4:four"
    entries = ["deux", {"id": 1, "text": "un"}, {"id": 3, "content": "five", "status": "in-progress"}]
    assert edit("set", items=entries) == "2x:deux 1:un 5>:five"
    assert edit("set", items=[]) == ""
    assert edit("add", text="six") == "6:six"


def test_one_item_is_in_progress(edit):
    assert edit("start", 1) == "1>:one 2:two 3:three"
    assert edit("start", 2) == "1:one 2>:two 3:three"
    changes = [{"id": "3", "status": "in_progress"}, {"id": 1, "text": "uno", "status": "completed"}]
    assert edit("update", items=changes) == "1x:uno 2:two 3>:three"
    assert edit("start", 1) == "1>:uno 2:two 3:three"


def test_a_bad_edit_changes_nothing(team, edit):
    started = [{"id": n, "status": "in_progress"} for n in (1, 2)]
    for error, action, given in [
        (errors.KeyNotFoundError, "done", {"item": 9}),
        (errors.KeyNotFoundError, "update", {"items": [{"id": 1, "text": "fine"}, {"id": 9}]}),
        (errors.ValidationError, "update", {"items": [{"text": "no id"}]}),
        (errors.ValidationError, "update", {"items": [{"id": 1, "status": "maybe"}]}),
        (errors.ValidationError, "update", {"items": started}),
        (errors.ValidationError, "set", {"items": started}),
        (errors.ValidationError, "set", {"items": [7]}),
        (errors.ValidationError, "set", {"items": "text"}),
        (errors.ValidationError, "set", {"items": [{"text": ["list"]}]}),
        (errors.ValidationError, "add", {"text": " "}),
        (errors.LimitExceededError, "set", {"items": ["x"] * 1001}),
        (errors.VersionConflictError, "done", {"item": 1, "if_version": 7}),
        (errors.UsageError, "replace", {"item": 1}),
        (errors.UsageError, "shuffle", {"item": 1}),
    ]:
        team.refused(error, edit, action, **given)
    team.refused(errors.NotHolderError, team.bob, items.edit, action="done", item=1, task_id="T")
    edit("set", items=["x"] * 1000)
    team.refused(errors.LimitExceededError, edit, "add", text="one too many")
