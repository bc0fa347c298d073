"""What the timeline costs in time, disk and memory. Usage: timeline.py [--files N...] [--steps N]"""

import argparse
import contextlib
import itertools
import os
import random
from unittest import mock

from harness import TimedPi, bash, heading, make_repo, medians, milliseconds, process_figure, row, say, scratch_user
from tool_calls import HOOKS

from pi_lookout.state.store.database import Store, size_on_disk
from pi_lookout.state.store.records import Call, FileChange, Step, Version, content_id
from pi_lookout.state.store.steps import add_step
from support.timeline import Worker

ROUNDS = 15
SMALL = 1000


@contextlib.contextmanager
def store_of(sandbox):
    with mock.patch.dict(os.environ, sandbox.env), contextlib.closing(Store(10**9)) as store:
        yield store


def spread(repo):
    return (repo.files[number * 7919 % len(repo.files)] for number in itertools.count(1))


def hooks_and_shadow(sandbox, repo):
    """The shadow repository is how other tools make a checkpoint. Each follows a change of its own."""
    shadow = {"GIT_DIR": str(sandbox.root / "shadow"), "GIT_WORK_TREE": str(repo)}
    repo.sh("git init -q; git add -A; git write-tree", env=shadow)
    pi, paths = TimedPi(sandbox, repo), spread(repo)

    def ours():
        pi.prompt()
        times = pi.prompt(bash(f"echo {random.random()} >> {next(paths)}"), say())
        return sum(times.get(hook, 0) for hook in HOOKS)

    def theirs():
        repo.sh(f"echo {random.random()} >> {next(paths)}")
        return milliseconds(repo.sh, "git add -A && git write-tree", env=shadow)

    with store_of(sandbox) as store:
        stored_while_clean = store.number("SELECT count(*) FROM contents")
    result = medians(ROUNDS, [ours, theirs])
    pi.pi.close()
    return *result, stored_while_clean


def commands(sandbox, repo):
    """Returns the measures of `undo` of ten files and of `timeline`, each a whole run of the command."""
    agent, paths = Worker(sandbox, repo, "bench"), spread(repo)

    def undo():
        names = [next(paths) for _ in range(10)]
        before = [(repo / name).read_bytes() for name in names]
        agent.prompt().sh(f"for name in {' '.join(names)}; do echo {random.random()} >> $name; done")
        spent = milliseconds(sandbox.lookout, "undo", cwd=repo.path)
        assert [(repo / name).read_bytes() for name in names] == before
        return spent

    return [undo, lambda: milliseconds(sandbox.lookout, "timeline", cwd=repo.path)]


def add_history(sandbox, repo, steps):
    """Written straight to the store: two of three steps are one conversation's, five to a prompt."""
    with store_of(sandbox) as store, store.writing():
        for number, path in zip(range(steps), spread(repo), strict=False):
            before, after = (Version(content_id(b"%d" % n), 0o100644, 100) for n in (number, number + 1))
            call = Call(f"call-{number}", "bench", f"old-{number // 5}", "An earlier prompt", "edit", path)
            step = (
                Step(str(repo), 0, "change", "own", [call]) if number % 3 else Step(str(repo), 0, "change", "outside")
            )
            add_step(store, step, [FileChange(f"{repo}/{path}", before, after)])


def compare_commands(title, small, large):
    undo, listing, large_undo, large_listing = medians(ROUNDS, [*small, *large], warm_up=2)
    row(f"undo of ten files, {title}", undo, large_undo, large_undo / undo)
    row(f"timeline, {title}", listing, large_listing, large_listing / listing)


def by_files(size):
    with scratch_user() as sandbox, scratch_user() as small:
        repo = make_repo(sandbox, "repo", size)
        ours, shadow, stored = hooks_and_shadow(sandbox, repo)
        heading("files", "all hooks ms", "shadow git ms", "times faster", "contents stored while clean")
        row(size, ours, shadow, shadow / ours, stored)
        heading("command", f"ms at {SMALL}", f"ms at {size}", "ratio")
        compare_commands("by files", commands(small, make_repo(small, "repo", SMALL)), commands(sandbox, repo))
        heading("files", "the daemon's peak MB")
        row(size, process_figure(sandbox.daemon_pid(), "VmHWM") / 1024)


def by_steps(steps):
    with scratch_user() as small, scratch_user() as large:
        measures = []
        for sandbox, count in ((small, SMALL), (large, steps)):
            repo = make_repo(sandbox, "repo", SMALL)
            add_history(sandbox, repo, count)
            measures.append(commands(sandbox, repo))
        heading("command", f"ms at {SMALL}", f"ms at {steps}", "ratio")
        compare_commands("by steps", *measures)


def small_edits(edits=1000):
    rng = random.Random(0)

    def line():
        return f"    value_{rng.getrandbits(24):x} = compute({rng.random():.6f}, name_{rng.getrandbits(16):x})\n"

    lines = [line() for _ in range(2100)]
    with scratch_user() as sandbox:
        repo = sandbox.repo(files={"source.py": "".join(lines)})
        agent = Worker(sandbox, repo, "bench").prompt()
        for _ in range(edits):
            lines[rng.randrange(len(lines))] = line()
            with agent.running("./edit"):
                repo.write("source.py", "".join(lines))
        with store_of(sandbox) as store:
            heading("edits", "file KB", "versions kept", "store MB")
            row(edits, len("".join(lines)) // 1000, store.number("SELECT count(*) FROM contents"), size_on_disk() / 1e6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="*", default=[10_000, 100_000], help="none: skip that part")
    parser.add_argument("--steps", type=int, default=100_000, help="0: skip the steps and the small edits")
    options = parser.parse_args()
    for size in options.files:
        by_files(size)
    if options.steps:
        by_steps(options.steps)
        small_edits()
