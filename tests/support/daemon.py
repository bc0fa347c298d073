"""A client on the daemon's socket, and real git's answer to compare it with."""

import json
import os
import re
import socket


class Connection:
    def __init__(self, sandbox, cwd, env=None):
        self.opening = {"cwd": os.fspath(cwd), "env": sandbox.env | (env or {})}
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(120)
        path = str(sandbox.runtime / "pi-lookout/daemon.sock")
        if self.socket.connect_ex(path):
            sandbox.lookout("daemon", "start", check=False)
            self.socket.connect(path)
        self.lines = self.socket.makefile("rb")

    def send(self, line):
        self.socket.sendall(line + b"\n")
        return json.loads(self.lines.readline())

    def sync(self, **fields):
        opening, self.opening = self.opening, {}
        reply = self.send(json.dumps({"op": "sync", "wait": 60, "inline": True, **opening, **fields}).encode())
        assert "error" not in reply, reply
        return reply

    def summary(self):
        """The first repository, in the fields of `git_summary`."""
        return comparable(self.sync()["state"]["repos"][0])

    def watched(self):
        """The first answer comes before the watches. Returns once they are in place."""
        self.sync()
        assert self.sync(detail=True)["detail"]["unwatched"] == {}
        return self

    def close(self):
        self.lines.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


FIELDS = (
    "branch",
    "head",
    "upstream",
    "ahead",
    "behind",
    "uncommitted",
    "conflicts",
    "conflict_count",
    "upstream_gone",
)


def comparable(repo):
    """A repository of the state, in the fields of `git_summary`."""
    return repo if "error" in repo else {key: repo[key] for key in FIELDS}


def git_summary(repo, env=None):
    """Parsed here, and not by the code under test. With its untracked cache, git can describe files that are gone."""
    command = ("git", "--no-optional-locks", "-c", "core.untrackedCache=false", "status", "--porcelain=v2", "--branch")
    lines = repo.sandbox.run(*command, cwd=repo.path, env=env).stdout.split("\n")[:-1]
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    ahead, behind = (abs(int(count)) for count in headers.get("branch.ab", "0 0").split())
    conflicts = []
    if any(line.startswith("u ") for line in lines):
        conflicts = sorted(
            {entry.split("\t", 1)[1] for entry in repo.git("ls-files", "-uz", env=env).split("\0") if entry}
        )
    return {
        "branch": None if headers["branch.head"] == "(detached)" else headers["branch.head"],
        "head": None if headers["branch.oid"] == "(initial)" else headers["branch.oid"],
        "upstream": headers.get("branch.upstream"),
        "ahead": ahead,
        "behind": behind,
        "uncommitted": sum(not line.startswith("# ") for line in lines),
        "conflicts": conflicts[:100],  # As many as the state lists.
        "conflict_count": len(conflicts),
        "upstream_gone": "branch.upstream" in headers
        and "branch.ab" not in headers
        and headers["branch.oid"] != "(initial)",
    }


def wrap_git(sandbox, script):
    """Runs a line of shell before each git that the daemon starts, with the folder as $2 and the command as $6."""
    real = os.path.realpath(sandbox.run("sh", "-c", "command -v git").stdout.strip())
    (sandbox.bin / "git").unlink(missing_ok=True)
    wrapper = f'#!/bin/sh\nif [ "$3" = --no-optional-locks ]; then {script}; fi\nexec {real} "$@"\n'
    (sandbox.bin / "git").write_text(wrapper)
    (sandbox.bin / "git").chmod(0o755)


def count_git_starts(sandbox):
    """Wraps the sandbox's git, and returns a function that lists the commands that the daemon has run since its last
    call."""
    log = sandbox.root / "git-starts"
    log.touch()
    wrap_git(sandbox, f'echo "$6 $*" >> {log}')

    def since_last_call():
        lines = log.read_text().splitlines()
        log.write_text("")
        return [line for line in lines if not line.startswith("check-ignore")]

    return since_last_call


def watch_count(pid, path=None):
    """Of all watches, or of those on one file or folder."""
    inode = f"{os.stat(path).st_ino:x}" if path else r"\w+"
    folder = f"/proc/{pid}/fdinfo"
    total = 0
    for name in os.listdir(folder):
        try:
            with open(f"{folder}/{name}") as info:
                total += len(re.findall(rf"inotify wd:\w+ ino:{inode} ", info.read()))
        except FileNotFoundError:
            pass
    return total


def process_figure(pid, name, *default):
    """A number from /proc/PID/status, such as VmRSS in KB. A process that has just ended has no memory."""
    with open(f"/proc/{pid}/status") as status:
        return next((int(line.split()[1]) for line in status if line.startswith(name + ":")), *default)


def descriptor_count(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def read_state(path):
    with open(path) as file:
        return json.load(file)
