"""Whatever happens to a tree, or to its events, the next answer is git's."""

import os
import re
import signal
import subprocess
import sys

import pytest

from support import fsevents_stand_in
from support.daemon import Connection, comparable, count_git_starts, git_summary, read_state, watch_count
from support.sandbox import Repo, wait_until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It looks at inotify through /proc.")


@pytest.fixture(params=["auto", "portable", pytest.param("fsevents", marks=linux_only)])
def either_watcher(request, sandbox):
    sandbox.settings(f'[daemon]\nwatcher = "{request.param.replace("fsevents", "portable")}"\n')
    if request.param == "fsevents":
        sandbox.start_daemon(fsevents_stand_in.PRELUDE)


def follow(connection, repo, *lines):
    for line in lines:
        repo.sh(line)
        assert connection.summary() == git_summary(repo), line


def test_a_commit_is_in_the_very_next_answer(either_watcher, sandbox, repo):
    follow(Connection(sandbox, repo).watched(), repo, *["git commit -q --allow-empty -m next"] * 20)


def test_a_tree_that_is_moved_in_unpacked_or_renamed_is_followed_inside(either_watcher, sandbox, repo):
    repo.sh("git config status.showUntrackedFiles all; mkdir -p ../x/y/z; touch ../x/y/z/1; tar -cf ../x.tar -C .. x")
    follow(
        Connection(sandbox, repo).watched(),
        repo,
        "mv ../x moved",
        "touch moved/y/z/2",
        "tar -xf ../x.tar && git add -A && git commit -qm all",
        "echo 2 >x/y/z/1",
        "mv moved renamed",
        "touch renamed/y/z/3",
        "mv renamed ../out && mkdir -p renamed/y/z && touch ../out/y/z/4",
        "touch renamed/y/z/5",
    )


@linux_only
def test_events_lost_while_the_daemon_is_paused(sandbox, repo):
    with open("/proc/sys/fs/inotify/max_queued_events") as setting:
        room = int(setting.read())
    if room > 200_000:
        pytest.skip("The event queue is too long to fill.")
    connection, pid = Connection(sandbox, repo).watched(), sandbox.daemon_pid()
    files = [repo.write("1"), repo.write("2")]
    os.kill(pid, signal.SIGSTOP)
    for number in range(room + 100):
        os.utime(files[number % 2])
    repo.sh("mkdir late && touch late/1 && git add late && git commit -qm late && echo 2 >README.md")
    os.kill(pid, signal.SIGCONT)
    follow(connection, repo, "true", "echo 2 >late/1")


@linux_only
def test_a_build_in_an_ignored_folder_costs_nothing(sandbox):
    starts = count_git_starts(sandbox)
    repo = sandbox.repo(files={".gitignore": "node_modules/\n"})
    for number in range(300):
        repo.write(f"node_modules/{number}/index.js")
    connection, pid = Connection(sandbox, repo).watched(), sandbox.daemon_pid()
    generation, watches = connection.sync()["generation"], watch_count(pid)
    assert starts() and watches < 15
    repo.sh("mkdir -p node_modules/new/deep && touch node_modules/new/deep/1 node_modules/*/index.js")
    assert (connection.sync()["generation"], watch_count(pid), starts()) == (generation, watches, [])


@linux_only
def test_huge_files_and_fifos_are_counted_and_not_read(sandbox, repo):
    def bytes_read():
        with open(f"/proc/{pid}/io") as figures:
            return int(figures.readline().split()[1])

    connection, pid = Connection(sandbox, repo).watched(), sandbox.daemon_pid()
    before = bytes_read()
    follow(connection, repo, "truncate -s 1G huge", "mkfifo pipe", "mkdir n && mkfifo n/pipe", "mv pipe README.md")
    assert bytes_read() - before < 1 << 20


def test_a_log_written_without_pause_is_told_once(either_watcher, sandbox, repo):
    connection, cursor, notes = Connection(sandbox, repo).watched(), None, []

    def take_turn():
        nonlocal cursor
        reply = connection.sync(turn={"session": "s", "phase": "prompt", "cursor": cursor})
        cursor = reply.get("cursor", cursor)
        notes.extend(re.findall("Changed.*", reply.get("message", "")))
        return reply["state"]["repos"][0]["uncommitted"]

    take_turn()
    with subprocess.Popen(["sh", "-c", "while :; do echo line; done >out.log"], cwd=repo) as writer:
        try:
            wait_until((repo / "out.log").exists)
            assert [take_turn() for _ in range(10)] == [1] * 10
        finally:
            writer.kill()
    assert len(notes) == 1 and "out.log" in notes[0]


