import json
import mmap
import os
import signal

import pytest

from support.daemon import Connection


@pytest.fixture
def doctor(sandbox, repo):
    sandbox.setup()

    def run():
        result = sandbox.lookout("doctor", cwd=repo, check=False)
        failed = [line[5:].partition(":")[0] for line in result.stdout.splitlines() if line.startswith("FAIL")]
        assert result.returncode == bool(failed), result.stdout + result.stderr
        return failed, result.stdout

    return run


def remedy(output):
    return next(line for line in output.splitlines() if "To mend: " in line).partition("To mend: ")[2]


def test_a_healthy_set_up_passes_every_check(sandbox, repo, doctor):
    sandbox.lookout("hooks", "install", repo)
    failed, output = doctor()
    assert failed == []
    assert "Pi: 1.11" in output and "1 of 1 repositories" in output and "installed in 1 working tree" in output


def test_the_printed_command_mends_a_missing_extension(sandbox, repo, doctor):
    (sandbox.agent_dir / "extensions/pi-lookout.js").unlink()
    failed, output = doctor()
    assert failed == ["extension"]
    repo.sh(remedy(output))
    assert doctor()[0] == []


def test_the_printed_command_removes_a_replaced_extension(sandbox, repo, doctor):
    package = sandbox.work / "pi-plate"
    package.mkdir()
    (package / "index.ts").write_text("export default () => {};")
    sandbox.run("pi", "install", package)
    failed, output = doctor()
    assert failed == ["other extensions"]
    repo.sh(remedy(output))
    assert doctor()[0] == []


def test_the_printed_command_replaces_a_frozen_daemon(sandbox, repo, doctor):
    sandbox.lookout("daemon", "start")
    os.kill(sandbox.daemon_pid(), signal.SIGSTOP)
    failed, output = doctor()
    assert failed == ["daemon"]
    repo.sh(remedy(output))
    assert doctor()[0] == []


def test_a_cache_that_differs_from_git_is_found_and_mended(sandbox, repo, doctor):
    with open(repo / "README.md", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        Connection(sandbox, repo).watched().close()
        mapped[0] = ord("J")  # Sends no event.
        failed, output = doctor()
        assert failed == ["cached state"]
        repo.sh(remedy(output))
        assert doctor()[0] == []


def test_the_watch_limit_is_named_with_its_remedy(sandbox, doctor):
    sandbox.settings("[daemon]\nmax_watches = 2\n")
    failed, output = doctor()
    assert failed == ["watching"]
    assert "watch limit" in output and "max_watches" in remedy(output)


def test_each_broken_file_is_named(sandbox, repo, doctor):
    repo.write(".pi/reminders.json", "[{")
    repo.write(".pi/pi-materia.json", json.dumps({"pipeline": {"entry": "nowhere"}}))
    sandbox.settings("[features]\nclok = false\n")
    failed, output = doctor()
    assert failed == ["settings", "reminder rules", "materia loadout"]
    assert "clok" in output and "reminders.json:1:" in output and "nowhere" in output


def test_an_old_pi_and_a_corrupt_repository(sandbox, repo, doctor):
    (sandbox.bin / "pi").unlink()
    (sandbox.bin / "pi").write_text("#!/bin/sh\necho 0.70.2\n")
    (sandbox.bin / "pi").chmod(0o755)
    repo.write(".git/index", "not an index" * 10)
    failed, output = doctor()
    assert {"Pi", "cached state"} <= set(failed)
    assert "1.11 or newer" in output and "index" in output


def test_a_quiet_pattern_that_the_daemon_refuses_is_a_problem(sandbox, doctor):
    sandbox.settings('quiet = ["!"]\n')
    failed, output = doctor()
    assert failed == ["settings"]
    assert "quiet: " in output


def test_outside_a_repository_no_hooks_are_offered(sandbox):
    sandbox.setup()
    output = sandbox.lookout("doctor").stdout
    assert "git hooks: no repository here" in output and "cached state: no repository here" in output


def test_a_folder_that_is_too_large_to_follow_is_named(sandbox):
    sandbox.setup()
    sandbox.run("sh", "-c", "seq 5001 | xargs touch")
    result = sandbox.lookout("doctor", check=False)
    assert result.returncode == 1 and "is not followed" in result.stdout and "git init" in remedy(result.stdout)


def test_the_timelines_size_and_its_damage(sandbox, repo):
    assert "ok   timeline: 0." in sandbox.lookout("doctor", repo, check=False).stdout
    sandbox.lookout("daemon", "stop")
    (sandbox.runtime / "pi-lookout/daemon.sock").mkdir()
    (sandbox.home / ".local/state/pi-lookout/timeline/store.sqlite").write_text("garbage" * 1000)
    assert "FAIL timeline" in sandbox.lookout("doctor", repo, check=False).stdout
