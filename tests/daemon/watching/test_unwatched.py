"""Where events cannot be had or trusted, answers stay exact and the reason is given."""

import asyncio
import ctypes
import errno
import json
import mmap
import os
import sys

import pytest

from pi_lookout.daemon.lookout import Client, Lookout
from pi_lookout.daemon.watching import mounts
from pi_lookout.daemon.watching.watcher import Unwatchable
from pi_lookout.state.protocol import Request
from support.daemon import Connection, comparable, git_summary, watch_count
from support.sandbox import Repo, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These limits are inotify's.")
MOUNTS = """\
1 0 8:1 / / rw - ext4 /dev/sda1 rw
2 1 0:2 / /net rw shared:1 - nfs4 server:/ rw
3 2 8:2 / /net/local rw - ext4 /dev/sda2 rw
4 1 0:3 / /mnt/c\\040drive rw - 9p C: rw
5 1 0:4 / /code/app/data rw - fuse.sshfs host: rw
6 1 8:3 / /media/odd\x1cname rw - fuseblk /dev/sdb1 rw
"""


def exact_and_why_unwatched(sandbox, repo):
    sandbox.status(repo)
    repo.write(f"new-{len(os.listdir(repo))}")
    status = sandbox.status(repo)
    assert comparable(status["repos"][0]) == git_summary(repo)
    return status["unwatched"].get(str(repo))


def test_the_watch_limit_at_a_first_look_and_later(sandbox, repo):
    sandbox.settings("[daemon]\nmax_watches = 20\n")
    large = sandbox.repo("large", {f"{number}/f": "" for number in range(30)})
    assert "max_watches" in exact_and_why_unwatched(sandbox, large)
    # It gave its watches back, for a tree that fits.
    assert exact_and_why_unwatched(sandbox, repo) is None
    repo.sh("mkdir $(seq 30) && touch 30/f")
    assert "max_watches" in exact_and_why_unwatched(sandbox, repo)


def test_a_home_folder_that_is_a_repository_is_not_walked(sandbox):
    home = Repo(sandbox, sandbox.home)
    home.sh("git init -q && git add .gitconfig && git commit -qm dots && mkdir -p code/a/b/c && touch code/a/b/c/f")
    assert "home folder" in exact_and_why_unwatched(sandbox, home)
    home.git("config", "status.showUntrackedFiles", "no")
    assert "home folder" in exact_and_why_unwatched(sandbox, home)
    assert watch_count(sandbox.daemon_pid()) <= 1


def test_a_home_folder_that_looks_like_a_project_is_not_walked(sandbox):
    (sandbox.home / ".pi/a/b").mkdir(parents=True)
    assert Connection(sandbox, sandbox.home).watched().sync()["state"]["repos"] == []
    assert watch_count(sandbox.daemon_pid()) <= 1


def test_a_split_index_is_watched_and_left_as_it_is(either_git, sandbox, repo):
    repo.sh("git config core.splitIndex true && git update-index --split-index")
    before = (repo / ".git/index").read_bytes(), sorted((repo / ".git").iterdir())
    assert exact_and_why_unwatched(sandbox, repo) is None
    assert ((repo / ".git/index").read_bytes(), sorted((repo / ".git").iterdir())) == before


def test_a_split_index_keeps_the_flags_of_a_sparse_checkout(either_git, sandbox, repo):
    repo.sh("git sparse-checkout set --no-cone /other && git update-index --split-index && echo back >README.md")
    connection = Connection(sandbox, repo).watched()
    (repo / "README.md").unlink()
    assert connection.summary() == git_summary(repo)


@pytest.mark.parametrize("setting", ["true", "false"])
def test_an_index_that_is_both_split_and_sparse(either_git, sandbox, repo, setting):
    repo.sh("git sparse-checkout set --cone a && git update-index --split-index")
    assert exact_and_why_unwatched(sandbox, repo) is None
    repo.sh(f"git config core.splitIndex {setting} && git config index.sparse true")
    assert "split and sparse" in exact_and_why_unwatched(sandbox, repo)
    repo.git("config", "index.sparse", "false")
    assert exact_and_why_unwatched(sandbox, repo) is None


@pytest.mark.parametrize("twin", ["lib/SUB", "LIB/sub"])
def test_a_submodule_with_a_twin_in_case(either_git, sandbox, repo, twin):
    sandbox.repo(f"{repo.path.name}/lib/sub", {"deep/f": ""})
    repo.sh("git config core.ignoreCase true && git add lib/sub && git commit -qm sub && touch lib/sub/1")
    connection = Connection(sandbox, repo).watched()
    repo.sh(f"git -c core.ignoreCase=false update-index --add --cacheinfo 100644,$(git rev-parse :README.md),{twin}/f")
    assert connection.summary() == git_summary(repo)
    repo.write("lib/sub/2")
    assert connection.summary() == git_summary(repo)
    assert f"'lib/sub' for the folder '{twin}'" in exact_and_why_unwatched(sandbox, repo)


