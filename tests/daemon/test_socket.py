"""The socket survives bad requests and rude clients, and is private to its user."""

import json
import os
import select
import socket
import stat
import subprocess
import sys

import pytest

from pi_lookout.state.protocol import LARGEST_REQUEST
from support.daemon import Connection, git_summary, process_figure
from support.sandbox import wait_until

NOBODY = 65534
BAD_REQUESTS = [
    b"",
    b"not json",
    b"\xff\xfe\x00",
    b"[]",
    b"[" * 100_000,
    b'{"op": "dance"}',
    b'{"op": "sync"}',
    b'{"op": "sync", "cwd": 1}',
    b'{"op": "sync", "cwd": "relative"}',
    b'{"op": "sync", "cwd": "CWD/\\u0000"}',
    b'{"op": "sync", "cwd": "CWD/\\ud800"}',
    b'{"op": "sync", "cwd": "CWD", "wait": -1}',
    b'{"op": "sync", "cwd": "CWD", "wait": NaN}',
    b'{"op": "sync", "cwd": "CWD", "env": {"A=B": ""}}',
    b'{"op": "sync", "cwd": "CWD", "env": {"A": "\\ud800"}}',
    b'{"op": "sync", "cwd": "CWD", "turn": {"session": "s", "phase": "lunch"}}',
    b'{"op": "sync", "cwd": "CWD", "turn": {"session": "s", "phase": "prompt", "tools": [{"kind": "read", '
    b'"path": "CWD/\\u0000"}]}}',
]


def test_bad_requests_are_named_and_change_nothing(sandbox, repo):
    fresh, working = Connection(sandbox, repo), Connection(sandbox, repo).watched()
    for request in BAD_REQUESTS:
        request = request.replace(b"CWD", os.fsencode(repo))
        assert fresh.send(request).get("error", "").startswith("Bad request"), request[:200]
        working.send(request)
        assert working.summary() == git_summary(repo)


def test_a_one_shot_run_names_a_bad_request(sandbox):
    result = sandbox.lookout("daemon", "once", input="not json\n", check=False)
    assert result.returncode == 1 and "Send one JSON object a line" in result.stderr


def test_a_request_past_the_limit_is_refused(sandbox, repo):
    connection = Connection(sandbox, repo)
    connection.socket.sendall(b"x" * (LARGEST_REQUEST + 1))
    assert "over the limit" in json.loads(connection.lines.readline())["error"]
    assert Connection(sandbox, repo).summary() == git_summary(repo)


def test_requests_are_answered_in_order_however_they_arrive(sandbox, repo):
    connection = Connection(sandbox, repo)
    data = json.dumps({"op": "sync", **connection.opening}).encode() + b'\r\n{"op": "ping"}\n{"op": "sync"}'
    connection.socket.sendall(data[:10])
    assert Connection(sandbox, sandbox.repo("other")).summary()["uncommitted"] == 0
    connection.socket.sendall(data[10:])
    connection.socket.shutdown(socket.SHUT_WR)
    assert [next(iter(json.loads(line))) for line in connection.lines] == ["generation", "pid", "generation"]


def test_clients_that_leave_before_their_answer_are_forgotten(sandbox, repo):
    for _ in range(20):
        with Connection(sandbox, repo) as connection:
            connection.socket.sendall((json.dumps({"op": "sync", **connection.opening}) + "\n").encode() * 3)
    connection = Connection(sandbox, repo).watched()
    wait_until(lambda: connection.send(b'{"op": "ping"}')["clients"] == 1)


@pytest.mark.skipif(sys.platform != "linux", reason="It looks at the daemon through /proc.")
def test_a_client_that_does_not_read_is_not_answered_into_memory(sandbox):
    repo = sandbox.repo(files={f".file_talk/{number}{'x' * 200}": "" for number in range(100)})
    deaf, other = (Connection(sandbox, repo).watched() for _ in range(2))
    pid, count = sandbox.daemon_pid(), 2000
    before = process_figure(pid, "VmRSS")
    deaf.socket.sendall(b'{"op":"sync","detail":true}\n' * count)
    select.select([deaf.socket], [], [])
    for _ in range(count):
        other.send(b'{"op":"ping"}')
    assert process_figure(pid, "VmRSS") - before < 10_000
    assert all("detail" in json.loads(deaf.lines.readline()) for _ in range(count))


def test_all_that_we_write_is_private_under_any_umask(sandbox, repo):
    sandbox.lookout("daemon", "start", umask=0)
    Connection(sandbox, repo).sync(turn={"session": "s", "phase": "before_tools"})
    tops = [sandbox.runtime / "pi-lookout", sandbox.home / ".local/state/pi-lookout"]
    paths = [*tops, *(path for top in tops for path in top.rglob("*"))]
    assert {"daemon.sock", "daemon.log", "states", "store.sqlite", "store.sqlite-wal"} <= {path.name for path in paths}
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) != (0o700 if path.is_dir() else 0o600)] == []


def as_nobody(action):
    """What `action` returns in a process of another user, or the name of its exception."""
    script = f"import os, socket\nos.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})\n"
    script += f"try: print({action})\nexcept OSError as error: print(type(error).__name__)"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.strip()


@pytest.mark.skipif(os.getuid() != 0, reason="Only root can act as another user.")
def test_another_user_can_neither_read_the_state_nor_use_the_socket(sandbox, repo):
    state_file, ours = sandbox.status(repo)["state_file"], sandbox.runtime / "pi-lookout"
    ping = f"""(s := socket.socket(socket.AF_UNIX)).connect('{ours}/daemon.sock') or s.send(b'{{"op":"ping"}}\\n') \
        and s.recv(100)"""
    # Only our own modes are left to keep them out.
    for folder in (sandbox.root, sandbox.runtime):
        folder.chmod(0o755)
    assert as_nobody(f"os.listdir('{sandbox.runtime}')") == "['pi-lookout']"
    assert as_nobody(f"open('{state_file}').read()") == as_nobody(ping) == "PermissionError"
    ours.chmod(0o755)
    (ours / "daemon.sock").chmod(0o666)
    assert as_nobody(ping) in ("b''", "BrokenPipeError", "ConnectionResetError")


@pytest.mark.skipif(os.getuid() != 0, reason="Only root can give a folder away.")
def test_a_runtime_folder_of_another_user_is_not_used(sandbox, repo):
    planted = sandbox.runtime / "pi-lookout"
    planted.mkdir()
    os.chown(planted, NOBODY, NOBODY)
    result = sandbox.lookout("status", repo, "--json")
    assert json.loads(result.stdout)["source"] == "direct" and "belongs to another user" in result.stderr
    assert list(planted.iterdir()) == []
