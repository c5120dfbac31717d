"""A task starts on top of a prerequisite that is still being checked. B needs A, and both change the file `f`."""

import pytest

from tests.runner.runs import FINISH, attempts, attention, plan, run

pytestmark = pytest.mark.slow
LINES = "one\ntwo\nthree\nfour\nfive\n"


def wait_for(condition):
    return f"for _ in $(seq 600); do {condition} && break; sleep 0.1; done"


@pytest.fixture
def chain(shop, tmp_path):
    """Return a function that runs the plan. A's first work is checked only once B's agent has started."""
    shop.commit({"f": LINES})
    plan(shop, "A --target f", "B --target f --depends-on A")
    b_has_started = wait_for(f"test -e {tmp_path}/B")
    shop.tur("config", "write", "landing.check", f"grep -q one f || {{ {b_has_started}; }}; ! grep -q bad f")

    def run_chain(a, b, a_again="false", b_again="false", code=0):
        script = (
            f'turn=$TUR_TASK_ID; test -e {tmp_path}/$turn && turn="$turn"2; git show main:f > {tmp_path}/$turn.trunk; '
            f"touch {tmp_path}/$turn; "
            f"case $turn in A) {a};; B) {b};; A2) {a_again};; B2) {b_again};; esac"
        )
        return run(shop, script, "--land", "--agents=2", code=code)

    return run_chain


def replace(old, new):
    return f'text=$(sed s/{old}/{new}/ f); echo "$text" > f'


def change(old, new):
    return f"{replace(old, new)}; {FINISH}"


A_IS_REFUSED = "tur message read --wait 60 | grep -q 'builds on A' || exit"


def test_a_task_starts_while_its_prerequisite_is_checked(shop, chain, tmp_path):
    assert chain(change("one", "a"), change("five", "b"))["landed"] == ["A", "B"]
    assert (shop.path / "f").read_text() == "a\ntwo\nthree\nfour\nb\n"
    assert (tmp_path / "B.trunk").read_text() == LINES


def test_work_on_a_faulty_prerequisite_lands_after_the_fix_and_needs_no_second_agent(shop, chain):
    outcome = chain(change("one", "bad"), f"{A_IS_REFUSED}; {change('five', 'b')}", change("bad", "a"))
    assert (outcome["landed"], outcome["failed"], outcome["waiting"]) == (["A", "B"], [], [])
    assert attempts(shop, "task_id", "counted") == [("A", True), ("B", False), ("A", False)]
    assert (shop.path / "f").read_text() == "a\ntwo\nthree\nfour\nb\n"


@pytest.mark.parametrize("commit", ["git commit -qam Fix", "git commit -qa --amend --no-edit"])
def test_a_conflict_with_the_prerequisites_fix_goes_back_to_an_agent_and_costs_no_attempt(
    shop, chain, commit
):
    fix = f"{replace('bad', 'a')}; {commit}; tur task complete"
    chain(change("one", "bad"), change("two", "b"), fix, f"git reset -q --hard main; {change('two', 'b')}")
    assert attempts(shop, "task_id", "counted") == [("A", True), ("B", False), ("A", False), ("B", False)]
    assert (shop.path / "f").read_text() == "a\nb\nthree\nfour\nfive\n"


def test_an_agent_that_fails_on_a_faulty_prerequisite_costs_no_attempt(shop, chain):
    gives_up = f"{A_IS_REFUSED}; tur task handover -n 'The tests fail.'"
    chain(change("one", "bad"), gives_up, change("bad", "a"), f"git merge -q main; {change('five', 'b')}")
    assert attempts(shop, "task_id", "counted") == [("A", True), ("B", False), ("A", False), ("B", False)]
    assert (shop.path / "f").read_text() == "a\ntwo\nthree\nfour\nb\n"


def test_a_task_that_waits_for_a_prerequisite_says_so_once(shop):
    shop.tur("config", "write", "landing.check", f"{wait_for('git show task/B:B.txt')}; test ! -e A.txt")
    plan(shop, "A --target A.txt", "B --target B.txt --depends-on A")
    agent = f'echo $TUR_AGENT_ID > "$TUR_TASK_ID.txt"; {FINISH}'
    said = shop.tur("run", "--land", "--agents=2", "--", "sh", "-c", agent, code=1).stderr
    assert said.count("B did not land") == 1


def test_a_prerequisite_that_is_never_fixed_stays_off_the_trunk_and_only_it_needs_a_person(shop, chain):
    outcome = chain(change("one", "bad"), change("five", "b"), change("two", "worse"), code=1)["details"]
    assert (outcome["landed"], outcome["failed"], outcome["waiting"]) == ([], ["A"], ["B"])
    assert attention(shop) == [("question", "A")]
    assert [(each["task_id"], each["waits_for"]) for each in shop.json("report")["waiting"]] == [("B", ["A"])]
    assert (shop.path / "f").read_text() == LINES
