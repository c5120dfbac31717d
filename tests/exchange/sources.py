"""Small trackers of each kind, as files by their path, and a way to import them."""

import contextlib
import json
import os
import sqlite3
from pathlib import Path

from tests.library import lines
from turgit.cli import import_formats
from turgit.exchange import importer
from turgit.exchange.export import export_state
from turgit.model.task import TASK
from turgit.tasks import queries

BEADS_FILE, TASKMASTER_FILE = ".beads/issues.jsonl", ".taskmaster/tasks/tasks.json"
PERSONA = "personas/00000000-0000-4000-8000-000000000001"
TOKEN = "ghp_" + "a1B2" * 9


def issue(issue_id, **fields):
    return {"id": issue_id, "title": f"Issue {issue_id}", "status": "open", **fields}


def needs(*others, kind="blocks"):
    return [{"depends_on_id": other, "type": kind} for other in others]


def beads(*issues):
    return {BEADS_FILE: lines(*issues)}


def markdown(body="", **fields):
    return "\n".join(["---", *(f"{name}: {value}" for name, value in fields.items()), "---", "", body, ""])


def memory(content, digest, kind="FACT", scope="INCARNATION", **fields):
    fields = {"timestamp": "'2026-03-14T09:30:00.000001'", "status": "active", **fields}
    return markdown(content, hash=digest, memory_type=kind, scope=scope, tags="[cli]", **fields)


BEADS = beads(
    issue(
        "sh-1",
        title="Größe im Warenkorb",
        description="Show the size.\n\nAlso in the mail.",
        design="One column more.",
        notes="Ask about inches.",
        acceptance_criteria="- [x] In the cart\n- [ ] In the mail",
        status="in_progress",
        priority=1,
        issue_type="feature",
        assignee="alice",
        labels=["cart", "mail"],
        created_at="2026-03-14T01:30:00.123456789-08:00",
        updated_at="2026-03-15T09:30:00Z",
        comments=[{"author": "bob", "text": "Shoes too.", "created_at": "2026-03-15T09:30:00Z"}],
    ),
    issue("sh-2", dependencies=needs("sh-1", "sh-3") + needs("sh-4", kind="parent_child")),
    issue("sh-3", status="closed", close_reason="Shipped", closed_at="2026-03-16T09:30:00Z"),
    issue("sh-4", status="deferred", dependencies=needs("sh-1", kind="related")),
    {"_type": "memory", "key": "units", "value": "Sizes are stored in millimetres."},
)

BACKLOG = {
    "backlog/config.yml": 'statuses: ["Ideas", "In Progress", "Live"]\ntask_prefix: "shop"\n',
    "backlog/tasks/shop-1 - Sizes.md": """---
id: SHOP-1
title: 'Größe: it''s in the cart'
status: in progress
assignee: @alice
created_date: '2026-03-14 09:30'
labels:
  - cart
dependencies: []
priority: high
ordinal: 1000
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
Show the size.

## Why
People ask.
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [x] #1 In the cart
- [ ] #2 In the mail
<!-- AC:END -->

## Implementation Plan

```
## not a heading
```

## Risks

Inches.
""",
    "backlog/tasks/shop-1.10 - Mail.md": markdown(
        id="SHOP-1.10",
        title="Mail",
        status="Ideas",
        dependencies='["task-1", "task-02"]',
        parent_task_id="task-1",
    ),
    "backlog/tasks/shop-2 - Live.md": markdown(id="SHOP-2", title="Live", status="Live"),
    "backlog/tasks/readme.md": "Tasks go here.\n",
}

TASKMASTER_TAGS = {
    "master": {
        "tasks": [
            {
                "id": 1,
                "title": "Größe",
                "description": "Show the size.",
                "details": "One column more.",
                "testStrategy": "Order shoes.",
                "status": "in-progress",
                "priority": "critical",
                "complexity": 3,
                "subtasks": [
                    {"id": 1, "title": "Cart", "status": "done", "details": "Left side."},
                    {"id": 1, "title": "Mail", "status": "in-progress"},
                    {"id": 2, "title": "Invoice", "status": "in-progress"},
                ],
            },
            {
                "id": "2",
                "title": "Filter",
                "status": "pending",
                "priority": "low",
                "dependencies": [1, "1.2"],
            },
        ],
        "metadata": {"created": "2026-03-14T09:30:00Z", "updated": "2026-03-15T09:30:00Z"},
    },
    "new checkout": {
        "tasks": [
            {"id": 1, "title": "Wallet", "status": "done"},
            {"id": 2, "title": "Cheques", "status": "cancelled", "dependencies": [1]},
        ]
    },
}
TASKMASTER = {TASKMASTER_FILE: json.dumps(TASKMASTER_TAGS, indent=2, ensure_ascii=False)}

TUR = {
    ".tur/state.yaml": f"active_persona_id: {PERSONA.partition('/')[2]}\n",
    f".tur/{PERSONA}/memories/active/a.md": memory(
        "Größe is in millimetres.\n---\nAlways.", "aa", confidence=0.8
    ),
    f".tur/{PERSONA}/memories/subsumed/b.md": memory("The cart is cached.", "bb", "INSIGHT"),
    f".tur/{PERSONA}/memories/archive/c.md": memory("The cart is slow.", "cc"),
    f".tur/{PERSONA}/sessions/s1.yaml": "notes:\n- timestamp: '2026-03-14T09:30:00'\n  content: Began.\n",
}
TUR_HOME = {
    f".tur/{PERSONA}/CONSTITUTION.md": markdown(
        "Be brief.", name="Careful", aleph="Ship.", principles="[Test]"
    ),
    f".tur/{PERSONA}/memories/active/d.md": memory("Prefers private tabs.", "dd", "PREFERENCE", "PERSONA"),
    f".tur/{PERSONA}/knowledge_graph.yaml": """nodes:
- {id: cache, type: Decision, content: Cache the cart., sources: [bb]}
- {id: speed, type: Constraint, content: Be quick., pinned: true, sources: []}
- {id: tabs, type: Fact, content: A private taste., sources: [dd]}
edges:
- {source: cache, target: speed, type: depends_on, confidence: 0.7}
- {source: cache, target: tabs, type: refines}
""",
}


