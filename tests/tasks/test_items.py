from turgit.errors import KeyNotFoundError, ValidationError
from turgit.tasks import finish, items


def done(task):
    return [item["id"] for item in task["work_items"] if item["done"]]


def test_an_item_is_checked_by_number_or_by_part_of_its_title(team):
    team.alice.start("A", work_items=["Write the code", "Write the docs", "Write"])
    assert done(team.alice(items.check, item="2")) == [2]
    assert done(team.alice(items.check, item="CODE")) == [1, 2]
    assert done(team.alice(items.check, item="Write")) == [1, 2, 3]
    task = team.alice(items.check, item="2", done=False)
    assert [item["status"] for item in task["work_items"]] == ["completed", "pending", "completed"]
    team.refused(ValidationError, team.alice, items.check, item="Write the")
    for missing in ("0", "4", "-1", "", "tests", "9" * 5000):
        team.refused(KeyNotFoundError, team.alice, items.check, item=missing)


def test_added_items_get_the_next_numbers(team):
    team.alice.start("A", work_items=["one", "two"])
    task = team.alice.update(work_items=["two", "three"])
    assert [(item["id"], item["title"]) for item in task["work_items"]] == [
        (1, "one"),
        (2, "two"),
        (3, "three"),
    ]


def test_open_items_only_warn_at_completion(team):
    team.alice.start("A", work_items=["one"])
    task = team.alice(finish.complete)
    assert (task["status"], task["manifestation"]["agent_id"]) == ("completed", "alice")
    assert team.alice.warned("open item")
