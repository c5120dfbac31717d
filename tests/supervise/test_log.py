"""`tur log --task` also finds the operations that changed too many tasks to name them."""

from turgit.store import history


def import_plan(project, title, first):
    numbers = range(first, first + history.MAX_TRAILERS + 1)
    project.write({f"{title}.md": "".join(f"- [ ] T-{number} {title} {number}\n" for number in numbers)})
    project.tur("import", f"{title}.md")
    return project.tip()


def test_a_large_import_is_listed_only_for_the_tasks_that_it_changed(project):
    first = import_plan(project, "Parse", 1)
    second = import_plan(project, "Render", 101)
    project.tur("task", "update", "T-1", "-o", "Read the header too.")

    def commits(*flags):
        return [row["commit"] for row in project.json("log", "--task", *flags)]

    assert commits("t-1") == [project.tip(), first]
    assert commits("T-1", "-n", 1) == [project.tip()]
    assert commits("T-101") == [second]
    project.refused("TaskNotFoundError", "log", "--task", "T-99")
