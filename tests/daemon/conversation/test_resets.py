"""What git puts in a file's place is no edit, and neither is a likeness in words proof that the work lives on."""

import pytest

from support.losses import EDIT, MINE, alarms, kept, put_back
from support.sessions import starting

UP = "git switch -qc up; sed -i 's/return 1$/return 11/' a.py; git commit -qam Up; git switch -q main"
MERGED_UP = f"git switch -q up; {EDIT}; git commit -qam Same; git switch -q main"
SAME_WORDS = "printf 'log(timeout)\\nrun(seconds, compute)\\ncareful = 1\\n' >>a.py; git commit -qam Later"


@pytest.mark.parametrize(
    "command",
    [
        "git checkout up -- a.py",
        "git restore --source up a.py",
        "git show up:a.py >a.py",
        "git checkout a.py && sed -i s/function_3/three/ a.py",
        "git reset --hard && git cherry-pick up",
        "git reset --hard up && touch v && git add v && git commit -qm v",
    ],
)
def test_a_reset_of_a_file_that_the_model_has_read(sandbox, repo, agent, command):
    repo.sh(f"{UP}; {EDIT}")
    agent.read("a.py")
    put_back(sandbox, *alarms(agent.bash(command)))
    assert (repo / "a.py").read_text().endswith(MINE)


@pytest.mark.parametrize(
    ("setup", "is_lost"),
    [
        (f"git switch -qc up; {SAME_WORDS}; git switch -q main; {EDIT}", True),
        (f"{UP}; sed -i /function_5/,+1d a.py", True),
        (
            f"{UP}; {MERGED_UP}; {EDIT}; sed -i s/\\'/\\\"/g a.py",
            False,
        ),
    ],
    ids=["the same words", "work that only deletes", "merged there in another layout"],
)
def test_a_reset_to_another_commit(repo, agent, setup, is_lost):
    repo.sh(setup)
    assert bool(alarms(agent.bash("git reset --hard up"))) == is_lost


def test_an_old_stash_whose_words_occur_in_later_commits(in_sandbox, repo, request):
    repo.sh(f"{EDIT}; git stash -q; {SAME_WORDS}")
    put_back(in_sandbox, *alarms(request.getfixturevalue("agent").bash("git stash drop")))
    assert (repo / "a.py").read_text().endswith(MINE)


def test_a_stash_whose_work_lives_on_can_be_restored_all_the_same(in_sandbox, repo, request):
    repo.sh(f"{EDIT}; git stash -q; {EDIT}; echo more >>a.py; git commit -qam Later")
    assert alarms(request.getfixturevalue("agent").bash("git stash drop")) == []
    in_sandbox.lookout("restore", "a.py", cwd=repo.path)
    assert (repo / "a.py").read_text().endswith(MINE)


@pytest.mark.parametrize("last", ["git add -A", "git commit -qam x"])
def test_the_index_held_the_last_copy(sandbox, repo, agent, last):
    repo.sh(f"{EDIT}; git add a.py")
    assert alarms(agent.bash("echo x = 1 >a.py")) == []
    put_back(sandbox, *alarms(agent.bash(last)))
    assert (repo / "a.py").read_text().endswith(MINE)


def test_staged_lines_that_it_has_edited_may_be_staged_again(repo, agent):
    repo.sh(f"{EDIT}; git add a.py")
    agent.read("a.py")
    assert alarms(agent.edit("a.py", MINE, "x = 1\n") + agent.bash("git add -A")) == []


@pytest.mark.parametrize(
    ("commands", "is_lost"),
    [
        (["git reset --hard HEAD~"], True),
        (["git commit -q --amend -m other", "git reset --hard HEAD~"], True),
        (["git reset HEAD~", "git checkout ."], True),
        (["git reset --soft HEAD~"], False),
        (["git branch kept && git reset --hard HEAD~"], False),
        (["echo more >>a.py; git commit -qam more", "git reset --hard HEAD~"], False),
    ],
)
def test_a_commit_that_took_it_along_is_reset_away(sandbox, repo, agent, commands, is_lost):
    repo.sh(EDIT)
    *harmless, last = "git commit -qam wip", *commands
    assert [note for command in harmless for note in alarms(agent.bash(command))] == []
    told = alarms(agent.bash(last))
    assert bool(told) == is_lost
    if is_lost:
        put_back(sandbox, *told)
        assert (repo / "a.py").read_text().endswith(MINE)


