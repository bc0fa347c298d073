"""Casts in private trees, with real git and real jj."""

import json
import re
import shlex
import signal
import threading

import psutil
import pytest

from support import toolchain
from support.materia import MESSAGE, PASS, Materia, Team, agent, command, free_plan, only, plan, reject, write
from support.model import bash, edit, meanwhile, read, say
from support.sandbox import has_ended, wait_until

LINES = "one\ntwo\nthree\nfour\nfive\n"


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files={"shared": LINES, ".gitignore": ".env\n"})


@pytest.fixture
def materia(sandbox, repo):
    return Materia(sandbox, repo)


def assert_nothing_is_left(sandbox, repo):
    assert not list((sandbox.home / ".local/state/pi-lookout/materia").glob("*.trees"))
    for process in psutil.process_iter(["cwd", "name"]):
        assert process.info["name"] == "git" or not (process.info["cwd"] or "").startswith(str(sandbox.home)), process
    if (repo / ".jj").exists():
        assert repo.sh("jj workspace list -T name; jj log --no-graph -r 'heads(all()) ~ @'") == "default"
    else:
        assert len(repo.git("worktree", "list").splitlines()) == 1
        assert repo.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def printed(output, start):
    return shlex.split(re.search(f"{start}.*: pi-lookout (.*)", output)[1])


@pytest.mark.parametrize("vcs", ["git", "git 2.56", "--colocate", "--no-colocate"])
def test_tasks_run_side_by_side_and_the_merged_result_is_applied_committed_and_undone(sandbox, repo, materia, vcs):
    if vcs == "git 2.56":
        sandbox.use(toolchain.new_git())
        sandbox.setup()
    elif vcs != "git":
        sandbox.use(toolchain.jj())
        sandbox.env |= {"JJ_USER": "Test", "JJ_EMAIL": "test@example.invalid"}
        repo.sh(f"rm -rf .git; jj git init {vcs}; jj commit -m Start")
    repo.sh("echo KEY=1 > .env; echo mine > draft; echo sketch > mock; echo 'my comment' >> shared")
    log = sandbox.root / "log"
    tests = command(f"echo tests $(ls) >> {log}; touch .coverage", edges={"passed": "maintainer", "failed": "builder"})
    nodes = {"builder": agent("builder", next="tests"), "tests": tests}
    setup = f"grep -q KEY .env; echo setup >> {log}; touch .installed"
    materia.loadout(parallel=2, autoCommit=True, setup=setup, copy=[".env"], pipeline={"nodes": nodes})
    together = threading.Barrier(2, timeout=60)

    def user_edits():
        assert (repo / "shared").read_text() == LINES + "my comment\n" and not (repo / "b").exists()
        repo.write("shared", LINES.replace("five", "my five") + "my comment\n")

    Team(
        sandbox.model,
        [free_plan(a=[], b=[], c=["a", "b"]), MESSAGE],
        a=[meanwhile(together.wait, edit("shared", "one", "uno")), bash("rm mock; jj status"), say("Did a.")],
        b=[meanwhile(together.wait, edit("shared", "three", "tres")), bash("echo made > b"), say()],
        c=[meanwhile(user_edits, bash("cat shared draft b > 'c\n'; chmod +x b; ln -s b link")), say()],
    )
    output = materia("run", "x").stdout

    assert "completed: 3/3 tasks done" in output and "discarded during the cast: mock" in output
    assert (repo / "c\n").read_text() == "uno\ntwo\ntres\nfour\nfive\nmy comment\nmine\nmade\n"
    assert (repo / "shared").read_text() == "uno\ntwo\ntres\nfour\nmy five\nmy comment\n"
    assert (repo / "b").stat().st_mode & 0o100 and (repo / "link").is_symlink()
    assert not (repo / ".coverage").exists() and not (repo / ".installed").exists()
    runs = log.read_text().splitlines()
    assert runs.count("setup") == 2 and len(runs) == 6 and runs[-1] == "tests b c draft link shared"
    show = "git show HEAD:shared" if "git" in vcs else "jj file show -r @- shared"
    assert repo.sh(show) == "uno\ntwo\ntres\nfour\nfive"
    assert repo.sh("git status -s" if "git" in vcs else "jj diff --name-only").count("\n") == 1
    assert_nothing_is_left(sandbox, repo)
    sandbox.lookout("undo", cwd=repo)
    assert (repo / "shared").read_text() == LINES.replace("five", "my five") + "my comment\n"
    assert (repo / "mock").exists() and not (repo / "b").exists()


