"""The typed groups of setting keys agree with schemas/config.v1.json."""

from typing import get_args

from turgit.model import settings as keys
from turgit.store import settings

JSON_TYPES = {
    "TextKey": {"string"},
    "MethodKey": {"string"},
    "ForgeKey": {"string", "null"},
    "OptionalTextKey": {"string", "null"},
    "NumberKey": {"number"},
    "IntegerKey": {"integer"},
    "FlagKey": {"boolean"},
    "ListKey": {"array"},
    "DurationKey": {"string", "number"},
}


def json_types(rule):
    allowed = rule.get("type", "string")  # a choice among words has only an `enum`
    return {allowed} if isinstance(allowed, str) else set(allowed)


def test_each_setting_is_in_exactly_the_group_of_its_type():
    groups = {name: get_args(group) for name, group in vars(keys).items() if name.endswith("Key")}
    typed = [(key, sorted(JSON_TYPES[name])) for name, group in groups.items() for key in group]
    declared = [(key, sorted(json_types(rule))) for key, rule in settings.declared().items()]
    assert sorted(typed) == sorted(declared)


def test_the_landing_methods_are_those_of_the_schema():
    assert set(get_args(keys.LandingMethod)) == set(settings.declared()["landing.method"]["enum"])
