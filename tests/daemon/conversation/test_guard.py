"""A write may replace only what the model has seen or git has committed, and a block leaks nothing."""

import zstandard

from pi_lookout.state.store.database import Store
from support.agent import Agent

SECRET = "API_KEY=hunter2-very-secret"


def is_blocked_once(agent, name):
    agent.write(name)
    reason = agent.blocked
    agent.write(name)
    assert not agent.blocked, agent.blocked
    return reason


def test_what_nobody_else_holds_is_blocked_once(sandbox, repo):
    repo.sh("echo mine before Pi >>a.py; echo untracked >new; mkdir out; echo x >out/o; echo x >../far")
    agent = Agent(sandbox, repo)
    agent.prompt()
    repo.sh("touch -d 2001-01-01 ../old; echo moved >../old; mv ../old .env")
    for name in ("a.py", "new", "out/o", "../far", ".env"):
        assert "you have not read it" in is_blocked_once(agent, name), name
    assert not is_blocked_once(agent, "b.py")


def test_a_save_during_a_command_after_a_cat(repo, agent):
    repo.write("notes.txt", "one\ntwo\n")
    agent.bash("cat notes.txt")
    agent.bash("python -c pass", meanwhile=lambda: repo.sh("echo three | tee -a notes.txt a.py"))
    assert "\n two\n+three\n" in is_blocked_once(agent, "notes.txt")
    assert is_blocked_once(agent, "a.py")
    agent.bash("cat >made <<E\nby me\nE\necho more >>b.py; cat b.py")
    assert not is_blocked_once(agent, "made") and not is_blocked_once(agent, "b.py")


def test_a_deleted_or_renamed_file_is_not_brought_back(repo, agent):
    repo.write(".env", "x")
    for name in ("a.py", ".env"):
        agent.read(name)
    repo.sh("rm a.py .env; mv b.py src/b.py")
    assert "a.py was deleted, not by you" in is_blocked_once(agent, "a.py")
    assert "was renamed to src/b.py" in is_blocked_once(agent, "b.py")
    assert "has been deleted" in is_blocked_once(agent, ".env")
    agent.bash("rm a.py .env src/c.py")
    assert not any(is_blocked_once(agent, name) for name in ("a.py", ".env", "src/c.py"))


def test_an_edit_of_a_clean_file_leaves_nothing_unseen_to_lose(repo, agent):
    agent.edit("a.py", "return 1", "return one")
    assert not is_blocked_once(agent, "a.py")
    repo.sh("echo theirs >>b.py; git commit -qam Theirs")
    assert "not by you" in is_blocked_once(agent, "b.py")


def test_a_secret_is_never_shown_or_copied(in_sandbox, repo, agent):
    key = in_sandbox.home / "key"
    for file in (repo / ".env", repo / "out/token", key):
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"{SECRET}\n")
        agent.read(file)
        agent.edit(file, "API", "MY_API")
        file.write_text(f"{SECRET}\n{SECRET}2\n")
        notes = agent.write(file)
        assert "Read it" in agent.blocked and "hunter2" not in agent.blocked + "".join(notes)
    agent.bash("echo B=2 >>.env")
    assert Store(1 << 30).number("SELECT count(*) FROM blobs") == 0
    stored = b"".join(path.read_bytes() for path in (in_sandbox.home / ".local/state").rglob("*") if path.is_file())
    assert b"hunter2" not in stored and zstandard.FRAME_HEADER not in stored


def test_the_diff_needs_no_daemon_and_survives_line_end_conversion(sandbox, repo):
    repo.sh("git config core.autocrlf true; rm a.py; git checkout -q a.py")
    agent = Agent(sandbox, repo, one_shot=True)
    agent.read("a.py")
    repo.sh(r"printf 'theirs\r\n' >>a.py")
    agent.write("a.py")
    assert [line for line in agent.blocked.splitlines() if line[0] in "+-"] == ["+theirs"]
