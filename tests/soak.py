"""Random file and git operations by many clients, while the daemon is killed, frozen and restarted.

A restart hides a leak, so the last two fifths of the operations are left to one daemon, which is measured after each.
Then come the timeline's operations (support/timeline_trial.py), in one repository after another.
Exits 1 on a lost version, a wrong undo, a wrong answer, a lost reminder, a torn state file,
a git command that met a lock, or growth. Linux only.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import sys
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from support.daemon import comparable, descriptor_count, git_summary, process_figure, read_state
from support.fallback_client import FallbackClient
from support.operations import Operations
from support.sandbox import Sandbox
from support.timeline_trial import Trial

REMINDER = "Check the due file."
BREACHES = ("wrong answers", "lost reminders", "torn state files", "failed git commands", "daemon errors", "growth")
# What comes and goes in a steady daemon: the allocator's pools, the pipes of 16 running check-ignores, longer states.
SLACK = {"memory KB": 4096, "descriptors": 32, "runtime KB": 64}
# The store is held to its setting, and the log fills three files of 1 MB.
STORE_KB, LOG_KB = 8000, 3000
# The timeline's operations in one repository. Every version is checked at the end of each.
TRIAL_LENGTH = 500


def kilobytes(folder):
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size if path.is_file() else 0
    return total // 1024


class Soak:
    def __init__(self, sandbox, options):
        self.sandbox = sandbox
        self.options = options
        self.deadline = time.monotonic() + options.seconds
        self.counts = Counter(dict.fromkeys(BREACHES, 0))
        self._counting = threading.Lock()
        rules = sandbox.root / "rules.json"
        rules.write_text(json.dumps([{"glob": "due-*.txt", "reminder": REMINDER}]))
        sandbox.pi_settings(**{"pi-file-change-reminder": {"rulesFile": str(rules)}})
        sandbox.settings(f"[timeline]\nmax_megabytes = {STORE_KB // 1000}\n")
        self.random = random.Random(options.seed)
        files = {"f": "one\n", "a/g.txt": "two\n", "a/b/f": "same\n" * 30}
        repos = [sandbox.repo(f"repo-{number}", files) for number in range(options.repos)]
        # A repository is compared with git only while nobody else changes it.
        self.places = [(Operations(repo, random.Random(self.random.random())), threading.Lock()) for repo in repos]
        self.clients = [FallbackClient(sandbox, f"client-{number}") for number in range(options.clients)]

    def count(self, name, breach=""):
        with self._counting:
            self.counts[name] += 1
        if breach:
            print(f"{name}: {breach}", file=sys.stderr)

    def turn(self, client, operations, phase, **fields):
        """Returns the model's message, or None if git itself cannot answer for the repository."""
        repo = operations.repo
        reply = client.turn(repo, phase, **fields)
        self.count(f"answers, {reply['source']}")
        ours = comparable(reply["state"]["repos"][0])
        try:
            expected = git_summary(repo)
        except AssertionError:
            expected = None
        if (None if "error" in ours else ours) != expected:
            self.count("wrong answers", f"{repo}: {ours}, but git says {expected}, after {operations.log[-5:]!a}")
        return expected and reply.get("message", "")

    def step(self, client, operations):
        for _ in range(operations.random.choice([1, 1, 2, 5])):
            try:
                operations.run_one()
            except AssertionError as error:
                self.count("failed git commands", str(error))
            self.count("operations")
        if self.turn(client, operations, "prompt") is not None and operations.random.random() < 0.3:
            self.expect_reminder(client, operations)

    def expect_reminder(self, client, operations):
        """Only the baseline behind the cursor can show this change: no tool names the file."""
        command = {"kind": "command", "id": f"call-{time.time_ns()}", "command": "make", "started": time.time() * 1000}
        client.turn(operations.repo, "before_tools", starting=command)
        file = operations.repo.write(f"due-{time.time_ns()}.txt")
        command["ended"] = time.time() * 1000
        # A compaction arms the rule again.
        notes = self.turn(client, operations, "after_tools", tools=[command], compacted=True)
        self.count("reminders")
        if not (notes and REMINDER in notes and file.name in notes):
            self.count("lost reminders", f"{file}: {notes!a}")
        file.unlink()

    def work(self, share):
        """Until this share of the operations is done."""

        def run(client):
            while self.counts["operations"] < share * self.options.operations and time.monotonic() < self.deadline:
                operations, lock = self.random.choice(self.places)
                with lock:
                    self.step(client, operations)

        with ThreadPoolExecutor(len(self.clients)) as pool:
            list(pool.map(run, self.clients))

    def harm_daemon(self, done):
        """Paced by the operations, so that a slow machine sees as many faults as a quick one."""
        fates = [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM]
        harmed = 0
        while not done.wait(0.01) and harmed < self.options.faults:
            due = 0.6 * self.options.operations * (harmed + 1) / (self.options.faults + 1)
            if self.counts["operations"] >= due and (pid := self.sandbox.daemon_pid()):
                fate = fates[harmed % len(fates)]
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, fate)
                    self.count(f"faults, {fate.name}")
                    harmed += 1

    def read_states(self, done):
        while not done.wait(0.005):
            for path in self.sandbox.runtime.glob("pi-lookout/states/*.json"):
                try:
                    read_state(path)
                    self.count("state file reads")
                except FileNotFoundError:
                    pass
                except ValueError as error:
                    self.count("torn state files", f"{path}: {error}")

    def measure(self):
        """With every client attached to every repository, so that two measures are alike."""
        for client in self.clients:
            for operations, _ in self.places:
                while client.turn(operations.repo, "prompt")["source"] != "daemon":
                    assert time.monotonic() < self.deadline + 60, "The daemon does not come back."
        pid = self.sandbox.daemon_pid()
        return {
            "process": pid,
            "memory KB": process_figure(pid, "VmRSS"),
            "descriptors": descriptor_count(pid),
            "runtime KB": kilobytes(self.sandbox.runtime),
            "stored KB": kilobytes(self.sandbox.home / ".local/state"),
        }

    def judge_growth(self, before, after):
        limits = {name: before[name] + slack for name, slack in SLACK.items()}
        limits["stored KB"] = STORE_KB + LOG_KB
        for name, limit in limits.items():
            print(f"{name:<22}{before[name]:>8} then {after[name]}, limit {limit}")
            if after[name] > limit:
                self.count("growth", name)
        if before["process"] != after["process"]:
            self.count("daemon errors", "It was replaced while nothing harmed it.")

    def run(self):
        with beside(self.read_states):
            with beside(self.harm_daemon):
                self.work(0.6)
            self.work(0.8)
            before = self.measure()
            self.work(1)
            self.judge_growth(before, self.measure())
        if "Traceback" in (logged := self.sandbox.daemon_log()):
            self.count("daemon errors", logged)
        for name, count in sorted(self.counts.items(), key=lambda item: (item[0] in BREACHES, item[0])):
            print(f"{name:<22}{count:>8}")
        if self.counts["operations"] < self.options.operations:
            print("The time ran out before the operations were done.", file=sys.stderr)
            return 1
        return int(any(self.counts[name] for name in BREACHES))


