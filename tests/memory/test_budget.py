import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bench import ledger as large
from tests.library import lines
from tests.memory.steps import learn
from turgit import times, tokens
from turgit.errors import BudgetExceededError, ValidationError
from turgit.memory import learning, memories
from turgit.model.team import MESSAGE
from turgit.session import sleep, wake
from turgit.store import settings as config
from turgit.tasks.handover import handover


def messages(count, now):
    for n in range(1, count + 1):
        fields = {
            "id": f"m-{n}",
            "timestamp": times.stamp(now),
            "sender": "bob",
            "recipient": "*",
            "sequence": n,
        }
        yield {
            "$schema": MESSAGE.schema_url,
            **fields,
            "content": f"Finding {n}.",
            "vector_clock": {"bob": n},
        }


@pytest.mark.slow
def test_wake_keeps_every_budget_among_10000_memories(team):
    team.alice.load(lines(*large.documents(10_000), *messages(200, team.now)))
    items = [f"Step {n}: retry the payment and check the order" for n in range(200)]
    team.alice.start(
        "EP-7",
        "Retry failed payments",
        objective="Never charge twice.",
        work_items=items,
        target_files=["src/"],
    )
    for budget in (*range(500, 1000, 97), *range(1000, 8001, 500)):
        woken = team.alice(wake.wake, budget)
        text, omitted = woken["briefing"], woken["omitted"]
        assert tokens.estimate(text) == woken["tokens"] <= budget
        assert woken["tokens"] > 0.7 * min(budget, 4000)
        assert "## ACTIVE TASK\nEP-7: Retry failed payments" in text and "Never charge twice." in text
        assert "Step 0:" in text and "Claim a task" in text
        shown = {
            "items": text.count(": retry the payment"),
            "messages": text.count("> Finding "),
            "memories": len(re.findall(r"^\w+ [0-9a-f]{16}\b", text, re.MULTILINE)),
        }
        totals = {group: count + omitted.get(group, 0) for group, count in shown.items()}
        assert totals == {"items": 200, "messages": 200, "memories": 10_000}
        assert f"{omitted['memories']} memories" in text.splitlines()[-1]
        assert budget < 2000 or all(shown.values())


def test_a_handover_comes_before_100_memories(team):
    team.alice(learning.learn_many, [{"content": f"Tokens, lesson {n}. " * 40} for n in range(100)])
    team.alice.start("A", "Rotate tokens")
    team.alice(handover.hand_over, note="Half of it is done")
    woken = team.bob(wake.wake)
    text = woken["briefing"]
    assert woken["tokens"] <= 2000 and len(text) < 10_000
    assert text.index("Half of it is done") < text.index("## CONSTITUTION") < text.index("## MEMORIES")
    assert woken["omitted"]["memories"] == 100 - text.count("\ninsight ")


@pytest.mark.parametrize("word", ["plain words ", "数据库", "🙂", "a1B2-"])
def test_the_smallest_budget_holds_a_task_in_any_script(team, word):
    text = (word * 500)[:500]
    team.project.write({".agents/context.md": text})
    team.alice.start(
        "A", text, objective=text, work_items=[text], breadcrumbs=[text], target_files=["src/"], baseline=text
    )
    team.alice(sleep.sleep, text)
    woken = team.alice(wake.wake, 500)
    assert woken["tokens"] <= 500 and f"## ACTIVE TASK\nA: {word}" in woken["briefing"]


def test_core_memories_that_are_left_out_are_counted(team):
    for memory in team.alice(
        learning.learn_many, [{"content": f"Rule {n}", "type": "core"} for n in range(23)]
    ):
        team.alice(memories.approve, memory["id"])
    woken = team.alice(wake.wake)
    assert woken["briefing"].count("- Rule ") + woken["omitted"]["core_memories"] == 23


@pytest.mark.parametrize("mode", ["canary", "shadow", "off"])
def test_only_the_enforced_mode_trims_or_fails(team, monkeypatch, mode):
    learn(team.alice, "Some lore")
    team.refused(BudgetExceededError, team.alice, wake.wake, 50)
    team.alice(config.change, "budget.mode", mode)
    woken = team.alice(wake.wake, 50)
    assert "Some lore" in woken["briefing"] and team.alice.warned("over its budget") == (mode == "canary")
    figures = {} if mode == "off" else {"limit": 50, "tokens": woken["tokens"], "over": True}
    assert woken["budget"] == {"mode": mode, **figures}
    team.alice.warnings.clear()
    slept = team.alice.ws.run(
        sleep.run, note="bye", transcript="\n".join(f"line {n}" for n in range(900)), token_budget=1500
    )
    assert "> line 0\n" in slept["delegation"]["prompt"] and slept["budget"]["mode"] == mode
    assert team.alice.warned("the prompt", "over its budget") == (mode == "canary")

    monkeypatch.setenv("TUR_BUDGET_MODE", "Enforced")
    team.refused(BudgetExceededError, team.agent("alice"), wake.wake, 50)
    monkeypatch.setenv("TUR_BUDGET_MODE", "lax")
    team.refused(ValidationError, team.agent("alice"), wake.wake)


# Each count is GPT-2's, whose tokenizer is dearer than later ones for code and for other scripts.
COUNTED = {
    "The order history page was slow because each order lazily loaded its lines.": 15,
    "def f(x: dict[str, int]) -> None:\n    return {k: v + 1 for k, v in x.items() if k != '_'}": 41,
    "if a:\n        if b:\n                return c\n": 33,
    "3f9a1c0b2d4e5f60 e1be4c4 76920ca": 25,
    "数据库连接池的上限是二十个，因为事务模式只有两百个槽位。": 60,  # noqa: RUF001
    "配送枠は選択してから二十分間だけ確保されます。": 39,
    "배송 시간은 선택 후 이십 분 동안만 예약됩니다.": 56,
    "Пул соединений ограничен двадцатью на один процесс.": 58,
    "🚀🔥✅🧪 done": 12,
}


@pytest.mark.parametrize(("text", "count"), COUNTED.items(), ids=range(len(COUNTED)))
def test_the_estimate_errs_high_but_not_wildly(text, count):
    assert count <= tokens.estimate(text) <= 1.6 * count


@settings(max_examples=150)
@given(st.text(), st.integers(3, 40))
def test_a_clipped_text_fits_and_is_the_start_of_the_whole(text, most):
    clipped = tokens.clip(text, most)
    assert tokens.estimate(clipped) <= most and text.startswith(clipped.removesuffix("…"))
    assert (clipped == text) == (tokens.estimate(text) <= most)
