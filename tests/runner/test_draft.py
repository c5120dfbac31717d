"""`tur draft`, with a shell script as the planner."""

import json
import signal
import time

import pytest

pytestmark = pytest.mark.slow

GOOD = "# Fees\n- [ ] FEE-1 Charge by the day\n  - files: fees.py\n  - baseline: `test -f fees.py`\n"
UNCHECKED = "- [ ] FEE-1 Charge by the day\n  - files: fees.py\n"
BROKEN = "- [ ] FEE-1 Charge by the day\n  - after: FEE-9\n"


@pytest.fixture
def planner(shop, tmp_path):
    """Define an agent that saves its Nth prompt, and then writes the Nth draft. Return a reader of the prompts."""
    folder = tmp_path / "planner"
    folder.mkdir()

    def define(*drafts, then="true"):
        for n, source in enumerate(drafts):
            (folder / f"draft{n}").write_text(source)
        script = f"n=$(ls {folder} | grep -c prompt); cat > {folder}/prompt$n; cp {folder}/draft$n plan.md || exit 3"
        shop.tur("config", "write", "agents.own", f"{script}; {then}")
        return lambda: [path.read_text() for path in sorted(folder.glob("prompt*"))]

    return define


def failure(shop, *arguments):
    error = json.loads(shop.tur("draft", *arguments, "--json", code=1).stderr.splitlines()[-1])
    assert "RunError" in error.values()
    return error


def worktrees(shop):
    return shop.git("worktree", "list", "--porcelain").stdout.count("worktree ")


def test_a_refused_and_an_unchecked_draft_go_back_and_the_plan_imports(shop, planner):
    prompts = planner(BROKEN, UNCHECKED, GOOD, then="echo x > stray.py")
    shop.tur("config", "write", "landing.check", "make check")
    drafted = shop.json("draft", "Charge late fees", "--with", "own")
    first, second, third = prompts()
    assert "Charge late fees" in first and "`make check`" in first and "What to correct" not in first
    assert "plan.md, line 2: 'FEE-9' is no task" in second
    assert "no `baseline`" in third and "Charge late fees" in third
    assert (drafted["path"], drafted["tasks"], drafted["analysis"]["unchecked"]) == ("plan.md", 2, [])
    assert (shop.git("status", "--porcelain").stdout.strip(), worktrees(shop)) == ("?? plan.md", 1)
    assert shop.json("task", "list") == []
    assert [each["role"] for each in shop.json("attempt", "list")] == ["planner"] * 3
    assert shop.json("import", "plan.md")["created"] == drafted["tasks"]


def test_documentation_needs_no_baseline_and_the_draft_is_nothing_to_undo(shop, planner):
    prompts = planner(f"{GOOD}## Docs\n- [ ] FEE-2 Describe fees\n  - files: README.md, docs/\n")
    said = shop.tur("draft", "Fees", "--with", "own").stdout
    assert len(prompts()) == 1 and "Wrote 4 tasks (2 of them headings)" in said
    assert "attempt" not in shop.tur("undo", "--dry-run").stdout


def test_a_plan_that_never_imports_is_kept_only_in_the_logs(shop, planner):
    prompts = planner(BROKEN, BROKEN, BROKEN, GOOD)
    error = failure(shop, "Fees", "--with", "own")
    assert (len(prompts()), (shop.path / "plan.md").exists(), worktrees(shop)) == (3, False, 1)
    assert "'FEE-9' is no task" in error["message"]
    assert (shop.path / error["message"].rpartition(" is in ")[2]).read_text() == BROKEN


@pytest.mark.parametrize(
    "later", [(), (BROKEN, BROKEN), (UNCHECKED, GOOD)], ids=["fails", "breaks it", "insists"]
)
def test_the_last_draft_that_imports_is_kept(shop, planner, later):
    planner(UNCHECKED, *later)
    assert "No baseline: FEE-1" in shop.tur("draft", "Fees", "--with", "own", "-o", "fees.md").stdout
    assert (shop.path / "fees.md").read_text() == UNCHECKED


def test_no_file_is_overwritten_and_a_committed_plan_is_no_draft(shop, planner):
    prompts = planner(GOOD, then=f"echo mine > {shop.path}/new.md")
    shop.commit({"plan.md": GOOD})
    assert "-o plan-2.md" in shop.refused("UsageError", "draft", "Fees", "--with", "own")["hint"]
    assert prompts() == []
    shop.tur("config", "write", "agents.idle", "true")
    assert "is missing" in failure(shop, "Fees", "--with", "idle", "-o", "new.md")["message"]
    assert shop.json("draft", "Fees", "--with", "own", "-o", "new.md")["path"] == "new-2.md"
    assert (shop.path / "new.md").read_text() == "mine\n"


def test_a_rewrite_is_told_of_a_task_that_it_dropped(shop, planner):
    whole = GOOD + "- [x] FEE-2 Mail the reader\n"
    prompts = planner(GOOD, whole)
    shop.write({"TODO.md": "## Task 1: Charge by the day\n## Task 2: Mail the reader ✅\n"})
    shop.tur("config", "write", "agents.broken", "exit 9")
    assert shop.json("draft", "--from", "TODO.md", "--with", "broken,own")["warnings"] == []
    first, second = prompts()
    assert "## Task 2: Mail the reader" in first and "'Mail the reader' is missing" in second


def test_a_planner_can_change_neither_tasks_nor_branches(shop, guarded, planner):
    planner(
        GOOD,
        then="tur import plan.md; tur task create X -t X; git switch -qc own; git add .; git commit -qm x",
    )
    before = shop.git("rev-list", "--branches").stdout
    shop.tur("draft", "Fees", "--with", "own")
    assert (shop.json("task", "list"), shop.git("rev-list", "--branches").stdout) == ([], before)


def test_the_worktree_of_a_killed_draft_is_removed_by_the_next(shop, planner):
    planner(GOOD, GOOD, then='test $n = 1 || kill -9 "$(basename "$PWD" | cut -d- -f2)"')
    killed = shop.start("tur", "draft", "Fees", "--with", "own")
    killed.communicate(timeout=120)
    assert (killed.returncode, worktrees(shop)) == (-signal.SIGKILL, 2)
    shop.tur("draft", "Fees", "--with", "own")
    assert worktrees(shop) == 1


def test_a_stopped_planner_leaves_no_half_plan_and_no_worktree(shop, planner, tmp_path):
    planner(GOOD, then=f"touch {tmp_path}/waits; sleep 600")
    drafting = shop.start("tur", "draft", "Fees", "--with", "own")
    deadline = time.monotonic() + 120
    while not (tmp_path / "waits").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    drafting.send_signal(signal.SIGTERM)
    drafting.communicate(timeout=120)
    assert (drafting.returncode, (shop.path / "plan.md").exists(), worktrees(shop)) == (130, False, 1)
    assert [each["outcome"] for each in shop.json("attempt", "list")] == ["stopped"]