def test_a_commit_that_holds_a_folder_twice(either_git, sandbox):
    repo = sandbox.repo(files={"a/f": "", "b": "", "c": ""})
    twice = "{ git ls-tree HEAD; git ls-tree HEAD a; } | git mktree"
    repo.sh(f"git update-ref HEAD $(git commit-tree -m Twice $({twice}))")
    connection = Connection(sandbox, repo)
    connection.sync(), connection.sync()
    repo.git("update-index", "--force-remove", "b")
    assert connection.summary() == git_summary(repo)
    assert "though its index has it" in exact_and_why_unwatched(sandbox, repo)


def test_the_portable_watcher_declines_a_linked_worktree(sandbox, repo):
    sandbox.settings('[daemon]\nwatcher = "portable"\n')
    repo.git("worktree", "add", "-q", "../linked")
    assert ".git folder" in exact_and_why_unwatched(sandbox, Repo(sandbox, sandbox.work / "linked"))


@pytest.mark.parametrize("folder", ["/net/repo", "/mnt/c drive/repo", "/code/app"])
def test_a_tree_on_or_around_a_remote_mount_is_refused(folder, monkeypatch):
    monkeypatch.setattr(mounts, "read_mountinfo", lambda: MOUNTS)
    with pytest.raises(Unwatchable, match="does not report every change"):
        mounts.refuse_remote((folder,))


def test_local_mounts_are_accepted(monkeypatch):
    monkeypatch.setattr(mounts, "read_mountinfo", lambda: MOUNTS)
    assert mounts.refuse_remote(("/net/local/repo", "/network", "/code/application", "/media/odd\x1cname/r")) is None


def no_more_instances():
    ctypes.set_errno(errno.EMFILE)
    return -1


@pytest.mark.parametrize(
    ("name", "replacement", "reason"),
    [
        ("inotify_init", no_more_instances, "fs.inotify.max_user_instances"),
        ("inotify_add_watch", lambda *_: (ctypes.set_errno(errno.ENOSPC), -1)[1], "fs.inotify.max_user_watches"),
        ("read_mountinfo", lambda: "1 0 0:2 / / rw - nfs server:/ rw\n", "nfs mount"),
    ],
)
def test_what_the_kernel_refuses(in_sandbox, repo, monkeypatch, name, replacement, reason):
    from pi_lookout.daemon.watching import inotify

    monkeypatch.setattr(mounts if name == "read_mountinfo" else inotify, name, replacement)

    async def check():
        watcher = inotify.InotifyWatcher(None)
        lookout, client = Lookout(watcher, None), Client()
        for number in range(3):
            repo.write(str(number))
            request = Request("sync", cwd=str(repo), wait=60, detail=True)
            reply = json.loads(json.dumps(await lookout.sync(request, client)))
            assert comparable(reply["state"]["repos"][0]) == git_summary(repo)
        assert reason in reply["detail"]["unwatched"][str(repo)]
        lookout.close()
        watcher.close()

    asyncio.run(check())


@pytest.fixture
def rechecking(sandbox):
    sandbox.start_daemon("from pi_lookout.daemon import upkeep; upkeep._SHORTEST_RECHECK_PAUSE = 0.01")


def test_a_write_through_an_open_memory_map_is_found(rechecking, sandbox, repo):
    repo.sh("touch -d 2020-01-01 README.md && git add README.md")
    with open(repo / "README.md", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        connection = Connection(sandbox, repo).watched()
        mapped[0] = ord("j")
        assert git_summary(repo)["uncommitted"] == 1
        wait_until(lambda: connection.summary() == git_summary(repo))


def test_a_write_through_a_new_hard_link_in_an_ignored_folder_is_seen_at_once(sandbox, repo):
    repo.sh("mkdir -p build/deep && echo build/ >.git/info/exclude")
    connection = Connection(sandbox, repo).watched()
    repo.sh("echo other >saved && mv saved README.md && git commit -qam 2")
    connection.sync()
    repo.sh("ln README.md build/deep/link")
    for line, count in (("true", 0), ("echo more >>build/deep/link", 1), ("echo other >build/deep/link", 0)):
        repo.sh(line)
        assert connection.summary()["uncommitted"] == count


def test_a_write_through_a_new_hard_link_is_found_with_no_watch_to_spare(sandbox, repo):
    sandbox.settings("[daemon]\nmax_watches = 100\n")
    sandbox.start_daemon("from pi_lookout.daemon import upkeep; upkeep._SHORTEST_RECHECK_PAUSE = 0.01")
    connection = Connection(sandbox, repo).watched()
    repo.sh("ln README.md ../link && echo more >>../link")
    wait_until(lambda: connection.summary()["uncommitted"] == 1)


def test_objects_that_were_lost_without_an_event_withdraw_the_answer(rechecking, sandbox, repo):
    connection = Connection(sandbox, repo).watched()
    repo.sh("rm -rf .git/objects/??")
    assert "bad object" in wait_until(lambda: connection.summary().get("error"))


def test_a_write_through_an_inside_hard_link_is_seen_at_once(sandbox, repo):
    repo.sh("ln README.md twin && git add twin && git commit -qm twin")
    connection = Connection(sandbox, repo).watched()
    repo.sh("echo more >>twin")
    assert connection.summary()["uncommitted"] == 2
