"""`tur run --review-with`, with shell scripts as the worker and the reviewer."""

import pytest

from tests.landing.shop import rev
from tests.runner.runs import (
    FINISH,
    WORK,
    attempts,
    attention,
    claude_limit,
    claude_result,
    plan,
    program,
    run,
)
from tests.sync.network import eventually

pytestmark = pytest.mark.slow

APPROVE = 'tur task review "$TUR_TASK_ID" --approve'
REJECT = 'tur task review "$TUR_TASK_ID" --reject -n'
REVIEWED = ("--review-with", "critic")


@pytest.fixture
def critic(shop, tmp_path):
    """Define the reviewer. Its script finds the number of its earlier reviews of the task in $n."""

    def define(script):
        keep = f'n=$(ls {tmp_path} | grep -c "^review-$TUR_TASK_ID"); cat > {tmp_path}/review-$TUR_TASK_ID-$n'
        shop.tur("config", "write", "agents.critic", str(program(tmp_path, "critic", f"{keep}\n{script}")))

    return define


def rows(shop):
    return {
        row["task_id"]: row["summary"] for row in shop.json("report")["attention"] if row["kind"] == "review"
    }


def listed(shop, task_id, *flags):
    """The task's row in `tur task list`."""
    lines = shop.tur("task", "list", *flags).stdout.splitlines()
    return next(line for line in lines if line.startswith(f"{task_id} "))


def test_rejected_work_is_redone_with_the_review_and_lands_before_its_dependant(shop, critic, tmp_path):
    (tmp_path / "plan.md").write_text(
        "# Fees\nNever round a fee.\n\n- [ ] A-1 Charge\n  - files: A-1.txt\n  - baseline: `test -f A-1.txt`\n"
        "- [ ] B-1 Refund\n  - files: B-1.txt\n  - after: A-1\n"
    )
    shop.tur("import", tmp_path / "plan.md")
    note = "Too short. " * 400 + "Add a line."
    critic(
        f"tur report --json > {tmp_path}/report; case $TUR_TASK_ID$n in A-10) {REJECT} '{note}';; *) {APPROVE};; esac"
    )
    worker = (
        f"cat > {tmp_path}/work-$TUR_TASK_ID; seq 9000 >> $TUR_TASK_ID.txt; git add -A; git commit -qm Work; "
        "tur task verify; tur task complete -n 'Counted up.'"
    )
    result = run(shop, worker, *REVIEWED, "--land", "--trust", "--attempts=1", "--agents=2")

    assert (result["landed"], result["waiting"]) == (["A-1", "B-1"], [])
    assert attempts(shop, "task_id", "role") == [
        (task_id, role) for task_id in ("A-1", "A-1", "B-1") for role in ("worker", "reviewer")
    ]
    assert note in (tmp_path / "work-A-1").read_text()
    prompt = (tmp_path / "review-A-1-1").read_text()
    for part in ("A-1: Charge", "Never round a fee.", "Counted up.", note, "s: test -f A-1.txt", "\n+1\n"):
        assert part in prompt
    assert len(prompt) < 50_000 and "tur task diff A-1 | tail" in prompt
    assert '"review"' not in (tmp_path / "report").read_text()  # nobody is called while a reviewer works
    assert rows(shop) == {} and shop.git("worktree", "list").stdout.count("_review") == 0


