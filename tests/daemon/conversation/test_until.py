"""Reminders that mean it."""

import json

from support.hooks import write_script
from support.sessions import starting


def set_rules(repo, *rules):
    repo.write(".pi/reminders.json", json.dumps([{"glob": "**/*.py", "reminder": "Test it."} | rule for rule in rules]))
    repo.commit()


def test_only_a_run_that_succeeded_meets_it(sandbox, repo, agent):
    write_script(sandbox.bin / "check", 'exit "${1:-0}"')
    write_script(sandbox.bin / "tidy", 'echo >>"$1"/c.py')
    set_rules(repo, {"until": ["check", "tidy"]})
    for number, (command, complaint) in enumerate(
        [
            ("check 1", "your last command with `check` failed"),
            ("cd nosuch && check", "your last command with `check` failed"),
            ("check 1 | tail", "hid the exit status of `check`"),
            ("check; echo >>a.py", "files changed after your last run of `check`"),
            ("echo check", "you have not run `check` or `tidy` since a.py last changed"),
            ("set -o pipefail; check | tail", None),
            ("tidy src && python -c pass", None),
        ]
    ):
        agent.bash("check")
        agent.edit("a.py", f"return {number}", "return None")
        agent.bash(command)
        sent_back = agent.settle(headless=True)
        assert complaint in sent_back[0] and "answer again" in sent_back[0] if complaint else sent_back == [], command
        assert agent.settle() == []


def test_rules_on_any_fire_for_a_switch_and_a_pull(repo, agent):
    set_rules(repo, {"on": "any"}, {"reminder": "Own."})
    repo.sh("git checkout -qb other; echo >>a.py; git commit -qam Other; git checkout -q main")
    agent.prompt()
    repo.git("checkout", "-q", "other")
    assert starting(agent.prompt(), "Reminder") == ["Reminder, because a.py changed:\nTest it."]
    repo.git("checkout", "-q", "main")
    agent.prompt()
    assert starting(agent.bash("git pull -q . other"), "Reminder") == ["Reminder, because a.py changed:\nTest it."]


def test_a_conflict_that_is_made_mended_and_committed_in_one_command_fires(repo, agent):
    set_rules(repo, {})
    repo.sh(
        "git tag start; git switch -qc side; echo side | tee src/c.py b.py; git commit -qam Side; git switch -q main"
    )
    for command in [
        "git merge side; echo fixed >src/c.py; git commit -am m",
        "git merge side; python -c \"open('src/c.py', 'w').write('fixed')\"; git commit -am m",
        "git merge side; echo fixed >src/c.py; git add -u",
        "git rebase side; echo fixed >src/c.py; git add -u; GIT_EDITOR=true git rebase --continue",
    ]:
        repo.sh(f"git reset -q --hard start; echo {len(command)} >src/c.py; git commit -qam Main")
        agent.prompt()
        assert starting(agent.bash(command), "Reminder") == ["Reminder, because src/c.py changed:\nTest it."], command
