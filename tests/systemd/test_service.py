"""The systemd units and their installer. No test talks to a real service manager."""

import re
import sys

import pytest

from support.hooks import Installation, files_in, write_script
from support.service_manager import ServiceManager, systemd_tool

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has launchd")
BOTH = "pi-lookout.socket pi-lookout.service"


@pytest.fixture
def manager(sandbox):
    return ServiceManager(sandbox)


def manager_answers(sandbox):
    ask = "from pi_lookout.systemd.installer import manager_answers; print(manager_answers())"
    return sandbox.run("python", "-c", ask).stdout == "True\n"


def verify(sandbox, manager, **environment):
    command = [systemd_tool("systemd-analyze"), "--user", "--man=no", "verify", *sorted(manager.units.iterdir())]
    result = sandbox.run(*command, env=environment)
    return result.stdout + result.stderr


def test_install_enables_and_starts_and_uninstall_undoes_it(sandbox, manager):
    assert manager_answers(sandbox)
    assert "not installed" in sandbox.lookout("service", "status", check=False).stdout
    write_script(manager.units / "pi-lookout.service.d/mine.conf", "")
    before = files_in(manager.units)
    sandbox.lookout("service", "install")
    orders = ["daemon-reload", f"enable {BOTH}", f"stop {BOTH}", f"reset-failed {BOTH}", f"start {BOTH}"]
    assert manager.take_orders() == orders
    assert (
        "socket active, service active"
        in sandbox.lookout("service", "status", env={"PATH": sandbox.env["PATH"] + ":/x"}).stdout
    )
    sandbox.lookout("service", "uninstall")
    assert manager.take_orders() == [f"disable --now {BOTH}", "daemon-reload", f"reset-failed {BOTH}"]
    assert files_in(manager.units) == before
    sandbox.lookout("service", "uninstall")
    assert manager.take_orders() == []


@pytest.mark.parametrize("name", ["plain", "two words 100%h é", 'it\'s "$HOME" ${HOME} \\n ; x'])
def test_systemd_accepts_the_units_and_reads_our_paths_back(sandbox, manager, name):
    installation, state = Installation(sandbox, name), sandbox.home / name
    installation.lookout("service", "install", env={"XDG_STATE_HOME": str(state), "XDG_CACHE_HOME": ""})
    assert verify(sandbox, manager) == ""
    parsed = {line.strip() for line in verify(sandbox, manager, SYSTEMD_LOG_LEVEL="debug").splitlines()}
    assert {
        f"Environment: HOME={sandbox.home}",
        f"Environment: XDG_STATE_HOME={state}",
        f"Environment: XDG_RUNTIME_DIR={sandbox.runtime}",
        "Environment: XDG_CACHE_HOME=",
        f"ConditionPathExists: {installation.python} untested",
        f"ListenStream: {sandbox.runtime}/pi-lookout/daemon.sock",
        "SocketMode: 0600",
        "DirectoryMode: 0700",
        "Type: notify",
        "Restart: on-failure",
    } <= parsed
    (command,) = (line for line in parsed if line.startswith("Command Line:") and "pi_lookout" in line)
    assert str(installation.python) in re.sub(r"\\(.)", r"\1", command).replace("$$", "$")


def test_a_daemon_that_cannot_start_reaches_the_start_limit(sandbox, manager):
    sandbox.lookout("service", "install")
    unit = (manager.units / "pi-lookout.service").read_text()
    value = {name: int(number) for name, number in re.findall(r"(?m)^(\w+)=(\d+)$", unit)}
    assert value["StartLimitBurst"] * (value["TimeoutStartSec"] + value["RestartSec"]) < value["StartLimitIntervalSec"]


def test_a_path_that_a_unit_cannot_hold_is_refused(sandbox, manager):
    result = sandbox.lookout("service", "install", env={"XDG_STATE_HOME": f"{sandbox.home}/a\nb"}, check=False)
    assert result.returncode == 1
    assert "control character" in result.stderr
    assert not manager.units.exists()


@pytest.mark.parametrize("reason", ["does not read", "no systemd user manager answers"])
def test_a_manager_that_does_not_read_our_folder_gets_no_order(sandbox, manager, reason):
    manager.answer("unit-path", "/home/other/.config/systemd/user /etc/systemd/user")
    if "answers" in reason:
        (manager.folder / "unit-path").unlink()
    assert not manager_answers(sandbox)
    installed = sandbox.lookout("service", "install", check=False)
    status = sandbox.lookout("service", "status", check=False)
    assert (installed.returncode, status.returncode) == (1, 1)
    assert reason in installed.stderr and reason in status.stdout
    link = manager.units / "default.target.wants/pi-lookout.service"
    link.parent.mkdir()
    link.symlink_to("../pi-lookout.service")
    sandbox.lookout("service", "uninstall")
    assert [path.name for path in manager.units.rglob("*")] == ["default.target.wants"]
    assert manager.take_orders() == []


def test_a_unit_folder_that_systemctl_quotes_is_recognised(sandbox, manager):
    sandbox.env["XDG_CONFIG_HOME"] = f"{sandbox.home}/my $config"
    manager.answer("unit-path", f'/etc/systemd/user "{sandbox.home}/my \\$config/systemd/user"')
    assert manager_answers(sandbox)


@pytest.mark.parametrize("masked", [False, True])
def test_a_unit_of_the_users_own_is_left_alone(sandbox, manager, masked):
    unit = write_script(manager.units / "pi-lookout.service", "")
    if masked:
        unit.unlink()
        unit.symlink_to("/dev/null")
    assert "is not ours" in sandbox.lookout("service", "install", check=False).stderr
    sandbox.lookout("service", "uninstall")
    assert (list(manager.units.iterdir()), manager.take_orders()) == ([unit], [])


def test_a_failed_start_is_reported(sandbox, manager):
    manager.answer("broken", "")
    result = sandbox.lookout("service", "install", check=False)
    assert result.returncode == 1
    assert "Job failed." in result.stderr


@pytest.mark.parametrize(
    ("question", "answer", "problem"),
    [
        ("enabled", "disabled", "does not start at login"),
        ("pi-lookout.socket", "inactive", "not listening"),
        ("pi-lookout.service", "failed", "journalctl --user -u pi-lookout.service"),
    ],
)
def test_status_reports_what_systemd_says(sandbox, manager, question, answer, problem):
    sandbox.lookout("service", "install")
    manager.answer(question, answer)
    status = sandbox.lookout("service", "status", check=False)
    assert status.returncode == 1
    assert problem in status.stdout and "To mend: pi-lookout service install" in status.stdout


def test_status_notices_the_units_of_another_installation(sandbox, manager):
    Installation(sandbox).lookout("service", "install")
    assert "another installation" in sandbox.lookout("service", "status", check=False).stdout
    sandbox.lookout("service", "install")
    sandbox.lookout("service", "status")
