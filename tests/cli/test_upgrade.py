"""What a user made with release 0.1.0 works on after an upgrade in place, with no step but the upgrade itself."""

import io
import json
import shutil
import subprocess
import sysconfig
import tarfile

import pytest

from pi_lookout.state.version import VERSION
from support.hooks import files_in, write_script
from support.materia import MESSAGE, PASS, Materia, plan
from support.model import bash, call, edit, fail, meanwhile, read, say, write
from support.sandbox import has_ended, wait_until
from support.service_manager import ServiceManager
from support.sessions import git_line
from support.toolchain import PROJECT, MissingTool

RELEASE = "62d4cc2"
FOLDERS = ("agents", "cli", "daemon", "hooks", "state", "systemd")
SECRET = "KEY=a-secret-value\n"
FILES = {
    ".gitignore": "*.env\n",
    ".pi/reminders.json": json.dumps([{"glob": "*.py", "reminder": "Run the tests"}]),
    ".file_talk/api.md": "Write in British English.\n",
    "api.md": "one\ntwo\n",
    "changed.txt": "as read\n",
    "unchanged.txt": "as read\n",
}


def install_release(sandbox):
    """In a Python of its own that borrows our libraries, first on the PATH. Returns the package's folder."""
    archive = subprocess.run(["git", "-C", PROJECT, "archive", RELEASE, *FOLDERS], capture_output=True)
    if archive.returncode:
        raise MissingTool(f"This clone lacks commit {RELEASE}. Run `git fetch --unshallow`.")
    environment = sandbox.root / "installed"
    sandbox.run("python", "-m", "venv", "--without-pip", environment)
    (site,) = environment.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(site / "pi_lookout", filter="data")
    write_script(sandbox.bin / "pi-lookout", f'exec {environment}/bin/python -P -m pi_lookout.cli "$@"')
    return site / "pi_lookout"


def upgrade(package):
    shutil.rmtree(package)
    for folder in FOLDERS:
        shutil.copytree(PROJECT / folder, package / folder)


def talk(request, **options):
    return call("file_talk", path="api.md", request=request, reason="For Spain.", **options)


@pytest.mark.timeout(600)
def test_all_that_the_release_made_works_after_the_upgrade(sandbox):
    repo, model = sandbox.repo(files=FILES), sandbox.model
    package, manager, materia = install_release(sandbox), ServiceManager(sandbox), Materia(sandbox, repo)
    state = sandbox.home / ".local/state/pi-lookout"
    assert sandbox.lookout("--version").stdout == "pi-lookout 0.1.0\n"
    settings = sandbox.settings('quiet = ["*.log"]\n')
    sandbox.lookout("setup")
    sandbox.lookout("hooks", "install", repo)
    repo.write(".env", SECRET)
    repo.write("changed.env", SECRET)

    pi = sandbox.pi(repo, "-e", PROJECT / "hooks/pi/extension/pi-lookout.ts")
    requests = pi.prompt(read("changed.txt") + read("unchanged.txt") + read(".env") + read("changed.env"))
    assert requests[0].new_notes[0] == git_line(repo) and "the newer Pi package stays idle" in pi.notifications[0]
    thread = (
        pi.prompt(talk("Translate one."), edit("api.md", "one", "uno"), say("Translated."))[-1].results[0].split()[0]
    )
    session = pi.session_file
    pi.close()
    repo.commit("Translate")
    materia.script(plan("a"), write("built.txt"), say(), fail("out of credit"))
    assert "out of credit" in materia("run", "Build it.", status=1).stdout

    def installed_files():
        folders = (manager.units, repo / ".git/hooks", sandbox.agent_dir / "extensions", settings.parent)
        return [files_in(folder) for folder in folders], (repo / ".git/config").read_text()

    def holds_the_secret():
        return [file for file, (content, _) in files_in(state).items() if SECRET.encode() in content]

    before, old_daemon = installed_files(), sandbox.daemon_pid()
    assert old_daemon and holds_the_secret() and len(before[0][0]) == 2
    upgrade(package)
    repo.write("changed.txt", "as read\nand the user's line\n")
    repo.write("changed.env", "KEY=never-shown\n")

    # The old loader loads the new extension, which replaces the old daemon. The session is still guarded.
    pi = sandbox.pi(repo, "--session", session)
    assert git_line(repo, "2 uncommitted changes") in pi.next_notes()
    wait_until(lambda: not (state / "snapshots").exists())
    assert not holds_the_secret()
    second = pi.reply_to(write("changed.txt"), write("changed.env"), write("unchanged.txt"), write(".env"))
    assert "never-shown" not in json.dumps(second.messages)
    assert ["Not written" in result for result in second.results] == [True, True, False, False]
    assert "the user's line" in (repo / "changed.txt").read_text()
    wait_until(lambda: f"pi-lookout {VERSION}: the daemon answers" in pi.slash("/lookout")[0])
    wait_until(lambda: has_ended(old_daemon))

    # Rules, settings, and the thread.
    repo.write("quiet.log")
    requests = pi.prompt(write("a.py"))
    assert "quiet.log" not in "".join(requests[0].new_notes)
    assert "Reminder, because a.py changed:\nRun the tests" in requests[1].new_notes
    _, maintainer, _, last = pi.prompt(talk("And two.", thread=thread), edit("api.md", "two", "dos"), say("Both."))
    assert "Translated." in json.dumps(maintainer.messages) and last.results[0].startswith(thread)
    assert (repo / "api.md").read_text() == "uno\ndos\n"

    # The cast goes on at its evaluator, and commits its own work alone.
    asked = len(model.requests)
    materia.script(PASS, MESSAGE)
    assert "completed: 1/1 tasks done" in materia("resume", "--commit").stdout
    assert len(model.requests) == asked + 2 and "b/built.txt" in model.requests[asked].user_text
    assert repo.git("show", "--name-only", "--format=") == "built.txt"

    commit = bash("git commit --allow-empty -m Misplaced")
    refused = pi.prompt(meanwhile(lambda: repo.git("checkout", "-qb", "other"), commit))[1].results[0]
    assert "commit refused. The branch was switched from main to other" in refused

    assert sandbox.lookout("doctor", repo).stdout.endswith("No problems found.\n")
    assert "installed for systemd" in sandbox.lookout("service", "status").stdout
    assert installed_files() == before
