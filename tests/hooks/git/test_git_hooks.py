"""What the hooks do once they are installed."""

import os
import shutil
import stat

import pytest

from support.hooks import AGENT, Installation, commit, is_recorded_once, spool, take_records
from support.sandbox import Repo, wait_until

pytestmark = pytest.mark.usefixtures("either_git")
ODD_NAME = 'it\'s a "$HOME" `x` %s \\n [a]* é @EVENT@\nnext'


def test_each_event_is_recorded_with_its_arguments_and_session(sandbox, repo):
    sandbox.lookout("hooks", "install", cwd=repo.path)
    start, here = repo.git("rev-parse", "HEAD"), str(repo)
    repo.write("deep/file")
    sandbox.run("git", "switch", "-qc", "topic", cwd=repo / "deep", env=AGENT)
    commit(repo)
    repo.git("commit", "-q", "--amend", "--allow-empty", "-m", "Again", env=AGENT)
    amended = repo.git("rev-parse", "HEAD")
    repo.sh("git switch -q main; git merge -q topic")
    assert take_records(sandbox) == [
        ("post-checkout", "session-1", here, f"{start} {start} 1"),
        ("post-commit", "", here, ""),
        ("post-commit", "session-1", here, ""),
        ("post-rewrite", "session-1", here, "amend"),
        ("post-checkout", "", here, f"{amended} {start} 1"),
        ("post-merge", "", here, "0"),
    ]


def test_the_daemons_reader_understands_the_records(sandbox, repo):
    sandbox.lookout("hooks", "install", repo)
    commit(repo, env=AGENT)
    read = "import sys; from pi_lookout.state.git import spool; print(*spool.events_since((0, 0), sys.argv[1])[0][:2])"
    assert sandbox.run("python", "-c", read, repo).stdout == "post-commit session-1\n"


def test_the_spool_is_private_whatever_the_umask(sandbox, repo):
    sandbox.lookout("hooks", "install", repo)
    sandbox.lookout("daemon", "stop", check=False)
    spool(sandbox).unlink(missing_ok=True)
    commit(repo, umask=0)
    assert stat.S_IMODE(spool(sandbox).stat().st_mode) == 0o600
    assert stat.S_IMODE(spool(sandbox).parent.stat().st_mode) == 0o700


@pytest.mark.parametrize("fault", ["state deleted", "disk full"])
def test_a_spool_that_cannot_be_written_is_silent(sandbox, repo, fault):
    if fault == "disk full" and not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    sandbox.lookout("hooks", "install", repo)
    sandbox.lookout("daemon", "stop", check=False)
    if fault == "state deleted":
        shutil.rmtree(spool(sandbox).parent.parent)
    else:
        spool(sandbox).unlink(missing_ok=True)
        spool(sandbox).symlink_to("/dev/full")
    # git switch exits with post-checkout's status.
    result = sandbox.run("sh", "-ec", "git switch -qc topic; git commit -q --allow-empty -m x", cwd=repo.path)
    assert result.stdout + result.stderr == ""


def test_recording_resumes_when_the_daemon_finds_its_state_deleted(sandbox, repo):
    sandbox.lookout("hooks", "install", repo)
    sandbox.lookout("daemon", "stop", check=False)
    shutil.rmtree(spool(sandbox).parent.parent)
    sandbox.run("python", "-c", "from pi_lookout.state.git import spool; spool.position()")
    assert is_recorded_once(repo)


def test_odd_paths_stay_text(sandbox):
    sandbox.env["XDG_STATE_HOME"] = str(sandbox.home / ODD_NAME)
    repo, installation = sandbox.repo(ODD_NAME + "\n"), Installation(sandbox, ODD_NAME)
    assert "\nnext" not in installation.lookout("hooks", "install", repo).stdout
    installation.lookout("hooks", "status", repo)
    assert is_recorded_once(repo)
    installation.replace_python("echo Refused >&2; exit 77")
    assert commit(repo, env=AGENT, check=False).stderr == "Refused\n"
    sandbox.lookout("hooks", "uninstall", repo)
    assert not is_recorded_once(repo)


def test_only_the_agents_commit_starts_python_and_can_be_refused(sandbox, repo):
    installation = Installation(sandbox)
    installation.lookout("hooks", "install", repo)
    starts = installation.replace_python("echo noise; echo 'The branch %s changed.' >&2; exit 77")
    commit(repo)
    commit(repo, env={"PI_SESSION_ID": ""})
    assert not starts.exists()
    head = repo.git("rev-parse", "HEAD")
    refused = commit(repo, env=AGENT, check=False)
    assert (refused.returncode, refused.stdout, refused.stderr) == (1, "", "The branch %s changed.\n")
    assert repo.git("rev-parse", "HEAD") == head
    assert starts.read_text() == f"{repo} -EP -m pi_lookout.hooks.git.commit_guard\n"


def test_any_failure_of_the_guard_lets_the_commit_through_silently(sandbox, repo):
    installation = Installation(sandbox)
    installation.lookout("hooks", "install", repo)
    starts = installation.replace_python('eval "$FAILURE"')
    failures = ["echo Traceback >&2; exit 1", "echo out; exit 2", "kill -KILL $$"]
    for failure in failures:
        result = commit(repo, env=AGENT | {"FAILURE": failure})
        assert result.stdout + result.stderr == ""
    assert len(starts.read_text().splitlines()) == len(failures)
    installation.python.unlink()
    assert commit(repo, env=AGENT).stderr == ""


def test_a_rebase_starts_no_program_but_the_shell(sandbox, repo):
    repo.sh("git switch -qc topic; for n in $(seq 100); do echo $n >file; git add file; git commit -qm $n; done")
    repo.sh("git switch -q main; git commit -q --allow-empty -m Base; git switch -q topic")
    installation = Installation(sandbox)
    installation.lookout("hooks", "install", repo)
    starts = installation.replace_python("")
    git = shutil.which("git", path=sandbox.env["PATH"])
    sandbox.run(git, "rebase", "-q", "main", cwd=repo.path, env=AGENT | {"PATH": str(sandbox.bin)})
    events = [record[0] for record in take_records(sandbox)]
    assert events == ["post-checkout", *["post-commit"] * 100, "post-rewrite"]
    assert not starts.exists()


def test_worktrees_share_the_hooks_and_outlive_the_one_that_installed_them(sandbox, repo):
    linked = Repo(sandbox, sandbox.work / "linked")
    repo.git("worktree", "add", "-q", linked)
    sandbox.lookout("hooks", "install", linked)
    assert is_recorded_once(linked)
    repo.git("worktree", "remove", linked)
    assert is_recorded_once(repo)
    sandbox.lookout("hooks", "status", repo)


def test_installing_starts_the_daemon(sandbox, repo):
    sandbox.lookout("hooks", "install", repo)
    assert wait_until(sandbox.daemon_pid)