def test_a_reviewer_that_misbehaves_approves_nothing(shop, critic):
    plan(shop, "SILENT", "CRASHES", "EDITS", "MOVES", "STERN", "EMPTY", "NEXT -d SILENT", "LAST -d EMPTY")
    ungated = "git -c core.hooksPath=/dev/null"
    critic(f"""case $TUR_TASK_ID in
        SILENT|EMPTY) echo Looks fine.;;
        CRASHES) {APPROVE}; exit 3;;
        EDITS) echo better > EDITS.txt; {APPROVE};;
        MOVES) echo better > MOVES.txt; {ungated} commit -qam Better
            {ungated} update-ref refs/heads/task/MOVES HEAD; {APPROVE};;
        STERN) {REJECT} "Not yet $n.";;
    esac""")
    trunk = rev(shop, "main")
    worker = f'test $TUR_TASK_ID = EMPTY && exec tur task complete; echo $$ > "$TUR_TASK_ID.txt" && {FINISH}'
    result = run(shop, worker, *REVIEWED, "--land")

    assert (result["landed"], len(result["completed"]), len(result["waiting"])) == ([], 6, 8)
    causes = {
        "SILENT": "gave no verdict",
        "EMPTY": "gave no verdict",
        "CRASHES": "exited with 3",
        "EDITS": "changed the code",
        "MOVES": "its branch moved",
        "STERN": "rejected it: Not yet 1.",
    }
    found = rows(shop)
    assert found.keys() == causes.keys() and all(causes[name] in found[name] for name in causes), found
    assert shop.git("show", "task/EDITS:EDITS.txt").stdout != "better\n"
    shop.tur("task", "land", "--all", code=None)
    assert rev(shop, "main") == trunk


def test_work_that_a_killed_run_was_reviewing_lands_only_after_a_review(shop, critic, tmp_path):
    plan(shop, "A", "B -d A")
    critic(
        f"{APPROVE} > {tmp_path}/said 2>&1; test $TUR_TASK_ID$n != A0 || {{ touch {tmp_path}/approved; sleep 600; }}"
    )
    runner = shop.start("tur", "run", *REVIEWED, "--land", "--", "sh", "-c", WORK)
    try:
        eventually((tmp_path / "approved").exists)
        assert rows(shop) == {}  # no person is needed while the run reviews
    finally:
        runner.kill(), runner.wait()

    said = (tmp_path / "said").read_text()
    assert said.startswith("Approved: A ") and "Stop now" in said and "warning" not in said
    assert "tur run --review-with" in rows(shop)["A"]
    assert run(shop, WORK, "--land")["landed"] == []
    assert run(shop, WORK, *REVIEWED, "--land")["landed"] == ["A", "B"]
    assert shop.git("worktree", "list").stdout.count("_review") == 0


def test_failing_work_costs_no_review_and_a_protected_file_goes_to_a_person(shop, critic, tmp_path):
    plan(shop, "A")
    shop.tur("config", "write", "landing.check", "test ! -e bad")
    critic(APPROVE)
    worker = f"if test -e bad; then rm bad; echo '{{}}' > .mcp.json; else touch bad; fi; {FINISH}"
    result = run(shop, worker, *REVIEWED)

    assert (result["completed"], result["waiting"]) == (["A"], ["A"])
    assert attempts(shop, "role", "outcome") == [
        ("worker", "failed"),
        ("worker", "completed"),
        ("reviewer", "completed"),
    ]
    assert "protected (needs an approval)" in (tmp_path / "review-A-0").read_text()
    assert ".mcp.json" in rows(shop)["A"]
    shop.fails_to_land("A")


def test_a_reviewers_limit_is_waited_out_and_its_cost_counts(shop, tmp_path):
    plan(shop, "A", "B")
    limit = f"({claude_limit(1)}); {claude_result(0, is_error=True, result='Usage limit reached')}; exit 1"
    script = f"""test $TUR_ROLE = worker && {{ {WORK}; {claude_result(0.25)}; exit; }}
        test -e {tmp_path}/limited || {{ touch {tmp_path}/limited; {limit}; }}
        {APPROVE}; {claude_result(0.75)}"""
    shop.tur("config", "write", "agents.critic", f"{program(tmp_path, 'claude', script)} -p")
    result = run(shop, None, "--with=critic", *REVIEWED, "--max-tasks=1", "--budget=5")

    assert (result["completed"], result["waiting"]) == (["A"], ["B"])
    assert attempts(shop, "role", "outcome")[1:] == [("reviewer", "limited"), ("reviewer", "completed")]
    assert shop.json("report")["runs"][0]["cost_usd"] == 1
    assert shop.landing("A")["review"]["verdict"] == "approved"


