"""What the record keeps, and how it bears a store that fails."""

import json
import os
import resource
import sqlite3
import sys
import threading

import pytest

from pi_lookout.state.store.database import Store, size_on_disk, store_file
from pi_lookout.state.store.records import content_id
from support.agent import Agent
from support.daemon import Connection
from support.losses import kept
from support.sandbox import wait_until
from support.sessions import kill_daemon, starting


def test_edits_are_kept_with_no_agent_and_a_clean_repository_stores_nothing(in_sandbox, repo):
    Connection(in_sandbox, repo).watched().sync(record=True)
    assert Store(1 << 30).number("SELECT (SELECT count(*) FROM blobs) + (SELECT count(*) FROM steps)") == 0
    for text in ("first\n", "second\n"):
        repo.write("README.md", text)
        wait_until(lambda text=text: kept(text))


def test_a_huge_folder_is_not_copied_and_the_files_beside_it_are(in_sandbox, repo):
    repo.sh("mkdir -p app/lib/x; cd app; echo mine >main.js; cd lib/x; echo library >0; seq 5001 | xargs touch")
    Agent(in_sandbox, repo).prompt()
    wait_until(lambda: kept("mine\n"))
    assert not kept("library\n")


def test_the_cap_holds_and_a_log_or_a_build_pushes_no_work_out(in_sandbox, repo):
    in_sandbox.settings("[timeline]\nmax_megabytes = 4\n")
    agent, sizes, done = Agent(in_sandbox, repo), [0], threading.Event()
    for text in ("my first draft\n", "my second draft\n"):
        repo.write("essay.md", text)
        agent.prompt()

    def measure():
        while not done.wait(0.001):
            sizes.append(size_on_disk())

    (watcher := threading.Thread(target=measure)).start()
    try:
        for turn in range(40):
            repo.write("run.log", os.urandom(200_000))
            for number in range(5):
                repo.write(f"dist/{turn % 7}/{number}", os.urandom(40_000))
            agent.prompt()
    finally:
        done.set()
        watcher.join()
    assert 1_000_000 < max(sizes) <= 4_000_000 and kept("my first draft\n")


def test_what_the_settings_exclude_is_not_kept_even_while_they_are_broken(in_sandbox, repo):
    settings = in_sandbox.settings('[timeline]\nexclude = ["*.pem"\n')
    repo.sh("echo key >a.pem; echo work >b")
    agent = Agent(in_sandbox, repo)
    agent.bash("true")
    assert not kept("key\n")
    settings.write_text('[timeline]\nexclude = ["*.pem"]\n')
    agent.bash("true")
    assert kept("work\n") and not kept("key\n")


@pytest.mark.parametrize("daemon_is_running", [False, True])
def test_a_damaged_store_is_set_aside_with_one_warning(in_sandbox, repo, daemon_is_running):
    agent = Agent(in_sandbox, repo)
    agent.write("own")
    if not daemon_is_running:
        in_sandbox.lookout("daemon", "stop")
        agent = Agent(in_sandbox, repo)
    for suffix in ("", "-wal", "-shm"):
        with open(store_file() + ".new", "wb") as file:
            file.write(b"garbage" * 1000)
        os.replace(store_file() + ".new", store_file() + suffix)
    repo.write("README.md", "my work\n")
    assert starting(agent.bash("git checkout ."), "Uncommitted work") and kept("my work\n")
    (problem,) = agent.reply["problems"]
    assert "was damaged" in problem and os.path.exists(problem.split()[-1].rstrip("."))


@pytest.mark.skipif(sys.platform != "linux", reason="It sets another process's limits.")
def test_with_a_full_disk_notes_and_guards_go_on(in_sandbox, repo):
    agent = Agent(in_sandbox, repo)
    agent.read("README.md")
    resource.prlimit(in_sandbox.daemon_pid(), resource.RLIMIT_FSIZE, (10, resource.RLIM_INFINITY))
    repo.write("README.md", "my work\n")
    agent.write("README.md")
    assert "has changed since you last saw it" in agent.blocked
    repo.write("new", "more work\n")
    assert starting(agent.prompt(), "Changed")
    assert starting(agent.bash("rm new"), "Uncommitted work")[0].endswith("It was not kept, and cannot be restored.")
    (problem,) = agent.reply["problems"]
    assert "cannot keep work" in problem


def test_a_newer_store_is_left_as_it_is(in_sandbox, repo):
    with sqlite3.connect(store_file()) as newer:
        newer.execute("PRAGMA user_version = 99")
    agent = Agent(in_sandbox, repo)
    assert starting(agent.write("a"), "Git") and "newer pi-lookout" in agent.reply["problems"][0]
    assert newer.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,)


