"""Random edits, tools, destructive commands, undos and daemon kills, checked against a model of the timeline.

A file is a row of slots, each on a line of its own between fixed lines, so the model merges slot by slot and needs no
diff. This process must have the sandbox's environment.
"""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from pi_lookout.state.base.errors import LookoutError
from pi_lookout.state.store.steps import ON_DISK
from pi_lookout.state.timeline.access import open_timeline
from pi_lookout.state.timeline.put_back import carry_out, taking_turn
from pi_lookout.state.timeline.restore import plan_restore
from pi_lookout.state.timeline.undo import plan_redo, plan_undo

from .daemon import Connection
from .sandbox import wait_until
from .timeline import Worker

NAMES = ("a.txt", "b c.txt", "src/d.txt", "src/e.txt", "src/deep/f.txt", "new/g.txt", "h.txt")
COMMITTED = NAMES[:4]
SLOTS = 6
DESTROYERS = (
    "git checkout -q .",
    "git clean -fdq",
    "git reset -q --hard",
    "git stash -uq && git stash clear",
    "rm -rf src",
)


class File(NamedTuple):
    slots: tuple[int, ...]
    is_executable: bool = False

    @property
    def text(self):
        return "".join(f"above {place}\n{place} = {value}\nbelow {place}\n" for place, value in enumerate(self.slots))


def parse(data, mode):
    file = File(tuple(int(line.split()[-1]) for line in data.splitlines()[1::3]), bool(mode & 0o100))
    assert file.text.encode() == data, data
    return file


class Conflict(Exception):
    pass


def merged(current, old, new):
    """The reference three-way merge. None is no file."""

    def pick(current, old, new):
        if current != old and old != new and current != new:
            raise Conflict
        return new if current == old else current

    if None in (current, old, new):
        slots = [file and file.slots for file in (current, old, new)]
        pick(*slots)
        return new if slots[0] == slots[1] else current
    slots = tuple(map(pick, current.slots, old.slots, new.slots))
    return File(slots, pick(current.is_executable, old.is_executable, new.is_executable))


def taken_back(current, runs):
    if all(before == after for before, after in runs) or current == runs[0][0]:
        return current
    for before, after in reversed(runs):
        current = merged(current, after, before)
    return current


@dataclass
class Change:
    name: str
    before: File | None
    after: File | None
    is_undone: bool = False


def runs_of(changes):
    """By file, with the changes that follow on from each other joined."""
    runs = {}
    for change in changes:
        own = runs.setdefault(change.name, [])
        own.append((own.pop()[0] if own and own[-1][1] == change.before else change.before, change.after))
    return runs


@dataclass
class Conversation:
    agent: Worker
    prompts: list[list[Change]] = field(default_factory=list)
    # For each undo: the changes that it took back, and what it did to the files.
    undos: list[tuple[list[Change], list[Change]]] = field(default_factory=list)

    def to_undo(self, names):
        for prompt in reversed(self.prompts):
            changes = [change for change in prompt if not change.is_undone and change.name in names]
            if any(before != after for runs in runs_of(changes).values() for before, after in runs):
                return changes
        return []


