"""What the model hears of files that changed behind its back."""

import pytest

from support.model import bash, edit, meanwhile, read, write
from support.sessions import bar_daemon, starting

OUTSIDE = "Changed while none of your tools ran: "


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files={"a": "1\n2\n3\n", "b": "b\n", "z": "z\n", ".gitignore": "*.env\n"})


def changed(notes):
    return starting(notes, "Changed")


def test_files_are_named_once_with_those_read_first(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt(read("z"), write("own"), edit("b", "b", "c"), bash("echo >made"))
    assert changed(pi.model.requests[-1].notes) == []
    repo.sh("echo 4 >>a; echo y >z; rm own; touch b")
    assert changed(pi.next_notes()) == [OUTSIDE + "own (deleted), z (line 1), a"]
    for turn in range(3):
        repo.write("z", f"{turn}")
        assert pi.next_notes() == []
    pi.prompt(read("z"))
    _, request = pi.prompt(meanwhile(lambda: repo.write("z"), bash("true")))
    assert changed(request.new_notes) == [OUTSIDE + "z (line 1)"]

    repo.sh("git add -A; git commit -qm All; git reset -q HEAD~")
    assert changed(pi.next_notes()) == []
    repo.sh("for n in $(seq 100); do echo >new$n; done")
    (note,) = changed(pi.next_notes())
    assert note.endswith("(added) and 85 more") and len(note) < 350


def test_a_change_during_a_command_is_named_if_the_file_was_read(sandbox, repo):
    pi = sandbox.pi(repo)
    _, _, request = pi.prompt(read("a"), bash("echo >a; echo >b"))
    assert changed(request.new_notes) == ["Changed during your last command, after you read them: a (line 1)"]


def test_a_background_jobs_change_is_reported_with_no_author(sandbox, repo):
    repo.sh("mkfifo ../go ../done")
    job = bash("(cat ../go; echo >b; echo >../done) >/dev/null 2>&1 &")
    requests = sandbox.pi(repo).prompt(job, meanwhile(lambda: repo.sh("echo >../go; cat ../done"), read("a")))
    assert changed(requests[-1].new_notes) == [OUTSIDE + "b"]


def test_only_a_whole_read_makes_the_note_needless(sandbox, repo):
    pi = sandbox.pi(repo)
    for step, told in [
        (read("a"), []),
        (read("a", limit=1), [OUTSIDE + "a (line 5)"]),
        (edit("a", "1", "x"), [OUTSIDE + "a (line 6)"]),
    ]:
        pi.prompt(read("a"))
        _, request = pi.prompt(meanwhile(lambda: repo.sh("echo more >>a"), step))
        assert changed(request.new_notes) == told, step


def test_ignored_and_distant_files_are_followed_once_read(sandbox, repo):
    repo.sh("echo >read.env; echo >other.env; echo >../far")
    pi = sandbox.pi(repo)
    pi.prompt(read("read.env") + read("../far"))
    repo.sh("echo 1 >read.env; echo 1 >other.env; echo 1 >../far")
    assert pi.next_notes() == [OUTSIDE + "read.env (line 1), ../far (line 1)"]


def test_quiet_patterns(sandbox, repo):
    sandbox.settings(f'quiet = ["*.log", "!keep.log"]\n[projects."{repo}"]\nquiet = ["/out/"]\n')
    pi = sandbox.pi(repo)
    pi.prompt()
    for name in ("deep/run.log", "keep.log", "out/a", "src/out/a"):
        repo.write(name)
    assert changed(pi.next_notes()) == [OUTSIDE + "keep.log (added), src/out/a (added)"]
    assert changed(pi.reply_to(write("deep/run.log")).new_notes) == []
    assert (repo / "deep/run.log").read_text() == "text\n"


@pytest.mark.parametrize("daemon_down", [False, True])
def test_a_resume_says_what_changed_meanwhile(sandbox, repo, daemon_down):
    pi = sandbox.pi(repo)
    pi.prompt(write("own"))
    session = pi.session_file
    pi.close()
    bar_daemon(sandbox) if daemon_down else sandbox.lookout("daemon", "stop")
    repo.sh("echo >a; git commit -qam Theirs; echo >b")
    assert sandbox.pi(repo, "--session", session).next_notes()[1:] == [
        'HEAD moved:\n1 new commit: "Theirs"',
        "Changed since this conversation was last active: a, b",
        "Uncommitted changes that are not yours are in: b",
    ]


def test_projects_without_git_checkouts_and_submodules(sandbox, repo):
    repo.git("submodule", "add", "-q", sandbox.repo("library"), "vendor")
    repo.commit()
    pi = sandbox.pi(sandbox.work)
    pi.prompt()
    pi.prompt()
    repo.sh("echo >../top; echo >a; echo >vendor/README.md")
    assert changed(pi.next_notes()) == [OUTSIDE + "repo/a, repo/vendor/README.md, top (added)"]