def test_a_conflict_and_a_merged_result_that_fails_go_back_to_a_builder(sandbox, repo, materia):
    tests = command("! test -e a -a -e b", edges={"passed": "end", "failed": "builder"})
    materia.loadout(parallel=3, pipeline={"nodes": {"builder": agent("builder", next="tests"), "tests": tests}})
    team = Team(
        sandbox.model,
        [free_plan(a=[], c=[], b=[])],
        a=[bash("sed -i.old s/one/uno/ shared; mv shared.old a"), say()],
        b=[write("b"), say()],
        c=[edit("shared", "one", "eins"), say(), read("shared"), say(), bash("echo both > shared"), say()],
        merged=[bash("rm a"), say()],
    )
    assert "completed: 3/3" in materia("run", "x").stdout
    _, _, told, shown, again, _ = team.requests["c"]
    assert "+uno" in told.user_text and "+eins" in told.user_text and "markers are still in shared" in again.user_text
    assert re.search("<<<<<<< the earlier tasks\nuno\n.*=======\neins\n>>>>>>> this task", shown.results[0], re.S)
    assert "exited with status 1" in team.requests["merged"][0].user_text
    assert repo.git("status", "--porcelain") == "M shared\n?? b" and (repo / "shared").read_text() == "both\n"


def test_a_result_that_conflicts_with_the_users_files_is_kept_until_it_is_applied(sandbox, repo, materia):
    mine = f"echo mine | tee {repo}/image > {repo}/shared"
    work = command(rf"echo cast | tee new > shared; printf '\0' > image; {mine}", next="maintainer")
    materia.loadout(isolate=True, autoCommit=True, **only(work=work))
    output = materia("run", "x", status=1).stdout
    assert "stay as they are: image, shared" in output and not (repo / "new").exists()
    assert (repo / "shared").read_text() == "mine\n"
    assert_nothing_is_left(sandbox, repo)
    repo.git("gc", "-q", "--prune=now")
    output = sandbox.lookout(*printed(output, "Apply"), cwd=repo).stdout
    assert "markers in: shared" in output and "Not applied: image" in output and (repo / "new").exists()
    assert re.fullmatch("<<<<<<< yours\nmine\n.*=======\ncast\n>>>>>>> the cast\n", (repo / "shared").read_text(), re.S)
    assert (materia.cast / "unapplied/image").read_bytes() == b"\0" and repo.git("log", "--format=%s") == "Start"
    assert "no result that waits" in materia("resume", "--apply", status=1).stderr
    sandbox.lookout("undo", cwd=repo)
    assert (repo / "shared").read_text() == "mine\n" and not (repo / "new").exists()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_cast_that_is_ended_with_tasks_in_flight_repeats_no_finished_step(sandbox, repo, materia, number):
    materia.loadout(parallel=3, autoCommit=True)
    pids = sandbox.root / "pids"
    pids.mkdir()

    def hang(name):
        return bash(
            f"nohup sleep 100 >/dev/null 2>&1 & echo $! $$ > {pids}/.{name}; mv {pids}/.{name} {pids}/{name}; wait"
        )

    team = Team(
        sandbox.model,
        [free_plan(a=[], b=[], c=[]), MESSAGE],
        a=[write("half"), hang("a"), write("a"), say(), PASS],
        b=[write("b"), say(), PASS],
        c=[write("c"), say(), say('{"passed": false}'), hang("c"), say(), PASS],
    )
    process = materia.start("run", "x")
    wait_until(lambda: len(list(pids.glob("[ac]"))) == 2, timeout=90)
    wait_until(lambda: materia.read("state.json")["tasks"][1]["status"] == "finished", timeout=90)
    children = [child.pid for child in psutil.Process(process.pid).children() if child.name() == "pi"]
    process.send_signal(number)
    process.wait()
    assert repo.git("status", "--porcelain") == ""
    if number == signal.SIGINT:
        assert_nothing_is_left(sandbox, repo)
    assert "completed: 3/3" in materia("resume").stdout
    assert [len(team.requests[name]) for name in "abc"] == [5, 3, 6]
    assert {"a", "b", "c"} | ({"half"} if number == signal.SIGINT else set()) == set(
        repo.git("show", "--name-only", "--format=").split()
    )
    # A Pi whose runner was killed has three seconds to end, and the resume can be quicker.
    wait_until(lambda: all(map(has_ended, children)))
    assert_nothing_is_left(sandbox, repo)
    assert all(has_ended(int(pid)) for file in pids.iterdir() for pid in file.read_text().split())


def test_one_budget_covers_all_tasks_and_is_asked_about_once(sandbox, repo, materia):
    materia.loadout(parallel=3, budget={"maxTokens": 500, "stopAtLimit": False})
    Team(sandbox.model, [free_plan(a=[], b=[], c=[])], **{name: [read("shared")] * 9 for name in "abc"})
    pi = sandbox.pi(repo)
    pi.confirm = False
    pi.command("prompt", message="/materia run x")
    assert "over budget" in pi.notifications[-1] and 5 <= len(materia.requests) <= 4 + 3
    assert materia.read("usage.json")["tokens"]["total"] == 110 * len(materia.requests)
    assert sum(event.get("method") == "confirm" for event in pi.events) == 1
    assert_nothing_is_left(sandbox, repo)


