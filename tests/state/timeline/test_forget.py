"""`timeline forget`, `uninstall`, and a store that cannot be used."""

import contextlib
import random
import sqlite3
from pathlib import Path

from pi_lookout.state.store.database import Store, store_file
from pi_lookout.state.store.expiry import expire


def stored_bytes():
    return b"".join(file.read_bytes() for file in Path(store_file()).parent.iterdir())


def noise(seed, size):
    """It does not compress, so it stands in the store as it is."""
    return random.Random(seed).randbytes(size)


def test_forget_erases_a_paths_contents_and_commands_while_the_daemon_runs(agent, lookout, repo, text):
    secret, other = noise(1, 40_000), noise(2, 2000)
    repo.write("keys/secret", secret)
    repo.write("other", other)
    agent.prompt("The password is hunter2").sh("echo hunter2 >> keys/secret")
    agent.sh("rm -r keys other")
    assert secret[500:540] in stored_bytes() and b"hunter2" in stored_bytes()

    assert "Erased 2 versions of keys" in (said := lookout("timeline", "forget", "keys")) and "timeline.exclude" in said
    assert secret[500:540] not in stored_bytes() and b"hunter2" not in stored_bytes()
    assert "not kept" in lookout("restore", "keys/secret", status=1) and text("keys/secret") is None
    assert "keeps no version" in lookout("timeline", "forget", "keys", status=1)
    lookout("restore", "other")
    assert (repo / "other").read_bytes() == other

    aside = Path(f"{store_file()}.damaged-1")
    aside.write_bytes(other)
    lookout("timeline", "forget", "--all")
    assert other[500:540] not in stored_bytes() and not aside.exists()
    agent.prompt().sh("rm other")
    lookout("undo")
    assert (repo / "other").read_bytes() == other


def test_a_difference_from_a_forgotten_content_is_kept_whole(agent, lookout, repo):
    shared = noise(3, 40_000)
    repo.write("one", shared)
    repo.write("two", shared)
    agent.sh("echo more >> two")
    agent.sh("rm two")
    lookout("timeline", "forget", "one")
    lookout("restore", "two")
    assert (repo / "two").read_bytes() == shared + b"more\n"


def test_the_marks_of_an_undo_expire_with_their_steps(agent, lookout):
    agent.write("b.txt", "agent\n")
    lookout("undo")
    with contextlib.closing(Store(10**9)) as store:
        assert store.number("SELECT count(*) FROM undone") == 1
        expire(store, 0, [])
        assert store.number("SELECT count(*) FROM undone") == 0


def test_a_damaged_or_newer_store_is_a_clear_error(lookout):
    with contextlib.closing(sqlite3.connect(store_file())) as sql:
        sql.execute("PRAGMA user_version = 99")
    for command in (["undo"], ["timeline", "forget", "--all"]):
        assert "newer pi-lookout" in lookout(*command, status=1)
    Path(store_file()).write_bytes(noise(4, 9000))
    for command in (["timeline"], ["restore"], ["redo"], ["timeline", "forget", "a.txt"]):
        assert "is damaged" in lookout(*command, status=1)
    lookout("timeline", "forget", "--all")
    assert stored_bytes() == b"" and "No steps" in lookout("timeline")


def test_uninstall_keeps_the_store_unless_told_otherwise(agent, lookout, repo, sandbox, text):
    repo.write("mine.txt", "my work\n")
    agent.sh("rm mine.txt")
    state = Path(store_file()).parents[1]
    assert "with 1 version of 1 file" in sandbox.lookout("uninstall").stdout
    assert [folder.name for folder in state.iterdir()] == ["timeline"]
    lookout("restore")
    assert text("mine.txt") == "my work\n"
    assert "Deleted the timeline" in sandbox.lookout("uninstall", "--purge").stdout and not state.exists()
