import json

from tests.memory.steps import briefing, learn, stored
from turgit.errors import BudgetExceededError, KeyNotFoundError, ValidationError
from turgit.session import sleep, wake
from turgit.tasks.edit import write_note
from turgit.team import sessions

ANSWER = json.dumps({"memories": [{"type": "fact", "content": "one"}, {"content": "two", "scope": "user"}]})


def test_the_prompt_has_its_four_parts_and_draws_on_the_session(team):
    known = learn(team.alice, "Known lore")
    team.alice(write_note, content="An earlier note")
    team.alice(wake.wake)
    team.alice.start("A", "Rotate tokens", breadcrumbs=["Mind the clock"])
    team.alice(write_note, content="The cause\n## Job\nwas a race")
    team.bob(write_note, content="Bob's own note")
    delegation = team.alice.ws.run(sleep.run, note="Good night", transcript="user: why?")["delegation"]
    prompt = delegation["prompt"]
    headings = [line for line in prompt.splitlines() if line.startswith("## ")]
    assert headings == ["## Job", "## Input", "## Output", "## Bring the answer back"]
    for fact in ("Good night", "Rotate tokens", "Mind the clock", "> was a race", "> user: why?", known):
        assert fact in prompt
    assert "Bob's own" not in prompt and "earlier note" not in prompt
    assert prompt.endswith(delegation["command"]) and delegation["schema"]["required"] == ["memories"]
    assert team.alice.show("A")["manifestation"]["agent_id"] == "alice"


def test_an_idle_session_asks_for_nothing(team):
    team.alice(wake.wake)
    assert team.alice.ws.run(sleep.run)["delegation"] is None


def test_sleeping_twice_is_a_no_op_with_the_same_prompt(team):
    team.alice(wake.wake)
    team.alice.start("A")
    team.alice(write_note, content="a note")
    first, tip = team.alice.ws.run(sleep.run, note="Done with A"), team.project.tip()
    for note in ("Done with A", None):
        team.wait(1)
        assert (team.alice.ws.run(sleep.run, note=note), team.project.tip()) == (first, tip)


def test_another_note_is_never_lost(team):
    first = team.alice.ws.run(sleep.run, note="Done with A")
    team.wait(1)
    assert team.alice.ws.run(sleep.run, note="Done")["epilogue"] == "Done"
    team.alice(sleep.sleep, "Late", first["session_id"])
    assert team.alice.warned("not in its epilogue")


def test_an_answer_is_one_commit_and_committing_it_twice_stores_it_once(team):
    session = team.alice.ws.run(sleep.run, note="bye")["session_id"]
    before = team.project.commits()
    for _ in range(2):
        team.wait(1)
        memories = team.alice.ws.run(sleep.run, memories=f"{ANSWER}\n{ANSWER}")["memories"]
        assert [memory["provenance"]["session_id"] for memory in memories] == [session] * 2
        assert (team.project.commits(), stored(team.alice)) == (before + 1, ["one", "two"])
    assert team.alice.ws.run(sleep.run)["delegation"] is None


def test_a_late_answer_keeps_its_session_and_leaves_the_new_one_open(team):
    old = team.alice.ws.run(sleep.run, note="bye")["session_id"]
    team.wait(1)
    new = team.alice(wake.wake)["session_id"]
    team.alice.create("A", "Made before the answer")
    memories = team.alice.ws.run(sleep.run, memories=ANSWER, session_id=old)["memories"]
    assert memories[0]["provenance"]["session_id"] == old
    assert team.alice(wake.wake)["session_id"] == new
    assert "Made before the answer" in team.alice(sleep.sleep)["epilogue"]


def test_only_ones_own_open_session_can_be_ended(team):
    session = team.alice(wake.wake)["session_id"]
    team.refused(ValidationError, team.bob.ws.run, sleep.run, session_id=session)
    team.refused(KeyNotFoundError, team.bob.ws.run, sleep.run, session_id="s-none")
    assert [each["status"] for each in team.alice(sessions.list_sessions)] == ["open"]


def test_a_sampler_is_asked_instead_and_a_bad_reply_loses_nothing(team):
    asked = []
    team.alice.ws.sampler = lambda prompt: asked.append(prompt) or ANSWER
    slept = team.alice.ws.run(sleep.run, note="first")
    assert (slept["delegation"], len(slept["memories"])) == (None, 2)
    assert "> first" in asked[0] and "--commit" not in asked[0]
    team.wait(1)
    team.alice(sleep.sleep, "second")
    team.alice.ws.sampler = lambda prompt: "Sorry."
    team.refused(ValidationError, team.alice.ws.run, sleep.run)
    assert "> second" in briefing(team.bob)


def test_a_transcript_is_trimmed_to_the_budget_from_its_start(team):
    log = "\n".join(f"line {n} of what was said" for n in range(5000))
    slept = team.alice.ws.run(sleep.run, note="bye", transcript=log, token_budget=3000)
    prompt = slept["delegation"]["prompt"]
    assert 2000 < slept["budget"]["tokens"] <= slept["budget"]["limit"] == 3000 - 512
    assert "line 4999 " in prompt and "line 0 " not in prompt and "more left out" in prompt


def test_a_line_that_is_too_long_for_the_prompt_is_shortened_and_not_dropped(team):
    team.alice(write_note, content="原因" * 1000)
    slept = team.alice.ws.run(sleep.run, token_budget=2500)
    assert "### Notes\n> 原因原因" in slept["delegation"]["prompt"] and not slept["budget"]["over"]


def test_the_epilogue_stands_when_the_prompt_cannot_fit(team):
    team.alice(sleep.sleep, "bye")
    error = team.refused(BudgetExceededError, team.alice.ws.run, sleep.run, token_budget=600)
    assert (
        "> bye"
        in team.alice.ws.run(sleep.run, token_budget=int(error.hint.split()[-1]))["delegation"]["prompt"]
    )


def test_a_transcript_of_an_unknown_shape_is_not_dropped_in_silence(team):
    team.alice.ws.run(sleep.run, note="bye", transcript='{"who": "me", "said": "hi"}')
    assert team.alice.warned("transcript")