PLAN = """# Shop

Why we do this is no task.

## Sizes
People ask for them.

- [ ] SIZE-1 Parse Größe
  Anything that we print can be read back.
  - files: src/size.py, tests/test_size.py
  - baseline: `pytest tests/test_size.py`
  - [ ] Decimal suffixes
  - [x] Plain bytes
- [ ] SIZE-2 Document it
  - after: SIZE-1
  - shared: CHANGELOG.md
"""

YAML_PLAN = """# The same plan.
- title: Sizes
  objective: People ask for them.
  tasks:
    - id: SIZE-1
      title: Parse Größe
      objective: Anything that we print can be read back.
      files: [src/size.py, tests/test_size.py]
      baseline: pytest tests/test_size.py
      items:
        - Decimal suffixes
        - {title: Plain bytes, done: yes}
    - id: SIZE-2
      title: Document it
      after: SIZE-1
      shared: CHANGELOG.md
"""

SPEC_KIT = """---
description: "Work for the cart"
---

# Tasks: Cart

## Format: `[ID] [P?] [Story] Description`
- **[P]**: may run beside its neighbours

<!--
- [ ] T900 Only a sample
-->

## Phase 1: Setup

- [X] T001 Lay out the folders per specs/001-cart/plan.md
- [ ] T002 Pin the input/output library in pyproject.toml

---

## Phase 2: User Story 1 - Fill the cart (Priority: P1)

**Goal**: A visitor can collect goods.

### Tests

- [ ] T003 [P] [US1] Cover adding in `tests/test_add.py`
- [ ] T004 [P] [US1] Cover removing in tests/test_remove.py.

### Implementation

- [ ] T005 [P] [US1] Model a line in src/line.py and src/price.py
- [ ] T006 [US1] Build the cart in src/cart.py (depends on T003-T005)

## Phase 3: User Story 2 - Pay (Priority: P2)

- [ ] T007 [US2] Take cards in src/pay/

## Phase 4: Polish

- [ ] T008 Run quickstart.md

## Example

```text
- [ ] T901 Only an example
```
"""

GITHUB_ISSUES = [
    {
        "id": "I_kwDO1",
        "number": 7,
        "title": "Größe in the cart",
        "body": "Show it.\r\n\r\n- [x] Cart\r\n- [ ] Mail\r\n\r\n```\r\n- [ ] a sample\r\n```",
        "state": "OPEN",
        "labels": [{"id": "LA_1", "name": "cart"}, {"id": "LA_2", "name": "P1"}],
        "comments": [{"author": {"login": "bob"}, "body": "Shoes too."}],
        "createdAt": "2026-03-14T09:30:00Z",
        "url": "https://example.invalid/shop/issues/7",
    },
    {"number": 8, "title": "Filter", "state": "OPEN", "blockedBy": {"nodes": [{"number": 7}]}},
    {"number": 9, "title": "Cheques", "state": "CLOSED", "stateReason": "NOT_PLANNED"},
    {"number": 10, "title": "Wallet", "state": "CLOSED", "closedAt": "2026-03-15T09:30:00Z"},
]


def tur_task(task_id, status, **fields):
    lease = {"agent_id": "bob", "claimed_at": "2026-03-14T09:30:00+00:00", "lease_ttl_minutes": 5_000_000}
    task = {
        "task_id": task_id,
        "title": f"Task {task_id}",
        "status": status,
        "manifestation": lease,
        **fields,
    }
    return f"task:{task_id}", json.dumps(task)


def session_db(path, board, signals=(), when="2026-03-14 09:30:00"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("CREATE TABLE session_state (key, value, updated_by, updated_at)")
        db.execute("CREATE TABLE signals (id, sender, recipient, type, content, vector_clock, timestamp)")
        db.execute("CREATE TABLE signal_reads AS SELECT 'read' AS signal_id, 'alice' AS agent_id")
        db.executemany("INSERT INTO session_state VALUES (?, ?, 'bob', ?)", [(*row, when) for row in board])
        db.executemany("INSERT INTO signals VALUES (?, ?, ?, ?, ?, ?, ?)", [(*row, when) for row in signals])


def save(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(folder)


def load(team, files=None, dry_run=False):
    """Save the files in the project, and import from its root."""
    return team.alice(importer.store, import_formats.read(save(team.project.path, files or {})), dry_run)


def plan(team, source, path="plan.md", prefix=None, **options):
    """Save a plan in the project, and import it."""
    file = os.path.join(save(team.project.path, {path: source}), path)
    return team.alice(importer.store, import_formats.read(file, prefix=prefix), **options)


def ready(team):
    return [task["task_id"] for task in team.alice(queries.list_tasks, ready=True)]


def stored(team, kind=TASK):
    docs = team.alice(export_state)
    return {kind.id_of(doc): doc for doc in docs if doc["$schema"] == kind.schema_url}


def column(docs, field):
    return {name: doc[field] for name, doc in docs.items()}


def said(report, *words):
    remarks = [f"{each['id']} {each['reason']}" for each in report["skipped"]] + report["warnings"]
    return any(all(word in remark for word in words) for remark in remarks)
