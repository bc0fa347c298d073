"""`pi-lookout talk` with a real maintainer Pi, and without `pi-lookout setup`."""

import json
import os
import signal
import subprocess
import threading

import pytest

from support.model import bash, call, edit, fail, say, write

MARKER = "docs/.file_talk/api.md"
RULES = "Write in {British} English.\n"
THREADS = "docs/.file_talk/.threads/api.md"
EDIT = call("edit", path="docs/api.md", edits=[{"oldText": "one", "newText": "uno"}])


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files={"docs/api.md": "one\ntwo\n", MARKER: RULES, "other.txt": "x"})


@pytest.fixture
def model(sandbox):
    return sandbox.model


def command(*options, path="docs/api.md", request="Translate it.", reason="For Spain."):
    return ["pi-lookout", "talk", path, "--request", request, "--reason", reason, *options]


def talk(repo, *script, options=(), check=True, **message):
    repo.sandbox.model.script[:] = script
    return repo.sandbox.run(*command(*options, **message), cwd=repo, check=check)


def start(repo, **message):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command(**message), cwd=repo, env=repo.sandbox.env, text=True, **pipes)


def thread_of(result):
    return result.stdout.splitlines()[0]


class Hold:
    """A step at which the model says nothing until it is released."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __call__(self, _):
        self.reached.set()
        self.released.wait(60)
        return say()


def test_a_change_is_answered_with_a_diff_and_recorded(repo, model):
    result = talk(repo, EDIT, say("Translated."), request="Translate it.\n# Not a heading", options=["--model", "two"])
    thread = thread_of(result)
    assert result.stdout == f"{thread}\n\nTranslated.\n\napi.md changed:\n@@ -1,2 +1,2 @@\n-one\n+uno\n two\n"
    first = model.requests[0]
    assert "Write in {British} English." in first.system
    assert "Reason: For Spain." in first.user_text
    assert (first.body["model"], first.tools) == ("two", ["read", "edit", "write", "grep", "find", "ls"])
    marker = (repo / MARKER).read_text()
    assert marker.startswith("Write in {British} English.\n\n### 2")
    assert marker.endswith(f"- Request: Translate it.\n  > # Not a heading\n- Reason: For Spain.\n- Thread: {thread}\n")
    assert (repo / THREADS / f"{thread}.jsonl").stat().st_size
    repo.git("add", "-A")
    assert repo.git("diff", "--cached", "--name-only").split() == [MARKER, "docs/api.md"]


def test_no_entry_is_added_to_the_maintainers_own_or_for_a_question(repo):
    second_edit = call("edit", path="docs/api.md", edits=[{"oldText": "two", "newText": "dos"}])
    talk(repo, EDIT + second_edit + call("write", path=MARKER, content=f"{RULES}My own entry.\n"))
    assert (repo / "docs/api.md").read_text() == "uno\ndos\n"
    assert talk(repo, say("It is Spanish.")).stdout.endswith("It is Spanish.\n\napi.md is unchanged.\n")
    assert (repo / MARKER).read_text() == f"{RULES}My own entry.\n"


def test_a_maintainer_can_add_to_its_marker_but_not_drop_its_text(repo, model):
    repo.write(MARKER, f"\ufeff{RULES}\nNever rhyme.".replace("\n", "\r\n"))
    drops = write(MARKER, "Only my entry.\n") + write(MARKER, RULES) + edit(MARKER, "Never rhyme.", "Rhyme.")
    adds = [write(MARKER, f"{RULES}Never rhyme.\nFirst.\n"), edit(MARKER, "First.", "First.\nSecond \x1b[2J")]
    reply = talk(repo, drops, *adds).stdout
    assert ["would drop text" in result for result in model.requests[1].results] == [True] * 3
    assert (repo / MARKER).read_text() == f"{RULES}Never rhyme.\nFirst.\nSecond \x1b[2J\n"
    assert "added to its marker:\n> First.\n> Second \\x1b[2J\n\napi.md is unchanged" in reply


def test_an_ignored_file_is_neither_copied_nor_shown(repo, model):
    repo.write(".file_talk/.env", "Rules.")
    repo.write(".env", "KEY=hunter2\nPORT=1\n")
    talk(repo, path=".env")
    repo.write(".gitignore", "/.env\n")
    repo.write(".env", "KEY=hunter2 again\nPORT=1\n")
    reply = talk(repo, edit(".env", "PORT=1", "PORT=2"), path=".env").stdout
    assert ".env changed:\n[This file may hold secrets, so its content is not shown. It differs at line 2.]" in reply
    assert "hunter2" not in reply + json.dumps([request.body for request in model.requests])
    copies = [file for file in (repo / ".file_talk").rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]
    assert [file.suffix for file in copies] in ([], [".jsonl"])  # Pi records an edit's diff in its own session file.


@pytest.mark.parametrize(
    ("trouble", "name", "is_shown"),
    [
        ("rm -rf .git; echo /token >.gitignore", "token", False),
        ("rm -rf .git", ".env", False),
        ("echo x >.git/index", "token", False),
        ("rm -rf .git", "token", True),
    ],
)
def test_what_may_be_secret_where_git_has_no_repository_to_ask(repo, model, trouble, name, is_shown):
    repo.sh(f"{trouble}; mkdir .file_talk; echo Rules. >.file_talk/{name}")
    for text in ("PORT=1\n", "KEY=hunter2\n"):
        repo.write(name, text)
        talk(repo, path=name)
    is_copied = any(b"hunter2" in file.read_bytes() for file in (repo / ".file_talk").rglob("*") if file.is_file())
    assert is_copied == ("hunter2" in json.dumps([request.body for request in model.requests])) == is_shown


def test_a_marker_saved_on_windows_reads_the_same_and_keeps_its_line_ends(repo, model):
    repo.write(MARKER, "\ufeffÉcris.\r\n日本語も。")
    talk(repo, EDIT)
    assert "<marker>\nÉcris.\n日本語も。\n</marker>" in model.requests[0].system
    marker = (repo / MARKER).read_bytes()
    assert marker.startswith("\ufeffÉcris.\r\n日本語も。\r\n\r\n###".encode())
    assert marker.count(b"\n") == marker.count(b"\r\n")


def test_the_maintainer_is_confined(sandbox, repo, model):
    (repo / "alias").symlink_to("other.txt")
    paths = ["other.txt", "alias", "new.txt", "~/new.txt", "docs/.file_talk/new", f"{THREADS}/x.jsonl"]
    attempts = [call("write", path=path, content="no") for path in paths]
    attempts += [bash("touch new.txt"), call("file_talk", path="docs/api.md", request="x", reason="y")]
    talk(repo, sum(attempts[1:], attempts[0]))
    results = model.requests[1].results
    assert ["You may change only" in result for result in results] == [True] * 6 + [False] * 2
    assert all("not found" in result for result in results[6:])
    assert repo.git("status", "--porcelain") == "?? alias"
    assert not (sandbox.home / "new.txt").exists()


def test_a_thread_continues_after_the_repository_moves_and_sees_the_current_marker(sandbox, repo, model):
    thread = thread_of(talk(repo, say("A heron."), request="Pick a bird."))
    repo.path = repo.path.rename(sandbox.work / "moved")
    repo.write(MARKER, "Write in Spanish.\n")
    assert thread_of(talk(repo, EDIT, options=["--thread", thread])) == thread
    assert "A heron." in json.dumps(model.requests[-1].messages)
    assert "Write in Spanish." in model.requests[-1].system
    assert (repo / "docs/api.md").read_text() == "uno\ntwo\n"


def test_the_maintainer_is_shown_what_changed_since_it_last_saw_the_file(repo, model):
    def shown(*script, **options):
        first = len(model.requests)
        talk(repo, *script, check=False, **options)
        return [line for line in model.requests[first].user_text.splitlines() if line.startswith(("+", "-"))]

    old_thread = thread_of(talk(repo))
    repo.write("docs/api.md", "one\ntwo\nthree\n")
    assert shown(fail()) == ["+three"]
    assert shown(EDIT) == ["+three"]
    assert shown() == []
    assert shown(options=["--thread", old_thread]) == ["-one", "+uno", "+three"]


def test_a_persons_edit_during_a_call_is_neither_lost_nor_credited_to_the_maintainer(repo, model):
    def overwrite(_):
        repo.write("docs/api.md", "one\ntwo\nmine\n")
        return call("write", path="docs/api.md", content="uno\ndos\n")

    assert "api.md changed during the call by someone else:" in talk(repo, overwrite).stdout
    assert "Read it again" in model.requests[1].results[0]
    assert repo.git("status", "--porcelain") == "M docs/api.md"
    talk(repo, call("read", path="docs/api.md"), EDIT)
    assert "+mine" in model.requests[2].user_text
    assert (repo / "docs/api.md").read_text() == "uno\ntwo\nmine\n"


def test_a_file_that_is_gone_can_be_written_again_and_its_diff_is_capped(repo):
    (repo / "docs/api.md").unlink()
    content = "\x1b[2J" + "x" * 5000 + "\n" + "line\n" * 999
    reply = talk(repo, call("write", path="docs/api.md", content=content)).stdout
    assert "api.md was created:\n@@ -0,0 +1,1000 @@\n+\\x1b[2Jxxx" in reply
    assert reply.endswith("+line\n[cut short: and 801 more lines]\n")
    assert len(reply) < 2500


def test_calls_on_one_file_queue_and_calls_on_another_do_not(repo, model):
    repo.write(".file_talk/other.txt", "Rules.")
    hold = Hold()
    model.script = [EDIT, hold]
    with start(repo) as first:
        assert hold.reached.wait(60)
        with start(repo, request="Second.") as second:
            assert "waiting for another call" in second.stderr.readline()
            assert "other.txt is unchanged" in talk(repo, path="other.txt").stdout
            assert len(model.requests) == 3
            hold.released.set()
            assert (first.wait(), second.wait()) == (0, 0)
    assert "Request: Translate it." in model.requests[-1].system
    assert "Request: Second." in model.requests[-1].user_text


@pytest.mark.parametrize("cause", ["provider", "SIGINT", "SIGTERM"])
def test_a_failure_reports_what_had_changed_and_leaves_the_thread_usable(repo, model, cause):
    hold = Hold()
    model.script = [EDIT, fail("no credit left") if cause == "provider" else hold]
    with start(repo) as process:
        if cause != "provider":
            assert hold.reached.wait(60)
            process.send_signal(getattr(signal, cause))
        reply = process.communicate()[0]
    hold.released.set()
    assert process.returncode == 1
    assert "The call failed." in reply
    assert ("no credit left" if cause == "provider" else "cancelled") in reply
    assert "+uno" in reply
    assert "- Unfinished: " in (repo / MARKER).read_text()
    assert "Back." in talk(repo, say("Back."), options=["--thread", reply.splitlines()[0]]).stdout
    assert "Translate it." in json.dumps(model.requests[-1].messages[:-1])


def test_a_thread_survives_a_timeout_before_pi_started_and_a_torn_transcript(repo):
    result = talk(repo, options=["--timeout", "0.001"], check=False)
    assert (result.returncode, "had not finished after 0.001 s" in result.stdout) == (1, True)
    options = ["--thread", thread_of(result)]
    talk(repo, options=options)
    with open(repo / THREADS / f"{thread_of(result)}.jsonl", "a") as transcript:
        transcript.write('{"type": "mess')
    assert "Back." in talk(repo, say("Back."), options=options).stdout


def link(name, target):
    def make(repo):
        path = repo / name
        if path.is_dir():
            path.rename(repo.sandbox.work / "outside")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(repo.sandbox.work / target)

    return make


def marker_to_a_secret(repo):
    repo.sh("echo .env >.gitignore; echo KEY=1 >.env")
    link(MARKER, "repo/.env")(repo)


@pytest.mark.parametrize(
    ("prepare", "arguments", "cause"),
    [
        (None, command(path="other.txt"), "is not animate"),
        (None, command(path="docs"), "is not animate"),
        (None, command(path=MARKER), "Name the file, not its marker"),
        (None, command(path=""), "path is empty"),
        (None, command(reason=" \n"), "reason is empty"),
        (None, command(request=""), "request is empty"),
        (None, command("--thread", "nope"), "has no thread nope"),
        (None, command("--thread", "../../x"), "is not a thread id"),
        (None, command("--thread", "/x"), "is not a thread id"),
        (link(MARKER, "private"), command(), "links outside the project"),
        (link(MARKER, "missing"), command(), "links outside the project"),
        (link(MARKER, "repo/.git/config"), command(), "links outside the project"),
        (link(MARKER, "repo/docs/api.md"), command(), "links to an animate file"),
        (marker_to_a_secret, command(), "which may hold secrets"),
        (link("docs/api.md", "private"), command(), "links outside the project"),
        (link("docs/api.md", "repo/docs/api.md"), command(), "loop of links"),
        (link("docs/.file_talk", "outside"), command(), "links outside the project"),
        (link("docs/.file_talk/.threads", "."), command(), "links outside the project"),
        (link(f"{THREADS}/t.jsonl", "private"), command("--thread", "t"), "is a link"),
        (lambda repo: repo.write(MARKER, "Règles".encode("utf-16")), command(), "Save the marker as UTF-8"),
        (lambda repo: os.truncate(repo / "docs/api.md", 1 << 30), command(), "larger than the limit"),
        (lambda repo: repo.sandbox.settings("[features]\nfile_talk = false"), command(), "turned off"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(sandbox, repo, prepare, arguments, cause):
    (sandbox.work / "private").write_text("private")
    if prepare:
        prepare(repo)
    before = {path: path.lstat().st_mtime_ns for path in sandbox.work.rglob("*")}
    result = sandbox.run(*arguments, cwd=repo, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert {path: path.lstat().st_mtime_ns for path in sandbox.work.rglob("*")} == before


def test_home_is_not_a_project(sandbox):
    sandbox.agent_dir.mkdir(parents=True)
    (sandbox.home / "notes/.file_talk").mkdir(parents=True)
    (sandbox.home / "notes/.file_talk/a").symlink_to(sandbox.home / ".gitconfig")
    result = sandbox.run(*command(path="notes/a"), cwd=sandbox.home, check=False)
    assert "links outside the project" in result.stderr


def test_links_within_the_project_and_odd_names_work(repo, model):
    repo.write(".gitignore", "one\n")
    repo.write("rules.md", "Shared rules.\n")
    link(".file_talk/.gitignore", "repo/rules.md")(repo)
    link("-é *", "repo/.gitignore")(repo)
    talk(repo, call("write", path="-é *", content="two\n"), path="./-é *")
    assert "For Spain." in (repo / "rules.md").read_text()
    assert "Shared rules." in model.requests[0].system
    assert ".threads" not in repo.git("status", "--porcelain", "-uall")
