"""No operation stores or passes on a part of a secret, wherever its text is cut."""

import json

import pytest

from tests.planted import Planter, all_objects, key_lines
from turgit import failure
from turgit.memory import learning, transcript
from turgit.session.sleep import sleep
from turgit.tasks import edit, questions
from turgit.tasks.handover import handover, receive
from turgit.team import coordinator, messages, monitor_checks, monitors


@pytest.mark.parametrize("seed", range(3))
def test_texts_that_agents_write(team, seed):
    planter = Planter(seed)

    def words(place):
        return "x" * planter.chance.randrange(15) + f" {planter.token(place)} {planter.output(place)}"

    team.agent("carol")(coordinator.coordinate)
    team.alice.start("T", objective=words("objective"), work_items=[planter.token("item")])
    team.alice(edit.write_note, content=words("note"))
    team.alice(messages.send, content=words("message"))
    team.alice(learning.learn, content=words("memory"))
    team.alice(questions.ask, text=words("question"))
    team.bob(questions.answer, task_id="T", text=words("answer"))
    team.alice(handover.hand_over, note=words("handover"), to="bob")
    team.bob(receive.reject, reason=words("rejection"))
    team.alice(questions.defer, task_id="T", reason=words("deferral"))
    team.alice(sleep, words("epilogue"))
    assert not planter.found_in(all_objects(team.project))


def test_a_commit_subject_that_a_takeover_records(team):
    planter = Planter(0)
    team.out("checkout", "-qb", "topic")
    team.alice.start("T")
    for padding in range(70, 95, 6):
        subject = f"{'x' * padding} ghp_{planter.password('subject', 36)}"
        team.project.commit({"src/a.py": str(padding)}, message=f"{subject}\n\nTur-Task: T")
    task = team.alice(handover.hand_over)
    assert len(task["earlier_work"][0]["commits"]) == 5
    assert not planter.found_in(json.dumps(task).encode())


@pytest.mark.parametrize(
    "condition",
    [
        {"file": "build.log", "match": r"^\w{20}"},
        {"shell": "cat build.log", "match": r"^[^-].{9}"},
        {"shell": "head -5 build.log"},
    ],
)
def test_the_line_that_a_monitor_reports(team, condition):
    team.project.write({"build.log": "\n".join(key_lines())})
    team.alice(monitors.add, name="build", **condition)
    assert team.alice(monitor_checks.check)[0]["detail"] == "[REDACTED]"


def test_a_transcript():
    planter = Planter(0)
    said = planter.output("transcript")
    for log in (said, said.replace("\n", " "), json.dumps({"role": "user", "content": said})):
        turns = "\n".join(transcript.turns(log))
        assert "[REDACTED]" in turns
        assert not planter.found_in(turns.encode())


def test_the_report_of_a_bug(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    planter = Planter(0)
    error = failure.as_tur_error(KeyError(planter.output("exception")))
    log = next(tmp_path.glob("turgit-*.log")).read_bytes()
    assert b"KeyError" in log
    assert not planter.found_in(error.message.encode() + log)