def test_the_daemon_and_one_shot_runs_share_one_record(in_sandbox, repo):
    served, direct = Agent(in_sandbox, repo), Agent(in_sandbox, repo, one_shot=True)
    served.prompt()
    direct.write("a")
    assert starting(served.prompt(), "Changed") == ["Changed by another agent: a (added)"]
    served.write("b")
    served.connection.sync()
    kill_daemon(in_sandbox)
    assert starting(direct.prompt(), "Changed") == ["Changed by another agent: b (added)"]
    assert Store(1 << 30).number("SELECT count(*) FROM changes") == 2


def test_a_reply_that_the_session_never_got_comes_again(sandbox, repo):
    agent = Agent(sandbox, repo)
    agent.prompt()
    cursor = agent.cursor
    repo.write("new")
    notes = agent.prompt()
    agent.cursor = cursor
    assert agent.prompt() == notes != [] and agent.prompt() == [] and "cursor" not in agent.reply
    agent.cursor = "123"
    agent.prompt()
    assert agent.reply == {"wants_earlier": True}


def test_old_steps_expire_and_a_lowered_limit_holds_at_once(in_sandbox, repo):
    agent = Agent(in_sandbox, repo)
    repo.write("a", "old\n")
    agent.prompt()
    for _ in range(8):
        repo.write("a", os.urandom(900_000))
        agent.prompt()
    repo.write("a", "standing\n")
    agent.connection.sync(record=True)
    assert size_on_disk() > 7_000_000
    in_sandbox.settings("[timeline]\nmax_megabytes = 3\n")
    agent.connection.sync(record=True)
    assert size_on_disk() <= 3_000_000
    in_sandbox.settings("[timeline]\ndays = 1e-9\n")
    agent.connection.sync(record=True)
    assert kept("standing\n") and Store(1 << 30).number("SELECT count(*) FROM contents") == 1


def test_one_conversations_syncs_are_answered_in_order_on_any_connection(sandbox, repo):
    agent = Agent(sandbox, repo)
    agent.prompt()
    repo.sh("echo >a; git add a; git commit -qm Theirs")
    turn = {"session": agent.session, "agent": agent.name, "phase": "before_tools", "cursor": agent.cursor}
    connections = [Connection(sandbox, repo) for _ in range(5)]
    for number, connection in enumerate(connections):
        tool = {"kind": "write", "id": f"{number}", "path": str(repo / f"{number}"), "digest": content_id(b"x")}
        request = {"op": "sync", **connection.opening, "turn": turn | {"tools": [tool | {"exact": True}]}}
        repo.write(f"{number}", "x")
        connection.socket.sendall(json.dumps(request).encode() + b"\n")
    assert all("error" not in json.loads(connection.lines.readline()) for connection in connections)
    for number in range(5):
        agent.write(f"{number}")
        assert not agent.blocked


def test_a_folder_that_is_no_longer_huge_is_kept(in_sandbox, repo):
    repo.sh("mkdir data; cd data; echo my notes >notes.md; seq 15 | xargs touch; truncate -s 30M $(seq -f %g.mp4 11)")
    agent = Agent(in_sandbox, repo)
    agent.bash("true")
    assert not kept("my notes\n")
    repo.sh("rm data/*.mp4")
    agent.bash("true")
    assert kept("my notes\n")


def test_deleting_the_history_makes_no_file_new(sandbox):
    repo = sandbox.repo("template", files={"src/a.py": "a = 1\n"})
    agent = Agent(sandbox, repo)
    agent.prompt()
    agent.bash("sleep 0.1")  # File times are coarse.
    agent.bash("rm -rf .git && git init -q && echo new >src/b.py")
    sandbox.lookout("undo", cwd=repo.path)
    assert os.listdir(repo / "src") == ["a.py"]


def test_a_huge_folder_that_is_moved_or_stashed_is_not_lost_and_one_that_is_deleted_is(sandbox, repo):
    # Well over the limit, since a folder that grows while it is watched is counted again only now and then.
    repo.sh("mkdir big; cd big; seq 6100 | xargs touch")
    agent = Agent(sandbox, repo)
    agent.prompt()
    for away, back in [("mv big ../moved", "mv ../moved big"), ("git stash -qu", "git stash pop -q")]:
        assert "discarded" not in "".join(agent.bash(away))
        repo.sh(back)
        agent.prompt()
    assert "discarded" in "".join(agent.bash("mv big ../moved; rm -r ../moved/* && rmdir ../moved"))
    agent.prompt()
    agent.bash("mkdir made; cd made; seq 6100 | xargs touch")
    undo = sandbox.lookout("undo", cwd=repo.path, check=False)
    assert undo.returncode == 1 and "too large" in undo.stdout + undo.stderr


def test_emptying_the_exclude_file_makes_no_file_new(sandbox, repo):
    repo.sh("echo d/ >.git/info/exclude; mkdir d; echo mine >d/notes")
    agent = Agent(sandbox, repo)
    agent.prompt()
    agent.bash("sleep 0.1")  # File times are coarse.
    agent.bash(": >.git/info/exclude; echo new >d/new")
    sandbox.lookout("undo", cwd=repo.path)
    assert os.listdir(repo / "d") == ["notes"]
