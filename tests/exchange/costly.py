"""Inputs that are over a limit, and inputs that once took quadratic time. The benchmark uses them too."""

import json

from turgit.exchange import import_limits
from turgit.store import limits


def nested_aliases(template, first):
    levels = [template.format(n=n, inner=",".join([f"*a{n - 1}"] * 9)) for n in range(1, 12)]
    return "\n".join([first, *levels]) + "\n"


ALIASED_FIELDS = nested_aliases("k{n}: &a{n} [{inner}]", "k0: &a0 [x]")


def many_fields():
    return f"k: [{'x,' * limits.YAML_VALUES}]\n"


def backlog_task(fields, body=""):
    return {"backlog/tasks/task-1 - T.md": f"---\nid: task-1\ntitle: T\n{fields}\n---\n{body}"}


def _phase(number, count):
    return f"## Phase {number}\n" + "".join(f"- [ ] T{number}{n:04} [P] Step {n}\n" for n in range(count))


def _waiting_beads():
    lines = [{"id": "epic", "title": "Epic"}]
    for n in range(2200):
        link = {"depends_on_id": "epic", "type": "parent-child" if n % 2 else "waits-for"}
        lines.append({"id": f"a-{n}", "title": "T", "dependencies": [link]})
    return "\n".join(map(json.dumps, lines))


# For each input: the words of its refusal, and a function that returns its file.
OVER_A_LIMIT = {
    "nested aliases": (
        "500,000 values",
        lambda: {"plan.yaml": nested_aliases("- &a{n} {{title: t, tasks: [{inner}]}}", "- &a0 {title: t}")},
    ),
    "a list under many aliases": (
        "500,000 values",
        lambda: {
            "plan.yaml": f"- {{title: a, items: &i [{'x,' * 900}]}}\n" + "- {title: b, items: *i}\n" * 30_000
        },
    ),
    "a text under many aliases": (
        "16 MiB of text",
        lambda: {
            "plan.yaml": f"- {{title: a, notes: &i {'x' * 60_000}}}\n" + "- {title: b, notes: *i}\n" * 20_000
        },
    ),
    "a YAML plan's values": (
        "500,000 values",
        lambda: {"plan.yaml": f"- title: a\n  items: [{'x,' * limits.YAML_VALUES_OF_IMPORT}]\n"},
    ),
    "a YAML plan's tasks": ("20,000 tasks", lambda: {"plan.yaml": "- Step\n" * 101_000}),
    "aliases in front matter": ("20,000 values", lambda: backlog_task(ALIASED_FIELDS.replace("a", "-"))),
    "front matter's values": ("20,000 values", lambda: backlog_task(many_fields())),
    "a Markdown plan's tasks": ("20,000 tasks", lambda: {"plan.md": "- [ ] Step\n" * 101_000}),
    "Markdown's lines": ("200,000 lines", lambda: {"plan.md": "- [ ] Step\n" + "\n" * 1_000_000}),
    "Markdown's marks": ("200,000 list bullets", lambda: {"plan.md": f"{'> ' * 50}x\n\n" * 5000}),
    "implied links": ("1,000,000 links", lambda: {"plan.md": _phase(1, 1100) + _phase(2, 1100)}),
    "inherited links": (
        "1,000,000 links",
        lambda: {
            "plan.yaml": "- {id: T-0, title: t}\n"
            + "".join(f"- {{id: T-{n + 1}, title: t, parent: T-{n}}}\n" for n in range(1500))
        },
    ),
    "links in Beads": ("1,000,000 links", lambda: {".beads/issues.jsonl": _waiting_beads()}),
    "records": (
        "500,000 records",
        lambda: {"state.jsonl": '{"title": "t"}\n' * (import_limits.MAX_RECORDS + 100)},
    ),
    "JSON's brackets": (
        "10,000,000 opening brackets",
        lambda: {"state.jsonl": f'{{"title": "t", "x": [{"{}," * import_limits.MAX_JSON_BRACKETS} 1]}}'},
    ),
}


def _kit_with_a_forward_link(count):
    steps = "".join(f"- [ ] T{n:05} Step {n}\n" for n in range(1, count))
    return f"## Phase 1\n- [ ] T00000 [P] First (depends on T{count - 1:05})\n## Phase 2\n{steps}"


# For each input: a function that returns its file, for a number of tasks or of repeats.
WITHIN_THE_LIMITS = {
    "tasks that share a list by alias": lambda count: {
        "plan.yaml": "- {title: a, labels: &l [x, y, z]}\n"
        + "".join(f"- {{title: Step {n}, labels: *l}}\n" for n in range(count))
    },
    "tasks with one title": lambda count: {"plan.md": "- [ ] Write tests\n" * count},
    "spec-kit with a forward link": lambda count: {"plan.md": _kit_with_a_forward_link(count)},
    "one task's long list": lambda count: {"plan.md": "- [ ] Step\n" + "  - files: a.py\n" * 4 * count},
    "runs of spaces, backticks and comments": lambda count: {
        "plan.md": f"## Phase 1\n- [ ] T001 a{' ' * 50 * count}b {'`' * 50 * count} {'<!-- ' * 10 * count}\n"
    },
    "front matter's values": lambda count: backlog_task(f"k: [{'x,' * count}]"),
}


def path_of(files):
    """Return what to give `tur import`: the file, or the project's root for a tracker's folder."""
    (name,) = files
    return "." if "/" in name else name
