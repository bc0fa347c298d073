"""`restore` and `timeline`, with an agent on the socket."""

import os
import re
import shutil
import signal
import stat
import sys

import pytest

from support.timeline import Worker


def printed_command(agent):
    return re.search(r"pi-lookout (restore --before \d+)", agent.told)[1].split()


def test_a_loss_is_restored_exactly_from_any_folder_and_that_can_be_taken_back(agent, lookout, repo, sandbox, text):
    odd = os.fsdecode(b"dir/odd \xff\n\x1b[31m*.txt")
    repo.write("b.txt", b"my work\r\n\0binary").chmod(0o640)
    repo.write(odd, "my odd work\n").chmod(0o755)
    (repo / "link").symlink_to("some where")
    agent.sh("git checkout -q . && git clean -fdq && echo agent > src/c.txt")
    command = printed_command(agent)
    repo.write("b.txt", "later\n")

    said = lookout(*command, cwd=sandbox.home)
    assert "\x1b" not in said
    assert (repo / "b.txt").read_bytes() == b"my work\r\n\0binary" and text(odd) == "my odd work\n"
    assert [stat.S_IMODE((repo / name).stat().st_mode) for name in ("b.txt", odd)] == [0o640, 0o755]
    assert os.readlink(repo / "link") == "some where" and text("src/c.txt") == "agent\n"
    assert "Nothing to restore" in lookout("restore")
    lookout(*re.search(r"`pi-lookout (.*)`", said)[1].split())
    assert text("b.txt") == "later\n" and not (repo / "dir").exists()
    lookout("restore", cwd=repo / "src")
    assert text(odd) == "my odd work\n"


def test_of_one_commands_losses_the_version_on_disk_comes_first(agent, lookout, repo, text):
    repo.sh("echo my stashed words > src/c.txt; git stash -q")
    repo.sh("echo my staged words > b.txt; git add b.txt; echo what I typed later > b.txt")
    agent.prompt().sh("git reset -q --hard; git stash drop -q")
    lookout("restore")
    assert (text("b.txt"), text("src/c.txt")) == ("what I typed later\n", "my stashed words\n")
    lookout("restore", "--before", re.search(r"from the index.*\n.* (\d+)", agent.told)[1])
    assert text("b.txt") == "my staged words\n"


def test_a_path_gets_its_version_before_its_last_change_or_before_a_step(agent, lookout, repo, steps, text):
    for version in ("one", "two", "three"):
        agent.write("b.txt", f"{version}\n")
        agent.write("src/c.txt", f"{version}\n")
    _, second, first = (step["id"] for step in steps("b.txt"))
    lookout("restore", "b.txt")
    assert (text("b.txt"), text("src/c.txt")) == ("two\n", "three\n")
    lookout("restore", "b.txt", "src/c.txt", "--before", second)
    assert (text("b.txt"), text("src/c.txt")) == ("one\n", "one\n")
    (repo / "b.txt").chmod(0o600)
    lookout("restore", "--before", first)
    assert text("b.txt") == "b\n" and stat.S_IMODE((repo / "b.txt").stat().st_mode) == 0o600

    repo.write("src/deep/new.txt", "new\n")
    agent.sh("rm -r src")
    lookout("restore", "src")
    assert (text("src/c.txt"), text("src/deep/new.txt")) == ("one\n", "new\n")


def test_a_file_that_was_deleted_and_made_again_has_its_earlier_version(agent, lookout, repo, text):
    repo.write("a.txt", "mine\n")
    agent.sh("rm a.txt")
    agent.sh("git checkout a.txt")
    lookout("restore", "a.txt")
    assert text("a.txt") == "mine\n"


def test_bad_input_is_a_clear_error_and_changes_nothing(agent, lookout, repo, sandbox, text):
    agent.write("new.txt", "new\n")
    assert "No loss is recorded" in lookout("restore", status=1)
    for number in ("999", "0", "9" * 30):
        assert f"There is no step {number}" in lookout("restore", "--before", number, status=1)
    assert "There is no step" in lookout("timeline", "show", 999, status=1)
    assert "did not change a.txt" in lookout("timeline", "show", 1, "a.txt", status=1)
    for name in ("a.txt", "new.txt", "missing", "/", ""):
        assert re.search("no earlier version|empty path", lookout("restore", name, status=1))
    assert sandbox.lookout("restore", "--before", "x", check=False).returncode == 2
    assert sandbox.lookout("timeline", "forget", check=False).returncode == 2
    assert "No steps" in lookout("timeline", cwd=sandbox.home) and text("new.txt") == "new\n"


