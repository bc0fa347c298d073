"""Others' work is followed through moves, stashes and commits. Only the end of its last copy is a loss."""

import pytest

from support.losses import EDIT, MINE, alarms, kept

NEW = f'printf "{MINE}second line of mine\\n" >new.py'
OTHER = "git checkout -qb other; echo 2 >src/c.py; git commit -qam Other; git checkout -q main"
DRAFTS = "mkdir -p drafts/sub out; echo my first draft words >drafts/a.md; echo my second essay >drafts/sub/b.md"
TWO_NOTES = "mkdir out; echo my first draft words >notes.md; echo quite another text >src/notes.md"
WORKTREE = "git worktree add -q ../wt"
NEW_VALUE, FEWER_LINES = "sed -i 's/return 3/return 4200/' a.py", "sed -i '/function_3/,+1d' a.py"
FUNCTION = r"printf 'def careful(seconds):\n    return seconds * budget\n' >>a.py"
MOVED_ON = r"printf 'def other(x):\n    return x\n\ndef more(y):\n    return y\n' >>a.py; git commit -qam More"
NEW_SIGN = "sed -i 's/return 3/return -3/' a.py"
SUBSTITUTE = "sed -i s/function_1/one/ a.py"
ASIDE_AND_GONE = ["mv a.py ../bak", "git checkout a.py", "rm ../bak"]


def cases(**named):
    return pytest.mark.parametrize(("setup", "commands"), named.values(), ids=named)


@cases(
    popped_and_edited=(EDIT, ["git stash -q", f"git stash pop -q && {SUBSTITUTE}", "git checkout ."]),
    popped_and_added_to=(NEW, ["git stash -uq", "git stash pop -q && echo more >>new.py", "git clean -fd"]),
    popped=(f"{EDIT}; git stash -q", ["git stash pop", "git checkout ."]),
    taken_from_a_stash=(f"{EDIT}; git stash -q", ["git checkout stash -- a.py", "git stash drop", "git reset --hard"]),
    tried_and_dropped=(f"{EDIT}; git stash -q", ["git stash apply", "git checkout .", "git stash drop"]),
    popped_elsewhere=(EDIT, ["git stash -q", WORKTREE, "cd ../wt && git stash pop", "cd ../wt && git checkout ."]),
    stashed_and_passed_by=(FEWER_LINES, ["git stash -q", "echo >>a.py; git commit -qam x", "git stash drop"]),
    stashed_and_removed=(FEWER_LINES, ["git stash -q", "git rm a.py", "git stash drop"]),
    dropped_beside_a_substitution=(f"{NEW_VALUE}; git stash -q", [f"{SUBSTITUTE}; git stash drop"]),
    undone_beside_a_substitution=(NEW_VALUE, [f"git checkout a.py; {SUBSTITUTE}"]),
    removed_beside_a_similar_file=(NEW_SIGN, ["echo x >>b.py; rm a.py"]),
    undone_beside_a_namesake=(f"{NEW_SIGN}; {WORKTREE}", ["cd ../wt; echo x >>a.py; cd -; git checkout a.py"]),
    old_stash_beside_a_substitution=(
        f"{FUNCTION}; git stash -q; {MOVED_ON}",
        ["sed -i s/1/2/ src/c.py; git stash drop"],
    ),
    stash_beside_a_branch=(
        f"echo return x >>a.py; git stash -q; git switch -qc f; {MOVED_ON}; git switch -q main",
        ["git stash drop"],
    ),
    undone_beside_a_sibling=(
        f"{EDIT}; cp a.py src; git add src; git commit -qm x",
        ["git checkout a.py && echo x >>src/a.py"],
    ),
    other_worktree=(f"{NEW}; {WORKTREE}", ["mv new.py ../wt/", "git worktree remove --force ../wt"]),
    other_repository=(f"{NEW}; git init -q ../sib", ["mv new.py ../sib/", "rm ../sib/new.py"]),
    inner_repository=(f"{NEW}; git init -q inner", ["mv new.py inner/", "rm inner/new.py"]),
    new_value=(NEW_VALUE, ASIDE_AND_GONE),
    fewer_lines=(FEWER_LINES, ASIDE_AND_GONE),
    back_and_edited=(NEW, ["mv new.py ../aside", "mv ../aside new.py && echo more >>new.py", "rm new.py"]),
    aside_and_edited=(NEW, ["mv new.py ../aside && sed -i s/compute/work_out/ ../aside", "rm ../aside"]),
    same_place=(TWO_NOTES, ["mv notes.md out/", "mv src/notes.md out/"]),
    named_like_a_backup=(NEW, ["mv new.py new.py~", "rm *~"]),
    replaced_beside_a_copy_out_of_view=(EDIT, ["cp a.py ../bak && git checkout a.py"]),
)
def test_the_end_of_the_last_copy_is_told(in_sandbox, repo, agent, setup, commands):
    repo.sh(setup)
    texts = [(repo / row.split()[-1]).read_text() for row in repo.git("status", "-s").splitlines() if row[-1] != "/"]
    *harmless, last = commands
    assert [note for command in harmless for note in alarms(agent.bash(command))] == []
    assert "restore --before" in alarms(agent.bash(last))[0] and all(map(kept, texts))


