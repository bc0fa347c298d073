"""What the model is told when HEAD moves, and the commit guard."""

import re

import pytest

from support import toolchain
from support.model import bash, meanwhile
from support.sessions import bar_daemon, git_line, starting

COMMIT = "git commit -q --allow-empty -m"
SPAN = r"from \w{8} to \w{8}\."
SWITCH_AND_COMMIT = [
    ("git checkout -qb topic", r"The branch was switched from main to topic\."),
    (f"{COMMIT} One; {COMMIT} Two", '2 new commits: "Two", "One"'),
]


def moves(notes):
    return "".join(starting(notes, "HEAD moved:")).removeprefix("HEAD moved:\n")


@pytest.fixture(params=["system git", "git 2.56", "reftable"])
def repo(request, sandbox):
    if request.param != "system git":
        sandbox.use(toolchain.new_git())
    return sandbox.repo(init=["--ref-format=reftable"] if request.param == "reftable" else [])


@pytest.mark.parametrize("hooks", [False, True])
def test_a_persons_moves_are_told_and_the_agents_only_without_hooks(sandbox, repo, hooks):
    if hooks:
        sandbox.lookout("hooks", "install", repo)
    pi = sandbox.pi(repo)
    pi.prompt()
    for script, told in [
        *SWITCH_AND_COMMIT,
        (f"{COMMIT} Three --amend", r'History was rewritten: .* amended, and is now \w{8} "Three"\.'),
        ("git reset -q --hard HEAD~", f"A reset moved HEAD {SPAN}"),
        (f"git checkout -q main; {COMMIT} Four", r'The branch was switched from topic to main\.\n1 new commit: "Four"'),
        ("git rebase -q topic", f"History was rewritten by a rebase, {SPAN}"),
        ("git checkout -q topic", r"The branch was switched from main to topic\."),
        ("git merge -q main", '1 new commit: "Four"'),
        ("echo >>README.md; git stash -q; git checkout -q topic", ""),
    ]:
        repo.sh(script)
        assert re.fullmatch(told, moves(pi.next_notes())), script

    for script in ["git checkout -qb mine", f"{COMMIT} Five", f"{COMMIT} Six --amend", "git rebase --signoff HEAD~2"]:
        assert bool(moves(pi.reply_to(bash(script)).new_notes)) != hooks, script
    assert moves(pi.reply_to(bash("git reset -q HEAD~")).new_notes).startswith("A reset moved HEAD")

    request = pi.reply_to(bash(f"env -u PI_SESSION_ID {COMMIT} Theirs"))
    assert moves(request.new_notes) == '1 new commit: "Theirs"'
    _, request = pi.prompt(meanwhile(lambda: repo.git("checkout", "-q", "main"), bash("true")))
    assert request.new_notes == [git_line(repo), "HEAD moved:\nThe branch was switched from mine to main."]


def test_moves_with_no_reflog(sandbox):
    repo = sandbox.repo()
    repo.sh("git config core.logAllRefUpdates false; rm -r .git/logs")
    sandbox.lookout("hooks", "install", repo)
    pi = sandbox.pi(repo)
    pi.prompt()
    for script, told in [
        *SWITCH_AND_COMMIT,
        (f"{COMMIT} Three --amend", f"History was rewritten: HEAD went {SPAN}"),
        ("git reset -q HEAD~", f"The branch was moved back: HEAD went {SPAN}"),
    ]:
        repo.sh(script)
        assert re.fullmatch(told, moves(pi.next_notes())), script
    _, request = pi.prompt(meanwhile(lambda: repo.git("checkout", "-q", "main"), bash(f"{COMMIT} Mine")))
    assert "commit refused" in request.results[0]


def test_moves_in_a_directory_of_checkouts_with_the_daemon_down(sandbox):
    api, _ = sandbox.repo("api"), sandbox.repo("docs")
    bar_daemon(sandbox)
    pi = sandbox.pi(sandbox.work)
    pi.prompt()
    api.sh(f"for n in 1 2 3 4 5 6 7; do {COMMIT} $n; done")
    assert moves(pi.next_notes()) == 'In api: 7 new commits: "7", "6", "5", "4", "3" and 2 more'
    api.git("checkout", "-q", "--orphan", "fresh")
    assert moves(pi.next_notes()) == "In api: The branch was switched from main to fresh."
    api.commit("Root")
    assert moves(pi.next_notes()) == 'In api: 1 new commit: "Root"'


def test_the_commit_guard(sandbox, repo):
    sandbox.lookout("hooks", "install", repo)
    pi = sandbox.pi(repo)

    def subjects():
        return repo.git("log", "--format=%s").split()

    def switch(branch):
        return lambda: repo.sh(f"git checkout -qb {branch}; {COMMIT} Person")

    _, refused, _ = pi.prompt(meanwhile(switch("a"), bash(f"{COMMIT} First")), bash(f"{COMMIT} Second"))
    assert "commit refused. The branch was switched from main to a" in refused.results[0]
    assert subjects() == ["Second", "Person", "Start"]

    pi.prompt(meanwhile(switch("b"), bash(f"{COMMIT} First; {COMMIT} Retry")))
    assert subjects()[:2] == ["Retry", "Person"]

    pi.prompt(bash(f"git checkout -qb own && {COMMIT} Own"))
    assert subjects()[0] == "Own"

    request = pi.reply_to(bash(f"env -u PI_SESSION_ID git checkout -qb during; {COMMIT} Late"))
    assert "switched from own to during" in request.results[0]

    switch("told")()
    pi.prompt(bash(f"{COMMIT} Told"))
    assert subjects()[0] == "Told"

    sandbox.settings("[features]\ncommit_guard = false\n")
    pi.prompt(meanwhile(switch("off"), bash(f"{COMMIT} Off")))
    assert subjects()[0] == "Off"


def test_the_guard_lets_an_unrecorded_own_switch_through_and_holds_in_a_fork(sandbox):
    repo = sandbox.repo()
    sandbox.lookout("hooks", "install", repo)
    pi = sandbox.pi(repo)
    request = pi.reply_to(bash(f"git -c core.hooksPath=/dev/null checkout -qb own && {COMMIT} Own"))
    assert "refused" not in request.results[0]
    pi.prompt(bash("true"))
    pi.command("clone")
    request = pi.reply_to(bash(f"env -u PI_SESSION_ID git checkout -q main; {COMMIT} Late"))
    assert "switched from own to main" in request.results[0]
