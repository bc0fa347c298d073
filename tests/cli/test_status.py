import json
import signal
import subprocess


def test_the_table_shows_each_checkout_and_keeps_names_as_text(sandbox):
    api, docs = sandbox.repo("api"), sandbox.repo("[red]docs\x1b[2J")
    api.git("checkout", "-qb", "topic", "--track", "main")
    api.commit()
    api.write("new")
    docs.write(".file_talk/README.md")
    docs.write(".file_talk/gone.txt")
    output = sandbox.lookout("status", env={"COLUMNS": "200"}).stdout
    rows = [line.split() for line in output.splitlines()]
    assert rows[0] == ["Repository", "Branch", "Commit", "Uncommitted", "Upstream"]
    assert rows[2] == ["api", "topic", api.git("rev-parse", "HEAD")[:8], "1", "main,", "1", "ahead"]
    assert "\x1b" not in output and "of 1000 MB, for 14 days" in output
    assert "Animate files: [red]docs\\x1b[2J/README.md" in output
    assert "Markers whose file is gone: [red]docs\\x1b[2J/gone.txt" in output


def test_watch_follows_changes_until_interrupted(sandbox, repo):
    command = ["pi-lookout", "status", repo, "--json", "--watch"]
    with subprocess.Popen(command, env=sandbox.env, stdout=subprocess.PIPE) as process:
        counts = (json.loads(line)["repos"][0]["uncommitted"] for line in process.stdout)
        try:
            assert next(counts) == 0
            repo.write("new")
            assert 1 in counts
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_watch_says_what_is_wrong(sandbox, repo):
    repo.write(".pi/reminders.json", "[{")
    with subprocess.Popen(
        ["pi-lookout", "status", repo, "--watch"], env=sandbox.env, stdout=subprocess.PIPE
    ) as process:
        try:
            assert any(b"reminders.json:1:" in line for line in process.stdout)
        finally:
            process.send_signal(signal.SIGINT)