@contextlib.contextmanager
def beside(duty):
    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(duty, done)
        try:
            yield
        finally:
            done.set()
        running.result()


def soak_timeline(sandbox, options):
    """Our code runs in this process here, so it takes the scratch user's environment."""
    counts, operations = Counter({"timeline breaches": 0}), options.timeline_operations
    with mock.patch.dict(os.environ, sandbox.env, clear=True):
        for done in range(0, operations, TRIAL_LENGTH):
            seed = options.seed + done // TRIAL_LENGTH
            trial = Trial(sandbox, f"trial-{seed}", random.Random(seed), options.kill_every)
            try:
                trial.run(min(TRIAL_LENGTH, operations - done))
            except AssertionError:
                print(f"The trial with --seed={seed} failed.\n{traceback.format_exc()}", file=sys.stderr)
                counts["timeline breaches"] += 1
            counts.update(trial.counts)
    if "Traceback" in (logged := sandbox.daemon_log()):
        print(logged, file=sys.stderr)
        counts["timeline breaches"] += 1
    for name, count in sorted(counts.items()):
        print(f"{name:<22}{count:>8}")
    return int(counts["timeline breaches"] > 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"operations": 10_000, "repos": 20, "clients": 10, "faults": 18, "seconds": 1200, "seed": 0}
    defaults |= {"timeline-operations": 100_000, "kill-every": 1000}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    options, started, status = parser.parse_args(), time.monotonic(), 0
    if options.operations:
        with contextlib.closing(Sandbox()) as sandbox:
            status |= Soak(sandbox, options).run()
    if options.timeline_operations:
        with contextlib.closing(Sandbox()) as sandbox:
            status |= soak_timeline(sandbox, options)
    print(f"{'Failed' if status else 'Passed'} in {time.monotonic() - started:.0f} s.")
    return status


if __name__ == "__main__":
    sys.exit(main())