def test_a_repository_that_is_replaced_in_place(either_watcher, sandbox, repo):
    sandbox.repo("other", {"1": "1\n"})
    connection = Connection(sandbox, repo).watched()
    for replace in (
        "rm -rf repo && git clone -q other repo",
        "mv repo old && git init -q repo",
        "rm -rf repo/.git && cp -a old/.git repo/",
    ):
        sandbox.run("sh", "-ec", replace)
        follow(connection, repo, "true", "true", "echo 2 >>1", "git add -A && git commit -qm next")


def test_a_folder_above_the_repository_is_renamed(either_watcher, sandbox):
    repo = sandbox.repo("above/repo")
    connection = Connection(sandbox, repo).watched()
    sandbox.run("mv", "above", "moved")
    assert connection.sync()["state"]["repos"] == []
    follow(connection, sandbox.repo("above/repo", {"1": "1\n"}), "true", "touch new")
    moved = Repo(sandbox, sandbox.work / "moved/repo")
    follow(Connection(sandbox, moved).watched(), moved, "touch 1 2")


def test_checkouts_come_and_go(either_watcher, sandbox, repo):
    connection = Connection(sandbox, sandbox.work).watched()
    for line, names in (
        ("git clone -q repo clone", ["clone", "repo"]),
        ("mkdir late", ["clone", "repo"]),
        ("git init -q late", ["clone", "late", "repo"]),
        # A cookie may be written while a git folder is being emptied.
        ("mv clone renamed; rm -rf late/.git || rm -rf late/.git", ["renamed", "repo"]),
        ("touch renamed/new; rm -rf repo || rm -rf repo", ["renamed"]),
    ):
        sandbox.run("sh", "-ec", line)
        found = {os.path.basename(entry["root"]): comparable(entry) for entry in connection.sync()["state"]["repos"]}
        assert found == {name: git_summary(Repo(sandbox, sandbox.work / name)) for name in names}


def test_the_state_file_follows_with_nobody_asking(either_watcher, sandbox, repo):
    state_file = sandbox.status(repo)["state_file"]
    for line in ("touch new", "git add new && git commit -qm new", "git checkout -qb side", "rm new"):
        repo.sh(line)
        expected = git_summary(repo)
        wait_until(lambda expected=expected: comparable(read_state(state_file)["repos"][0]) == expected)


def test_watching_leaves_no_trace_and_runs_no_hook(either_watcher, either_git, sandbox):
    repo = sandbox.repo()
    sandbox.repo("lib")
    repo.sh("git submodule -q add ../lib sub && git commit -qm sub")
    hook = sandbox.root / "hook"
    hook.write_text(f"#!/bin/sh\ntouch {sandbox.root}/hook-ran\nexit 1\n")
    hook.chmod(0o755)
    # With new times on clean files, a plain `git status` would write both indexes.
    repo.sh(f"git config --global core.fsmonitor {hook} && touch -d 2020-01-01 README.md sub/README.md")
    repo.sh("mkdir n && touch n/1")

    def change_times():
        paths = [repo.path, *repo.path.rglob("*")]
        # The portable watcher's cookie is made and removed directly in a git folder.
        return {path: path.lstat().st_ctime_ns for path in paths if not (path / "objects").is_dir()}

    before = change_times()
    assert Connection(sandbox, repo).watched().summary()["uncommitted"] == 1
    assert change_times() == before
    assert not (sandbox.root / "hook-ran").exists()


def test_commits_in_a_tight_loop_never_meet_our_lock(sandbox, repo):
    connection = Connection(sandbox, repo).watched()
    script = "for n in $(seq 60); do echo $n >README.md; touch $n; git add -A; git commit -qm $n; done"
    with subprocess.Popen(["sh", "-ec", script], cwd=repo, env=sandbox.env) as committer:
        while committer.poll() is None:
            assert "error" not in connection.summary()
    assert committer.returncode == 0
    assert connection.summary() == git_summary(repo)
