"""The agent is followed into other working trees."""

import json

from support.agent import Agent
from support.sandbox import Repo
from support.sessions import starting

RULES = json.dumps([{"glob": "*.py", "reminder": "Test it."}])


def test_a_new_worktree_gets_notes_rules_and_guards(sandbox, repo, agent):
    repo.write(".pi/reminders.json", RULES)
    repo.commit()
    sandbox.lookout("hooks", "install", repo)
    worktree = Repo(sandbox, sandbox.work / "wt")
    notes = agent.bash("git worktree add -q ../wt && cd ../wt && echo 1 >>a.py")
    assert starting(notes, "Git, in")[0].startswith(f"Git, in {worktree}: branch wt, at")
    assert "Reminder, because ../wt/a.py changed:\nTest it." in notes

    worktree.sh("echo theirs >>b.py")
    assert "Changed while none of your tools ran: ../wt/b.py" in agent.prompt()
    worktree.git("checkout", "-qb", "theirs")
    agent.bash("git -C ../wt commit -qam Mine")
    assert "commit refused" in agent.output
    notes = agent.bash("git worktree remove --force ../wt")
    assert f"The working tree {worktree} is gone." in notes and "../wt/b.py" in starting(notes, "Uncommitted work")[0]


def test_a_tree_is_recorded_before_the_command_that_enters_it(sandbox, agent):
    api = sandbox.repo("api", {"a.py": "1\n", ".pi/reminders.json": RULES})
    api.write("a.py", "my careful work\n")
    assert agent.read("../api/a.py") == []
    notes = agent.bash("cd ../api && git checkout . && echo >b.py")
    assert "../api/a.py" in starting(notes, "Uncommitted work")[0] and starting(notes, "Reminder") == []
    sandbox.agent_dir.mkdir(parents=True)
    (sandbox.agent_dir / "trust.json").write_text(json.dumps({str(api): True}))
    assert starting(agent.write("../api/c.py"), "Reminder")


def test_eight_are_followed_and_a_checkouts_own_rules_hold(sandbox, agent):
    for number in range(9):
        sandbox.repo(f"r{number}", {".pi/reminders.json": RULES})
        notes = agent.write(f"../r{number}/a.txt")
    assert len(notes) == 2 and "r0 is no longer kept up to date" in notes[1]
    above = Agent(sandbox, sandbox.work)
    above.prompt()
    notes = above.bash("python -c \"open('r3/x.py', 'w')\"")
    assert starting(notes, "Reminder", "Git, in") == ["Reminder, because r3/x.py changed:\nTest it."]
