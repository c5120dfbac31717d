"""The made-up backlog, as other trackers would have saved it."""

import json

_PRIORITIES = ("high", "high", "medium", "low", "low")


def number(task_id):
    return task_id.removeprefix("T-")


def as_lines(tasks):
    return "".join(json.dumps(task) + "\n" for task in tasks)


def as_beads(tasks):
    return as_lines(map(_issue, tasks))


def _issue(task):
    name, when = f"bd-{number(task['task_id'])}", task["created_at"].replace("Z", ".123456789-08:00")
    return {
        "id": name,
        "title": task["title"],
        "description": task["objective"],
        "acceptance_criteria": "\n".join(f"- {item['title']}" for item in task["work_items"]),
        "notes": "\n".join(task["context_breadcrumbs"]),
        "status": "open" if task["status"] == "pending" else "closed",
        "priority": task["priority"],
        "issue_type": "task",
        "labels": task["labels"],
        "created_at": when,
        "updated_at": when,
        "dependencies": [
            {"issue_id": name, "depends_on_id": f"bd-{number(other)}", "type": "blocks", "created_at": when}
            for other in task["depends_on"]
        ],
    }


def _boxes(task, indent=""):
    return [f"{indent}- [{'x' if item['done'] else ' '}] {item['title']}" for item in task["work_items"]]


def as_github(tasks):
    issues = [
        {
            "number": int(number(task["task_id"])),
            "title": task["title"],
            "body": "\n".join([task["objective"], "", *_boxes(task)]),
            "state": "OPEN" if task["status"] == "pending" else "CLOSED",
            "labels": [{"name": label} for label in task["labels"]],
            "createdAt": task["created_at"],
            "blockedBy": {"nodes": [{"number": int(number(other))} for other in task["depends_on"]]},
        }
        for task in tasks
    ]
    return json.dumps(issues)


def _plan_fields(task):
    fields = {"files": task["target_files"], "after": task["depends_on"], "labels": task["labels"]}
    return [f"{name}: {', '.join(values)}" for name, values in fields.items() if values]


def as_markdown_plan(tasks):
    lines = []
    for task in tasks:
        lines.append(f"- [{' ' if task['status'] == 'pending' else 'x'}] {task['task_id']} {task['title']}")
        lines += [
            f"  {task['objective']}",
            *(f"  - {each}" for each in _plan_fields(task)),
            *_boxes(task, "  "),
        ]
    return "\n".join(lines) + "\n"


def as_yaml_plan(tasks):
    lines = []
    for task in tasks:
        lines += [
            f"- id: {task['task_id']}",
            *(f"  {name}: {task[name]}" for name in ("title", "objective", "status")),
        ]
        lines += [f"  {each}" for each in _plan_fields(task)]
        lines += ["  items:", *(f"    - {item['title']}" for item in task["work_items"])]
    return "\n".join(lines) + "\n"


def tisket_id(number):
    return f"{number:04}-task-{number}"


def as_tisket(tasks):
    """Files by their path. None is closed, so that its list holds as many tasks as ours."""

    def name(task_id):
        return tisket_id(int(number(task_id)))

    def page(task):
        fields = {
            "title": task["title"],
            "status": "todo",
            "labels": task["labels"],
            "depends_on": [name(each) for each in task["depends_on"]],
            "created": task["created_at"],
            "updated": task["created_at"],
        }
        head = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
        return f"---\n{head}---\n\n{task['objective']}\n\n" + "\n".join(_boxes(task))

    return {f".tisket/default/{name(task['task_id'])}.md": page(task) for task in tasks}


def as_backlog(tasks):
    """Files by their path."""
    return {f"backlog/tasks/task-{number(task['task_id'])} - Task.md": _markdown(task) for task in tasks}


def _markdown(task):
    def listed(values):
        return "".join(f"\n  - {value}" for value in values) or " []"

    items = "\n".join(
        f"- [{'x' if item['done'] else ' '}] #{n} {item['title']}"
        for n, item in enumerate(task["work_items"], 1)
    )
    return f"""---
id: TASK-{number(task["task_id"])}
title: {task["title"]}
status: {"To Do" if task["status"] == "pending" else "Done"}
assignee: []
created_date: '{task["created_at"][:16].replace("T", " ")}'
labels:{listed(task["labels"])}
dependencies:{listed(f"TASK-{number(other)}" for other in task["depends_on"])}
priority: {_PRIORITIES[task["priority"]]}
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
{task["objective"]}
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
{items}
<!-- AC:END -->

## Implementation Notes

<!-- SECTION:NOTES:BEGIN -->
{" ".join(task["context_breadcrumbs"])}
<!-- SECTION:NOTES:END -->
"""