class Trial:
    """One repository. `run` raises AssertionError at the first difference from the model."""

    def __init__(self, sandbox, name, random, kill_every):
        self.sandbox = sandbox
        self.random = random
        self.counts = Counter()
        self.log = []
        self._values = itertools.count(1)
        self._kill_every = kill_every
        self.repo = sandbox.repo(name, {name: self._new_file().text for name in COMMITTED})
        self._connection = Connection(sandbox, self.repo)
        self._conversations = [Conversation(Worker(sandbox, self.repo, f"{name}-{who}")) for who in "AB"]
        # Each version that stood at a sync, with a time just after that sync.
        self._stood = {}
        for conversation in self._conversations:
            self.prompt(conversation)

    def _new_file(self):
        return File(tuple(next(self._values) for _ in range(SLOTS)))

    def _edited(self, file):
        if not file:
            return self._new_file()
        slots = list(file.slots)
        slots[self.random.randrange(SLOTS)] = next(self._values)
        return file._replace(slots=tuple(slots))

    def _read(self, name):
        try:
            with open(f"{self.repo}/{name}", "rb") as file:
                return parse(file.read(), os.fstat(file.fileno()).st_mode)
        except FileNotFoundError:
            return None

    def _disk(self):
        return {name: self._read(name) for name in NAMES}

    def _synced(self):
        disk, now = self._disk(), time.time_ns()
        for name, file in disk.items():
            if file:
                self._stood.setdefault((name, file), now)
        return disk

    def _change_a_file(self):
        name, roll = self.random.choice(NAMES), self.random.random()
        file = self._read(name)
        if file and roll < 0.08:
            (self.repo / name).unlink()
        elif file and roll < 0.16:
            (self.repo / name).chmod(0o644 if file.is_executable else 0o755)
        else:
            self.repo.write(name, self._edited(file).text)
        self.log.append(f"  {name}: {file} to {self._read(name)}")

    def _record(self, _root=None):
        try:
            self._connection.sync(record=True, inline=False)
        except (OSError, ValueError):
            self._connection.close()
            self._connection = Connection(self.sandbox, self.repo)
            self._connection.sync(record=True, inline=False)

    def _note(self, conversation, before):
        after = self._synced()
        conversation.prompts[-1] += [Change(n, before[n], after[n]) for n in NAMES if before[n] != after[n]]

    def _put_back(self, make_plan, session=""):
        """Returns "done", "blocked" or an error's code."""
        with open_timeline(str(self.repo), session, self._record) as timeline, taking_turn(timeline):
            try:
                plan = make_plan(timeline)
            except LookoutError as error:
                return error.code
            assert not plan.impossible and not plan.left_alone and not plan.obstacles, plan
            if not plan.is_blocked:
                carry_out(timeline, plan)
            return "blocked" if plan.is_blocked else "done"

    def _expect(self, kind, changes, make_plan, session):
        """Takes `changes` back, in the model and on disk. Returns what that did, or None."""
        before = self._disk()
        try:
            after = before | {name: taken_back(before[name], runs) for name, runs in runs_of(changes).items()}
            expected = "done" if changes else f"nothing to {kind}"
        except Conflict:
            after, expected = before, "blocked"
        outcome = self._put_back(make_plan, session)
        assert (outcome, self._disk()) == (expected, after), (outcome, expected, changes, before, after, self._disk())
        self.counts[f"{kind}, {expected.split()[0]}"] += 1
        if outcome == "blocked":
            self._resolve_conflicts(changes)
        return [Change(n, before[n], after[n]) for n in NAMES if before[n] != after[n]] if outcome == "done" else None

    def _resolve_conflicts(self, changes):
        """By hand, or the same conflict would block every later try."""
        for name, runs in runs_of(changes).items():
            try:
                taken_back(self._read(name), runs)
            except Conflict:
                if file := runs[0][0]:
                    self.repo.write(name, file.text).chmod(0o755 if file.is_executable else 0o644)
                else:
                    (self.repo / name).unlink()
                self.log.append(f"  {name} is resolved to {file}")

    def my_edit(self, _):
        self._change_a_file()

    def my_commit(self, _):
        self.repo.commit()

    def my_staging(self, _):
        self.repo.git("add", "-A")

    def prompt(self, conversation):
        conversation.agent.prompt()
        conversation.prompts.append([])
        self._synced()

    def write(self, conversation):
        name, before = self.random.choice(NAMES), self._disk()
        conversation.agent.write(name, self._edited(before[name]).text)
        self._note(conversation, before)

    def _run_command(self, conversation, command, action):
        with conversation.agent.running(command):
            before = self._synced()
            action()
            self._maybe_kill()
        self._note(conversation, before)

    def command(self, conversation):
        times = self.random.choice([1, 1, 2, 3])
        self._run_command(conversation, "./script", lambda: [self._change_a_file() for _ in range(times)])

    def destroy(self, conversation):
        command = self.random.choice(DESTROYERS)
        self.log.append(f"  {command}")
        self._run_command(conversation, command, lambda: self.repo.sh(command, check=False))
        self.counts["losses told"] += "restore --before" in conversation.agent.told

    def undo(self, conversation):
        names = [self.random.choice(NAMES)] if self.random.random() < 0.25 else []
        self.log.append(f"  {names}")
        changes = conversation.to_undo(names or NAMES)
        done = self._expect("undo", changes, lambda timeline: plan_undo(timeline, names), conversation.agent.session)
        for change in changes if done is not None else ():
            change.is_undone = True
        if done:
            conversation.undos.append((changes, done))

    def redo(self, conversation):
        changes, done = conversation.undos[-1] if conversation.undos else ([], [])
        if self._expect("redo", done, plan_redo, conversation.agent.session) is not None:
            conversation.undos.pop()
            for change in changes:
                change.is_undone = False

    def _plan_for(self, timeline, name, moment):
        """The restore of what stood at that moment. None if nothing has changed the file since."""
        timeline.bring_up_to_date([str(self.repo)])
        query = f"SELECT min(id) FROM changes JOIN steps ON id = step WHERE path = ? AND time > ? AND kind IN {ON_DISK}"
        step = timeline.store.number(query, os.fsencode(self.repo / name), moment)
        return plan_restore(timeline, [name], step) if step else None

    def restore(self, _):
        (name, file), moment = self.random.choice(list(self._stood.items()))
        expected = self._disk() | {name: file}
        with open_timeline(str(self.repo), "", self._record) as timeline, taking_turn(timeline):
            if plan := self._plan_for(timeline, name, moment):
                carry_out(timeline, plan)
        assert self._disk() == expected, (name, file, plan)

    def _check_every_version(self):
        with open_timeline(str(self.repo), "", self._record) as timeline:
            for (name, file), moment in self._stood.items():
                plan = self._plan_for(timeline, name, moment)
                target = plan.replacements[0].target if plan and plan.replacements else None
                assert (parse(target.data, target.mode) if target else self._read(name)) == file, (name, file, plan)
                self.counts["versions checked"] += 1

    def _daemon_is_gone(self):
        """Its socket outlives its main thread by an instant."""
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.sandbox.runtime / "pi-lookout/daemon.sock")) != 0

    def _forget_last_sync(self):
        """Unless a tool is waiting, a sync is stored an instant after its reply. After a kill, the next one does it."""
        last = max(self._stood.values(), default=0)
        self._stood = {version: moment for version, moment in self._stood.items() if moment < last} or self._stood

    def _maybe_kill(self):
        if self.random.randrange(self._kill_every) == 0:
            self.log.append("  the daemon is killed")
            with contextlib.suppress(OSError, ValueError), Connection(self.sandbox, self.repo) as connection:
                pid = connection.send(b'{"op": "ping"}')["pid"]
                os.kill(pid, signal.SIGKILL)
                wait_until(self._daemon_is_gone)
                self.counts["daemon kills"] += 1

    def run(self, operations):
        weights = {self.my_edit: 22, self.write: 16, self.command: 18, self.prompt: 12, self.undo: 14, self.redo: 6}
        weights |= {self.destroy: 5, self.restore: 5, self.my_commit: 1, self.my_staging: 1}
        try:
            for operation in self.random.choices(list(weights), list(weights.values()), k=operations):
                conversation = self.random.choice(self._conversations)
                self.log.append(f"{operation.__name__} {conversation.agent.session}")
                operation(conversation)
                kills = self.counts["daemon kills"]
                self._maybe_kill()
                if self.counts["daemon kills"] > kills:
                    self._forget_last_sync()
                self.counts["timeline operations"] += 1
            self._check_every_version()
        except AssertionError as error:
            error.add_note("\n".join(self.log[-40:]))
            raise
        finally:
            self._connection.close()
            for conversation in self._conversations:
                conversation.agent.disconnect()
        shutil.rmtree(self.repo)
        return self.counts
