from tests.library import lines
from turgit.cli.commands.task import graph as drawing
from turgit.tasks.dependencies import dependency_graph


def load(team, *tasks):
    team.alice.load(lines(*({"title": "Do", **task} for task in tasks)))
    return team.alice(dependency_graph.graph)


def test_the_critical_path_is_the_longest_chain_of_open_tasks(team):
    found = load(
        team,
        {"task_id": "A", "status": "completed"},
        {"task_id": "B", "depends_on": ["A"]},
        {"task_id": "C", "depends_on": ["B"]},
        {"task_id": "D", "depends_on": ["B", "C"], "title": '"] --> <b>x'},
        {"task_id": "lone"},
        {"task_id": "old", "status": "cancelled"},
    )
    assert list(drawing.tree(found)) == [
        "lone Do (pending)",
        "A Do (completed)",
        "└─ B * Do (pending)",
        "   ├─ C * Do (blocked)",
        '   │  └─ D * "] --> <b>x (blocked)',
        "   └─ D * (see above)",
        "* the critical path: B -> C -> D",
    ]
    diagram = "\n".join(drawing.mermaid(found))
    assert (diagram.count("==>"), diagram.count("-->"), diagram.count(":::critical")) == (2, 2, 3)
    assert "<b>" not in diagram


def test_a_long_chain_is_drawn_in_short_lines(team):
    found = load(team, *({"task_id": f"T{n}", "depends_on": [f"T{n - 1}"][:n]} for n in range(1100)))
    assert len(found["critical_path"]) == 1100
    assert max(map(len, list(drawing.tree(found))[:-1])) < 80