@pytest.mark.parametrize("command", ["git checkout old", "git merge old"])
def test_git_writes_over_an_ignored_file(sandbox, repo, agent, command):
    repo.sh("git switch -qc old; echo KEY= >.env; git add -f .env; git commit -qm Env; git switch -q main")
    repo.write(".env", "KEY=mine\n")
    agent.prompt()
    put_back(sandbox, *alarms(agent.bash(command)))
    assert (repo / ".env").read_text() == "KEY=mine\n"


@pytest.mark.parametrize(
    ("place", "command"),
    [
        ("out/one", "rm -rf out"),
        ("out/one", "git clean -ffdx"),
        ("../wt-1", "rm -rf ../wt-*"),
        ("../wt", "git worktree list | tail -n+2 | cut -d' ' -f1 | xargs -n1 git worktree remove --force"),
    ],
)
def test_a_worktree_that_is_removed_without_being_named(sandbox, repo, agent, place, command):
    repo.git("worktree", "add", "-q", place)
    notes = repo.write(f"{place}/notes.md", MINE)
    put_back(sandbox, *alarms(agent.bash(command)))
    assert notes.read_text() == MINE


def test_more_worktrees_than_are_followed_for_long(in_sandbox, repo, agent):
    repo.sh("for n in $(seq 12); do git worktree add -q ../wt-$n; echo draft $n >../wt-$n/notes.md; done")
    agent.bash("rm -rf ../wt-*")
    assert all(kept(f"draft {number}\n") for number in range(1, 13)) and len(agent.alerts) == 12


@pytest.mark.parametrize(
    "commands",
    [["echo a.py >>.gitignore; git rm --cached a.py && git commit -qm x"], ["echo x = 1 >a.py", "git commit -qam x"]],
)
def test_a_commit_without_their_lines_takes_nothing_along(repo, agent, commands):
    repo.sh(EDIT)
    assert starting([note for command in commands for note in agent.bash(command)], "Your commit") == []


CLASH = f"{UP}; sed -i 's/return 1$/return 1 + offset/' a.py"
RESOLVE = "sed -i -e '/^[<=>]/d' -e '/return 11/d' -e 's/1 + offset/11 + offset/' a.py"
EXTEND = "sed -i 's/seconds,/seconds, retries,/' a.py"


@pytest.mark.parametrize(
    ("setup", "commands"),
    [
        (f"{CLASH}; git stash -q; git merge up; git stash pop || :", [RESOLVE, "git commit -am x", "git stash drop"]),
        (f"{EDIT}; git stash -q; git stash apply -q; {EXTEND}", ["git stash drop"]),
        (f"{CLASH}; git commit -qam x; git merge up || :", ["git checkout up -- a.py"]),
        (f"{UP}; {EDIT}", [f"git stash && git reset --hard up && git stash pop && {EXTEND}"]),
        (EDIT, ["git commit -am x", EXTEND, "git commit -a --amend -m x", SAME_WORDS, "git reset --hard HEAD~"]),
        (f"{EDIT}; git add a.py", ["echo >a.py", "git checkout a.py", f"{EXTEND}; git add -A"]),
    ],
    ids=["resolved pop", "applied and edited", "their side", "popped and edited", "amended", "back from the index"],
)
def test_edits_on_the_way_through_git_raise_no_alarm(repo, agent, setup, commands):
    repo.sh(setup)
    agent.read("a.py")
    assert [note for command in commands for note in alarms(agent.bash(command))] == []


def test_what_a_partial_reset_leaves_is_still_theirs(repo, agent):
    repo.sh(f"sed -i 's/return 1$/return first + thought/' a.py; {EDIT}")
    assert alarms(agent.bash("printf 'y\\nn\\n' | git checkout -p a.py"))
    assert alarms(agent.bash("git checkout a.py"))


def test_what_replaced_their_work_is_its_own(repo, agent):
    repo.sh(EDIT)
    (_,) = starting(agent.bash("echo x = 1 >a.py"), "Uncommitted")
    assert alarms(agent.bash("git checkout a.py")) == []
