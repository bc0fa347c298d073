"""The macOS watcher, on watchdog's FSEvents emitter, over a stand-in for the system's stream."""

import itertools
import os
import re
import sys

import pytest

from support import fsevents_stand_in, toolchain
from support.daemon import Connection, count_git_starts, git_summary
from support.fuzzing import Fuzzer
from support.sandbox import Repo, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The stand-in is fed by inotify.")
# As root, only a system call that fails can stand for a folder that is not writable.
NO_COOKIES = """
import os
def refusing(path, *arguments, real=os.open, **options):
    if "cookie" in str(path):
        raise PermissionError(13, "Permission denied")
    return real(path, *arguments, **options)
os.open = refusing
"""


def start(sandbox, prelude=""):
    sandbox.settings('[daemon]\nwatcher = "portable"\n')
    sandbox.start_daemon(fsevents_stand_in.PRELUDE + prelude)


def follow(connection, repo, *lines):
    for line in lines:
        repo.sh(line)
        assert connection.summary() == git_summary(repo), line


def test_the_summary_is_gits_after_any_operations(sandbox):
    assert not (difference := Fuzzer(sandbox, "fsevents").run(1, 80)), difference


def test_each_flag_for_lost_events_brings_a_rescan(sandbox, repo):
    start(sandbox)
    connection = Connection(sandbox, repo).watched()
    for name in ("must_scan_subdirs", "is_user_dropped", "is_kernel_dropped", "is_mount", "is_unmount"):
        (sandbox.root / "drop").write_text(str(fsevents_stand_in.FLAGS[name]))
        follow(connection, repo, f"mkdir {name} && touch {name}/new")


def test_whatever_is_lost_with_no_flag_is_found_by_the_periodic_check(sandbox, repo):
    starts = count_git_starts(sandbox)
    start(sandbox, "from pi_lookout.daemon import upkeep; upkeep._SHORTEST_RECHECK_PAUSE = 0.01")
    repo.sh("git branch base && git branch -qu base && git commit -q --allow-empty -m ahead")
    connection = Connection(sandbox, repo).watched()
    (sandbox.root / "discard").touch()
    for line in ("touch new", "git branch -f base", "git branch -D base"):
        repo.sh(line)
        wait_until(lambda: connection.summary() == git_summary(repo))
    repo.sh("git rev-parse HEAD >.git/MERGE_HEAD")
    wait_until(lambda: connection.sync()["state"]["repos"][0]["operation"] == "merge")

    # A check that finds nothing brings no rescan, which would read the configuration.
    commands = []
    starts()
    # The last finding's own rescan may still be under way.
    wait_until(lambda: commands.extend(line.split()[0] for line in starts()) or commands[-4:] == ["status"] * 4)
    commands = []
    wait_until(lambda: commands.extend(starts()) or len(commands) >= 4)
    assert {command.split()[0] for command in commands} == {"status"}


@pytest.mark.parametrize("init", [(), ("--ref-format=reftable",)])
def test_a_git_command_is_seen_before_its_events_come(sandbox, init):
    sandbox.use(toolchain.new_git())
    start(sandbox)
    repo = sandbox.repo(init=init)
    connection = Connection(sandbox, repo).watched()
    follow(connection, repo, "git switch -qc heard")
    (sandbox.root / "hold").touch()
    lines = "git update-ref HEAD $(git commit-tree -m 2 HEAD^{tree})", "git symbolic-ref HEAD refs/heads/main"
    follow(connection, repo, *lines, "git rm -q --cached README.md", "touch 1 2 && git add 1", "git commit -qm 3")
    # A first sync in another folder meets the tree that is already there.
    repo.sh("mkdir sub && git commit -q --allow-empty -m 4")
    assert Connection(sandbox, repo / "sub").summary() == git_summary(repo)


def test_a_file_that_a_tool_named_is_seen_before_its_event_comes(sandbox):
    start(sandbox)
    repo = sandbox.repo(files={"a.py": "1", "b.py": "1", "old/c": "1", "d": "1"})
    connection = Connection(sandbox, repo).watched()
    (sandbox.root / "hold").touch()

    def count(phase, **fields):
        return connection.sync(turn={"session": "s", "phase": phase, **fields})["state"]["repos"][0]["uncommitted"]

    repo.write("d", "the user's")
    assert count("before_tools", starting={"kind": "edit", "id": "0", "path": str(repo / "d")}) == 1
    repo.write("new/deep/file")
    assert count("after_tools", tools=[{"kind": "write", "id": "1", "path": str(repo / "new/deep/file")}]) == 2
    for line in ("echo 2 >a.py", "rm *.py", "mv old moved", "rm -r new"):
        tool = {"kind": "command", "id": line, "command": line}
        count("before_tools", starting=tool)
        repo.sh(line)
        assert count("after_tools", tools=[tool]) == git_summary(repo)["uncommitted"], line


def test_a_linked_worktree_is_watched_and_no_cookie_wakes_vs_code(sandbox, repo):
    starts = count_git_starts(sandbox)
    log = sandbox.root / "created"
    start(
        sandbox,
        f"sys.addaudithook(lambda event, on: event == 'os.remove' and print(on[0], file=open({str(log)!r}, 'a')))",
    )
    repo.sh("git worktree add -qb side ../linked && git branch -qu main side")
    linked = Repo(sandbox, sandbox.work / "linked")
    connection = Connection(sandbox, linked).watched()
    edits = itertools.count()

    def is_followed_without_git():
        starts()
        follow(connection, linked, "true", f"echo {next(edits)} >README.md")
        return starts() == []

    wait_until(is_followed_without_git)  # The set-up's own events may come late.
    follow(connection, linked, "git commit -qam 2", "git -C ../repo commit -q --allow-empty -m 3", "git switch -qd")
    cookies = [path for path in log.read_text().splitlines() if path.startswith(str(sandbox.work))]
    # What VS Code's git extension passes over.
    assert cookies and all(re.match(rf"{repo}/\.git/worktrees/linked/\.watchman-cookie-", path) for path in cookies)
    assert not any(map(os.path.exists, cookies))


def test_a_root_that_the_disk_spells_otherwise_is_followed(sandbox, repo):
    (sandbox.root / "respell").touch()
    start(sandbox)
    connection = Connection(sandbox, repo).watched()
    follow(connection, repo, "touch new", "mkdir n && touch n/1", "echo 2 >README.md")
    connection.watched()


@pytest.mark.parametrize(
    ("control", "prelude", "reason"),
    [
        ("none", NO_COOKIES, "cannot: Permission denied"),
        ("deaf", "from pi_lookout.daemon.watching import feed; feed._COOKIE_TIMEOUT = 0.01", "does not report"),
        ("refuse", "", "Cannot start fsevents stream"),
    ],
)
def test_it_gives_up_where_no_cookie_can_be_heard(sandbox, repo, control, prelude, reason):
    (sandbox.root / control).touch()
    start(sandbox, prelude)
    connection = Connection(sandbox, repo)
    assert reason in wait_until(lambda: connection.sync(detail=True)["detail"]["unwatched"])[str(repo)]
    follow(connection, repo, "touch new", "git add new && git commit -qm new")
