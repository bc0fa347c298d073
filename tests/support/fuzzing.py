"""Random operations, some of them while the daemon's own git runs, then a sync with no pause and a comparison."""

import contextlib
import json
import random
import select
import shutil
import socket

from . import fsevents_stand_in
from .daemon import Connection, comparable, git_summary
from .operations import Operations

# While the file `armed` exists, the daemon calls us before and after each git, and goes on when we hang up.
_INTERCEPT = """
import asyncio, os, warnings
from pi_lookout.daemon import git_process

root = os.getcwd()
warnings.filterwarnings("ignore", module="watchdog")

async def pause():
    if os.path.exists(f"{root}/armed"):
        reader, writer = await asyncio.open_unix_connection(f"{root}/pauses")
        await reader.read()
        writer.close()

async def run_git(*arguments, real=git_process.run_git, **options):
    await pause()
    try:
        return await real(*arguments, **options)
    finally:
        await pause()

git_process.run_git = run_git
"""
# A difference that depends on timing may never come again, so its account must hold all that the daemon did.
_TRACE = """
from pi_lookout.daemon.trees.git.answers import Answers
from pi_lookout.daemon.trees.git.repository import Repository

def trace(*words):
    with open(f"{root}/trace", "a") as file:
        print(*map(ascii, words), file=file)

async def update(self, config, pathspecs, *others, real=Answers.update):
    trace(self._root, "asks git", pathspecs)
    return await real(self, config, pathspecs, *others)

async def refresh(self, events, real=Repository._refresh):
    trace(self.root, events)
    try:
        return await real(self, events)
    finally:
        rows = self._answers.rows
        now = {row.staged + row.unstaged + " " + path for path, row in rows.tracked.items()} | set(rows.untracked)
        before, self.traced = getattr(self, "traced", set()), now
        trace(self.root, "rows gained", sorted(now - before), "lost", sorted(before - now))

Answers.update, Repository._refresh = update, refresh
"""
# So that a small repository takes the ways that are meant for large ones.
_LOW_LIMITS = """
from pi_lookout.daemon.trees.git import crowds
crowds.MOST_FILES = 1
from pi_lookout.daemon.trees.git import branch
branch.LONG_DIVERGENCE = 0
"""
# How a repository starts. The operations may change that.
SET_UPS = {
    "plain": "true",
    "mac": "git config core.ignoreCase true; git config core.precomposeUnicode true",
    "split-index": "git config core.splitIndex true; git config splitIndex.maxPercentChange 60; git add -A",
    "autocrlf": "git config core.autocrlf true; rm -r f a; git checkout -q .",
    "sparse": "git sparse-checkout set --cone a/b n",
    "diverged": """
        git checkout -qb two; git commit -q --allow-empty -m two; git checkout -q main; git branch -qu two
        for n in 1 2 3; do git commit -q --allow-empty -m $n; done; git branch one; git branch -qu two one
    """,
}


class Fuzzer:
    def __init__(self, sandbox, watcher="auto", low_limits=False):
        self.compared = self.intrusions = 0
        self._sandbox = sandbox
        self._armed = sandbox.root / "armed"
        self._trace = sandbox.root / "trace"
        self._pauses = socket.create_server(str(sandbox.root / "pauses"), family=socket.AF_UNIX)
        self._is_fsevents = watcher == "fsevents"
        if self._is_fsevents:
            (sandbox.root / "drop").touch()
        sandbox.settings(f'[daemon]\nwatcher = "{"portable" if self._is_fsevents else watcher}"\n')
        stand_in = fsevents_stand_in.PRELUDE * self._is_fsevents
        sandbox.start_daemon(_INTERCEPT + _TRACE + stand_in + _LOW_LIMITS * low_limits)

    def run(self, seed, steps, set_up="plain"):
        """Returns an account of the first difference, if there is one."""
        # Enough files that the index has several blocks.
        files = {f"{folder}/{number:02}": "x\n" for folder in ("a/b/pad", "pad") for number in range(40 * (seed % 2))}
        repo = self._sandbox.repo(f"{seed}/repo", {"f": "one\n", "a/g.txt": "two\n", "a/b/f": "same\n" * 30} | files)
        repo.sh(SET_UPS[set_up])
        self._trace.write_text("")
        chance, twins = random.Random(seed), set_up == "mac"
        operations = Operations(repo, chance, twins=twins)
        # The daemon's timing decides how often it pauses. That must not change the operations of the other steps.
        intruder = Operations(repo, random.Random(~seed), operations.log, twins)
        try:
            with Connection(self._sandbox, repo).watched() as connection:
                for _ in range(steps):
                    is_late = self._is_fsevents and chance.random() < 0.2
                    step = self._step_with_late_events if is_late else self._step
                    difference = step(connection, chance, operations, intruder)
                    if difference := difference or self._compare(repo, self._sync(connection)):
                        return self._account(difference, repo, operations)
        finally:
            shutil.rmtree(repo.path.parent, ignore_errors=True)
        return None

    def _account(self, difference, repo, operations):
        steps = [ascii(entry)[:150] for entry in operations.log[-14:]]
        refreshes = [line.replace(str(repo), "")[:2000] for line in self._trace.read_text().splitlines()[-20:]]
        return "\n".join([difference, *steps, "--- the daemon's last refreshes", *refreshes])

    def _step(self, connection, chance, operations, intruder):
        operations.log.append(["--- step"])
        intrusions = chance.choice([0, 0, 0, 0, 0, 2, 4])
        if intrusions:
            self._armed.touch()
        for _ in range(chance.choice([1, 1, 1, 2, 3, 5])):
            operations.run_one()
        if intrusions:
            self._sync(connection, intruder, intrusions)
            self._armed.unlink()

    def _step_with_late_events(self, connection, chance, operations, intruder):
        """Until they come, only the branch and its commit are promised. Returns an account of a difference there."""
        hold = self._sandbox.root / "hold"
        hold.touch()
        self._step(connection, chance, operations, intruder)
        operations.log.append(["--- its events were held back"])
        ours = self._sync(connection)["state"]["repos"][0]
        hold.unlink()
        with contextlib.suppress(AssertionError):  # Git cannot answer.
            gits = git_summary(operations.repo)
            if "error" not in ours and (ours["branch"], ours["head"]) != (gits["branch"], gits["head"]):
                return f"ours: {ours}\ngit's: {gits}"
        return None

    def _sync(self, connection, intruder=None, intrusions=0):
        connection.socket.sendall(b'{"op": "sync", "wait": 60, "inline": true}\n')
        while self._pauses in select.select([self._pauses, connection.socket], [], [])[0]:
            with self._pauses.accept()[0]:
                if intrusions and intruder.random.random() < 0.6:
                    intruder.log.append(["--- during the daemon's git"])
                    intruder.run_one_or_take_back()
                    intrusions -= 1
                    self.intrusions += 1
        return json.loads(connection.lines.readline())

    def _compare(self, repo, reply):
        self.compared += 1
        ours = comparable(reply["state"]["repos"][0]) if "state" in reply else reply
        try:
            gits = git_summary(repo)
        except AssertionError as failure:
            return None if "error" in ours else f"ours: {ours}\ngit: {failure}"
        if ours == gits:
            return None
        rows = repo.git("--no-optional-locks", "-c", "core.untrackedCache=false", "status", "-s").splitlines()
        return f"ours: {ours}\ngit's: {gits}\n{rows!a}"
