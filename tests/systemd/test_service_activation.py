"""The installed units' command, started by real socket activation."""

import contextlib
import re
import shlex
import socket
import subprocess

import pytest

from support.sandbox import wait_until
from support.service_manager import ServiceManager, systemd_tool


@pytest.fixture
def notifications(sandbox):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(sandbox.runtime / "notify"))
        listener.settimeout(30)
        yield listener


@contextlib.contextmanager
def listening(sandbox, **environment):
    """Listens as the socket unit does. At the first connection the process becomes the service's command."""
    activate, manager = systemd_tool("systemd-socket-activate"), ServiceManager(sandbox)
    sandbox.lookout("service", "install")
    units = "".join(unit.read_text() for unit in manager.units.iterdir())
    (address,), (command,) = re.findall("ListenStream=(.*)", units), re.findall("ExecStart=(.*)", units)
    variables = shlex.split(" ".join(re.findall("Environment=(.*)", units)))
    variables += [f"{name}={value}" for name, value in environment.items()]
    arguments = [activate, "--listen", address, *(f"--setenv={item}" for item in variables), *shlex.split(command)]
    with subprocess.Popen(arguments, env={}, cwd=sandbox.home, stderr=subprocess.PIPE, text=True) as service:
        try:
            assert "Listening on" in service.stderr.readline()
            yield service
        finally:
            service.terminate()


def test_the_first_client_activates_the_service(sandbox, repo, notifications):
    with listening(sandbox, NOTIFY_SOCKET=notifications.getsockname(), JOURNAL_STREAM="1:1") as service:
        repo.write("new")
        status = sandbox.status(repo)
        assert (status["source"], status["repos"][0]["uncommitted"]) == ("daemon", 1)
        assert b"READY=1" in notifications.recv(4096)
        assert sandbox.daemon_pid() == service.pid
        service.terminate()
        assert service.wait() == 0
        log = (sandbox.home / ".local/state/pi-lookout/log/daemon.log").read_text()
        assert log.splitlines()[0].split()[-1] in service.stderr.read().partition("Execing")[2].partition("\n")[2]
    assert (sandbox.runtime / "pi-lookout/daemon.sock").is_socket()
    assert sandbox.status(repo)["source"] == "daemon"


def test_a_daemon_started_on_demand_hands_over(sandbox, repo):
    sandbox.status(repo)
    with socket.socket(socket.AF_UNIX) as attached:
        attached.connect(str(sandbox.runtime / "pi-lookout/daemon.sock"))
        attached.settimeout(30)
        with listening(sandbox) as service:
            wait_until(lambda: sandbox.daemon_pid() == service.pid)
            assert attached.recv(1) == b""
            repo.write("new")
            status = sandbox.status(repo)
            assert (status["source"], status["repos"][0]["uncommitted"]) == ("daemon", 1)
            assert sandbox.daemon_pid() == service.pid