def test_a_plan_without_order_has_no_ready_task_while_its_first_waits_for_an_approval(shop):
    shop.write({"plan.md": "- [ ] P-1 First\n- [ ] P-2 Second\n- [ ] P-3 Third\n"})
    shop.tur("import", "plan.md")
    shop.tur("config", "write", "landing.review", "true")
    shop.tur("config", "write", "landing.check", "true")
    said = shop.run("git-tur", "run", "--land", "--", "sh", "-c", WORK).stderr
    assert "main passes its checks" in said and said.count("is at work") == 1
    assert attention(shop) == [("review", "P-1")]
    assert "P-1 (awaits review)" in listed(shop, "P-2")

    shop.tur("task", "review", "P-1", "--approve")
    shop.tur("task", "land", "P-1")
    (row,) = shop.json("report")["attention"]
    assert row["summary"].endswith("Ready to start: P-2")


def test_a_task_is_not_ready_while_the_review_of_its_prerequisite_has_failed(shop, critic):
    plan(shop, "A", "B -d A")
    critic("echo I cannot judge this.")
    run(shop, WORK, *REVIEWED)
    (row,) = shop.json("report")["attention"]
    for words in ("waiting for it: B", "tur attempt log A", "--reject"):
        assert words in row["summary"]
    assert "A (review failed)" in listed(shop, "B")
    assert "tur task reopen A" in shop.tur("task", "review", "A", "--reject", "-n", "No.").stdout
    assert "A (rejected)" in listed(shop, "B")
    shop.tur("task", "review", "A", "--approve")
    assert "WAITS FOR" not in shop.tur("task", "list").stdout
    assert "A (rejected)" in listed(shop, "B", "--at", "HEAD~1")


def test_files_that_an_agent_has_deleted_stay_deleted_after_a_rejection(shop, critic, tmp_path):
    plan(shop, "A")
    critic(f"if test $n = 0; then {REJECT} Again.; else {APPROVE}; fi")
    worker = f"""test -e {tmp_path}/crashed || {{
            echo 1 > A.txt; git add A.txt; git commit -qm Begin; echo 1 > junk; touch {tmp_path}/crashed; exit 1; }}
        test -e {tmp_path}/cleaned || {{ rm junk; touch {tmp_path}/cleaned; exec tur task complete; }}
        cat > {tmp_path}/prompt; ls > {tmp_path}/files; echo 2 > A.txt; {FINISH}
        tur task verify 2> {tmp_path}/said || true"""
    assert run(shop, worker, *REVIEWED)["completed"] == ["A"]
    assert "junk" not in (tmp_path / "files").read_text()
    prompt = (tmp_path / "prompt").read_text()
    assert "Again." in prompt and "junk" not in prompt and "Before you" not in prompt
    assert "A is completed\nhint: stop now" in (tmp_path / "said").read_text()


def test_what_verify_builds_is_not_uncommitted_work(shop, tmp_path):
    shop.tur("task", "create", "A", "-t", "Build", "--baseline", "echo 1 > built")
    worker = f"""echo 1 > A.txt; git add A.txt; git commit -qm Add
        tur task verify && tur task complete 2> {tmp_path}/said"""
    assert run(shop, worker)["completed"] == ["A"]
    assert "built" not in (tmp_path / "said").read_text()


def test_the_hint_about_build_output_from_before_verify_leads_to_a_completion(shop, tmp_path):
    shop.tur("task", "create", "A", "-t", "Build", "--baseline", "test -e built || echo 1 > built")
    worker = f"""echo 1 > A.txt; git add A.txt; git commit -qm Add; echo 1 > built
        tur task verify; tur task complete 2> {tmp_path}/said
        rm built; eval "$(sed -n 's/.*then: //p' {tmp_path}/said)" """
    assert run(shop, worker, "--attempts", "1")["completed"] == ["A"]
    assert "these files are uncommitted: built" in (tmp_path / "said").read_text()
    assert shop.landing("A")["files"] == ["A.txt"]
