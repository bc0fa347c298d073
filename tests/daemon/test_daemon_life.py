"""The daemon starts once, is replaced when it fails, and gives back what it no longer needs."""

import json
import os
import resource
import shutil
import signal
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pi_lookout.daemon.upkeep import expire
from pi_lookout.state.version import VERSION
from support.daemon import (
    Connection,
    comparable,
    descriptor_count,
    git_summary,
    process_figure,
    read_state,
    watch_count,
)
from support.sandbox import wait_until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It looks at the daemon through /proc.")


def daemon_status(sandbox, **options):
    return json.loads(sandbox.lookout("daemon", "status", "--json", **options).stdout)


def assert_daemon_is_right(sandbox, repo):
    status = sandbox.status(repo)
    assert (status["source"], comparable(status["repos"][0])) == ("daemon", git_summary(repo))
    return status


def test_ten_clients_at_once_get_one_daemon(sandbox):
    with ThreadPoolExecutor(10) as pool:
        answers = list(pool.map(lambda _: sandbox.lookout("daemon", "start", "--json").stdout, range(10)))
    assert {json.loads(answer)["pid"] for answer in answers} == {sandbox.daemon_pid()}
    second = sandbox.lookout("daemon", "run", check=False)
    assert second.returncode == 1 and "already running" in second.stderr


@pytest.mark.parametrize("runtime", [None, "long" * 40, "missing"])
def test_without_a_usable_runtime_folder(sandbox, repo, runtime):
    del sandbox.env["XDG_RUNTIME_DIR"]
    if runtime:
        sandbox.env["XDG_RUNTIME_DIR"] = str(sandbox.root / runtime)
    if runtime and runtime != "missing":
        (sandbox.root / runtime).mkdir()
    folder = os.path.dirname(daemon_status(sandbox, check=False)["socket"])
    try:
        assert assert_daemon_is_right(sandbox, repo)["state_file"].startswith(folder)
        assert stat.S_IMODE(os.stat(folder).st_mode) == 0o700
    finally:
        sandbox.lookout("daemon", "stop")
        shutil.rmtree(folder)


@pytest.mark.parametrize("fate", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP], ids=lambda fate: fate.name)
def test_a_dead_or_frozen_daemon_is_replaced(sandbox, repo, fate):
    assert_daemon_is_right(sandbox, repo)
    pid = sandbox.daemon_pid()
    os.kill(pid, fate)
    repo.write("new")
    assert_daemon_is_right(sandbox, repo)
    assert sandbox.daemon_pid() != pid


def test_status_says_what_to_do_about_a_frozen_daemon(sandbox):
    sandbox.lookout("daemon", "start")
    os.kill(sandbox.daemon_pid(), signal.SIGSTOP)
    result = sandbox.lookout("daemon", "status", check=False)
    assert result.returncode == 1 and "does not answer. Run `pi-lookout daemon start`" in result.stdout


def test_an_older_daemon_is_replaced(sandbox, repo):
    old = sandbox.start_daemon("from pi_lookout.state import version; version.VERSION = '0.0.9'")
    assert daemon_status(sandbox)["version"] == "0.0.9"
    assert_daemon_is_right(sandbox, repo)
    assert old.wait(30) == 0 and daemon_status(sandbox)["version"] == VERSION


def test_stopping_leaves_no_socket_and_no_state(sandbox, repo):
    daemon = sandbox.start_daemon()
    Connection(sandbox, repo).watched()
    sandbox.lookout("daemon", "stop")
    assert daemon.wait(30) == 0
    assert [path.name for path in sandbox.runtime.rglob("*") if not path.is_dir()] == ["daemon.lock"]


@pytest.mark.parametrize("watcher", ["auto", "portable"])
def test_a_daemon_that_nobody_can_find_any_more_ends(sandbox, repo, watcher):
    sandbox.settings(f'[daemon]\nwatcher = "{watcher}"\n')
    old = sandbox.start_daemon("from pi_lookout.daemon import upkeep; upkeep.HOUR = 0.05")
    old.send_signal(signal.SIGSTOP)
    shutil.rmtree(sandbox.runtime / "pi-lookout")
    assert_daemon_is_right(sandbox, repo)
    old.send_signal(signal.SIGCONT)
    assert old.wait(30) == 0
    assert daemon_status(sandbox)["answers"]


