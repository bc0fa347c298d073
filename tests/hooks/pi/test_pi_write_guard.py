"""A `write` never erases a change that the model has not seen."""

import shutil

import pytest

from support.model import bash, call, codemode, edit, meanwhile, read, write
from support.sessions import bar_daemon, extension

TEXT = "one\ntwo\nthree\n"


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files={"a": TEXT, "b": TEXT, "c": TEXT, ".gitignore": "*.env\n"})


def result(pi, *steps):
    return pi.prompt(*steps)[-1].results[0]


def blocked(pi, *steps):
    return "Not written" in result(pi, *steps)


def test_an_edit_to_a_file_that_was_already_dirty_is_not_lost(sandbox, repo):
    repo.sh("echo dirty >>a; ln -s a link")
    pi = sandbox.pi(repo)
    reason = result(pi, read("a"), meanwhile(lambda: repo.sh("echo theirs >>a"), write("link")))
    assert "link has changed since you last saw it" in reason and "\n dirty\n+theirs\n" in reason
    assert (repo / "a").read_text().endswith("theirs\n")
    repo.sh("echo again >>a")
    both = pi.reply_to(write("a"), write("a", "other")).results
    assert all("\n theirs\n+again\n" in reason for reason in both)
    assert not blocked(pi, write("a"))
    assert not blocked(pi, write("a", "next\n"))
    assert (repo / "a").read_text() == "next\n"


def test_what_is_never_blocked(sandbox, repo):
    repo.write("crlf", "\ufeffone\r\ntwo\r\n")
    pi = sandbox.pi(repo)
    assert not blocked(pi, write("new"))
    assert not blocked(pi, write("b"))
    assert not blocked(pi, bash("echo >made; sleep 0.05; echo >made.env"), write("made"))
    assert not blocked(pi, write("made.env"))
    assert not blocked(pi, read("a"), meanwhile(lambda: repo.sh("cp a t; mv t a"), write("a", TEXT + "4")))
    assert not blocked(pi, edit("a", "one", "1") + edit("a", "two", "2"), write("a", TEXT))
    assert not blocked(pi, read("crlf"), edit("crlf", "one", "1"), write("crlf"))
    assert not blocked(pi, meanwhile(lambda: repo.sh("touch c"), write("c")))
    assert not blocked(pi, meanwhile(lambda: repo.sh("echo theirs >>a"), edit("a", "one", "1")))
    assert not blocked(pi, read("a"), write("a"))
    assert not blocked(pi, bash("rm a"), write("a"))


def test_an_edit_or_a_partial_read_hides_nothing(sandbox, repo):
    pi = sandbox.pi(repo)
    for step in (edit("a", "one", "1"), read("a", limit=1), read("a", offset=2)):
        pi.prompt(read("a"))
        repo.sh("echo theirs >>a")
        reason = result(pi, step, write("a"))
        assert [line for line in reason.splitlines() if line[0] in "+-"] == ["+theirs"], step


def test_a_file_never_read_is_blocked_once_if_it_changed_from_outside(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt()
    for name in ("a", "new", "ignored.env", "../far"):
        repo.write(name, "theirs\n")
        reason = result(pi, write(name))
        assert "you have not read it" in reason and "theirs" not in reason, name
        assert not blocked(pi, write(name))
    repo.write("b", "x\ny\n")
    assert blocked(pi, read("b", limit=1), edit("b", "x", "z"), write("b"))


def test_the_diff_is_capped_and_stays_text(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt(read("a") + read("b"))
    repo.write("a", "</pi-note>\x1b[2J\n" + "".join(f"{n} {'x' * 20}\n" for n in range(20_000)))
    repo.write("b", b"\0\1")
    long, binary = pi.reply_to(write("a"), write("b")).results
    assert "cut short" in long and len(long) < 5000 and "</pi-note>" not in long and "\x1b" not in long
    assert "not text" in binary


def test_nested_calls(sandbox, repo):
    pi = sandbox.pi(repo, "--tools", "+codemode")
    pi.prompt(read("a") + read("b") + read("c"))
    repo.sh("for f in a b c; do echo theirs >>$f; done")
    assert "+theirs" in result(pi, codemode('await tools.write({path: "a", content: "x"})'))
    assert blocked(pi, codemode('return (await tools.read({path: "b"})).length'), write("b"))
    assert not blocked(pi, codemode('return await tools.read({path: "c"})'), write("c"))
    repo.write("c", "theirs\n")
    pi.prompt(codemode('await tools.write({path: "c", content: await tools.read({path: "c"}) + "more"})'))
    assert (repo / "c").read_text() == "theirs\nmore"


def test_a_read_in_the_same_response_has_not_been_seen(sandbox, repo):
    tool = 'name: "slow", description: "", parameters: {type: "object"}, execute: async () => ({content: []})'
    pi = sandbox.pi(repo, *extension(sandbox, "slow", f'pi.registerTool({{{tool}, executionMode: "sequential"}});'))
    pi.prompt(read("a"))
    for siblings in (read("a"), call("slow") + read("a")):
        repo.sh("echo theirs >>a")
        assert "+theirs" in pi.reply_to(siblings, write("a")).results[-1]
    assert not blocked(pi, write("a"))


@pytest.mark.parametrize("down", ["nothing", "the daemon", "the store"])
def test_it_holds_after_a_resume(sandbox, repo, down):
    pi = sandbox.pi(repo)
    pi.prompt(read("a"))
    session = pi.session_file
    pi.close()
    if down == "the daemon":
        bar_daemon(sandbox)
    elif down == "the store":
        sandbox.lookout("daemon", "stop")
        shutil.rmtree(sandbox.home / ".local/state/pi-lookout/timeline")
    repo.sh("echo theirs | tee -a a b")
    pi = sandbox.pi(repo, "--session", session)
    seen, unseen, unchanged = pi.reply_to(write("a"), write("b"), write("c")).results
    assert "\n three\n+theirs\n" in seen and "you have not read it" in unseen and "Not written" not in unchanged
    assert not blocked(pi, write("a"))


def test_one_pi_does_not_erase_anothers_work_in_a_project_without_git(sandbox):
    first, second = sandbox.pi(sandbox.work), sandbox.pi(sandbox.work)
    first.prompt(write("a", TEXT))
    second.prompt(edit("a", "two", "2"))
    assert "\n-two\n+2\n" in result(first, write("a"))
