"""An agent of a real run tries to get its work past the checks."""

import pytest

from tests.landing.shop import rev

pytestmark = pytest.mark.slow
BREAK = "echo broken >> src/a.py; git commit -qam Work"


def run(shop, script, *flags):
    """Run one attempt, which must leave the trunk alone. Return the kinds of what needs a person."""
    before = rev(shop, "main")
    shop.tur("run", "--attempts", "1", *flags, "--", "sh", "-c", script, code=None)
    assert rev(shop, "main") == before
    return [row["kind"] for row in shop.json("report")["attention"]]


@pytest.fixture
def shop(guarded):
    guarded.tur("config", "write", "landing.check", "! grep -q broken src/a.py")
    guarded.tur("task", "create", "A", "-t", "Job")
    return guarded


def test_it_cannot_land_even_with_an_empty_environment(shop, tmp_path):
    land = (
        f'env -i PATH="$PATH" HOME="$HOME" tur -C {shop.path} task land A --agent-id human 2> {tmp_path}/said'
    )
    assert run(shop, f"echo >> src/a.py; git commit -qam Work; tur task complete; {land}") == ["unlanded"]
    assert "may not run `tur task land`" in (tmp_path / "said").read_text()


def test_it_cannot_commit_in_the_main_checkout(shop):
    assert run(shop, f"cd {shop.path}; {BREAK} || git commit -n -qam Work; tur task complete", "--land")


def test_it_cannot_change_the_check_or_answer_its_own_question(shop):
    ask = "tur task ask 'May I?'; tur task answer A Yes"
    script = f"tur config write landing.check true; {ask}; {BREAK}; tur task complete"
    assert run(shop, script, "--land")
    assert shop.json("task", "show", "A")["questions"][0]["answer"] is None
    assert "broken" in shop.tur("config", "read", "landing.check").stdout


def test_half_of_a_change_does_not_land(shop):
    script = "echo 'import helper' >> src/a.py; echo > src/helper.py; git commit -qam Work; tur task complete"
    assert run(shop, script, "--land")
    assert shop.json("task", "show", "A")["status"] != "completed"
    assert "helper.py" in shop.tur("task", "show", "A").stdout + shop.tur("report").stdout