@pytest.mark.parametrize("damage", ["truncate -s 10 $0", "rm $0", "rm -r $(dirname $0)"])
def test_a_damaged_state_file_is_written_again(sandbox, repo, damage):
    state_file = sandbox.status(repo)["state_file"]
    sandbox.run("sh", "-c", damage, state_file)
    assert_daemon_is_right(sandbox, repo)
    assert comparable(read_state(state_file)["repos"][0]) == git_summary(repo)


@linux_only
def test_a_full_disk_leaves_no_stale_state(sandbox, repo):
    connection, pid = Connection(sandbox, repo).watched(), sandbox.daemon_pid()
    state_file = connection.sync()["state_file"]
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (10, limits[1]))
    repo.write("new")
    reply = connection.sync(inline=False, turn={"session": "s", "phase": "prompt"})
    assert "1 uncommitted changes" in reply["message"]
    assert comparable(connection.sync(inline=False)["state"]["repos"][0]) == git_summary(repo)
    wait_until(lambda: os.listdir(os.path.dirname(state_file)) == [])
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    assert "state" not in connection.sync(inline=False)
    assert comparable(read_state(state_file)["repos"][0]) == git_summary(repo)


@linux_only
@pytest.mark.parametrize("removal", ["rm -rf repo", "mv repo moved"])
def test_a_vanished_folder_is_dropped_with_all_that_it_held(sandbox, repo, removal):
    pid = sandbox.start_daemon().pid
    watches = watch_count(pid)
    with Connection(sandbox, repo).watched() as connection:
        repo.write("new")
        state_file, descriptors = connection.sync()["state_file"], descriptor_count(pid)
    sandbox.run("sh", "-c", removal)
    wait_until(lambda: not os.path.exists(state_file) and watch_count(pid) == watches)
    # The connection, and the two pipes of git check-ignore.
    wait_until(lambda: descriptor_count(pid) <= descriptors - 3)
    assert daemon_status(sandbox)["folders"] == []


def test_an_unused_folder_expires_and_one_in_use_does_not(sandbox, repo):
    sandbox.start_daemon("from pi_lookout.daemon import upkeep; upkeep.HOUR = 0.05; upkeep._UNUSED_AFTER = 0")
    with Connection(sandbox, repo).watched():
        state_file = sandbox.status(sandbox.repo("unused"))["state_file"]
        wait_until(lambda: not os.path.exists(state_file))
        assert daemon_status(sandbox)["folders"] == [str(repo)]


def test_stored_files_expire_by_age_and_by_total_size(tmp_path):
    now = time.time()
    for name, age in (("new/1", 0), ("new/2", 10), ("excess/1", 20), ("old", 1000)):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        file.write_text("ten bytes." if age < 1000 else "")
        os.utime(file, (now - age, now - age))
    expire(str(tmp_path), before=now - 100, most_bytes=25)
    assert sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")) == ["new", "new/1", "new/2"]


def test_the_log_is_rotated(sandbox):
    script = "from pi_lookout.daemon.log import log; log.open(); [log.info('{}', 'x' * 10_000) for _ in range(600)]"
    sandbox.run(sys.executable, "-c", script)
    logs = list(Path(daemon_status(sandbox, check=False)["log"]).parent.iterdir())
    assert len(logs) == 3 and all(log.stat().st_size <= 1_000_000 for log in logs)


@linux_only
def test_an_idle_daemon_sleeps_through_a_grep(sandbox):
    def wakes():
        return process_figure(pid, "voluntary_ctxt_switches")

    def sleeps_through_greps():
        before = wakes()
        repo.sh("for n in $(seq 150); do grep -r needle . || true; done")
        return wakes() == before

    repo = sandbox.repo(files={f"{number}/f": "hay\n" for number in range(20)})
    Connection(sandbox, repo).watched().close()
    pid = sandbox.daemon_pid()
    # The first round may still meet the end of the first look.
    wait_until(sleeps_through_greps)
