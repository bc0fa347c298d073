"""With no git, a broken repository or a git that hangs, nothing false is said and nobody else waits."""

import hashlib
import json
import os
import signal
import sys

import pytest

from support.daemon import Connection, comparable, git_summary, read_state, wrap_git
from support.sandbox import wait_until


def test_no_repository_and_no_folder(sandbox):
    result = sandbox.lookout("notes")
    assert result.stdout == "" and "no git repository" in result.stderr and "git init" in result.stderr
    result = sandbox.lookout("status", "missing", check=False)
    assert result.returncode == 1 and "missing is not a folder" in result.stderr


def test_no_git(sandbox, repo):
    result = sandbox.lookout("notes", repo, env={"PATH": os.path.dirname(sys.executable)}, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "git was not found" in result.stderr and "Install git" in result.stderr


@pytest.mark.parametrize("name", ["HEAD", "index", "config", "packed-refs"])
def test_a_corrupt_repository_is_unknown_until_it_is_mended(sandbox, repo, name):
    repo.git("pack-refs", "--all")
    connection, good = Connection(sandbox, repo).watched(), (repo / ".git" / name).read_bytes()
    repo.write(f".git/{name}", "[garbage" * 20)
    state = connection.sync()["state"]
    assert state["notes"]["git"] is None and set(state["repos"][0]) == {"root", "error", "cause", "remedy"}
    result = sandbox.lookout("notes", repo, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "fatal:" in result.stderr and "git status" in result.stderr
    repo.write(f".git/{name}", good)
    assert connection.watched().summary() == git_summary(repo)


def test_a_broken_repository_does_not_borrow_the_answer_of_the_one_around_it(sandbox, repo):
    inner = sandbox.repo("repo/inner")
    connection = Connection(sandbox, inner).watched()
    inner.write(".git/HEAD", "garbage")
    assert connection.sync()["state"]["notes"]["git"] is None


@pytest.fixture
def hang(sandbox):
    """While `<repository>.hang` exists, the daemon's gits there do not start."""
    wrap_git(sandbox, 'while [ -e "$2.hang" ]; do echo $$ >"$2.pid"; sleep 0.02; done')
    return lambda repo: repo.path.with_suffix(".hang")


def test_a_hung_git_delays_no_other_repository(hang, sandbox, repo):
    other = sandbox.repo("other")
    waiting, quick = Connection(sandbox, repo).watched(), Connection(sandbox, other).watched()
    hang(repo).touch()
    repo.commit()
    waiting.socket.sendall(b'{"op": "sync", "wait": 600, "inline": true}\n')
    wait_until(repo.path.with_suffix(".pid").exists)
    other.commit()
    assert comparable(quick.sync(wait=600)["state"]["repos"][0]) == git_summary(other)
    hang(repo).unlink()
    assert comparable(json.loads(waiting.lines.readline())["state"]["repos"][0]) == git_summary(repo)


def test_a_hung_checkout_stays_unknown_while_the_others_move_on(hang, sandbox, repo):
    other = sandbox.repo("other")
    connection = Connection(sandbox, sandbox.work).watched()
    hang(repo).touch()
    repo.commit()
    reply = connection.sync(wait=1)
    assert "Run `git status`" in reply["state"]["repos"][1]["error"]
    assert reply["state"]["notes"]["git"].endswith("Git could not answer for: repo")
    other.write("new")
    wait_until(lambda: read_state(reply["state_file"])["repos"][0].get("uncommitted") == 1)
    assert "error" in read_state(reply["state_file"])["repos"][1]
    hang(repo).unlink()
    wait_until(lambda: comparable(read_state(reply["state_file"])["repos"][1]) == git_summary(repo))


def test_a_git_that_never_answers_is_ended(hang, sandbox, repo):
    sandbox.start_daemon("from pi_lookout.state.git import runner; runner.TIMEOUT = 0.3")
    hang(repo).touch()
    result = sandbox.lookout("notes", repo, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "has not answered" in result.stderr and "Run `git status`" in result.stderr
    pid = repo.path.with_suffix(".pid").read_text().strip()
    wait_until(lambda: sandbox.run("sh", "-c", f"kill -0 {pid}", check=False).returncode)


def test_a_daemon_that_stops_in_mid_sync_leaves_the_answer_to_the_next(hang, sandbox, repo):
    connection = Connection(sandbox, repo).watched()
    hang(repo).touch()
    repo.commit()
    connection.socket.sendall(b'{"op": "sync", "wait": 600}\n')
    wait_until(repo.path.with_suffix(".pid").exists)
    sandbox.lookout("daemon", "stop")
    assert connection.lines.read() == b""


def test_an_index_that_git_comes_to_refuse_is_unknown(sandbox, repo):
    connection = Connection(sandbox, repo).watched()
    repo.sh("git config core.splitIndex true; git update-index --split-index; git sparse-checkout set --sparse-index a")
    connection.sync()
    repo.git("update-index", "--index-version", "3")
    is_refused = repo.sh("git --no-optional-locks status >/dev/null || echo refused") == "refused"
    assert ("error" in connection.sync()["state"]["repos"][0]) == is_refused


def test_an_ignore_file_that_is_saved_again_while_git_reads_it(sandbox, repo):
    exclude, armed = repo.write(".git/info/exclude", "*.log\n"), sandbox.root / "armed"
    empty = f"[ -e {armed} ] && rm {armed} && : >{exclude}"
    fill = f"[ -s {exclude} ] || echo '*.log' >{exclude}"
    wrap_git(sandbox, f'case "$*" in *check-ignore*) {empty};; *"config --list"*) {fill};; esac')
    connection = Connection(sandbox, repo).watched()
    armed.touch()
    repo.write("new.log")
    connection.sync()
    assert not armed.exists() and connection.summary() == git_summary(repo)


def test_an_index_that_repeats_an_entry(sandbox):
    repo = sandbox.repo(files={"a": "1\n"})
    connection = Connection(sandbox, repo).watched()
    index = (repo / ".git/index").read_bytes()
    damaged = index[:8] + (2).to_bytes(4) + index[12:76] * 2
    repo.write(".git/index.new", damaged + hashlib.sha1(damaged).digest()).rename(repo / ".git/index")
    assert connection.summary() == git_summary(repo) and git_summary(repo)["uncommitted"]


def test_a_full_index_that_git_makes_sparse_as_it_reads_it(sandbox):
    repo = sandbox.repo(files={"a/f": "1\n", "link": "1\n"})
    repo.sh("mkdir -p far/sub; echo 1 >far/new; echo 2 >far/sub/new; git add far; git sparse-checkout set --cone a")
    repo.git("config", "--worktree", "index.sparse", "true")
    connection = Connection(sandbox, repo).watched()
    repo.sh("ln -sf a/f link")
    assert connection.summary() == git_summary(repo) and git_summary(repo)["uncommitted"] == 3


def test_a_folder_in_the_place_of_a_file_that_a_sparse_index_does_not_list(sandbox):
    repo = sandbox.repo(files={"a/f": "1\n", "far/f": "1\n"})
    repo.sh("git sparse-checkout set --cone --sparse-index a; mkdir far")
    connection = Connection(sandbox, repo).watched()
    for command, count in (("mkdir far/f", 1), ("rmdir far/f", 0)):
        repo.sh(command)
        assert connection.summary() == git_summary(repo) and git_summary(repo)["uncommitted"] == count


def test_an_intended_file_that_is_rewritten_and_added_ends_its_rename(sandbox):
    repo = sandbox.repo(files={"old": "some text\n"})
    repo.sh("mv old new; git add -N new")
    connection, daemon = Connection(sandbox, repo).watched(), sandbox.daemon_pid()
    os.kill(daemon, signal.SIGSTOP)  # So that one refresh meets both changes.
    repo.sh("echo other words >new; git add new")
    os.kill(daemon, signal.SIGCONT)
    assert connection.summary() == git_summary(repo) and git_summary(repo)["uncommitted"] == 2


def test_a_renamed_file_that_is_saved_while_git_weighs_the_rename(sandbox, either_git):
    repo = sandbox.repo(files={"a": "same\n" * 30, "z": "z\n", ".gitattributes": "z filter=save\n"})
    # Git runs z's filter after it has found b unchanged, and before it compares b with a.
    repo.write("../save", "if rm ../armed 2>/dev/null; then echo other >b; fi; cat")
    repo.git("config", "filter.save.clean", "sh ../save")
    repo.sh("git mv a b; echo more >>b; touch -d 2001-01-01 b z; git add b z")
    with Connection(sandbox, repo).watched() as connection:
        assert connection.summary()["uncommitted"] == 1
        repo.sh("touch ../armed z")
        connection.sync()
        assert (repo / "b").read_text() == "other\n"
        assert connection.summary() == git_summary(repo)
