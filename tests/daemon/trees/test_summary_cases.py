"""Set-ups in which tools of this kind differ from git, each at a first look and while the daemon watches."""

import json
import os

import pytest

from pi_lookout.daemon.one_shot import answer_once
from support.daemon import Connection, comparable, count_git_starts, git_summary, wrap_git
from support.fuzzing import SET_UPS
from support.sandbox import Repo, checked_sandbox
from support.summary_cases import CASES, EVERYDAY, FORMATS

FILES = {"f": "one\n", "a/g": "a line of text\n" * 20, "a/b/h": "h\n", "c/i": "i\n"}


@pytest.fixture(scope="module")
def host():
    """The daemon runs with another home and another git than its clients, as a service does."""
    yield from checked_sandbox()


@pytest.fixture
def follow(host, either_git, in_sandbox):
    def compare_after_each_line(repo, script, env=None, cwd=None):
        environment = in_sandbox.env | (env or {})
        request = json.dumps({"op": "sync", "cwd": str(cwd or repo), "env": environment, "wait": 60}).encode()
        with Connection(host, cwd or repo, environment).watched() as connection:
            for line in script.strip().splitlines():
                repo.sh(line, env=env)
                ours, expected = connection.summary(), git_summary(repo, env)
                assert ours == expected, f"watching, after: {line}"
                assert comparable(json.loads(answer_once(request))["state"]["repos"][0]) == expected, line
                # So that the next line meets watches, also where this one has replaced the repository.
                connection.sync()

    return compare_after_each_line


@pytest.mark.parametrize("case", CASES)
def test_case(follow, sandbox, case):
    sandbox.repo("lib", {"f": "lib\n"})
    follow(sandbox.repo(files=FILES), CASES[case])


@pytest.mark.parametrize("case", FORMATS)
def test_format(follow, sandbox, case):
    option, script = FORMATS[case]
    if "reftable" in option and "--ref-format" not in sandbox.run("git", "init", "-h", check=False).stdout:
        pytest.skip("This git has no reftable.")
    follow(sandbox.repo(files=FILES, init=[option]), script)


def test_linked_worktree(follow, sandbox):
    sandbox.repo(files=FILES).sh("git checkout -qb first && git worktree add -q ../linked main")
    from_the_main_one = """
        git checkout -q side && git -C ../repo commit -q --allow-empty -m elsewhere
        git -C ../repo branch -f main first
        touch new && echo new >../repo/.git/info/exclude
        git config extensions.worktreeConfig true && touch other
        git config --worktree status.showUntrackedFiles no
        git -C ../repo branch -m side renamed
        git sparse-checkout set c
        mv ../repo ../moved && git -C ../moved worktree repair
        git commit -q --allow-empty -m repaired
    """
    follow(Repo(sandbox, sandbox.work / "linked"), EVERYDAY + from_the_main_one.strip())


def test_symlinked_root(follow, sandbox):
    repo = sandbox.repo(files=FILES)
    (sandbox.work / "link").symlink_to(repo)
    follow(repo, EVERYDAY, cwd=sandbox.work / "link")


def test_git_config_global(follow, sandbox):
    script = "touch new\ngit config --global status.showUntrackedFiles no\nrm $GIT_CONFIG_GLOBAL"
    follow(sandbox.repo(), script, env={"GIT_CONFIG_GLOBAL": str(sandbox.root / "other-config")})


def test_a_branchs_own_config_without_watches(sandbox, repo):
    sandbox.settings('[daemon]\nwatcher = "none"\n')
    repo.sh(CASES["includeIf onbranch"].split("git checkout")[0])
    connection = Connection(sandbox, repo)
    assert connection.summary() == connection.summary() == git_summary(repo)
    repo.git("checkout", "-q", "quiet")
    assert connection.summary() == git_summary(repo)


