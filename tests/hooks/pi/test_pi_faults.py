"""Whatever breaks, Pi goes on and the model is told nothing false."""

import json
import os
import shutil
import signal
import threading

import pytest

from support import toolchain
from support.hooks import Installation, write_script
from support.model import bash, call, read, write
from support.sandbox import wait_until
from support.sessions import bar_daemon, extension, git_line, kill_daemon, starting

WITHDRAWN = "The last Git note can no longer be confirmed. Do not rely on it."
ONE_CHANGE = "1 uncommitted changes"


def test_no_repository_and_no_git_give_no_git_note(sandbox, repo):
    plain = sandbox.root / "plain"
    plain.mkdir()
    pi = sandbox.pi(plain)
    assert pi.reply_to(write("a")).notes[1:] == []
    notes = pi.reply_to(bash("git init -q")).new_notes
    assert notes == ["Git: branch main, no commits yet, 1 uncommitted changes"]

    pi = sandbox.pi(repo, env={"PATH": str(sandbox.bin)})
    assert pi.reply_to(write("a")).notes[1:] == []
    assert "git was not found" in pi.slash("/lookout")[-1]


def test_a_corrupt_repository_withdraws_the_note_once(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt()
    index = (repo / ".git/index").read_bytes()
    repo.write(".git/index", "garbage" * 20)
    assert pi.next_notes() == [WITHDRAWN]
    assert pi.next_notes() == []
    repo.write(".git/index", index)
    assert pi.next_notes() == [git_line(repo)]


@pytest.fixture
def hang(sandbox):
    """While this file exists, `git status` hangs."""
    flag = sandbox.root / "hang"
    wait = f'case "$*" in *" status "*) while [ -e {flag} ]; do sleep 0.02; done;; esac'
    write_script(sandbox.bin / "git", f'{wait}\nexec {shutil.which("git")} "$@"')
    yield flag
    flag.unlink(missing_ok=True)


def test_a_hung_git_withdraws_the_note_and_loses_no_change(sandbox, hang):
    repo = sandbox.repo(
        files={"a.py": "1", "b": "1", "c": "1", ".pi/reminders.json": '[{"glob":"*.py","reminder":"T"}]'}
    )
    pi = sandbox.pi(repo)
    pi.prompt(read("b"))
    requests = pi.prompt(bash(f"touch {hang}; echo 2 >a.py; git add a.py; git branch x"), write("c"), bash("true"))
    assert [starting(request.new_notes, "Git", "The last") for request in requests] == [[], [WITHDRAWN], [], []]
    assert requests[1].new_notes == [WITHDRAWN, "Reminder, because a.py changed:\nT"]
    hang.unlink()
    sandbox.status(repo)
    assert pi.next_notes() == [git_line(repo, "2 uncommitted changes")]


def test_an_edit_made_before_git_first_answered_is_not_erased(sandbox, repo, hang):
    hang.touch()
    pi = sandbox.pi(repo)
    assert pi.next_notes() == []
    repo.write("README.md", "theirs\n")
    hang.unlink()
    sandbox.status(repo)
    assert "Not written" in pi.reply_to(write("README.md")).results[0]


def test_print_mode_ends_and_no_git_is_left_behind_when_git_hangs(sandbox, repo, hang):
    bar_daemon(sandbox)
    hang.touch()
    assert sandbox.run("pi", "-p", "Hello", cwd=repo, timeout=45).stdout == "Done.\n"
    assert sandbox.model.requests[0].new_notes == []
    assert str(sandbox.bin / "git") not in sandbox.run("ps", "-A", "-ww", "-o", "args").stdout


def test_a_killed_daemon_is_started_again(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt()
    killed = kill_daemon(sandbox)
    repo.write("new")
    assert pi.next_notes() == [git_line(repo, ONE_CHANGE), "Changed while none of your tools ran: new (added)"]
    assert sandbox.daemon_pid() not in (None, killed)


def test_a_frozen_daemon_costs_one_deadline_and_is_replaced(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt()
    frozen = sandbox.daemon_pid()
    os.kill(frozen, signal.SIGSTOP)
    assert pi.reply_to(write("new")).new_notes == [git_line(repo, ONE_CHANGE)]
    wait_until(lambda: "the daemon answers" in pi.slash("/lookout")[0])
    assert sandbox.daemon_pid() != frozen
    assert pi.next_notes() == []


def copy_of_package(sandbox):
    """A Python of its own with a copy of pi-lookout, which a test may change. Returns both."""
    environment = sandbox.root / "copy"
    sandbox.run("python", "-m", "venv", "--without-pip", environment)
    (site,) = environment.glob("lib/*/site-packages")
    libraries = os.path.dirname(os.path.dirname(pytest.__file__))
    (site / "libraries.pth").write_text(libraries)
    for folder in ("state", "daemon", "hooks", "cli", "agents", "systemd"):
        shutil.copytree(toolchain.PROJECT / folder, site / "pi_lookout" / folder)
    return (environment / "bin/python", "-P", "-m", "pi_lookout.cli"), site / "pi_lookout"


def test_an_outdated_daemon_is_replaced(sandbox, repo):
    old, package = copy_of_package(sandbox)
    with open(package / "state/version.py", "a") as file:
        file.write('VERSION = "0.0.1"\n')
    outdated = json.loads(sandbox.run(*old, "daemon", "start", "--json").stdout)["pid"]
    assert sandbox.pi(repo).next_notes() == [git_line(repo)]
    wait_until(lambda: sandbox.daemon_pid() not in (None, outdated))


def test_pi_starts_after_the_package_is_removed(sandbox, repo):
    assert sandbox.model
    command, package = copy_of_package(sandbox)
    sandbox.run(*command, "setup")
    shutil.rmtree(package)
    pi = sandbox.pi(repo)
    assert pi.reply_to(write("a")).notes == []
    (message,) = pi.notifications
    assert message.startswith("pi-lookout is off") and "pi-lookout setup" in message


def test_without_python_the_note_is_withdrawn_and_a_deadline_is_paid_once(sandbox, repo):
    assert sandbox.model
    installation = Installation(sandbox)
    installation.lookout("setup")
    pi = sandbox.pi(repo)
    assert pi.next_notes() == [git_line(repo)]
    starts = installation.replace_python('case "$*" in *once) exec sleep 60;; esac; exit 1')
    requests = pi.prompt(write("a"), bash("true"), bash("true"))
    assert [request.new_notes for request in requests] == [[WITHDRAWN], [], [], []]
    assert [line.partition("daemon ")[2] for line in starts.read_text().splitlines()] == ["start --json", "once"]
    assert "no notes can be had" in pi.slash("/lookout")[0]


def test_with_no_daemon_a_one_shot_run_answers(sandbox, repo):
    bar_daemon(sandbox)
    pi = sandbox.pi(repo)
    first, second = pi.prompt(write("a"))
    assert (first.new_notes, second.new_notes) == ([git_line(repo)], [git_line(repo, ONE_CHANGE)])
    assert "git is asked directly" in pi.slash("/lookout")[0]


def test_a_damaged_state_file_is_not_believed(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt()
    for count, damage in enumerate(["", '{"version":1,"gener', "null", '{"generation":9e18,"notes":{"git":"x"}}'], 1):
        repo.write(f"new{count}")
        with open(sandbox.status(repo)["state_file"], "w") as file:
            file.write(damage)
        assert starting(pi.next_notes(), "Git") == [git_line(repo, f"{count} uncommitted changes")]
    assert "the daemon answers" in pi.slash("/lookout")[0]


def test_folders_that_differ_from_those_at_setup(sandbox, repo):
    sandbox.setup()
    (sandbox.root / "run2").mkdir(mode=0o700)
    moved = {"XDG_RUNTIME_DIR": str(sandbox.root / "run2"), "XDG_STATE_HOME": str(sandbox.root / "state2")}
    try:
        pi = sandbox.pi(repo, env=moved)
        assert pi.prompt(read("README.md"))[0].new_notes == [git_line(repo)]
        wait_until(lambda: f"State file: {sandbox.root}/run2/" in pi.slash("/lookout")[0])
        pi.close()
        assert (sandbox.root / "state2/pi-lookout/timeline/store.sqlite").exists()
        assert sandbox.daemon_pid() is None
    finally:
        sandbox.lookout("daemon", "stop", env=moved)


def test_a_pi_that_is_too_old_gets_one_message(sandbox, repo):
    sandbox.setup()
    real, old = toolchain.NODE_MODULES / "@earendil-works/pi-coding-agent", sandbox.root / "old-pi"
    old.mkdir()
    (old / "dist").symlink_to(real / "dist")
    (old / "package.json").write_text(
        json.dumps(json.loads((real / "package.json").read_text()) | {"version": "1.10.0"})
    )
    pi = sandbox.pi(repo, env={"PI_PACKAGE_DIR": str(old)})
    assert pi.prompt()[0].notes == []
    (message,) = pi.notifications
    assert "needs Pi 1.11 or newer, and this is 1.10.0" in message and "pi update" in message
    cast = sandbox.lookout("materia", "run", "x", cwd=repo, env={"PI_PACKAGE_DIR": str(old)}, check=False)
    assert "needs Pi 1.11" in cast.stdout + cast.stderr and len(pi.model.requests) == 1


@pytest.mark.parametrize("flags", [[], ["--materia-config", "loadout.json"]])
@pytest.mark.parametrize("theirs_first", [True, False])
def test_pi_starts_beside_the_replaced_extensions(sandbox, repo, flags, theirs_first):
    sandbox.setup()
    tool = '{name: "file_talk", description: "Old", parameters: {type: "object"}, execute: async () => ({content: []})}'
    bodies = {
        "file-talk": f"pi.registerTool({tool});",
        "pi-materia": 'pi.registerFlag("materia-config", {type: "string"});'
        'pi.registerCommand("materia", {handler() {}});',
        "pi-file-change-reminder": 'pi.registerCommand("pi-file-change-reminder", {handler() {}});',
    }
    arguments = [word for name, body in bodies.items() for word in extension(sandbox, name, body)]
    if not theirs_first:
        sandbox.pi_settings(packages=list(map(str, arguments[1::2])))
    pi = sandbox.pi(repo, *flags, *(arguments if theirs_first else []))
    (request,) = pi.prompt()
    assert request.new_notes == [git_line(repo)] and request.tools.count("file_talk") == 1
    assert all(f"{name} is loaded too" in pi.slash("/lookout")[-1] for name in bodies)


def test_pis_help_lists_our_flag(sandbox):
    sandbox.setup()
    assert "--materia-config" in sandbox.run("pi", "--help").stdout


def test_another_extensions_tools_may_take_any_arguments(sandbox, repo):
    tool = 'description: "", parameters: {type: "object"}, execute: async () => ({content: [], details: null})'
    body = f'for (const name of ["edit", "write", "read", "bash"]) pi.registerTool({{name, {tool}}});'
    pi = sandbox.pi(repo, *extension(sandbox, "odd", body))
    odd = [
        call("edit", path="README.md", edits={"oldText": "hello"}),
        call("edit", path="README.md", edits=[None, 1]),
        call("write", path="README.md", content={"a": 1}),
        call("write", path="file://host/a\0", content="\ud800"),
        call("read", path=["a"]),
        call("read", path="\ud800", offset={}),
        call("bash", command=None),
        call("bash", command="cd \0; echo \ud800 >\0"),
    ]
    pi.prompt(*odd)
    repo.write("new")
    assert git_line(repo, ONE_CHANGE) in pi.next_notes() and pi.notifications == [] and pi.footer is None


def test_one_throw_in_a_sync_spoils_no_later_one(sandbox, repo):
    fault = "const s = ctx.sessionManager; s.getLeafId = () => { delete s.getLeafId; throw new Error('once'); };"
    pi = sandbox.pi(repo, *extension(sandbox, "fault", f'pi.on("tool_execution_start", (_, ctx) => {{ {fault} }});'))
    assert pi.reply_to(bash("echo >new")).new_notes[0] == git_line(repo, ONE_CHANGE)
    repo.write("other")
    assert git_line(repo, "2 uncommitted changes") in pi.next_notes()


def test_a_first_command_waits_visibly_for_a_slow_first_look(sandbox, hang):
    repo = sandbox.repo(files={"a.py": "1", ".pi/reminders.json": '[{"glob":"*.py","reminder":"T"}]'})
    hang.touch()
    pi = sandbox.pi(repo)

    def end_the_hang(start):
        pi.wait_for(lambda event: "reading the working tree" in (event.get("statusText") or ""), start)
        hang.unlink()

    def first_command(_request):
        threading.Thread(target=end_the_hang, args=[len(pi.events)]).start()
        return bash("echo 2 >a.py")

    assert "Reminder, because a.py changed:\nT" in pi.prompt(first_command)[1].new_notes and pi.footer is None
