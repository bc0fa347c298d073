"""A merge, rebase or other operation is named, with its branch and conflicts, from its start to its end."""

import pytest

from support.daemon import Connection, comparable, git_summary

# The command that stops, the operation, and the note's second line.
STOPS = {
    "merge": ("git merge side", "merge", "A merge of side into main is in progress."),
    "rebase": ("git rebase --merge side", "rebase", "A rebase of branch main onto {side} is in progress."),
    "rebase by patches": ("git rebase --apply side", "rebase", "A rebase of branch main onto {side} is in progress."),
    "cherry-pick": ("git cherry-pick side", "cherry-pick", "A cherry-pick of {side} on branch main is in progress."),
    "revert": ("git revert --no-edit side", "revert", "A revert of {side} on branch main is in progress."),
    "am": ("git format-patch -1 --stdout side | git am -3", "am", "A git am on branch main is in progress."),
}


def diverged(sandbox, *init):
    repo = sandbox.repo(files={"f": "one\n"}, init=init)
    repo.sh("git checkout -qb side && echo side >f && git commit -qam side")
    repo.sh("git checkout -q main && echo main >f && git commit -qam main")
    return repo


def operation_of(connection):
    return connection.sync()["state"]["repos"][0]["operation"]


def stop_and_abort(sandbox, repo, connection, case):
    command, operation, sentence = STOPS[case]
    repo.sh(command, check=False)
    found = sandbox.status(repo)["repos"][0]
    assert (found["operation"], found["conflicts"]) == (operation, ["f"])
    assert comparable(found) == git_summary(repo)
    sentence = sentence.format(side=repo.git("rev-parse", "side")[:8])
    assert sandbox.lookout("notes", repo).stdout.splitlines()[2] == f"{sentence} Conflicted files: f"
    repo.sh("echo both >f && git add f")
    assert connection.sync()["state"]["notes"]["git"].splitlines()[1] == sentence
    repo.git(operation, "--abort")
    assert operation_of(connection) is None
    assert connection.summary() == git_summary(repo)


def test_each_operation_that_stops_on_a_conflict(either_git, sandbox):
    repo = diverged(sandbox)
    connection = Connection(sandbox, repo).watched()
    for case in STOPS:
        stop_and_abort(sandbox, repo, connection, case)


@pytest.mark.parametrize("either_git", ["git 2.56"], indirect=True)
def test_picks_in_reftable(either_git, sandbox):
    repo = diverged(sandbox, "--ref-format=reftable")
    connection = Connection(sandbox, repo).watched()
    for case in ("cherry-pick", "revert"):
        stop_and_abort(sandbox, repo, connection, case)


def test_bisect(either_git, sandbox, repo):
    repo.sh("for n in 1 2 3; do git commit -q --allow-empty -m $n; done")
    connection = Connection(sandbox, repo).watched()
    repo.git("bisect", "start", "HEAD", "HEAD~3")
    assert sandbox.status(repo)["repos"][0]["operation"] == "bisect"
    assert "\nA bisect started from branch main is in progress.\n" in sandbox.lookout("notes", repo).stdout
    repo.git("bisect", "reset")
    assert operation_of(connection) is None


def test_a_series_of_picks_lasts_past_a_commit_by_hand(either_git, sandbox):
    repo = diverged(sandbox)
    repo.sh("git checkout -q side && touch g && git add g && git commit -qm g && git checkout -q main")
    connection = Connection(sandbox, repo).watched()
    repo.sh("git cherry-pick side~ side || git commit -qam resolved")
    assert operation_of(connection) == "cherry-pick"
    repo.git("cherry-pick", "--quit")
    assert operation_of(connection) is None


def test_an_operation_belongs_to_its_own_worktree(either_git, sandbox):
    repo = diverged(sandbox)
    repo.git("worktree", "add", "-q", "../linked", "side")
    main, linked = (Connection(sandbox, sandbox.work / name).watched() for name in ("repo", "linked"))
    repo.sh("git -C ../linked rebase main", check=False)
    assert (operation_of(main), operation_of(linked)) == (None, "rebase")
    repo.sh("git -C ../linked rebase --abort && git merge side", check=False)
    assert (operation_of(main), operation_of(linked)) == ("merge", None)
