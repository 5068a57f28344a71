"""What a release made public still works. Each JSON file here is what `tests/surface.py` printed at that commit."""

import json
import pathlib

import pytest

from surface import surface

RELEASES = sorted(pathlib.Path(__file__).parent.glob("*.json"))


def by_position(parameters):
    return [each.partition("=")[0] for each in parameters[: [each[0] for each in (*parameters, "*")].index("*")]]


def accepts_old_calls(old, new):
    required = {each for each in new if "=" not in each and each[0] != "*"}
    defaults = {each for each in old if "=" in each}
    return (
        by_position(new)[: len(by_position(old))] == by_position(old)
        and {each.partition("=")[0] for each in old} - {"*"} <= {each.partition("=")[0] for each in new}
        and required <= set(old)
        and defaults <= set(new)
    )


def breaks(old, new):
    for name, parameters in old["signatures"].items():
        if name not in new["signatures"] or not accepts_old_calls(parameters, new["signatures"][name]):
            yield f"{name} took {parameters}, and now {new['signatures'].get(name, 'is gone')}"
    for name, members in old["sets"].items():
        yield from (f"{name} has lost {each}" for each in members if each not in new["sets"].get(name, ()))
    yield from (f"{name} has no default" for name in new["primitives"]["ops"] if name not in old["primitives"]["ops"])


@pytest.mark.parametrize("path", RELEASES, ids=lambda path: path.stem)
def test_nothing_that_was_released_is_broken(path):
    assert list(breaks(json.loads(path.read_bytes()), surface())) == []


@pytest.mark.parametrize(
    ("new", "is_kept"),
    [
        ("a b=1 * c=None", True),
        ("a=0 b=1 d=2 * e=3 c=None", True),
        ("a b=1 c=None", True),
        ("b=1 a * c=None", False),
        ("a b=2 * c=None", False),
        ("a b * c=None", False),
        ("a * b=1 c=None", False),
        ("a b=1", False),
        ("a b=1 * c=None d", False),
    ],
)
def test_the_rule_for_parameters(new, is_kept):
    assert accepts_old_calls(["a", "b=1", "*", "c=None"], new.split()) is is_kept
