"""macOS deletes the plain files in /tmp that are three days old, and leaves sockets."""

import os
import signal

import pytest

from support.sandbox import wait_until


@pytest.mark.parametrize("watcher", ["auto", "portable", "none"])
def test_a_daemon_whose_lock_file_was_cleaned_away_is_still_the_one(sandbox, watcher):
    sandbox.settings(f'[daemon]\nwatcher = "{watcher}"\n')
    daemon, lock = sandbox.start_daemon(), sandbox.runtime / "pi-lookout/daemon.lock"
    lock.unlink()
    assert sandbox.daemon_pid() == daemon.pid
    lock.unlink()
    assert (
        f"already running, as process {daemon.pid}" in sandbox.lookout("daemon", "run", check=False, timeout=30).stderr
    )
    lock.unlink()
    assert sandbox.lookout("daemon", "stop").stdout == f"Stopped process {daemon.pid}.\n"
    assert daemon.wait(30) == 0
    lock.unlink()
    assert sandbox.lookout("daemon", "stop").stdout == "The daemon was not running.\n"


def test_a_frozen_daemon_without_its_lock_file_gives_way(sandbox):
    frozen = sandbox.start_daemon()
    frozen.send_signal(signal.SIGSTOP)
    os.unlink(sandbox.runtime / "pi-lookout/daemon.lock")
    sandbox.lookout("daemon", "start")
    frozen.send_signal(signal.SIGCONT)
    assert frozen.wait(30) == 0
    assert wait_until(sandbox.daemon_pid) != frozen.pid
    sandbox.lookout("daemon", "status")
