"""Memory, threads, idle CPU, very large trees, and one repository's storm. Usage: scale.py [PART...]"""

import os
import statistics
import subprocess
import sys
import time

from harness import (
    STATUS,
    Connection,
    TimedPi,
    git_summary,
    heading,
    make_repo,
    medians,
    milliseconds,
    process_figure,
    row,
    scratch_user,
)


def report_daemon(sandbox, what):
    pid = sandbox.daemon_pid()
    with open(f"/proc/{pid}/task/{pid}/children") as listing:
        helpers = sum(process_figure(child, "RssAnon", 0) for child in listing.read().split())
    row(f"{what}: resident MB, its gits included", (process_figure(pid, "VmRSS") + helpers) / 1024)
    row(f"{what}: threads", process_figure(pid, "Threads"))


def memory(sandbox):
    for size in (10_000, 100_000):
        repo = make_repo(sandbox, f"repo{size}", size)
        pi = TimedPi(sandbox, repo)
        for _ in range(3):
            repo.write(f"new{time.time_ns()}")
            pi.prompt()
            repo.commit()
            pi.prompt()
        pi.pi.close()
        report_daemon(sandbox, f"{size} files")
        pid = sandbox.daemon_pid()
        time.sleep(20)  # The measure is of time passing: first the last recheck's pause, then the idle period.
        before = process_figure(pid, "voluntary_ctxt_switches")
        time.sleep(20)
        row(f"{size} files: wake-ups in 20 idle seconds", process_figure(pid, "voluntary_ctxt_switches") - before)
        report_daemon(sandbox, f"{size} files, once idle")
        sandbox.lookout("daemon", "stop")


def many_repositories(sandbox):
    for number in range(200):
        repo = make_repo(sandbox, f"repo{number}", 1000)
        connection = Connection(sandbox, repo).watched()
        repo.write("new")
        assert connection.summary()["uncommitted"] == 1
        connection.close()
    report_daemon(sandbox, "200 repositories of 1000 files")
    row("200 repositories as checkouts: state file KB", state_size(Connection(sandbox, sandbox.work)))


def state_size(connection):
    return os.path.getsize(connection.watched().sync()["state_file"]) / 1024


def quiet_turns(sandbox):
    small, huge, dirty = (make_repo(sandbox, f"repo{size}", size) for size in (1000, 500_000, 100_000))
    for path in dirty.files[:50_000]:
        dirty.write(path, "changed\n")
    repos = {"1000 files": small, "500000 files": huge, "50000 dirty files": dirty}
    for name, repo in repos.items():
        row(f"{name}: state file KB", state_size(Connection(sandbox, repo)))
    pis = [TimedPi(sandbox, repo) for repo in repos.values()]
    results = medians(31, [lambda pi=pi: pi.prompt()["before_agent_start"] for pi in pis])
    for name, result in zip(repos, results, strict=True):
        row(f"{name}: quiet turn ms", result)
    assert "50000 uncommitted" in pis[2].git_note and "clean" in pis[1].git_note


def crowd(sandbox):
    repo = make_repo(sandbox, "repo", 1000)
    for folder in range(300):
        first = repo.write(f"data/{folder}/0")
        for number in range(1, 1000):
            os.link(first, f"{repo}/data/{folder}/{number}")  # Far quicker than making files.
    connection = Connection(sandbox, sandbox.repo("other")).watched()

    def first_look():
        # With another variable for git, it is a tree that the daemon has not seen.
        with Connection(sandbox, repo, sandbox.env | {f"GIT_ATTR_{time.time_ns()}": ""}) as client:
            spent = milliseconds(client.sync)
            assert client.summary() == client.summary() == git_summary(repo)
        return spent

    look, status = medians(15, [first_look, lambda: milliseconds(sandbox.run, *STATUS, cwd=repo)], warm_up=1)
    row("300000 untracked files: a first look, and git status, ms", f"{look:.1f}, {status:.1f}")
    connection.sync(cwd=str(repo), env=sandbox.env, record=True)
    report_daemon(sandbox, "300000 untracked files")


def storms(sandbox):
    calm, busy = make_repo(sandbox, "calm", 1000), make_repo(sandbox, "busy", 50_000)
    busy.sh("git checkout -qb empty; git rm -rq pkg*; git commit -qm Empty")
    calm_client, busy_client = Connection(sandbox, calm).watched(), Connection(sandbox, busy).watched()
    unpack = "git archive --prefix={0}/ main | tar x"
    for name, script in {
        "a checkout of 50000 files": "git checkout -q main",
        "an install of 50000 ignored files": unpack.format("build"),
        "an install of 50000 untracked files": unpack.format("vendor"),
    }.items():
        samples = []
        with subprocess.Popen(script, shell=True, cwd=busy, env=sandbox.env) as process:
            ended = None
            # The daemon's own work goes on after the command.
            while not ended or time.monotonic() < ended + 2:
                calm.write("file", str(len(samples)))
                samples.append(milliseconds(calm_client.sync))
                time.sleep(0.005)
                ended = ended or (process.poll() is not None and time.monotonic())
        assert busy_client.summary() == git_summary(busy)
        row(f"sync elsewhere during {name}: p99 ms", statistics.quantiles(samples, n=100)[98])


if __name__ == "__main__":
    heading("measure", "value")
    for part in (memory, many_repositories, quiet_turns, crowd, storms):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with scratch_user() as sandbox:
                part(sandbox)
