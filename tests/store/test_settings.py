import pytest

from tests.library import REF
from turgit.errors import KeyNotFoundError, ValidationError
from turgit.store import settings


def test_a_setting_has_its_default_until_it_is_written(team):
    assert team.alice(settings.read, key="claims.enforce")["value"] == "conflicts"
    team.alice(settings.change, "claims.ttl_minutes", "7.5")
    assert team.bob(settings.read)["claims.ttl_minutes"] == 7.5
    assert team.bob.start("A")["manifestation"]["lease_ttl_minutes"] == 7.5


def test_comments_and_unknown_keys_survive(team):
    team.alice.create("A")
    source = "# ours\nclaims:\n  # for now\n  enforce: warn  # see the wiki\nlater:\n  key: 1\n"
    team.plant("config.yaml", source)
    team.alice(settings.change, "claims.enforce", "off")
    stored = team.out("show", f"{REF}:config.yaml")
    assert all(part in stored for part in ("# ours", "# for now", "# see the wiki", "later:\n  key: 1"))
    assert team.bob(settings.read, key="claims.enforce")["value"] == "off"


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("claims.enforce", "maybe"),
        ("claims.ttl_minutes", "-1"),
        ("claims.ttl_minutes", "NaN"),
        ("claims.ttl_minutes", "true"),
        ("secrets.mask", "perhaps"),
    ],
)
def test_a_bad_value_is_refused(team, key, value):
    team.refused(ValidationError, team.alice, settings.change, key, value)


def test_an_unknown_key_suggests_a_near_one(team):
    error = team.refused(KeyNotFoundError, team.alice, settings.change, "claims.enforc", "off")
    assert "claims.enforce" in error.hint
