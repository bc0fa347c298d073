"""Random operations, a sync with no pause, and a comparison with real git. LOOKOUT_SEEDS=200 runs more."""

import os
import random

import pytest

from support.daemon import Connection, git_summary
from support.operations import Operations

SEEDS = range(int(os.environ.get("LOOKOUT_FIRST_SEED", 0)), int(os.environ.get("LOOKOUT_SEEDS", 6)))


def compare_after_random_operations(sandbox, seed, steps):
    # Enough files that the index has several blocks.
    files = {f"{folder}/{number:02}": "x\n" for folder in ("a/b/pad", "pad") for number in range(40 * (seed % 2))}
    repo = sandbox.repo(files={"f": "one\n", "a/g.txt": "two\n", "a/b/f": "same\n" * 30} | files)
    chance = random.Random(seed)
    operations, connection = Operations(repo, chance), Connection(sandbox, repo).watched()
    for _ in range(steps):
        for _ in range(chance.choice([1, 1, 1, 2, 5])):
            operations.run_one()
        ours = connection.summary()
        if "error" in ours:
            assert sandbox.run("git", "--no-optional-locks", "status", cwd=repo, check=False).returncode, ours
        else:
            assert ours == git_summary(repo), "\n".join([*map(ascii, operations.log[-10:]), repo.git("status", "-s")])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_summary_equals_gits_after_any_operations(either_git, sandbox, seed):
    compare_after_random_operations(sandbox, seed, 200)


def test_and_with_the_portable_watcher(sandbox):
    sandbox.settings('[daemon]\nwatcher = "portable"\n')
    compare_after_random_operations(sandbox, 1, 100)
