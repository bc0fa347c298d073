"""What the user does before and during a cast stays theirs, whatever a builder tries."""

import re
import shlex
import threading

import pytest

from support import toolchain
from support.agent import Agent
from support.materia import MESSAGE, PASS, Materia, agent, command, only
from support.model import bash, call, edit, meanwhile, say, write
from support.sandbox import wait_until


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files={"both": "one\n", "gone": "one\n", "animate": "one\n", ".file_talk/animate": "Rules.\n"})


def build(sandbox, repo, *script, **nodes):
    materia = Materia(sandbox, repo)
    materia.loadout(autoCommit=True, **only(builder=agent("builder", next=next(iter(nodes), "maintainer")), **nodes))
    materia.script(*script, say(), MESSAGE)
    materia.output = materia("run", "x").stdout
    return materia


def committed(repo):
    return repo.git("show", "--name-only", "--format=").split()


def test_what_the_user_changes_while_the_builder_thinks_stays_out(sandbox, repo):
    work = meanwhile(lambda: repo.sh("echo mine >> both; rm gone; touch mine"), edit("both", "one", "cast"))
    materia = build(sandbox, repo, write("first"), work, bash("touch new"))
    assert committed(repo) == ["both", "first", "new"] and repo.git("show", "HEAD:both") == "cast"
    assert "not known to have changed them: gone, mine\n" in materia.output


@pytest.mark.parametrize("installed", [False, True])
def test_what_changes_during_a_command_is_the_casts_only_if_it_is_named(sandbox, repo, installed):
    if installed:
        sandbox.setup()
    repo.write(".git/make", "touch .git/begun; until [ -e .git/go ]; do sleep 0.01; done; touch told $1 untold\n")

    def save():
        wait_until((repo / ".git/begun").exists)
        repo.write("saved", "a private thought\n")
        Agent(sandbox, repo).edit("gone", "one", "the chat's")
        repo.write(".git/go")

    threading.Thread(target=save).start()
    check = agent("evaluator", edges={"passed": "maintainer"})
    materia = Materia(sandbox, repo)
    materia.loadout(autoCommit=True, **only(builder=agent("builder", next="check"), check=check))
    materia.script(bash("sh .git/make given"), say("It made `told`, and gone is fine."), PASS, MESSAGE)
    output = materia("run", "x").stdout
    assert committed(repo) == ["given", "told"] and "may be yours: saved, untold\n" in output
    assert not re.search("private thought|the chat's", str([request.body for request in materia.requests]))
    assert sum(note.startswith("Git: ") for note in materia.requests[0].notes) == 1


@pytest.mark.parametrize("has_daemon", [True, False])
def test_a_loss_is_named_and_restored_and_undo_takes_back_the_whole_cast(sandbox, repo, has_daemon):
    if not has_daemon:
        (sandbox.runtime / "pi-lookout/daemon.sock").mkdir(parents=True)
    repo.write("mock.png", b"\x89PNG\0mine")
    generate = command("echo made > generated", next="maintainer")
    materia = build(sandbox, repo, bash("rm mock.png"), edit("both", "one", "two"), generate=generate)
    assert "discarded during the cast: mock.png" in materia.output and committed(repo) == ["both", "generated"]
    sandbox.run(*shlex.split(re.search("To put it back: (.*)", materia.output)[1]), cwd=repo)
    assert (repo / "mock.png").read_bytes() == b"\x89PNG\0mine"
    assert "discarded" not in materia("show", materia.cast.name).stdout
    assert '"/materia run x"' in sandbox.lookout("undo", cwd=repo).stdout
    assert repo.git("diff", "HEAD^") == "" and (repo / "mock.png").exists()


def test_a_loss_in_a_command_that_is_cancelled_is_named(sandbox, repo):
    repo.write("draft", "mine\n")
    materia = Materia(sandbox, repo)
    materia.loadout(**only(builder=agent("builder")))
    materia.script(bash("rm draft; sleep 100"))
    process = materia.start("run", "x")
    wait_until(lambda: not (repo / "draft").exists())
    process.terminate()
    process.wait()
    sandbox.run(*shlex.split(re.search("To put it back: (.*)", materia("show", "2").stdout)[1]), cwd=repo)
    assert (repo / "draft").read_text() == "mine\n"


def test_what_the_user_changes_during_a_file_talk_call_stays_out(sandbox, repo):
    sandbox.setup()
    ask = call("file_talk", path="animate", request="Translate it.", reason="For Spain.")
    build(sandbox, repo, ask, meanwhile(lambda: repo.write("mine"), edit("animate", "one", "uno")), say())
    assert committed(repo) == [".file_talk/animate", "animate"]


def test_a_check_adds_no_file_to_the_checkpoint_but_may_format_the_casts(sandbox, repo):
    check = command("echo formatted > new; echo mine >> both; touch .coverage", edges={"passed": "maintainer"})
    build(sandbox, repo, write("new"), check=check)
    assert committed(repo) == ["new"] and repo.git("show", "HEAD:new") == "formatted"


def test_a_builder_cannot_stage_commit_or_discard_the_users_work(sandbox, repo):
    sandbox.env["BASH_ENV"] = str(repo.write(".git/start", "GREETING=hello"))
    repo.sh("echo mine >> both; git add both; echo more >> both; rm gone; touch mine")
    before = repo.git("status", "--porcelain=v2")
    refused = ["git add -A", "git -c a.b=c commit -am x", "git stash", "echo . | xargs git checkout --"]
    refused += ["git clean -fdx", f"(cd ..; git -C {repo} reset --hard)"]
    elsewhere = "git init -q ../other; git -C ../other commit -q --allow-empty -m Elsewhere; git -C ../other log"
    lines = ["touch new", *refused, "git stash list", "git status -s", elsewhere, "echo $GREETING"]
    (output,) = build(sandbox, repo, bash("\n".join(lines))).requests[1].results
    assert output.count("may not stage") == len(refused)
    assert "MM both" in output and "Elsewhere" in output and "hello" in output
    assert committed(repo) == ["new"] and repo.git("status", "--porcelain=v2") == before


def test_a_builder_cannot_commit_with_jj(sandbox, repo):
    sandbox.use(toolchain.jj())
    sandbox.env |= {"JJ_USER": "Test", "JJ_EMAIL": "test@example.invalid"}
    repo.sh("rm -rf .git; jj git init --no-colocate; jj commit -m Start; touch mine")
    (output,) = build(sandbox, repo, bash("touch new; jj commit -m All; jj status")).requests[1].results
    assert "may not stage" in output and "A mine" in output
    assert repo.sh("jj diff --name-only -r @-; jj diff --name-only").split() == ["new", "mine"]
