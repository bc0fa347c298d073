"""Repositories whose notes need more than git's counts."""

import pytest

from pi_lookout.state.git.reflog import moves_between
from support import toolchain
from support.daemon import Connection, git_summary, wrap_git
from support.sandbox import Repo
from support.trees import bench


@pytest.fixture
def new_git(sandbox):
    sandbox.use(toolchain.new_git())


def git_note(connection):
    return connection.sync()["state"]["notes"]["git"]


def moves_during(sandbox, repo, script):
    with bench(sandbox, repo) as seen:
        seen.sync()
        before = seen.tree.snapshot
        repo.sh(script)
        seen.sync()
        entries = seen.run(seen.tree.commits.reflog("HEAD"))
        return moves_between(entries, before.summary.head, before.reflog_mark, seen.tree.snapshot.reflog_mark)


def test_an_upstream_that_is_gone_is_told(sandbox, repo):
    repo.sh("git clone -q --bare . ../remote; git remote add origin ../remote; git checkout -qb topic")
    repo.sh("git push -qu origin topic; git commit -q --allow-empty -m 2")
    connection = Connection(sandbox, repo).watched()
    assert git_note(connection).endswith("clean, 1 ahead of origin/topic")
    repo.sh("git -C ../remote branch -qD topic; git fetch -qp")
    assert git_note(connection).endswith("clean\nThe upstream branch origin/topic is gone.")
    repo.git("push", "-q")
    assert git_note(connection).endswith("clean")


def test_a_folder_that_goes_between_two_of_our_gits_leaves_no_row(sandbox, repo):
    wrap_git(sandbox, 'case "$*" in *--others*) rm -rf "$2/going";; esac')
    connection = Connection(sandbox, repo).watched()
    repo.sh("mkdir going; touch going/1; git config core.fileMode false")
    connection.sync()
    assert not (repo / "going").exists() and connection.summary()["uncommitted"] == 0


def test_a_ref_store_elsewhere_is_asked_through_git(new_git, in_sandbox, repo):
    repo.sh("mkdir ../refs; cp -r .git/refs .git/HEAD .git/logs ../refs; git config core.repositoryFormatVersion 1")
    repo.git("config", "extensions.refStorage", f"files://{in_sandbox.work}/refs")
    connection = Connection(in_sandbox, repo)
    for line in ("true", "true", "git switch -qc side", "git commit -q --allow-empty -m 2"):
        repo.sh(line)
        assert connection.summary() == git_summary(repo)
    assert [move.kind for move in moves_during(in_sandbox, repo, "git switch -q main")] == ["checkout"]


def test_joining_a_split_index_runs_no_configured_hook(new_git, sandbox, repo):
    repo.git("update-index", "--split-index")
    repo.git("config", "hook.mark.event", "post-index-change")
    repo.git("config", "hook.mark.command", f"touch {sandbox.root}/ran")
    assert Connection(sandbox, repo).watched().summary() == git_summary(repo)
    assert not (sandbox.root / "ran").exists()


@pytest.mark.parametrize(
    ("encoding", "subject"), [("ISO-8859-1", "café"), ("Shift_JIS", "日本"), ("ISO-2022-JP", "日本")]
)
def test_a_subject_in_another_encoding_reads_as_git_shows_it(in_sandbox, repo, encoding, subject):
    (in_sandbox.work / "message").write_bytes(subject.encode(encoding))
    moves = moves_during(
        in_sandbox, repo, f"git -c i18n.commitEncoding={encoding} commit -q --allow-empty -F ../message"
    )
    assert [move.message for move in moves] == [f"commit: {subject}"]


@pytest.mark.parametrize(
    "git_folder", ["git clone -q --bare ../repo .bare; echo 'gitdir: .bare' >.git", "git clone -q --bare ../repo .git"]
)
def test_a_bare_repository_with_worktrees_is_a_directory_of_checkouts(sandbox, repo, git_folder):
    hub = Repo(sandbox, sandbox.work / "hub")
    hub.write("notes")
    hub.sh(f"{git_folder}; git worktree add -q main main; git worktree add -q side")
    assert f"Git: 2 repos in {hub}:\nmain: branch main" in sandbox.lookout("notes", hub).stdout
    sandbox.setup()
    assert "2 of 2 repositories" in sandbox.lookout("doctor", cwd=hub).stdout


def test_jj_is_named_and_its_bookkeeping_goes_nowhere(new_git, in_sandbox, repo):
    in_sandbox.use(toolchain.jj())
    connection = Connection(in_sandbox, repo).watched()
    repo.sh("jj git init --colocate; jj git init --no-colocate ../alone")
    assert "\njj manages this repository" in git_note(connection)
    moves = moves_during(in_sandbox, repo, "echo 2 >README.md; jj new")
    assert moves and all(move.kind == "bookkeeping" and move.old == move.new for move in moves)
    assert git_note(connection).endswith("\njj manages this repository, so a detached HEAD is normal.")
    assert "jj manages the repository at" in git_note(Connection(in_sandbox, in_sandbox.work / "alone"))
