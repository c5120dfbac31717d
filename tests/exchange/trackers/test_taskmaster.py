import copy
import json

from tests.exchange.sources import TASKMASTER, TASKMASTER_FILE, TASKMASTER_TAGS, load, ready, said, stored


def test_tags_subtasks_and_links(team):
    assert load(team, TASKMASTER)["format"] == "taskmaster"
    tasks = {task["title"]: task for task in stored(team).values()}
    first, second = tasks["Größe"], tasks["Filter"]
    assert (first["task_id"], first["status"], first["priority"]) == ("master-1", "pending", 0)
    assert first["context_breadcrumbs"] == [
        "Details: One column more.",
        "Test strategy: Order shoes.",
        "Item 1, details: Left side.",
    ]
    assert [(item["id"], item["title"], item["status"]) for item in first["work_items"]] == [
        (1, "Cart", "completed"),
        (3, "Mail", "in_progress"),
        (2, "Invoice", "pending"),
    ]
    assert first["work_items"][0]["source"] == {"id": 1, "status": "done", "details": "Left side."}
    assert (first["source"]["complexity"], first["source"]["tag"]) == (3, "master")
    assert (second["status"], second["priority"], second["depends_on"]) == ("blocked", 3, ["master-1"])
    assert (tasks["Wallet"]["status"], tasks["Cheques"]["status"]) == ("completed", "cancelled")
    assert tasks["Cheques"]["depends_on"] == [tasks["Wallet"]["task_id"]]


def test_an_old_file_is_the_tag_master(team):
    load(team, {TASKMASTER_FILE: json.dumps(TASKMASTER_TAGS["master"])})
    assert sorted(stored(team)) == ["master-1", "master-2"]


def test_one_edit_updates_one_task(team):
    load(team, TASKMASTER)
    tags = copy.deepcopy(TASKMASTER_TAGS)
    tags["master"]["metadata"]["updated"] = "2026-04-01T09:30:00Z"
    tags["master"]["tasks"][0]["subtasks"].pop()
    report = load(team, {TASKMASTER_FILE: json.dumps(tags)})
    assert (report["updated"], len(team.alice.show("master-1")["work_items"])) == (1, 2)


def test_a_subtask_keeps_its_number_and_its_details_are_shown(team):
    subtasks = [
        {"id": 6, "title": "Cart", "details": "Left side.", "description": "Put it in the cart."},
        {"id": "23.9", "title": "Mail"},
        {"id": 6, "title": "Invoice"},
    ]
    report = load(
        team, {TASKMASTER_FILE: json.dumps({"tasks": [{"id": 23, "title": "T", "subtasks": subtasks}]})}
    )
    shown = team.project.tur("task", "show", "master-23").stdout
    assert all(
        each in shown for each in ("6. Cart", "9. Mail", "10. Invoice", "Left side.", "Put it in the cart.")
    )
    assert said(report, "subtask 6 is item 10")


def test_only_what_task_master_hands_out_is_ready(team):
    statuses = ("pending", "in-progress", "review", "deferred", "blocked", "done")
    tasks = [{"id": n, "title": "T", "status": each} for n, each in enumerate(statuses)]
    load(team, {TASKMASTER_FILE: json.dumps({"tasks": tasks})})
    assert ready(team) == ["master-0", "master-1"]