@pytest.mark.skipif(os.getuid() != 0, reason="Only root can give a repository away.")
def test_safe_directory(either_git, sandbox, repo):
    connection = Connection(sandbox, repo).watched()
    os.chown(repo, 65534, 65534)
    assert "dubious ownership" in connection.summary()["error"]
    sandbox.run("git", "config", "--global", "safe.directory", f"{sandbox.work}/*" if "2.56" in either_git else "*")
    repo.write("new")
    assert connection.watched().summary() == git_summary(repo)
    sandbox.run("git", "config", "--global", "--unset", "safe.directory")
    assert "dubious ownership" in connection.summary()["error"]


@pytest.mark.parametrize("set_up", ["plain", "mac", "split-index", "autocrlf"])
def test_the_commonest_changes_start_no_git(either_git, sandbox, set_up):
    starts = count_git_starts(sandbox)
    repo = sandbox.repo(files=FILES)
    repo.sh(SET_UPS[set_up])
    repo.sh("echo '*.log' >.gitignore && touch -d '1 hour ago' f a/g && git add -A && git commit -qm 2")
    repo.git("branch", "side")
    connection = Connection(sandbox, repo).watched()
    connection.sync()
    assert starts()
    end = r"\r\n" if set_up == "autocrlf" else r"\n"
    edits = [f"printf 'two{end}' >f", f"printf 'one{end}' >f", "echo three >F.tmp; mv F.tmp f"]
    for line in ("true", *edits, "touch New 1.log", "echo 2 >New", "rm New c/i", "echo 2 >>a/g", "git add a/g"):
        repo.sh(line)
        assert connection.summary() == git_summary(repo)
        assert starts() == [], line
    for line in ("git checkout -q c/i", "git commit -qam 3", "git checkout -q side", "git checkout -qb other main"):
        repo.sh(line)
        assert connection.summary() == git_summary(repo)
    assert len([start for start in starts() if "diff-tree" in start]) == 1


@pytest.mark.parametrize(
    ("asking", "cause"), [("--ahead-behind", "git branch third"), ("for-each-ref", "git switch -q side")]
)
def test_a_commit_between_gits_reading_of_head_and_its_count(sandbox, repo, asking, cause):
    repo.sh("git branch up; git branch other; git branch -qu other; git branch -q --track side up")
    armed = sandbox.root / "armed"
    commit = "old=$(git rev-parse HEAD); git commit -q --allow-empty -m meanwhile"
    torn = f'cd $2; {commit}; git "$@" | sed "s/$(git rev-parse HEAD)/$old/"; exit'
    wrap_git(sandbox, f'case "$*" in *{asking}*) if rm {armed} 2>/dev/null; then {torn}; fi;; esac')
    connection = Connection(sandbox, repo).watched()
    armed.touch()
    repo.sh(cause)
    connection.sync()
    assert not armed.exists() and connection.summary() == git_summary(repo)


def test_a_long_divergence_is_counted_from_the_last_count(sandbox, repo):
    commit = "commit refs/heads/{}\ncommitter T <t@example.invalid> 1 +0000\ndata 1\n{}\n"
    stream = "".join(commit.format(branch, branch[0]) * 150 for branch in ("ours", "theirs"))
    repo.git("fast-import", "--quiet", input=stream)
    repo.sh("git checkout -q ours; git branch -qu theirs; git branch side; git branch -qu theirs side")
    starts = count_git_starts(sandbox)
    connection = Connection(sandbox, repo).watched()
    starts()
    empty = "git commit -q --allow-empty -m"
    for line in (f"{empty} 1", f"{empty} 2 --amend", "git checkout -q side", "git reset -q --soft HEAD~3"):
        repo.sh(line)
        assert connection.summary() == git_summary(repo)
        assert not [start for start in starts() if "--count " in start or "--ahead-behind" in start], line
    repo.sh("git merge -q --allow-unrelated-histories -m 3 theirs~5")
    assert connection.summary() == git_summary(repo)
