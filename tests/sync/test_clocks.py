"""A clone whose clock is far out is noticed, and neither ends others' leases nor holds its own too long."""

import pytest

from turgit.errors import FileClaimedError, TaskClaimedError
from turgit.session import wake
from turgit.setup import doctor
from turgit.supervise import janitor
from turgit.tasks.claims import claims
from turgit.team import coordinator, messages
from turgit.times import DAY, HOUR

pytestmark = pytest.mark.slow


def doubts_its_clock(clone):
    return any(each["name"] == "clock" and not each["ok"] for each in doctor.doctor(clone.ws)["checks"])


@pytest.mark.parametrize("wrong", ["from the start", "before the claim arrives", "after it"])
def test_a_fast_clock_ends_no_lease_and_retires_no_message(network, pair, wrong):
    alice, bob = pair
    alice.claim("T", target_files=["a.py"])
    alice(coordinator.take)
    alice(messages.send, content="Still news.", to="dave")
    alice.sync()
    if wrong == "after it":
        bob.sync()
    fast = network.clone("carol") if wrong == "from the start" else bob
    fast.skew = 60 * DAY
    fast.sync()
    assert fast.warned("clock", "60 days") and doubts_its_clock(fast)
    fast(wake.wake), fast(janitor.clean)
    assert fast(claims.claim_next) is None
    for refusal, attempt in (
        (TaskClaimedError, lambda: fast.claim("T")),
        (TaskClaimedError, lambda: fast(coordinator.take)),
        (FileClaimedError, lambda: fast.start("U", target_files=["a.py"])),
    ):
        with pytest.raises(refusal, match="alice"):
            attempt()
    assert network.converge(fast, alice) == []
    assert alice.holder("T") == "alice" and "Still news." in [
        each["content"] for each in alice.all("message")
    ]


@pytest.mark.parametrize("skew", [60 * DAY, -60 * DAY, 3 * HOUR, -3 * HOUR])
@pytest.mark.parametrize("wrong", ["holder", "rival"])
def test_a_lease_lasts_its_length_from_its_last_renewal_whoever_is_wrong(network, pair, skew, wrong):
    holder, rival = pair
    (holder if wrong == "holder" else rival).skew = skew
    rival.sync()
    holder.claim("T")
    for _ in range(2):
        rival.sync()
        assert doubts_its_clock(rival)
        network.wait(50)
        with pytest.raises(TaskClaimedError):
            rival.claim("T")
        holder(claims.heartbeat), holder.sync()
    rival.sync()
    network.wait(61)
    assert rival.claim("T")["confirmed"] and rival.warned("clock")


def test_after_an_idle_spell_a_leftover_lease_runs_out_and_new_claims_bear_the_true_time(network, pair):
    alice, bob = pair
    alice.claim("T")
    network.wait(50 * 24 * 60)
    assert bob.start("U")["confirmed"]
    with pytest.raises(TaskClaimedError, match="bob"):
        alice.claim("U")
    network.wait(61)
    assert bob.claim("T")["confirmed"] and not bob.warned("clock") and not doubts_its_clock(bob)


def test_a_weekend_and_a_few_minutes_of_skew_are_no_news(network, pair):
    alice, bob = pair
    bob.skew = 300
    alice.claim("T")
    network.wait(3 * 24 * 60)
    assert bob.claim("T")["confirmed"] and not bob.warned("clock")
    alice.sync()
    assert not alice.warned("clock")


def test_setting_the_clock_right_ends_the_doubt_and_lets_the_lease_run_out(network, pair):
    alice, bob = pair
    alice.claim("T")
    bob.skew = 60 * DAY
    bob.sync()
    bob.skew = 0
    bob.sync()
    assert not doubts_its_clock(bob)
    network.wait(61)
    assert bob.claim("T")["confirmed"]
