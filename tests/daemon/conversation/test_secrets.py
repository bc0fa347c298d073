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


@pytest.mark.parametrize(
    ("name", "mine", "example", "command"),
    [
        (".env", "KEY=sk_live_1\nPASSWORD=hunter2\n", "KEY=\nPASSWORD=\n", "cp example .env"),
        (".env", "KEY=sk_live_1\n", "KEY=changeme\n", "python -c \"import shutil; shutil.copy('example', '.env')\""),
        (".env", "DB=postgres://me:hunter2@host/db\n", "DB=postgres://me:pw@host/db\n", "cat example >.env"),
        (".env", "KEY=sk_live_1\n", "KEY=\n", "mv .env ../aside && cp example .env"),
        (".env", "KEY=sk_live_1\nPORT=1\n", "KEY=\nPORT=\n", "cp example .env && sed -i s/PORT=/PORT=2/ .env"),
        ("conf.ini", "[db]\nhost = mine\n", "[db]\nhost = localhost\n", "cp example conf.ini"),
    ],
)
def test_settings_that_are_reset_to_their_example(sandbox, repo, agent, name, mine, example, command):
    repo.write("example", example)
    repo.commit()
    file = repo.write(name, mine)
    if command.startswith("cp example .env"):
        agent.read(name)
    put_back(sandbox, *alarms(agent.bash(command)))
    assert file.read_text() == mine
    assert alarms(agent.bash(f"sed -i 's/=.*/=new/' {name}")) == []


@pytest.mark.parametrize("rules", [".gitignore", "app/.gitignore"])
def test_a_rule_for_a_folder_does_not_uncover_what_is_inside(in_sandbox, rules):
    folder = in_sandbox.work / "plain"
    (folder / "app/config/node_modules").mkdir(parents=True)
    (folder / rules).write_text("!config/\n")
    texts = {"main.py": "words\n", ".env": KEY, "node_modules/x.js": "a library\n"}
    for name, text in texts.items():
        (folder / "app/config" / name).write_text(text)
    Agent(in_sandbox, folder).bash("touch x")
    assert [name for name, text in texts.items() if kept(text)] == ["main.py"]
