import pytest

from support import toolchain
from support.materia import MESSAGE, PASS, Materia, command, only
from support.model import fail

FILES = {name: f"{name}\n" for name in ("staged", "modified", "both", "edited", "deleted", "moved", "dir/inner")}
USERS_WORK = "echo mine >> staged; echo mine >> modified; echo mine >> both; echo new > untracked; echo other > a1"
CASTS_WORK = """
echo cast >> both; echo cast >> edited; rm deleted; mv moved renamed; rm -r dir; echo cast > dir
echo cast > 'a[1]'; echo cast > '-q "é" \\ \n'; touch modified
"""
COMMITTED = {"edited", "deleted", "moved", "renamed", "dir", "dir/inner", "a[1]", '-q "é" \\ \n'}


def cast(sandbox, repo, script, status=0):
    """A cast whose work is a shell script."""
    materia = Materia(sandbox, repo)
    materia.loadout(autoCommit=True, **only(work=command(script, next="maintainer")))
    materia.script(MESSAGE)
    materia.output = materia("run", "x", status=status).stdout
    return materia


def committed(repo):
    return set(repo.git("show", "--name-only", "--no-renames", "--format=", "-z").split("\0")[:-1])


def test_a_git_checkpoint_holds_only_the_casts_work(either_git, sandbox):
    repo = sandbox.repo(files=FILES)
    repo.sh(f"{USERS_WORK}; git add staged; echo more >> staged; touch intended; git add -N intended")
    before = repo.git("status", "--porcelain=v2"), repo.git("diff", "--cached")
    materia = cast(sandbox, repo, CASTS_WORK)
    assert committed(repo) == COMMITTED
    assert (repo.git("status", "--porcelain=v2"), repo.git("diff", "--cached")) == before
    assert (repo / "both").read_text() == "both\nmine\ncast\n"
    assert "both you and the cast changed them: both\n" in materia.output
    assert "git repository" in materia.requests[0].system and "mine" not in materia.requests[0].user_text


@pytest.mark.parametrize(
    "setup",
    [
        "git update-index --split-index",
        "git checkout -q --orphan new; git rm -qrf .",
        "git worktree add -q ../linked",
        "git sparse-checkout set --sparse-index other",
        "git init -q nested; mkfifo pipe; truncate -s 1G huge",
    ],
)
def test_unusual_repositories_get_their_checkpoint(either_git, sandbox, setup):
    repo = sandbox.repo(files=FILES)
    repo.sh(setup)
    if "worktree" in setup:
        repo.path = sandbox.work / "linked"
    before = repo.git("status", "--porcelain")
    cast(sandbox, repo, "echo cast > new; echo cast > \"$(printf 'caf\\351')\"")
    assert committed(repo) == {"new", "caf\udce9"}
    assert repo.git("status", "--porcelain") == before


def test_what_the_cast_staged_is_committed_and_what_git_passes_over_is_named(either_git, sandbox):
    repo = sandbox.repo(files=FILES)
    materia = cast(
        sandbox, repo, "mv dir real; ln -s real dir; git mv moved renamed; git rm -q deleted; chmod +x edited"
    )
    assert committed(repo) == {"real/inner", "moved", "renamed", "deleted", "edited"}
    assert "still uncommitted: dir, dir/inner" in materia.output


def test_files_that_were_ignored_stay_out_when_the_cast_changes_the_rules(either_git, sandbox):
    repo = sandbox.repo(files={".gitignore": ".env\nprivate/\n*.pyc\n"})
    for name in (".env", "private/key", "pkg/deep/old.pyc"):
        repo.write(name, "hunter2\n")
    materia = cast(sandbox, repo, "echo '*.log' > .gitignore; echo cast > pkg/new.py; echo cast > run.log")
    assert committed(repo) == {".gitignore", "pkg/new.py"}
    assert not [file for file in materia.cast.rglob("*.patch") if "hunter2" in file.read_text()]


def test_files_that_were_ignored_reach_neither_an_evaluator_nor_the_snapshots(sandbox):
    repo = sandbox.repo(files={".gitignore": ".env\nprivate/\n"})
    for name in (".env", "private/key"):
        repo.write(name, "hunter2\n")
    materia = Materia(sandbox, repo)
    materia.loadout(**only(work=command("echo > .gitignore", next="evaluator")))
    materia.script(PASS)
    materia("run", "x")
    assert "-private/" in materia.requests[0].user_text and "hunter2" not in materia.requests[0].user_text
    blob, objects = repo.git("hash-object", ".env"), materia.cast / "snapshots/objects"
    assert objects.exists() and not (objects / blob[:2] / blob[2:]).exists()


def test_a_hook_that_mends_a_file_and_refuses_gets_one_more_try(sandbox, repo):
    hook = "#!/bin/sh\necho >> .git/tries\ngrep -q mended new || { echo mended > new; exit 1; }\n"
    repo.write(".git/hooks/pre-commit", hook).chmod(0o755)
    cast(sandbox, repo, "echo cast > new")
    assert repo.git("show", "HEAD:new") == "mended" and (repo / ".git/tries").read_text() == "\n\n"
    assert repo.git("status", "--porcelain") == ""


