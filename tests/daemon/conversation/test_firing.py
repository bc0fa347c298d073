"""An edit fires its reminder, however git is used around it in the same command."""

import pytest

from support.agent import Agent

EDIT = "echo x = 2 >>a.py"
UNSEEN_EDIT = "python -c \"open('a.py', 'a').write('x')\""


@pytest.mark.parametrize(
    ("command", "fires"),
    [
        (f"{EDIT}; git stash -q; true; git stash apply", True),
        (f"git merge -q --no-commit --no-ff other; {UNSEEN_EDIT}; git add -A", True),
        ("git merge -q --no-commit --no-ff other", False),
        (f"git worktree add -q ../w; cd ../w; {EDIT}; git commit -qam m", True),
        ("git worktree add -q ../w; cd ../w", False),
        ("git init -q inner; cd inner; echo x >n.py; git add .; git commit -qm m", True),
        (f"{EDIT}; GIT_REFLOG_ACTION=release git commit -qam m", True),
        ("GIT_REFLOG_ACTION=release git merge -q other", False),
    ],
)
def test_edits_among_git_commands(sandbox, repo, command, fires):
    repo.write(".pi/reminders.json", '[{"glob": "**/*.py", "reminder": "Test it."}]')
    repo.commit()
    repo.sh("git checkout -qb other; echo 2 >src/c.py; git commit -qam Other; git checkout -q main")
    agent = Agent(sandbox, repo)
    agent.prompt()
    assert any("Test it." in note for note in agent.bash(command)) == fires
