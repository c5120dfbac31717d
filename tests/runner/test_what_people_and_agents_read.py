"""What a run tells a person about their trunk, and what its prompts and report say after rework."""

import pytest

from tests.landing.shop import attention, read
from tests.runner.runs import WORK, plan, program, run

pytestmark = pytest.mark.slow


def test_a_run_that_pushes_refuses_until_its_harness_set_up_is_pushed(shop, tmp_path):
    shop.publish()
    shop.tur("setup", "claude")
    shop.git("add", ".claude", ".mcp.json")
    shop.git("commit", "-qm", "Set up turgit")
    flags = ("--land", "--push", "--", str(program(tmp_path, "claude", "true")), "-p")
    error = run(shop, None, *flags, code=2)
    assert ".claude/settings.json" in error["message"] and "1 unpushed commit" in error["message"]
    shop.run("sh", "-c", error["hint"].partition(": ")[2])
    assert "unpushed" not in shop.tur("run", *flags).stderr


def test_a_diverged_trunk_is_named_at_the_start_and_in_the_report(shop):
    shop.publish()
    shop.commit({"wip.txt": "mine\n"})
    plan(shop, "A")
    said = shop.tur("run", "--land", "--push", "--", "sh", "-c", WORK).stderr
    assert "1 unpushed commit that agents won't see" in said
    (row,) = shop.json("report")["attention"]
    assert row["kind"] == "behind" and "main lacks A" in row["summary"]

    shop.git("switch", "-qc", "elsewhere")
    (other,) = shop.json("report")["attention"]
    assert other["hint"] == f"git switch main && {row['hint']}"
    shop.write({"wip.txt": "edited\n"})
    shop.run("sh", "-c", other["hint"])
    assert (read(shop, "A.txt"), read(shop, "wip.txt")) == ("done\n", "edited\n")
    assert not attention(shop, "behind")


def test_after_a_crash_and_a_rejection_prompts_and_report_tell_the_whole_story(shop, tmp_path):
    (tmp_path / "plan.md").write_text("- [ ] A-1 Charge\n  - [ ] By the day\n")
    shop.tur("import", tmp_path / "plan.md")
    keep = f"n=$(ls {tmp_path} | grep -c prompt); cat > {tmp_path}/prompt$n"
    verdict = "case $n in 2) v=--reject;; *) v=--approve;; esac; tur task review A-1 $v -n Hm"
    shop.tur("config", "write", "agents.critic", f"{keep}; {verdict}")
    worker = f"""{keep}; echo $n >> fee.txt; test $n = 0 && exit 1
        git add -A; git commit -qm Work; tur task complete -n "Summary $n." """
    run(shop, worker, "--land", "--review-with", "critic", "--timeout", "45")
    first, second, _, third, review = ((tmp_path / f"prompt{n}").read_text() for n in range(5))

    assert "stopped after 45 min" in first and "tur task check" in first and "then reviews" in first
    assert not any(words in first for words in ("Shared files", "yours for", "are installed"))
    assert "uncommitted: fee.txt" in second and "The runner's note" in second
    assert "Summary 1." in third
    assert not any(words in third for words in ("uncommitted:", "no snapshot", "The runner's note"))
    assert "Summary 1.\nAfter rework: Summary 3." in review and "has not checked it off" in review
    report = shop.tur("report").stdout
    assert "1 rejection in review, 1 item not checked off)\n    Summary 1. After rework: Summary 3." in report


def test_a_worker_that_asks_is_told_to_stop_and_undo_shows_the_answer(shop, tmp_path):
    plan(shop, "A")
    question = "Should the manual mention partitioned cookies, which only some browsers support so far?"
    run(shop, f"tur task ask '{question}' > {tmp_path}/said")
    assert "and stop" in (tmp_path / "said").read_text()
    assert question not in shop.json("task", "show", "A")["handover"]["note"]
    shop.tur("task", "answer", "A", "Yes, briefly.")
    assert "Yes, briefly." in shop.tur("undo", "--dry-run").stdout.partition("\n")[2]
