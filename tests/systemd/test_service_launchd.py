"""The launchd agent, against a stand-in for launchctl. Its command is run for real."""

import os
import plistlib
import pwd
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from pi_lookout.state.base.errors import LookoutError
from pi_lookout.systemd import installer
from pi_lookout.systemd.launchd import Launchd
from support.hooks import Installation
from support.sandbox import wait_until
from support.service_manager import ServiceManager


@pytest.fixture
def launchctl(in_sandbox, monkeypatch):
    monkeypatch.setattr(installer, "_manager", Launchd)
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_dir=str(in_sandbox.home)))
    return ServiceManager(in_sandbox, "launchctl")


def installed_agent():
    return plistlib.loads(Path(installer.install()[0]).read_bytes())


def test_install_loads_the_agent_and_uninstall_undoes_it(sandbox, launchctl, monkeypatch):
    file, domain = sandbox.home / "Library/LaunchAgents/pi-lookout.plist", f"gui/{os.getuid()}"
    load, unload = [f"enable {domain}/pi-lookout", f"bootstrap {domain} {file}"], [f"bootout {domain}/pi-lookout"]
    assert installer.install() == [str(file)]
    assert launchctl.take_orders() == load
    installer.install()
    assert launchctl.take_orders() == unload + load
    monkeypatch.setenv("PATH", sandbox.env["PATH"] + ":/more")
    assert installer.status() == (True, "installed for launchd; loaded", [])
    monkeypatch.setenv("XDG_STATE_HOME", str(sandbox.home / "elsewhere"))
    assert "other folders" in installer.status().problems[0].text
    assert installer.uninstall() == [str(file)]
    assert (launchctl.take_orders(), file.exists()) == (unload, False)


def test_a_scratch_home_leaves_the_real_agent_alone(launchctl, monkeypatch):
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_dir="/Users/real"))
    launchctl.answer("loaded", "")
    assert not installer.manager_answers()
    with pytest.raises(LookoutError, match="launchd does not read"):
        installer.install()
    assert installer.uninstall()
    assert launchctl.take_orders() == []


def test_the_agent_ends_with_success_once_the_package_is_gone(sandbox, launchctl, monkeypatch):
    installation = Installation(sandbox)
    monkeypatch.setattr(sys, "executable", str(installation.python))
    agent = installed_agent()
    monkeypatch.undo()
    installation.remove()
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    assert sandbox.run(*agent["ProgramArguments"]).stderr == ""


def test_the_agents_command_replaces_a_daemon_started_on_demand(sandbox, launchctl):
    agent = installed_agent()
    sandbox.lookout("daemon", "start")
    with subprocess.Popen(agent["ProgramArguments"], env=agent["EnvironmentVariables"]) as job:
        try:
            wait_until(lambda: sandbox.daemon_pid() == job.pid)
        finally:
            job.terminate()
    assert job.returncode == 0
