"""What macOS keeps from a daemon, with the system's answers stood in for."""

import subprocess
from types import SimpleNamespace

import psutil
import pytest

from pi_lookout.agents.child import process
from pi_lookout.daemon.watching import mounts
from pi_lookout.daemon.watching.portable import PortableWatcher
from pi_lookout.daemon.watching.watcher import Unwatchable
from support.daemon import Connection
from support.model import write
from support.sessions import git_line

# Each ping is logged: `daemon start` sends one, and the extension itself none.
DENIED = """
import os, time
from pi_lookout.daemon import server
from pi_lookout.daemon.watching import privacy
privacy.HAS_PRIVACY_CONTROLS = True
root = os.getcwd()

def scandir(folder, real=os.scandir):
    while "Desktop" in str(folder) and os.path.exists(f"{root}/dialog"):
        time.sleep(0.01)
    if "Documents" in str(folder):
        raise PermissionError(1, "Operation not permitted")
    return real(folder)

def parse(line, real=server.parse_request):
    request = real(line)
    with open(f"{root}/requests", "a") as log:
        print(request.op, file=log)
    return request

os.scandir, server.parse_request = scandir, parse
"""


def test_a_denied_daemon_leaves_the_answer_to_the_client_and_doctor_says_why(sandbox):
    repo = sandbox.repo("Documents/repo")
    repo.git("worktree", "add", "-q", sandbox.work / "linked")
    sandbox.setup()
    sandbox.lookout("daemon", "stop")
    sandbox.start_daemon(DENIED)
    requests = sandbox.root / "requests"
    requests.write_text("")
    pi = sandbox.pi(repo)
    first, second = pi.prompt(write("new"))
    assert (first.notes[1:], second.new_notes) == ([git_line(repo)], [git_line(repo, "1 uncommitted changes")])
    assert f"macOS does not let the daemon read {repo}" in pi.slash("/lookout")[0]
    assert set(requests.read_text().split()) == {"sync"}

    for folder, count in ((repo, 1), (sandbox.work / "linked", 0)):
        status = sandbox.status(folder)
        assert (status["source"], status["repos"][0]["uncommitted"]) == ("direct", count)
    assert sandbox.status(sandbox.repo("code"))["source"] == "daemon"
    report = sandbox.lookout("doctor", repo, check=False).stdout
    assert f"macOS does not let the daemon read {repo}" in report and "1 problem found" in report


def test_an_open_consent_dialog_holds_up_nobody(sandbox, repo):
    asked = sandbox.repo("Desktop/repo")
    (sandbox.root / "dialog").touch()
    sandbox.start_daemon(DENIED)
    connection = Connection(sandbox, asked)
    assert "consent" in connection.send(b'{"op": "sync", "cwd": "%s"}' % bytes(asked.path))["error"]
    assert sandbox.status(repo)["source"] == "daemon"
    (sandbox.root / "dialog").unlink()
    assert sandbox.status(asked)["source"] == "daemon"
    assert connection.send(b'{"op": "sync", "inline": true}')["state"]["folder"] == str(asked)


def test_network_mounts_are_recognised(monkeypatch):
    table = [
        ("/", "apfs", "ro,local,rootfs,dovolfs,journaled"),
        ("/System/Volumes/Data", "apfs", "rw,local,dovolfs,dontbrowse"),
        ("/System/Volumes/Data/home", "autofs", "rw,dontbrowse,automounted"),
        ("/System/Volumes/Data/Users/me/nfs", "nfs", "rw,nosuid"),
        ("/Volumes/Team share", "smbfs", "rw,nosuid"),
        ("/Volumes/Stick", "exfat", "rw,local"),
        ("/Users/me/ssh", "macfuse", "rw,local"),
    ]
    partitions = [SimpleNamespace(mountpoint=point, fstype=kind, opts=options) for point, kind, options in table]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: partitions)
    monkeypatch.setattr(mounts, "IS_MACOS", True)
    for point in ("/Volumes/Team share", "/Users/me/nfs", "/Users/me/ssh"):
        assert mounts.remote_mount_of(f"{point}/repo") == point
        with pytest.raises(Unwatchable, match="does not report every change"):
            PortableWatcher().cover("/Users/me/linked", (f"{point}/repo/.git",) * 2, None)
    for folder in ("/Users/me/code", "/Volumes/Stick/repo", "/System/Volumes/Data/Users/me/code"):
        assert mounts.remote_mount_of(folder) is None


def test_a_background_job_is_ended_without_reading_proc_ourselves(monkeypatch, tmp_path):
    def job(session):
        started = subprocess.Popen(
            ["cat"], env={"PI_SESSION_ID": session}, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        started.stdin.write(b"\n")
        started.stdin.flush()
        started.stdout.readline()
        return started

    monkeypatch.setattr(process, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(process, "_found_in_proc", None)
    with job(str(tmp_path)) as ours, job(f"{tmp_path}-other") as other:
        process.end_commands_of(str(tmp_path))
        assert ours.wait(30) == -9
    assert other.returncode == 0
