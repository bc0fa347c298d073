"""What the benchmarks share: generated repositories, timed Pis, and printing."""

import contextlib
import itertools
import json
import os
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import toolchain
from support.daemon import Connection, git_summary, process_figure
from support.model import bash, call, say
from support.sandbox import Repo, Sandbox

__all__ = ["Connection", "Repo", "bash", "call", "git_summary", "process_figure", "say", "toolchain"]

PI_PLATE = toolchain.NODE_MODULES / "pi-plate/index.ts"
STATUS = ("git", "--no-optional-locks", "status", "--porcelain=v2", "--branch")
_numbers = itertools.count()


@contextlib.contextmanager
def scratch_user():
    sandbox = Sandbox()
    try:
        yield sandbox
    finally:
        sandbox.close()


def usual_path(number):
    """Twenty files to a folder, three folders deep."""
    return f"pkg{number // 4000}/area{number // 400 % 10}/part{number // 20 % 20}/file{number}.py"


def make_repo(sandbox, name, size, path_of=usual_path, extra=None, config=()):
    """Files are dated an hour back: git reads every file that is as new as its index, which would slow the peers."""
    repo = Repo(sandbox, sandbox.work / name)
    repo.path.mkdir(parents=True)
    repo.git("init", "-q")
    for key, value in config:
        repo.git("config", key, value)
    repo.files = [path_of(number) for number in range(size)]
    then = time.time() - 3600
    contents = ((path, f"value = {number % 200}\n" * 20) for number, path in enumerate(repo.files))
    for path, text in itertools.chain(contents, {".gitignore": "*.log\nbuild/\n", **(extra or {})}.items()):
        os.utime(repo.write(path, text), (then, then))
    repo.commit("Start")
    os.sync()
    return repo


def milliseconds(action, *arguments, **options):
    started = time.perf_counter()
    action(*arguments, **options)
    return (time.perf_counter() - started) * 1000


def medians(rounds, measures, warm_up=3):
    """Takes the measures in turn, so that each meets the same conditions."""
    samples = [[measure() for measure in measures] for _ in range(warm_up + rounds)][warm_up:]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def figure(value):
    return f"{value:.2f}" if value < 10 else f"{value:.1f}" if value < 100 else f"{value:.0f}"


def row(*cells):
    print(
        "| " + " | ".join(figure(cell) if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


class TimedPi:
    def __init__(self, sandbox, cwd, plate=False):
        sandbox.setup()
        self._file = sandbox.root / f"times-{next(_numbers)}"
        extension = PI_PLATE if plate else sandbox.agent_dir / "extensions/pi-lookout.js"
        environment = {"BENCH_EXTENSION": str(extension), "BENCH_TIMES": str(self._file)}
        self.pi = sandbox.pi(cwd, "--no-extensions", "-e", Path(__file__).with_name("timed.ts"), env=environment)
        self.prompt()

    def prompt(self, *script):
        """The milliseconds in each event's handlers."""
        self.requests = self.pi.prompt(*script)
        self.pi.model.requests.clear()
        self.pi.events.clear()
        return json.loads(self._file.read_text().splitlines()[-1])

    def turn_after(self, change):
        change()
        return self.prompt()["before_agent_start"]

    @property
    def git_note(self):
        return [note for note in self.requests[-1].notes if note.startswith("Git:")][-1]


class Changes:
    """Each call changes the summary, in a part of the tree that the last few did not touch."""

    def __init__(self, repo):
        self._repo = repo
        self._count = itertools.count(1)
        self._branches = None

    def _next(self):
        return self._repo.files[next(self._count) * 7919 % len(self._repo.files)]

    def nothing(self):
        pass

    def edit(self):
        path = self._next()
        with open(self._repo / path, "a") as file:
            file.write("more = 1\n")
        return path

    def same_size_edit(self):
        with open(self._repo / self._next(), "r+") as file:
            file.write("V")

    def create(self):
        self._repo.write(f"{self._next()}.{next(_numbers)}.new")

    def save_by_rename(self):
        """As an editor does."""
        file = self._repo / self._next()
        self._repo.write(f"{file}.tmp", file.read_bytes() + b"more = 1\n").rename(file)

    def edit_untracked(self):
        """The one change that leaves the summary as it is."""
        with open(self._repo / f"{self._repo.files[0]}.notes", "a") as file:
            file.write("more\n")

    def switch(self):
        """To and from a branch with ten files changed, one added and one deleted."""
        if not self._branches:
            self._repo.git("checkout", "-q", "--track=inherit", "-b", "side")
            for change in [self.edit] * 10 + [self.create, self.delete]:
                change()
            self._repo.commit()
            self._branches = itertools.cycle(["main", "side"])
        self._repo.git("checkout", "-q", next(self._branches))

    def delete(self):
        (self._repo / self._next()).unlink(missing_ok=True)

    def add(self):
        self._repo.git("add", "--", self.edit())

    def commit(self):
        self.add()
        self._repo.git("commit", "-qm", "Change")

    def undo(self):
        self._repo.git("reset", "-q", "--hard")
        self._repo.git("clean", "-fdq")
        then = time.time() - 3600
        for path in self._repo.files:
            with contextlib.suppress(FileNotFoundError):
                if os.stat(f"{self._repo}/{path}").st_mtime > then + 60:
                    os.utime(self._repo / path, (then, then))
        self._repo.git("update-index", "-q", "--refresh", check=False)


def copy_repo(source, sandbox, name):
    """Quicker than making another."""
    repo = Repo(sandbox, sandbox.work / name)
    repo.files = source.files
    sandbox.run("cp", "-a", source, repo)
    repo.git("update-index", "-q", "--refresh")
    os.sync()
    return repo


def compare_turns(sandbox, cwd, changes, kinds, rounds, warm_up=3, peers=None):
    """Yields (kind, ours, pi-plate's, and that of each measure that `peers` has for the kind).

    Each Pi is prompted an instant after a change of its own.
    """
    pis = TimedPi(sandbox, cwd), TimedPi(sandbox, cwd, plate=True)
    ours, plate = pis
    for kind in kinds:
        change = getattr(changes, kind)

        def our_turn(change=change):
            ours.prompt()  # Hears of pi-plate's change, so that the timed turn has one change like pi-plate's.
            return ours.turn_after(change)

        measures = [our_turn, *(peers or {}).get(kind, ()), lambda change=change: plate.turn_after(change)]
        our_time, *peers_times, plates_time = medians(rounds, measures, warm_up)
        yield kind, our_time, plates_time, *peers_times
        ours.prompt()
        assert ours.git_note == plate.git_note, (ours.git_note, plate.git_note)
        changes.undo()
    for timed in pis:
        timed.pi.close()
