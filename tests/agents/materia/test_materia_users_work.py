"""What the user does before and during a cast stays theirs, whatever a builder tries."""

import pytest

from support import toolchain
from support.materia import MESSAGE, Materia, agent, command, only
from support.model import bash, call, edit, meanwhile, say, write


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
    work = meanwhile(lambda: repo.sh("echo mine >> both; rm gone; touch mine"), bash("echo cast | tee -a both new"))
    materia = build(sandbox, repo, write("first"), work)
    assert committed(repo) == ["first", "new"]
    assert "both you and the cast changed them: both\n" in materia.output
    assert "not known to have changed them: gone, mine\n" in materia.output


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
