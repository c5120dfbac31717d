import time

import pytest


@pytest.mark.slow
def test_after_a_bad_night_it_shows_each_trouble_on_one_screen_and_each_hint_works(shop):
    assert shop.json("report") == {
        "attention": [],
        "landed": [],
        "completed": [],
        "in_progress": [],
        "unchecked": [],
        "concerns": [],
        "kept": [],
        "runs": [],
        "waiting": [],
    }

    def claim(agent, task_id, *flags):
        shop.tur("task", "claim", task_id, "-t", f"Job {task_id}", *flags, agent=agent)

    shop.done("lena", "LANDED", {"landed.py": ""})
    shop.tur("task", "land", "LANDED")
    claim("dora", "DIED", "--ttl", "0.0001")
    claim("anna", "ASKS")
    shop.tur("task", "ask", "Which port; 80 or 'another'?", agent="anna")
    claim("vera", "FORCED")
    claim("finn", "FORCED", "--force")
    claim("fay", "FAILS", "--baseline", "false")
    shop.tur("task", "verify", agent="fay", code=1)
    claim("hal", "HANDED")
    shop.tur("task", "handover", agent="hal")
    shop.done("cleo", "ONE", {"src/a.py": "one\n"})
    shop.done("carl", "TWO", {"src/a.py": "two\n"})

    before, report = shop.tip(), shop.json("report")
    assert [(each["kind"], each["task_id"], each["agent_id"]) for each in report["attention"]] == [
        ("question", "ASKS", "anna"),
        ("expired", "DIED", "dora"),
        ("handover", "HANDED", "hal"),
        ("failing", "FAILS", "fay"),
        ("conflict", "ONE", "cleo"),
        ("unlanded", "ONE", "cleo"),
        ("unlanded", "TWO", "carl"),
        ("forced", "FORCED", "finn"),
    ]
    names = {key: {each["task_id"] for each in report[key]} for key in ("landed", "completed", "in_progress")}
    assert names == {
        "landed": {"LANDED"},
        "completed": {"LANDED", "ONE", "TWO"},
        "in_progress": {"ASKS", "FORCED", "FAILS"},
    }
    screen = shop.tur("report").stdout.splitlines()
    assert len(screen) <= 24 and max(map(len, screen)) <= 120 and shop.tip() == before
    for row in report["attention"]:
        assert any(row["hint"] in line for line in screen)
        done = shop.run("sh", "-c", row["hint"], agent="person", code=None)
        assert done.returncode == 0 or "TWO conflicts with ONE" in done.stderr, done

    time.sleep(1)
    later = shop.json("report", "--since", "1s")
    assert {each["kind"] for each in later["attention"]} == {"failing", "conflict", "unlanded"} and later[
        "completed"
    ] == []
    shop.refused("ValidationError", "report", "--since", "lately")


def test_a_failed_sync_needs_a_person(shop):
    shop.publish()
    shop.git("remote", "set-url", "origin", "../nowhere")
    shop.tur("sync", code=1)
    assert [(each["kind"], each["hint"]) for each in shop.json("report")["attention"]] == [
        ("sync", "tur sync")
    ]