def test_committed_versions_come_back_as_they_were_on_disk(lookout, new_agent, repo):
    repo.git("config", "filter.rot.clean", "tr a-zA-Z n-za-mN-ZA-M")
    repo.git("config", "filter.rot.smudge", "tr a-zA-Z n-za-mN-ZA-M")
    repo.git("config", "core.autocrlf", "true")
    repo.write(".gitattributes", "*.rot filter=rot -text\n")
    files = {"crlf.txt": b"one\r\ntwo\r\n", "lf.txt": b"one\ntwo\n", "secret.rot": b"plain words\n"}
    for name, data in files.items():
        repo.write(name, data)
    repo.commit()
    new_agent("first").sh("echo x >> crlf.txt; rm lf.txt secret.rot")
    lookout("undo")
    assert {name: (repo / name).read_bytes() for name in files} == files


@pytest.mark.parametrize("is_watched", [True, False])
def test_kept_versions_outlive_the_repositorys_folder(agent, is_watched, lookout, repo, sandbox, text):
    repo.write("src/deep/mine.txt", "my work\n")
    repo.write("b.txt", "my edit\n")
    agent.prompt()
    if is_watched:
        with agent.running(f"rm -rf {repo}"):
            agent.disconnect()
            agent.cwd = str(sandbox.home)
            shutil.rmtree(repo)
    else:
        sandbox.lookout("daemon", "stop")
        shutil.rmtree(repo)
    lookout("restore", "repo/b.txt", cwd=sandbox.work)
    assert text("b.txt") == "my edit\n"
    lookout("restore", "repo/src", cwd=sandbox.work)
    assert text("src/deep/mine.txt") == "my work\n"


def test_a_plain_folder_with_the_daemon_down(in_sandbox, lookout, repo, text):
    shutil.rmtree(repo / ".git")
    agent = Worker(in_sandbox, repo, "first", one_shot=True)
    agent.prompt().sh("rm b.txt")
    lookout("undo")
    assert text("b.txt") == "b\n"


KILLED = """
import os, sys
from pi_lookout.cli.main import main
from pi_lookout.state.timeline import working_tree
create, made = working_tree._create, []
def fail_at_the_third(*arguments):
    create(*arguments)
    made.append(1)
    if len(made) == 3:
        {fault}
working_tree._create = fail_at_the_third
sys.exit(main())
"""


def test_an_undo_that_fails_or_is_killed_half_way_loses_nothing(agent, lookout, repo, sandbox, steps, text):
    names = [f"file{number}" for number in range(5)]
    for name in names:
        repo.write(name, f"my {name}\n")
    agent.sh("for name in file*; do echo agent $name > $name; done")
    listing = sorted(os.listdir(repo))

    def undo_with(fault):
        return sandbox.run(sys.executable, "-c", KILLED.format(fault=fault), "undo", cwd=repo.path, check=False)

    failed = undo_with("raise OSError(28, 'No space left on device')")
    assert failed.returncode == 1 and "Every file is as it was" in failed.stderr and not failed.stdout
    assert [text(name) for name in names] == [f"agent {name}\n" for name in names]
    assert "undo" not in [step["kind"] for step in steps()]

    assert undo_with("os.kill(os.getpid(), 9)").returncode == -signal.SIGKILL
    assert [text(name).split()[0] for name in names] == ["my", "my", "agent", "agent", "agent"]
    assert sorted(os.listdir(repo)) == listing
    lookout("undo")
    assert [text(name) for name in names] == [f"my {name}\n" for name in names]
    lookout("redo")
    lookout("redo")
    assert [text(name) for name in names] == [f"agent {name}\n" for name in names]


def test_the_list_and_a_steps_diff(agent, lookout, repo, steps):
    repo.write("b.txt", "mine\n")
    agent.prompt("Make it \x1b[2Jred\nplease").sh("printf 'b\\n\\033[31mred\\n' > b.txt")
    agent.write("src/c.txt", "agent\n")
    listed = lookout("timeline")
    assert listed.startswith('Prompt "Make it \\x1b[2Jred please"') and "outside any tool" in listed
    assert listed.index("src/c.txt") < listed.index("during printf")
    assert "older steps" in lookout("timeline", "--limit", 1) and "b.txt" not in lookout("timeline", "list", "src")
    (step,) = [step for step in steps("b.txt") if step["kind"] == "change" and step["calls"]][-1:]
    assert step["files"] == [{"path": str(repo / "b.txt"), "change": "modified", "kept": True, "undone": False}]
    assert "--- b.txt\n+++ b.txt\n@@ -1 +1,2 @@\n-mine\n+b\n+\\x1b[31mred\n" in lookout("timeline", "show", step["id"])


def test_the_way_back_works_as_printed_with_no_command_on_the_path(agent, repo, sandbox, text):
    repo.write("b.txt", "my work\n")
    agent.sh("echo agent > b.txt")
    bare = {"PATH": os.path.dirname(shutil.which("git"))}
    said = sandbox.run(sys.executable, "-m", "pi_lookout.cli", *printed_command(agent), env=bare).stdout
    assert text("b.txt") == "my work\n"
    sandbox.run("/bin/sh", "-c", re.search("`(.*)`", said)[1], env=bare)
    assert text("b.txt") == "agent\n"
