"""A task starts on top of a prerequisite that is still being checked. B needs A, and both change the file `f`."""

import re

import pytest

from tests.runner.runs import FINISH, attempts, attention, plan, program, run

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


SQUASH = "git reset -q --soft $(git merge-base main HEAD)"
WITH_JUNK = f"echo junk > junk; {change('one', 'bad')}"
REWRITE = f"git reset -q --hard main; {change('one', 'a')}"


def test_a_conflict_with_a_rewritten_prerequisite_has_one_instruction_which_works(shop, chain, tmp_path):
    merges = f"cat > {tmp_path}/prompt; git merge main; git checkout main -- f; {change('two', 'b')}"
    assert chain(WITH_JUNK, change("two", "b"), REWRITE, merges)["landed"] == ["A", "B"]
    assert set(re.findall(r"git (?:merge|rebase|push) [\w-]+", (tmp_path / "prompt").read_text())) == {
        "git merge main"
    }
    assert not any(counted for task_id, counted in attempts(shop, "task_id", "counted") if task_id == "B")
    assert (shop.path / "f").read_text() == "a\nb\nthree\nfour\nfive\n"
    assert shop.git("log", "main", "--", "junk").stdout == ""


def test_a_dependants_own_faults_use_up_its_attempts(shop, chain):
    again = "git merge -q --no-edit main; echo bad >> f; " + FINISH
    outcome = chain(WITH_JUNK, change("five", "bad"), REWRITE, again, code=1)["details"]
    assert (outcome["landed"], outcome["failed"]) == (["A"], ["B"])
    counted = [counted for task_id, counted in attempts(shop, "task_id", "counted") if task_id == "B"]
    assert len(counted) > 1 and counted == [False] + [True] * (len(counted) - 1)
    assert ("question", "B") in attention(shop)


def squashing_agent(folder):
    """Return an agent whose first version of A has junk, and that squashes what it was given into other tasks."""
    return (
        f"turn=$TUR_TASK_ID; test -e {folder}/$turn && turn=again; touch {folder}/$turn; "
        f"case $turn in A) echo junk > junk;; again) git reset -q --hard main;; *) {SQUASH};; esac; "
        f"echo $TUR_TASK_ID > $TUR_TASK_ID; {FINISH}"
    )


def files_as_landed(shop):
    flags = ("--reverse", "--format=", "--name-only", "--first-parent")
    return shop.git("log", *flags, "main", "--", "junk", *"ABCD").stdout.split()


def test_a_diamond_of_squashed_branches_lands_in_order_without_the_refused_version(shop, tmp_path):
    sides = [f"{each} --target {each} --depends-on A" for each in "BC"]
    plan(shop, "A --target A", *sides, "D --target D --depends-on B --depends-on C")
    have_started = wait_for(f"test -e {tmp_path}/B -a -e {tmp_path}/C")
    shop.tur("config", "write", "landing.check", f"if test -e junk; then {have_started}; false; fi")
    said = shop.tur("run", "--land", "--agents=3", "--", "sh", "-c", squashing_agent(tmp_path)).stderr
    assert not re.search("[BCD]:? (it )?did not land", said)
    assert files_as_landed(shop) in (list("ABCD"), list("ACBD")) and attention(shop) == []


def test_reviewed_work_from_a_run_without_landing_lands_without_the_rejected_version(shop, tmp_path):
    plan(shop, "A --target A", "B --target B --depends-on A")
    critic = program(tmp_path, "critic", 'tur task review "$TUR_TASK_ID" --approve')
    shop.tur("config", "write", "agents.critic", str(critic))
    run(shop, squashing_agent(tmp_path), "--review-with", "critic")
    shop.tur("task", "reopen", "A", "-n", "No junk.")
    shop.fails_to_land("B")
    assert run(shop, squashing_agent(tmp_path), "--review-with", "critic", "--land")["landed"] == ["A", "B"]
    assert files_as_landed(shop) == ["A", "B"]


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
    assert said.count("B waits for A to land") == 1 and "B did not land" not in said


def test_refused_work_of_an_earlier_run_is_not_queued_again_while_its_refusal_is_pending(shop, tmp_path):
    shop.done("run-1", "A", {"a": "a\n"})
    shop.done("run-2", "B", {"bad": "b\n"}, "--depends-on", "A")
    plan(shop, "C --target c --depends-on A --depends-on B")
    has_started = wait_for(f"test -e {tmp_path}/C")
    shop.tur("config", "write", "landing.check", f"if test -e bad; then {has_started}; false; fi")
    agent = f"touch {tmp_path}/C; tur message read --wait 60; echo c > c; {FINISH}"
    said = shop.tur("run", "--land", "--", "sh", "-c", agent).stderr
    assert "B did not land, and is fixed once C has ended" in said
    until_c_ended = shop.tur("log").stdout.partition("completes C")[2]
    assert until_c_ended.count("queues B") == 1


def test_a_prerequisite_that_is_never_fixed_stays_off_the_trunk_and_only_it_needs_a_person(shop, chain):
    outcome = chain(change("one", "bad"), change("five", "b"), change("two", "worse"), code=1)["details"]
    assert (outcome["landed"], outcome["failed"], outcome["waiting"]) == ([], ["A"], ["B"])
    assert attention(shop) == [("question", "A")]
    assert [(each["task_id"], each["waits_for"]) for each in shop.json("report")["waiting"]] == [("B", ["A"])]
    assert (shop.path / "f").read_text() == LINES

    shop.commit({"f": LINES.replace("five", "a person's")})  # B's next agent will be given this conflict
    assert [each["task_id"] for each in shop.json("report")["attention"]] == ["A"]
