import pytest

from support import toolchain
from support.materia import MESSAGE, PASS, Materia, command, only
from support.model import fail

FILES = {name: f"{name}\n" for name in ("staged", "modified", "both", "edited", "deleted", "moved", "dir/inner")}
FILES["both"] += "second\n"
USERS_WORK = (
    r"echo mine | tee -a staged >> modified; printf 'both,mine\nsecond\n' > both; echo new | tee a1 > untracked"
)
CASTS_WORK = """
echo cast >> both; echo cast >> edited; rm deleted; mv moved renamed; rm -r dir; echo cast > dir
echo cast > 'a[1]'; echo cast > '-q "é" \\ \t'; touch modified
"""
COMMITTED = {"both", "edited", "deleted", "moved", "renamed", "dir", "dir/inner", "a[1]", '-q "é" \\ \t'}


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
    repo.sh(f"{USERS_WORK}; git add staged both; echo more >> staged; touch intended; git add -N intended")
    before = repo.git("status", "--porcelain"), repo.git("diff", "--cached", "--numstat")
    materia = cast(sandbox, repo, CASTS_WORK)
    assert committed(repo) == COMMITTED
    assert (repo.git("status", "--porcelain"), repo.git("diff", "--cached", "--numstat")) == before
    assert repo.git("show", "HEAD:both") == "both\nsecond\ncast"
    assert (repo / "both").read_text() == "both,mine\nsecond\ncast\n"
    assert "yours stay uncommitted, in: both\n" in materia.output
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
    cast(sandbox, repo, "echo cast > new; echo cast > caf\udce9")
    assert committed(repo) == {"new", "caf\udce9"}
    assert repo.git("status", "--porcelain") == before


def test_what_the_cast_staged_or_turned_into_a_link_is_committed(either_git, sandbox):
    repo = sandbox.repo(files=FILES)
    materia = cast(
        sandbox, repo, "mv dir real; ln -s real dir; git mv moved renamed; git rm -q deleted; chmod +x edited"
    )
    assert committed(repo) == {"dir", "dir/inner", "real/inner", "moved", "renamed", "deleted", "edited"}
    assert repo.git("status", "--porcelain") == "" and "uncommitted" not in materia.output


def test_files_that_were_ignored_stay_out_when_the_cast_changes_the_rules(either_git, sandbox):
    repo = sandbox.repo(files={".gitignore": ".env\nprivate/\n*.pyc\n"})
    for name in (".env", "private/key", "pkg/deep/old.pyc"):
        repo.write(name, "hunter2\n")
    materia = cast(sandbox, repo, "echo '*.log' > .gitignore; echo cast > pkg/new.py; echo cast | tee run.log >> .env")
    assert committed(repo) == {".gitignore", "pkg/new.py"}
    assert "ignored when the cast began: .env" in materia.output
    assert not [file for file in materia.cast.rglob("*.patch") if "hunter2" in file.read_text()]


def test_files_that_were_ignored_reach_neither_an_evaluator_nor_the_artifacts(sandbox):
    repo = sandbox.repo(files={".gitignore": ".env\nprivate/\n"})
    for name in (".env", "private/key"):
        repo.write(name, "hunter2\n")
    materia = Materia(sandbox, repo)
    materia.loadout(**only(work=command("echo > .gitignore; echo more | tee -a .env >> private/key", next="evaluator")))
    materia.script(PASS)
    materia("run", "x")
    assert "-private/" in materia.requests[0].user_text and "hunter2" not in materia.requests[0].user_text
    assert not [file for file in materia.cast.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]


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
    before, is_unborn = repo.git("status", "--porcelain"), "orphan" in setup
    cast(sandbox, repo, "echo cast > new" + ("" if is_unborn else "; echo cast >> both"))
    assert committed(repo) == ({"new"} if is_unborn else {"new", "both"})
    assert repo.git("status", "--porcelain") == before and "mine" not in repo.git("show")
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
    assert "Jujutsu repository" in materia.requests[0].system and "was discarded" not in materia.output
    assert repo.sh("jj file show -r @- both") == "both\nsecond\ncast"
    assert (repo / "both").read_text() == "both,mine\nsecond\ncast\n"