@cases(
    moved_edited_committed=(EDIT, ["git mv a.py z.py && sed -i s/function_1/one/ z.py && git commit -qam x"]),
    moved_and_stashed=(NEW, ["mv new.py n2.py && git stash -u"]),
    moved_to_a_branch=(NEW, ["git switch -c f; mv new.py src/; git add -A; git commit -m x; git switch main"]),
    back_and_stashed=(NEW, ["mv new.py ../aside", "mv ../aside new.py && git stash -u"]),
    popped_elsewhere_at_once=(EDIT, [f"git stash -q && {WORKTREE} && cd ../wt && git stash pop"]),
    rebased=(f"{OTHER}; {EDIT}", ["git switch -c f && git commit -am x && git rebase other && git switch main"]),
    stash_on_a_branch=(
        EDIT,
        ["git stash -q", "git switch -c f; git stash apply; git commit -am x; git switch main", "git stash drop"],
    ),
    patched_into_a_worktree=(
        f"{EDIT}; {WORKTREE}; echo x >>../wt/a.py",
        ["tail -1 a.py >>../wt/a.py && git checkout a.py"],
    ),
    mended_by_a_linter=("echo 'name: Text' >>a.py", ["python -c \"import os; os.system('sed -i s/Text/str/ a.py')\""]),
    edited_through_another_file=("echo PORT=3000 >.env", ["sed s/3000/4000/ .env >t && mv t .env"]),
    formatted=("echo 'n = 1E+5' >>a.py", ["python -c \"import os; os.system('sed -i s/E+/e/ a.py')\""]),
    glob=(DRAFTS, ["mv drafts/* out/"]),
    glob_out_of_view=(f"{DRAFTS}; mkdir ../x", ["mv drafts out/", "mv out/* ../x/"]),
    find=(DRAFTS, [r"find drafts -name '*.md' -exec mv {} out/ \;"]),
)
def test_work_that_lives_on_raises_no_alarm(repo, agent, setup, commands):
    repo.sh(setup)
    assert [note for command in commands for note in alarms(agent.bash(command))] == []


def test_an_edit_out_of_view_raises_no_alarm(repo, agent):
    repo.sh(NEW)
    agent.bash("mkdir out; mv new.py out/")
    agent.read("out/new.py")
    assert alarms(agent.edit("out/new.py", "second line of mine", "x = 2")) == []


@pytest.mark.parametrize(
    "commands",
    [
        ["git stash", "git stash pop && echo more >>a.py", "git checkout ."],
        ["echo more >>a.py; git stash; git stash pop", "git stash", "git stash drop"],
        ["echo more >>a.py; git -C . stash; git -C . stash pop", "git stash", "git stash drop"],
        ["echo more >>a.py && git add a.py && echo yet more >>a.py", "git reset", "git checkout ."],
    ],
)
def test_its_own_work_stays_its_own_through_git(agent, commands):
    agent.edit("a.py", "return 1", "return one")
    assert [note for command in commands for note in alarms(agent.bash(command))] == []


def test_a_stash_of_what_its_own_merge_made_is_not_said_to_be_others(repo, agent):
    repo.sh("git switch -qc up; sed -i 's/return 8/return 88/' a.py; git commit -qam Up; git switch -q main")
    agent.edit("a.py", "return 1", "return one")
    commands = ["git stash && git merge up && git stash pop", "git stash", "git stash drop"]
    assert not any("was not yours" in note for command in commands for note in agent.bash(command))
