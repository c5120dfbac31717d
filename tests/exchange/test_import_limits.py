"""Input over a limit is refused with the limit's name, and nothing is stored. The benchmark times it."""

import sys

import pytest

from tests.exchange import costly
from tests.exchange.sources import plan, stored
from turgit.errors import LimitExceededError, ValidationError
from turgit.model import CONFIG_FILE
from turgit.store import codec, yaml_files


@pytest.mark.slow
@pytest.mark.parametrize("name", costly.OVER_A_LIMIT)
def test_an_import_over_a_limit_is_refused(project, name):
    words, make = costly.OVER_A_LIMIT[name]
    files = make()
    project.write(files)
    assert words in project.refused("LimitExceededError", "import", costly.path_of(files))["message"]


@pytest.mark.parametrize("name", costly.WITHIN_THE_LIMITS)
def test_the_same_shapes_within_the_limits_are_imported(project, name):
    files = costly.WITHIN_THE_LIMITS[name](20)
    project.write(files)
    assert project.json("import", costly.path_of(files))["created"]


def test_aliases_and_merge_keys_give_their_values(team):
    plan(team, "- &base {id: A-1, title: One, labels: [x, y]}\n- {<<: *base, id: A-2}\n", "plan.yaml")
    assert [task["labels"] for task in stored(team).values()] == [["x", "y"], ["x", "y"]]


def test_a_syntax_error_in_a_large_plan_names_its_line(team):
    with pytest.raises(ValidationError, match="line 7001: not valid YAML"):
        plan(team, "- title: Step\n" * 7000 + '- "open\n', "plan.yaml")


@pytest.mark.parametrize(
    "source",
    [
        costly.ALIASED_FIELDS,
        costly.nested_aliases("k{n}: &a{n} {{<<: [{inner}]}}", "k0: &a0 {x: 1}"),
        costly.many_fields(),
        "k: &a [*a, *a]",
        "k0: &a0 []\n" + "".join(f"k{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(70)),
        "k: " + "[" * 5000,
        # The C parser stops at this anchor's name, and the loader does not.
        "first: &a.b 1\n" + costly.ALIASED_FIELDS,
    ],
    ids=["aliases", "merge keys", "values", "a loop", "a chain", "brackets", "an odd anchor"],
)
def test_all_other_yaml_has_the_limits_too(source):
    with pytest.raises(LimitExceededError):
        codec.decode_file(CONFIG_FILE, source.encode())
    with pytest.raises(LimitExceededError):
        yaml_files.edited(source, CONFIG_FILE, {})


@pytest.mark.skipif(sys.platform == "win32", reason="the editor is cp")
def test_an_edited_task_and_a_persona_are_refused(project):
    project.write({"costly.yaml": costly.ALIASED_FIELDS})
    project.tur("task", "create", "A", "-t", "First")
    editor = dict.fromkeys(("EDITOR", "VISUAL"), "cp costly.yaml")
    assert (
        "20,000 values" in project.refused("LimitExceededError", "task", "edit", "A", env=editor)["message"]
    )
    assert "20,000 values" in project.run("tur-adm", "persona", "import", "costly.yaml", code=1).stderr