@pytest.mark.parametrize(
    ("mine", "work", "settings"),
    [
        ("echo mine > both", "echo cast > both", ""),
        ("echo mine > draft", "echo cast >> draft", ""),
        ("echo mine > draft", "mv draft final", ""),
        ("echo mine >> both", "echo cast | cat - both > t; mv t both", '[timeline]\nexclude = ["both"]\n'),
        ("git init -q nested", "echo cast > nested/file", ""),
    ],
)
def test_no_checkpoint_lacks_work_or_holds_the_users_with_nobody_to_ask(sandbox, mine, work, settings):
    sandbox.settings(settings)
    repo = sandbox.repo(files=FILES)
    repo.sh(mine)
    materia = cast(sandbox, repo, f"echo cast > new; {work}")
    assert repo.git("log", "--format=%s") == "Start" and not materia.requests
    assert "needs a decision" in materia.output and materia.output.endswith(" --commit\n")


def test_files_that_the_timeline_does_not_keep_are_committed_and_their_loss_is_named(sandbox):
    sandbox.settings('[timeline]\nexclude = ["edited", "secret"]\n')
    repo = sandbox.repo(files=FILES)
    repo.write("secret", "mine\n")
    materia = cast(sandbox, repo, "echo cast >> edited; truncate -s 21M large; rm secret")
    assert committed(repo) == {"edited", "large"} and "+cast" in materia.requests[0].user_text
    assert "discarded during the cast: secret\n  It was not kept" in materia.output


def test_lines_are_divided_under_autocrlf_and_never_during_a_merge(sandbox):
    repo = sandbox.repo(files=FILES)
    repo.sh("git config core.autocrlf true; rm both; git checkout -q both; git rev-parse HEAD > .git/MERGE_HEAD")
    repo.write("both", "mine\r\nsecond\r\n")
    materia = cast(sandbox, repo, r"printf 'cast\r\n' >> both", status=1)
    assert "during a merge" in materia.output
    (repo / ".git/MERGE_HEAD").unlink()
    materia("resume")
    assert repo.git("rev-parse", "HEAD:both") == repo.git("hash-object", "--stdin", input="both\nsecond\ncast\n")


def test_a_cast_is_refused_where_the_timeline_does_not_record(sandbox, repo):
    assert "is not recording" in Materia(sandbox, sandbox.home)("run", "x", status=1).stderr
    sandbox.settings("[features]\ntimeline = false\n")
    assert "needs the timeline, which is off" in Materia(sandbox, repo)("run", "x", status=1).stderr
    assert not (repo / ".pi").exists()


def test_a_version_that_stands_only_in_the_index_stays_staged(sandbox, repo):
    repo.write("list", "one\ntwo\nthree\n")
    repo.commit()
    repo.sh("echo staged >>list; git add list; git show HEAD:list >list")
    cast(sandbox, repo, "sed -i s/one/first/ list")
    assert [repo.git("show", f"{where}:list").split() for where in ("HEAD", "")] == [
        ["first", "two", "three"],
        ["first", "two", "three", "staged"],
    ]


def test_a_staged_version_that_conflicts_gives_way_and_is_named(sandbox, repo):
    repo.sh("echo staged >README.md; git add .; git show HEAD:README.md >README.md")
    materia = cast(sandbox, repo, "echo cast >README.md")
    assert repo.git("status", "-s") == "" and "only in the timeline, for: README.md" in materia.output
    assert "only in the index" in sandbox.lookout("timeline", "list", "README.md", cwd=repo).stdout


def test_a_staged_version_that_the_checkpoint_commits_is_not_said_to_be_gone(sandbox, repo):
    repo.sh("echo new >>README.md; git add .; git show HEAD:README.md >README.md")
    assert "only in the timeline" not in cast(sandbox, repo, "echo new >>README.md").output
    assert repo.git("show", "HEAD:README.md").endswith("new") and repo.git("status", "-s") == ""
