"""The summary equals git's after any operations. tests/fuzz.py runs the same for as long as you like."""

import pytest

from support.fuzzing import SET_UPS, Fuzzer


def test_with_the_usual_watcher(either_git, sandbox):
    fuzzer = Fuzzer(sandbox)
    for seed in range(4):
        assert not (difference := fuzzer.run(seed, 80)), f"seed {seed}: {difference}"
    assert fuzzer.intrusions


def test_under_each_set_up(either_git, sandbox):
    fuzzer = Fuzzer(sandbox, low_limits=True)
    for seed, set_up in enumerate(SET_UPS, 10):
        assert not (difference := fuzzer.run(seed, 80, set_up)), f"{set_up}: {difference}"


@pytest.mark.parametrize("watcher", ["portable", "none"])
def test_with_the_others(sandbox, watcher):
    assert not (difference := Fuzzer(sandbox, watcher).run(1, 80)), difference
