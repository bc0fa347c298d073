"""A small ignored file is stored when a tool destroys others' text in it, and only then."""

import os

import pytest

from support.agent import Agent
from support.losses import alarms, kept, put_back
from support.sandbox import wait_until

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


@pytest.mark.parametrize("name", [".env.swp", ".env~", "#.env#"])
def test_an_editors_copy_is_not_stored(in_sandbox, repo, agent, name):
    repo.write(".env", KEY)
    repo.write(name, KEY)
    agent.bash("ls")
    assert not kept(KEY)


@pytest.mark.parametrize("name", [".env", "tls/site.pem", "token"])
def test_a_plain_folder_has_secrets_too(in_sandbox, name):
    in_sandbox.run("sh", "-c", "mkdir -p app/tls; echo words >app/essay; git config --global core.excludesFile ~/rules")
    folder = in_sandbox.work / "app"
    agent = Agent(in_sandbox, folder)
    agent.prompt()
    (in_sandbox.home / "rules").write_text("token\n")
    agent.prompt()
    (folder / name).write_text("PORT=1\n")
    agent.read(name)
    (folder / name).write_text(KEY)
    agent.write(name)
    assert agent.blocked and KEY.strip() not in agent.blocked and not kept(KEY) and kept("words\n")
    put_back(in_sandbox, *alarms(agent.bash(f"rm {name}")))
    assert (folder / name).read_text() == KEY


@pytest.mark.parametrize("who", ["the agent", "the daemon"])
def test_one_ends_during_the_command_that_took_it(in_sandbox, repo, agent, who):
    file = repo.write(".env", KEY)
    tool = agent.begin(kind="command", command="git clean -fdx && npm ci")
    file.unlink()
    if who == "the daemon":
        in_sandbox.lookout("daemon", "stop")
    agent.disconnect()
    wait_until(lambda: kept(KEY))
    assert who == "the agent" or alarms(agent.finish(tool))
    in_sandbox.lookout("restore", ".env", cwd=repo)
    assert file.read_text() == KEY
