"""Installing, checking and removing the hooks."""

import shlex
import shutil
from pathlib import Path

import pytest

from support import toolchain
from support.hooks import Installation, commit, files_in, is_recorded_once, spool
from support.sandbox import Repo


def registered(sandbox):
    show = "from pi_lookout.state.git.registry import registered; print(*registered(), sep='\\n', end='')"
    return sandbox.run("python", "-c", show).stdout.splitlines()


def uninstall_everywhere(sandbox):
    remove = "from pi_lookout.hooks.git.installer import uninstall_everywhere as u; print(*(r.folder for r in u()))"
    return sandbox.run("python", "-c", remove).stdout.split()


def has_hooks(repo):
    files = files_in(repo / ".git/hooks") | {"config": ((repo / ".git/config").read_bytes(),)}
    return any(b"pi-lookout" in file[0] for file in files.values())


def mend(sandbox, repo, problem):
    """Runs the command that `hooks status` gives for a problem, which must then be gone."""
    status = sandbox.lookout("hooks", "status", repo, check=False)
    assert status.returncode == 1
    remedy = status.stdout.partition(problem)[2].partition("To mend: ")[2].splitlines()[0]
    sandbox.run(*shlex.split(remedy))
    sandbox.lookout("hooks", "status", repo)


def test_installing_twice_changes_nothing_and_uninstalling_restores_every_byte(either_git, sandbox, repo):
    before = files_in(repo)
    mend(sandbox, repo, "not installed")
    installed = files_in(repo)
    changed = {Path(path).name for path in installed if installed[path] != before.get(path)}
    slots = {"pre-commit", "post-commit", "post-checkout", "post-merge", "post-rewrite"}
    assert changed == ({"config"} if either_git == "git 2.56" else slots)
    times = [Path(path).stat().st_mtime_ns for path in installed]
    sandbox.lookout("hooks", "install", repo)
    assert (files_in(repo), [Path(path).stat().st_mtime_ns for path in installed]) == (installed, times)
    assert registered(sandbox) == [str(repo)]
    assert "hooks removed" in sandbox.lookout("hooks", "uninstall", repo).stdout
    assert (files_in(repo), registered(sandbox)) == (before, [])
    assert "no hooks of ours" in sandbox.lookout("hooks", "uninstall", repo).stdout


def test_a_broken_checkout_does_not_stop_the_others(either_git, sandbox):
    (sandbox.work / "a-broken").mkdir()
    (sandbox.work / "a-broken/.git").write_text("gitdir: /nowhere\n")
    api, docs, hidden = sandbox.repo("api"), sandbox.repo("docs", init=["--template="]), sandbox.repo(".hidden")
    result = sandbox.lookout("hooks", "install", check=False)
    assert result.returncode == 1
    assert "a-broken: hooks not installed" in result.stdout
    assert is_recorded_once(api) and is_recorded_once(docs) and not has_hooks(hidden)
    assert sandbox.lookout("hooks", "uninstall", check=False).returncode == 1
    assert not has_hooks(api) and not has_hooks(docs)


@pytest.mark.parametrize("action", ["install", "status", "uninstall"])
def test_a_folder_without_repositories_is_an_error(sandbox, action):
    for folder, cause in ((".", "holds no checkouts"), ("absent", "is not a folder")):
        result = sandbox.lookout("hooks", action, folder, check=False)
        assert result.returncode == 1
        assert cause in result.stderr


def test_a_submodule_gets_hooks_of_its_own(either_git, sandbox, repo):
    repo.git("submodule", "add", "-q", sandbox.repo("library"), "library")
    sandbox.lookout("hooks", "install", repo / "library")
    assert is_recorded_once(Repo(sandbox, repo / "library"))
    assert not has_hooks(repo)


def test_a_daemon_that_cannot_start_does_not_fail_the_install(sandbox, repo):
    (sandbox.runtime / "pi-lookout").write_text("in the way")
    sandbox.lookout("hooks", "install", repo)
    assert is_recorded_once(repo)


@pytest.mark.parametrize("first", ["old", "new"])
def test_two_gits_on_one_repository_record_once(sandbox, repo, first):
    gits = [shutil.which("git"), toolchain.new_git()]
    for git in gits if first == "old" else reversed(gits):
        sandbox.use(git)
        sandbox.lookout("hooks", "install", repo)
    for git in gits:
        sandbox.use(git)
        assert is_recorded_once(repo)
        sandbox.lookout("hooks", "status", repo)


def test_an_old_git_removes_what_a_new_one_installed(sandbox, repo):
    sandbox.use(toolchain.new_git())
    sandbox.lookout("hooks", "install", repo)
    sandbox.use(shutil.which("git"))
    sandbox.lookout("hooks", "uninstall", repo)
    assert not has_hooks(repo)


def test_status_names_the_command_that_mends_each_fault(either_git, sandbox, repo):
    Installation(sandbox).lookout("hooks", "install", repo)
    mend(sandbox, repo, "out of date: pre-commit.")
    moved = Repo(sandbox, repo.path.rename(sandbox.work / "moved here"))
    assert is_recorded_once(moved)
    mend(sandbox, moved, "not registered")
    sandbox.lookout("daemon", "stop", check=False)
    shutil.rmtree(spool(sandbox).parent.parent)
    mend(sandbox, moved, "not registered")
    if either_git == "git 2.56":
        moved.git("config", "hook.post-commit.enabled", "no")
    else:
        (moved / ".git/hooks/post-commit").chmod(0o644)
    mend(sandbox, moved, "post-commit is switched off" if either_git == "git 2.56" else "date: post-commit")
    assert is_recorded_once(moved)


def test_uninstalling_in_one_worktree_unregisters_its_siblings(sandbox, repo):
    other = sandbox.repo("other")
    repo.git("worktree", "add", "-q", "../linked")
    sandbox.lookout("hooks", "install")
    sandbox.lookout("hooks", "uninstall", "linked")
    assert registered(sandbox) == [str(other)]


def test_removal_everywhere_finds_moved_repositories_and_those_of_deleted_worktrees(either_git, sandbox):
    plain, moving, main, deleted = map(sandbox.repo, ["plain", "moving", "main", "deleted"])
    main.git("worktree", "add", "-q", "../linked")
    for folder in (plain, moving, "linked", deleted):
        sandbox.lookout("hooks", "install", folder)
    main.git("worktree", "remove", "../linked")
    shutil.rmtree(deleted)
    moved = Repo(sandbox, moving.path.rename(sandbox.work / "moved"))
    commit(moved)
    assert uninstall_everywhere(sandbox) == [str(main), str(moved), str(plain)]
    assert not any(map(has_hooks, (plain, moved, main)))
    assert (registered(sandbox), uninstall_everywhere(sandbox)) == ([], [])
