"""`pi install`, then `pi`, with no other step. Making an environment is slow, so each test goes a long way with one."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from pi_lookout.state.version import VERSION
from support.hooks import write_script
from support.model import bash, call, meanwhile, read, say, write
from support.publishing import UV, Published, closed_port, index_at
from support.sandbox import has_ended, wait_until
from support.service_manager import ServiceManager
from support.sessions import controls, git_line, starting

pytestmark = pytest.mark.timeout(900)
TALK = call("file_talk", path="README.md", request="Why?", reason="To know")


@pytest.fixture
def published(sandbox):
    published = Published(sandbox)
    yield published
    published.close()


@pytest.fixture
def home(sandbox):
    return sandbox.agent_dir / "pi-lookout"


def progress(pi):
    return [event.get("statusText") for event in pi.events if event.get("statusKey") == "lookout-setup"]


def wait_for_set_up(pi):
    pi.wait_for(lambda event: event.get("statusKey") == "lookout-setup" and not event.get("statusText"), timeout=300)


def print_mode(sandbox, repo, **options):
    """Returns the notes that the model got, and what Pi printed besides the answer."""
    sandbox.model.script.clear()
    result = sandbox.run("pi", "-p", "Hello", cwd=repo, timeout=400, **options)
    assert result.stdout == "Done.\n"
    return sandbox.model.requests[-1].new_notes, result.stderr


def assert_loaded_once(pi, repo):
    (request,) = pi.prompt()
    assert len(starting(request.notes, "Current Time")) == 1 and starting(request.notes, "Git: branch")
    names = [command["name"] for command in pi.command("get_commands")["commands"]]
    assert starting(names, "lookout") == ["lookout"] and pi.notifications == []


def assert_commit_is_refused(pi, repo, branch):
    step = meanwhile(lambda: repo.git("checkout", "-qb", branch), bash("git commit --allow-empty -m Misplaced"))
    assert "commit refused" in pi.prompt(step)[1].results[0]


def test_from_a_git_url_through_updates_to_removal(sandbox, repo, published, home):
    sandbox.use(UV)
    manager = ServiceManager(sandbox)
    sandbox.run("pi", "install", published.url)
    (clone,) = sandbox.agent_dir.glob("git/*/owner/pi-lookout")
    assert not list(clone.glob("node_modules/**/package.json"))
    assert "--materia-config" in sandbox.run("pi", "--help").stdout and not home.exists()

    # While the libraries are on their way, Pi works, and a second Pi waits for the first.
    published.open.clear()
    pi = sandbox.pi(repo, *controls(sandbox), setup=False)
    assert published.asked.wait(120)
    other = sandbox.pi(repo, setup=False)
    wait_until(lambda: "waiting for another Pi" in "".join(progress(other)), timeout=120)
    requests = pi.prompt(read("README.md"), write("a.txt"), TALK)
    assert requests[-1].notes == [] and (repo / "a.txt").exists() and pi.footer is None
    assert "still setting up" in requests[-1].results[0] and "still setting up" in pi.slash("/materia grid")[0]
    assert progress(pi)[-1] == "lookout: setting up, installing libraries with uv..."

    # Notes begin at the next prompt, with the system prompt that explains them, and what was read is guarded.
    def finish():
        published.open.set()
        wait_for_set_up(pi)

    assert pi.prompt(meanwhile(finish, bash("true")))[-1].notes == []
    (first,) = pi.prompt()
    assert first.new_notes == [git_line(repo, "1 uncommitted changes")] and "<pi-note>" in first.system
    repo.write("README.md", "the user's\n")
    later = pi.prompt(write("README.md"))
    assert "Not written" in later[1].results[0]
    assert all((request.system, request.tools) == (first.system, first.tools) for request in later)
    wait_for_set_up(other)
    assert_loaded_once(other, repo)
    other.close()
    pi.slash("/again")
    assert "the daemon answers" in pi.slash("/lookout")[0]

    # Before the command is on the PATH, a loss names one that works.
    loss = "\n".join(pi.reply_to(bash("git checkout -q README.md")).new_notes)
    restore = re.search(r"\S+/bin/pi-lookout restore --before \d+", loss)[0]
    assert f"Command: {sandbox.home}/.local/bin/pi-lookout\nService: started" in pi.slash("/lookout setup")[0]
    assert "hooks installed" in pi.slash("/lookout hooks install")[0]
    assert pi.slash("/lookout doctor")[0].endswith("No problems found.")
    assert "takes nothing, or: setup" in pi.slash("/lookout daemon run")[0]
    assert not (sandbox.agent_dir / "extensions").exists() and len(list(manager.units.iterdir())) == 2
    pi.close()

    # An update that keeps the version and the libraries needs no network, and replaces the daemon.
    old_daemon, offline = sandbox.daemon_pid(), index_at(closed_port())
    assert print_mode(sandbox, repo)[1] == "" and sandbox.daemon_pid() == old_daemon
    published.release(("state/notes.py", "uncommitted changes", "changes of the update"))
    sandbox.run("pi", "update", "--extensions", env={"PI_OFFLINE": ""})
    assert print_mode(sandbox, repo, env=offline)[0] == [git_line(repo, "1 changes of the update")]
    wait_until(lambda: has_ended(old_daemon))

    # One that needs other libraries leaves the old ones working until it has them.
    published.release(("pyproject.toml", '"rich>=13"', '"rich>=13.1"'), ("state/version.py", VERSION, "99.0.0"))
    sandbox.run("pi", "update", "--extensions", env={"PI_OFFLINE": ""})
    notes, shown = print_mode(sandbox, repo, env=offline)
    assert notes == [] and shown.count("pi-lookout is off. uv could not install its libraries. Check the network") == 1
    assert sandbox.lookout("--version").stdout == f"pi-lookout {VERSION}\n"
    assert print_mode(sandbox, repo)[0]
    assert sandbox.lookout("--version").stdout == "pi-lookout 99.0.0\n"
    assert len(list(home.glob("code-*"))) == 1 and not list(home.glob("draft-*"))
    repo.sh(restore)
    assert (repo / "README.md").read_text() == "the user's\n"
    pi = sandbox.pi(repo, setup=False)
    assert_commit_is_refused(pi, repo, "other")
    assert sandbox.lookout("doctor", repo).stdout.endswith("No problems found.\n")
    pi.close()

    # Removed from Pi, it leaves git and Pi working, and its command can still clear up.
    sandbox.run("pi", "remove", published.url)
    assert print_mode(sandbox, repo) == ([], "")
    assert "is not among Pi's, or is switched off" in sandbox.lookout("doctor", repo, check=False).stdout
    assert "`pi install`" in sandbox.lookout("setup", check=False).stderr
    sandbox.run("pi", "install", published.source)
    pi = sandbox.pi(repo, setup=False)
    wait_for_set_up(pi)
    pi.confirm = False
    assert pi.slash("/lookout uninstall") == [] and home.exists()
    pi.confirm = True
    assert "pi remove" in pi.slash("/lookout uninstall")[0]
    assert not home.exists() and not os.listdir(sandbox.home / ".local/bin") and not os.listdir(manager.units)
    assert "hook" not in (repo / ".git/config").read_text() and not (repo / ".git/hooks/pre-commit").exists()


def test_from_a_folder_with_pip_past_every_obstacle(sandbox, repo, published, home):
    sandbox.run("pi", "install", published.source)
    old_python = sandbox.root / "old-python"
    write_script(old_python / "python3", "exit 1")
    for program in ("pi", "node", "git"):
        (old_python / program).symlink_to(sandbox.bin / program)
    pi = sandbox.pi(repo, env={"PATH": str(old_python)}, setup=False)
    wait_for_set_up(pi)
    assert pi.reply_to(write("a.txt")).notes == [] and pi.prompt()[0].notes == []
    (message,) = pi.notifications
    assert message.startswith("pi-lookout is off. It needs Python 3.11 or newer. Install that, or uv")
    pi.close()

    notes, shown = print_mode(sandbox, repo, env=index_at(closed_port()))
    assert notes == [] and shown.count("pi-lookout is off. pip could not install its libraries. Check the network") == 1
    assert "Connection refused" in (home / "setup.log").read_text()

    published.open.clear()
    pi = sandbox.pi(repo, setup=False)
    assert published.asked.wait(120)
    children = subprocess.run(["pgrep", "-P", str(pi.process.pid)], capture_output=True, text=True)
    os.killpg(int(children.stdout), signal.SIGKILL)
    wait_for_set_up(pi)
    assert "Its set-up was interrupted" in wait_until(lambda: pi.notifications)[0] and pi.prompt()[0].notes == []
    pi.close()

    published.open.set()
    notes, shown = print_mode(sandbox, repo)
    assert notes == [git_line(repo, "1 uncommitted changes")] and "installing libraries with pip" in shown
    assert not list(home.glob("draft-*")) and published.source.git("status", "--porcelain", "--ignored") == ""
    repo.write(".file_talk/README.md", "Keep it short.")
    pi = sandbox.pi(repo, setup=False)
    assert "So." in pi.prompt(TALK, say("So."))[-1].results[0] and progress(pi) == []
    assert pi.slash("/lookout doctor")[0].endswith("No problems found.")

    # A commit in the folder calls for a look, which the first prompt waits for. Nothing is new, so the daemon stays.
    daemon = (sandbox.runtime / "pi-lookout/daemon.lock").read_text()
    published.release(("README.md", "pi-lookout", "Pi Lookout"))
    pi = sandbox.pi(repo, setup=False)
    assert starting(pi.next_notes(), "Git: branch") and progress(pi) == [None]
    assert (sandbox.runtime / "pi-lookout/daemon.lock").read_text() == daemon


def test_uv_installs_from_a_git_url_and_a_wheel_and_both_ways_load_once(sandbox, repo, published, home):
    sandbox.use(UV)
    sandbox.run("uv", "build", "--wheel", "--out-dir", sandbox.root / "built", published.source)
    (wheel,) = (sandbox.root / "built").glob("*.whl")
    for source in (wheel, f"git+{published.source.path.as_uri()}"):
        sandbox.run("uv", "tool", "install", "--reinstall", source)
        sandbox.lookout("setup", "--no-service")
        assert print_mode(sandbox, repo)[0] == [git_line(repo)]

    sandbox.run("pi", "install", published.source)
    assert_loaded_once(sandbox.pi(repo), repo)
    assert not home.exists() and sandbox.lookout("doctor", repo).stdout.endswith("No problems found.\n")

    # With the other installation gone, the package takes over, though the loader is still there.
    sandbox.run("uv", "tool", "uninstall", "pi-lookout")
    pi = sandbox.pi(repo)
    wait_for_set_up(pi)
    assert_loaded_once(pi, repo)
    assert pi.slash("/lookout doctor")[0].endswith("No problems found.")
    assert "Removed" in pi.slash("/lookout setup --no-service")[0]
    assert os.listdir(sandbox.agent_dir / "extensions") == []

    settings = json.loads((sandbox.agent_dir / "settings.json").read_text())
    sandbox.pi_settings(
        packages=[{"source": settings["packages"][0], "extensions": ["-hooks/pi/extension/pi-lookout.ts"]}]
    )
    assert "is not among Pi's, or is switched off" in sandbox.lookout("doctor", repo, check=False).stdout
    shutil.rmtree(published.source)
    assert print_mode(sandbox, repo) == ([], "")