def test_hooks_in_gits_configuration_run_for_the_commit_alone(sandbox):
    sandbox.use(toolchain.new_git())
    repo = sandbox.repo()
    repo.write("mine")
    log = sandbox.root / "hooks.log"
    repo.sh("git config hook.sweep.event pre-commit; git config hook.sweep.command 'git add -A'")
    for event in ("post-index-change", "prepare-commit-msg", "post-commit", "post-rewrite"):
        repo.git("config", f"hook.log-{event}.event", event)
        repo.git("config", f"hook.log-{event}.command", f"echo {event} $GIT_INDEX_FILE >> {log}; :")
    cast(sandbox, repo, "echo cast > new")
    runs = [line.split() for line in log.read_text().splitlines()]
    assert [run[0] for run in runs if run[0] != "post-index-change"] == ["prepare-commit-msg", "post-commit"]
    assert not [run for run in runs if run[-1].endswith("/index") and "/.git/" not in f"/{run[-1]}"]
    assert committed(repo) == {"new"}


@pytest.mark.parametrize("after", ["maintainer", "end"])
def test_resume_makes_the_checkpoint_of_a_cast_that_ended_without_one(sandbox, repo, after):
    materia = Materia(sandbox, repo)
    materia.loadout(**only(work=command("echo cast | tee new >> log", next=after)))
    assert materia("run", "x").stdout.endswith(f"resume {materia.cast.name} --commit\n")
    repo.write("mine")
    assert "Add --commit" in materia("resume", status=1).stderr
    materia.script(fail())
    materia("resume", "--commit", status=1)
    materia.script(MESSAGE)
    output = materia("resume").stdout
    assert "Checkpoint" in output and "No checkpoint" not in output and "--commit" not in output
    assert committed(repo) == {"new", "log"} and (repo / "log").read_text() == "cast\n"
    assert "has run to its end" in materia("resume", "--commit", status=1).stderr
    assert not (materia.cast / "snapshots").exists()


def test_a_refusing_hook_changes_nothing_and_the_message_is_not_written_twice(either_git, sandbox, repo):
    hook = repo.write(".git/hooks/pre-commit", "#!/bin/sh\necho formatted > new\necho Refused >&2\nexit 1\n")
    hook.chmod(0o755)
    materia = cast(sandbox, repo, "echo cast > new", status=1)
    assert "Refused" in materia.output and repo.git("status", "--porcelain") == "?? new"
    hook.unlink()
    materia("resume")
    assert repo.git("show", "HEAD:new") == "formatted" and len(materia.requests) == 1


@pytest.mark.parametrize("setup", ["git add staged", "git checkout -q --orphan new"])
def test_a_hook_that_stages_everything_does_not_bring_in_the_users_work(either_git, sandbox, setup):
    repo = sandbox.repo(files=FILES)
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\ngit add -A\n").chmod(0o755)
    repo.sh(f"{USERS_WORK}; rm deleted; {setup}")
    before = repo.git("status", "--porcelain=v2")
    cast(sandbox, repo, "echo cast > new")
    assert committed(repo) == {"new"} and repo.git("status", "--porcelain=v2") == before
    assert repo.git("log", "-1", "--format=%s") == "Add the work"


def test_the_maintainer_cannot_write_whatever_its_role_says(sandbox, repo):
    materia = Materia(sandbox, repo)
    role = {"tools": "coding", "systemPrompt": "Run jj commit."}
    nodes = only(work=command("touch new", next="last"), last={"type": "agent", "role": "jjMaintainer"})
    materia.loadout(autoCommit=True, roles={"jjMaintainer": role}, **nodes)
    materia.script(MESSAGE)
    materia("run", "x")
    assert materia.requests[0].tools == ["read", "grep", "find", "ls"] and committed(repo) == {"new"}


@pytest.mark.parametrize(("layout", "description"), [("--colocate", ""), ("--no-colocate", ""), ("--colocate", "Mine")])
def test_a_jj_checkpoint_holds_only_the_casts_work(sandbox, layout, description):
    sandbox.use(toolchain.jj())
    sandbox.env |= {"JJ_USER": "Test", "JJ_EMAIL": "test@example.invalid"}
    repo = sandbox.repo(files=FILES | {"old-name": "a file that the user renames\n"})
    repo.sh(f"rm -rf .git; jj git init {layout}; jj commit -m Start; {USERS_WORK}; mv old-name new-name")
    if description:
        repo.sh(f"jj describe -m {description}; jj bookmark create mine -r @")
    before = repo.sh("jj diff --summary; jj log --no-graph -r @ -T 'description ++ bookmarks'")
    materia = cast(sandbox, repo, CASTS_WORK)
    paths = repo.sh(r"""jj diff -r @- -T 'source.path() ++ "\0" ++ path ++ "\0"'""")
    assert set(paths.split("\0")[:-1]) == COMMITTED
    assert repo.sh("jj log --no-graph -r @- -T description").startswith("Add the work")
    assert repo.sh("jj diff --summary; jj log --no-graph -r @ -T 'description ++ bookmarks'") == before
    assert "Jujutsu repository" in materia.requests[0].system and "changed them: both\n" in materia.output
