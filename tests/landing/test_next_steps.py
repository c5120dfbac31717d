"""An agent that knows only what turgit has told it can take a task to the trunk."""

import pytest


@pytest.mark.slow
def test_each_step_names_the_next(shop):
    place = shop.begin("alice", "T", "--item", "One", "--baseline", "true")
    steps = "To finish: tur task check N, commit, tur task verify, tur task complete"
    assert steps in place.tur("wake", agent="alice").stdout
    place.commit({"new.py": "done\n"})
    place.tur("task", "verify", agent="alice")
    assert "did you mean: tur task complete" in place.tur("task", "done", code=2).stderr
    assert "tur task land T" in place.tur("task", "complete", agent="alice").stdout
    said = place.run("sh", "-c", "tur task land && tur status", agent="alice", code=1).stderr
    assert "error: the current folder has been removed" in said
