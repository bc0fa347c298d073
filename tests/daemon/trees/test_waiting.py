"""A wait that is paid brings an answer, and what is slow for one client holds up no other."""

import asyncio
import json
import os
import sys

import pytest

from pi_lookout.daemon.tasks import start
from pi_lookout.state.git import registry
from support.daemon import Connection, git_summary, read_state, wrap_git
from support.sandbox import wait_until
from support.trees import bench

# Longer than any test may take, so a sync that returns has not waited for it.
FOR_EVER = 600


@pytest.fixture
def gate(in_sandbox):
    """While this file exists, the daemon's `git status` does not start. Each takes at least 0.2 s."""
    file = in_sandbox.root / "gate"
    wrap_git(in_sandbox, f'if [ "$6" = status ]; then sleep 0.2; while [ -e {file} ]; do sleep 0.02; done; fi')
    return file


def test_a_slow_status_is_waited_for_once_it_is_known_to_fit(gate, in_sandbox, repo):
    with bench(in_sandbox, repo, watched=False) as seen:
        assert seen.sync(0.01, patience=FOR_EVER) == [] and not seen.workspace.all_confirmed
        assert seen.sync(0.01, patience=FOR_EVER, needs_baseline=True) == [seen.tree]
        repo.write("new")
        assert seen.sync(0.01, patience=FOR_EVER) == [seen.tree] and seen.workspace.all_confirmed
        assert "1 uncommitted" in seen.workspace.notes.git and seen.workspace.problems == []


def test_where_no_answer_can_come_turns_do_not_stall_and_the_user_is_told(gate, in_sandbox, repo, monkeypatch):
    gate.touch()
    with bench(in_sandbox, repo, watched=False) as seen:
        assert seen.sync(0.01, patience=0.1, needs_baseline=True) == []
        seen.until(lambda: asyncio.get_running_loop().time() > seen.tree.schedule.running.since + 0.1)
        with monkeypatch.context() as patch:
            patch.setattr(asyncio, "wait", None)
            assert seen.sync(0.01, patience=0.1, needs_baseline=True) == []
            (problem,) = seen.workspace.problems
            assert "run `git status`" in problem and seen.workspace.notes.git is None
            gate.unlink()
            seen.until(lambda: seen.tree.is_settled)
            # It answers now, but takes longer than the patience.
            assert seen.sync(0.01, patience=0.1) == [] and seen.workspace.problems == [problem]
        assert seen.sync() == [seen.tree] and seen.workspace.problems == []


def test_rules_that_take_long_to_load_hold_up_no_other_client(sandbox, repo):
    other, gate = sandbox.repo("other"), sandbox.root / "gate"
    sandbox.start_daemon(
        "import os, time\nfrom pi_lookout.daemon import configuration as c\nload = c.load_rules\n"
        "def slowly(location):\n"
        f"    while 'repo' in location.file and os.path.exists('{gate}'): open('{gate}.reached', 'w').close()\n"
        "    return load(location)\n"
        "c.load_rules = slowly"
    )
    slow, quick = Connection(sandbox, repo).watched(), Connection(sandbox, other).watched()
    gate.touch()
    repo.write(".pi/reminders.json", json.dumps([{"glob": f"{n}/**", "reminder": "x"} for n in range(5000)]))
    slow.socket.sendall(b'{"op": "sync", "wait": 600, "inline": true}\n')
    wait_until(gate.with_suffix(".reached").exists)
    other.commit()
    assert quick.summary() == git_summary(other)
    gate.unlink()
    assert json.loads(slow.lines.readline())["state"]["rules"]["count"] == 5000


def test_a_dead_mount_holds_up_no_other_client(in_sandbox, repo):
    dead = in_sandbox.repo("dead")
    registry.register(str(dead))
    in_sandbox.start_daemon(
        "import os, threading\nfrom pi_lookout.daemon.watching import mounts\n"
        f"mounts.read_mountinfo = lambda: '1 0 0:2 / {dead} rw - nfs server:/ rw'\n"
        f"os.statvfs = lambda path: threading.Event().wait()"
    )
    with Connection(in_sandbox, repo) as connection:
        assert connection.summary() == git_summary(repo)
        assert connection.send(b'{"op": "ping"}')["folders"] == [str(repo)]
    stuck = Connection(in_sandbox, dead)
    reply = stuck.send(json.dumps({"op": "sync", "wait": 0.05, **stuck.opening}).encode())
    assert "does not answer" in reply["error"]
    assert Connection(in_sandbox, repo).summary() == git_summary(repo)


@pytest.mark.skipif(sys.platform != "linux", reason="It looks at processes through /proc.")
def test_nothing_keeps_a_drive_busy_once_the_clients_have_gone(sandbox, repo):
    def processes_inside():
        return [pid for pid in os.listdir("/proc") if pid.isdigit() and working_folder(pid) == str(repo)]

    def working_folder(pid):
        try:
            return os.readlink(f"/proc/{pid}/cwd")
        except OSError:
            return None

    with Connection(sandbox, repo).watched() as connection:
        repo.write("new")
        state_file = connection.sync()["state_file"]
        assert processes_inside()
    wait_until(lambda: not processes_inside())
    repo.write("unasked")
    wait_until(lambda: read_state(state_file)["repos"][0]["uncommitted"] == 2)
    wait_until(lambda: not processes_inside())


def test_two_started_coroutines_can_await_one_future():
    async def both():
        future, results = asyncio.get_running_loop().create_future(), []

        async def take():
            await asyncio.sleep(0)
            results.append(await future)

        async def take_at_once():
            results.append(await future)

        tasks = [start(each()) for each in (take_at_once, take_at_once, take, take)]
        asyncio.get_running_loop().call_later(0.01, future.set_result, 1)
        await asyncio.gather(*tasks)
        return results

    assert asyncio.run(both()) == [1] * 4
