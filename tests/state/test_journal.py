"""A conversation's memory outlives the process that kept it."""

import shutil
from pathlib import Path

import pytest

from pi_lookout.state import journal
from pi_lookout.state.journal import Memory


@pytest.fixture
def folder(in_sandbox):
    journal.journals_dir.cache_clear()
    yield Path(journal.journals_dir(), journal.session_name("session"))
    journal.journals_dir.cache_clear()


def saved(memory, **values):
    for key, value in values.items():
        memory.set("table", key, value)
    return memory.save()


def table_at(cursor):
    return Memory.load("session", cursor).tables["table"]


def test_each_cursor_names_the_memory_as_it_was(folder):
    memory = Memory("session")
    first, second = saved(memory, a=1, b="\udcff\n"), saved(memory, a=None, c=[3])
    assert saved(memory, c=[3]) == second
    branch = saved(Memory.load("session", first), d=4)
    assert table_at(first) == {"a": 1, "b": "\udcff\n"}
    assert table_at(second) == {"b": "\udcff\n", "c": [3]}
    assert table_at(branch) == Memory.latest("session").tables["table"] == table_at(first) | {"d": 4}
    assert (folder / "1").stat().st_mode & 0o077 == 0


def test_a_fork_outlives_its_parents_files(folder):
    cursor = Memory.load("fork", saved(Memory("session"), a=1)).save()
    shutil.rmtree(folder)
    assert Memory.load("fork", cursor).tables["table"] == {"a": 1}


@pytest.mark.parametrize("cursor", [None, "", "unsaved:00", "../../x/1:00", "0123456789abcdef/1:00"])
def test_an_unknown_cursor_gives_an_empty_memory(folder, cursor):
    saved(Memory("session"), a=1)
    assert table_at(cursor) == {}


def test_a_record_cut_short_spoils_no_other(folder):
    memory = Memory("session")
    saved(memory, a=1)
    with open(folder / "1", "ab") as file:
        file.write(b'\n["cut","sho')
    assert table_at(saved(memory, b=2)) == {"a": 1, "b": 2}


def test_files_stay_few_and_a_removed_one_is_begun_again(folder):
    memory = Memory("session")
    for turn in range(100):
        cursor = saved(memory, turn=turn, filler=f"{turn}" * 20_000)
    assert table_at(cursor)["turn"] == 99 and len(list(folder.iterdir())) == 2
    shutil.rmtree(folder)
    assert table_at(saved(memory, filler=None)) == {"turn": 99}