def test_a_failed_set_up_can_be_mended_and_a_failed_cast_leaves_the_users_files_alone(sandbox, repo, materia):
    nodes = {"builder": command("echo made > new; false", edges={"failed": "end"})}
    materia.loadout(isolate=True, pipeline={"nodes": nodes}, setup="echo No npm; exit 7", copy=["absent"])
    materia.script(plan("a", "b"))
    result = materia("run", "x", status=1)
    assert "exited with status 7.\nNo npm" in result.stdout and "matches absent" in result.stderr
    materia.loadout(isolate=True, pipeline={"nodes": nodes})
    assert "The last check failed for a" in materia("resume", status=1).stdout
    assert repo.git("status", "--porcelain") == "" and "has run to its end" in materia("resume", status=1).stderr


def test_prune_removes_the_trees_of_a_killed_cast(sandbox, repo, materia):
    materia.loadout(isolate=True, **only(work=command("kill -9 $PPID")))
    materia("run", "x", status=-9)
    assert len(repo.git("worktree", "list").splitlines()) == 2
    materia("prune")
    assert_nothing_is_left(sandbox, repo)


@pytest.mark.parametrize(
    "setup",
    [
        "git update-index --split-index; git config core.autocrlf input; printf 'a\\r\\n' > sub/file",
        "git checkout -q --orphan new; git rm -qr --cached .",
        "git sparse-checkout set --sparse-index sub",
        "git init -q nested; mkfifo pipe; truncate -s 1G huge; git submodule -q add ../repo module",
    ],
)
def test_unusual_repositories_can_be_isolated_from_a_subfolder(sandbox, setup):
    sandbox.repo()
    repo = sandbox.repo("other", files={"sub/file": "a\n", "far/file": "far\n", ".gitignore": ".env\n"})
    repo.sh(f"{setup}; echo hunter2 > .env")
    materia = Materia(sandbox, repo / "sub")
    work = command("echo b >> sub/file; echo > .gitignore; echo more >> .env", next="evaluator")
    materia.loadout(isolate=True, copy=[".e*"], **only(work=work, evaluator=agent("evaluator")))
    materia.script(PASS)
    assert "ignored at the start: .env" in materia("run", "x").stdout
    assert (repo / "sub/file").read_text() == "a\nb\n" and (repo / ".env").read_text() == "hunter2\n"
    assert "/other/sub" in materia.requests[0].system and "hunter2" not in json.dumps(materia.requests[0].body)
    assert "far" not in repo.git("diff", "--name-only")


@pytest.mark.parametrize(
    "setup", ["true", "git -c protocol.file.allow=always submodule -q update --init; touch lib/made"]
)
def test_work_in_a_submodule_is_set_aside_and_named(sandbox, repo, setup):
    outer = sandbox.repo("outer")
    outer.sh("git -c protocol.file.allow=always submodule -q add ../repo lib; git commit -qm Library")
    materia = Materia(sandbox, outer)
    work = command(
        "echo changed >lib/shared; mkdir lib/src; echo new >lib/src/new; echo top >top"
        "; test ! -e lib/.git || git -C lib commit -qam Changed"
    )
    materia.loadout(isolate=True, setup=setup, **only(work=work))
    assert "Not applied, being in submodules: lib/shared, lib/src/new\n" in materia("run", "x").stdout
    kept = [next(materia.cast.glob(f"unapplied/**/lib/{name}")).read_text() for name in ("shared", "src/new")]
    assert kept == ["changed\n", "new\n"]
    assert (outer / "top").exists() and (outer / "lib/shared").read_text() == LINES


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"parallel": 0}, "parallel: it is 0, but must be a whole number from 1 up and at most 32"),
        ({"parallel": 2, "isolate": False}, "parallel needs private trees"),
        ({"copy": ".env"}, "must be a list"),
        ({"copy": [".env", 3]}, "copy[1]: it is 3"),
        ({"copy": ["../secret"]}, "inside the project folder"),
        ({"isolate": True}, "need a git or jj repository"),
    ],
)
def test_wrong_isolation_is_refused_before_anything_runs(sandbox, keys, cause):
    materia = Materia(sandbox, sandbox.work)
    materia.loadout(**keys)
    assert cause in materia("run", "x", status=1).stderr and not (sandbox.work / ".pi").exists()


def test_a_task_that_ends_the_cast_starts_no_other_and_what_was_merged_can_be_applied(sandbox, repo, materia):
    materia.loadout(parallel=2, pipeline={"nodes": {"evaluator": agent("evaluator", edges={"failed": "end"})}})

    def c_has_failed():
        wait_until(lambda: materia.read("state.json")["tasks"][2]["status"] == "finished", timeout=60)

    scripts = {"a": [write("a"), say(), meanwhile(c_has_failed, PASS)], "c": [say(), reject("No.")]}
    Team(sandbox.model, [free_plan(a=[], b=["a"], c=[])], **scripts)
    output = materia("run", "x", status=1).stdout
    assert "failed: 1/3 tasks done" in output and "failed for c" in output and not (repo / "a").exists()
    assert sandbox.lookout(*printed(output, "Apply"), cwd=repo, check=False).stdout.endswith("--commit\n")
    assert (repo / "a").exists()
