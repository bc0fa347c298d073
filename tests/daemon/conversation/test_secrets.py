"""A small ignored file is stored when a tool destroys others' text in it, and only then."""

import os

from support.losses import alarms, kept, put_back

KEY = "KEY=secret\n"


def test_one_that_the_agent_made_and_the_user_filled_in(sandbox, repo, agent):
    agent.bash("echo KEY= >.env")
    file = repo.write(".env", KEY)
    agent.bash("echo PORT=1 >>.env")
    put_back(sandbox, *alarms(agent.bash("git clean -fdx")))
    assert file.read_text() == f"{KEY}PORT=1\n"


def test_a_move_stores_nothing_and_leaves_it_the_users(in_sandbox, repo, agent):
    os.utime(repo.write(".env", KEY), (1e9, 1e9))
    for command in ("mv .env src/.env", "git mv src lib", "mv lib/.env .env && echo B=2 >>.env"):
        assert alarms(agent.bash(command)) == [], command
    assert not kept(KEY)
    for command in ("touch -d yesterday .env; mv .env ../aside", "mv ../aside .env"):
        assert alarms(agent.bash(command)) == [], command
    assert alarms(agent.bash("rm .env"))


def test_a_save_during_a_command_that_cannot_write(in_sandbox, repo, agent):
    repo.write(".env", KEY)
    assert alarms(agent.bash("ls", meanwhile=lambda: repo.write(".env", "KEY=rotated\n"))) == []
    assert not kept(KEY)


def test_undo_and_redo_in_turn(sandbox, repo, agent):
    file = repo.write(".env", KEY)
    agent.bash("cp b.py .env")
    for word in ("undo", "redo", "undo"):
        sandbox.lookout(word, cwd=repo)
        assert (file.read_text() == KEY) == (word == "undo")
