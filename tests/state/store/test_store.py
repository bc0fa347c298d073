"""Contents come back whole, and what is worth most is the last to go."""

import os
import random

import pytest

from pi_lookout.state.store.contents import is_kept, keep_content, read_content
from pi_lookout.state.store.database import Store, size_on_disk
from pi_lookout.state.store.records import FileChange, Step, Version, content_id
from pi_lookout.state.store.steps import add_step, make_room_for, steps_after


@pytest.fixture
def store(in_sandbox):
    store = Store(3_000_000)
    yield store
    store.close()


def keep(store, data, path, earlier=""):
    assert keep_content(store, content_id(data), data, path, earlier)
    store.commit()
    return content_id(data)


def test_small_edits_of_a_large_file_cost_little(store):
    chance, content = random.Random(0), ""
    data, versions = bytearray(chance.randbytes(50_000).hex().encode()), {}
    for _ in range(200):
        data[chance.randrange(len(data))] = 32
        content = keep(store, bytes(data), "/r/a.py", content)
        versions[content] = bytes(data)
    assert store.used < 500_000 and all(read_content(store, id) == data for id, data in versions.items())


def test_rescued_work_outlasts_the_rest_of_its_own_folder(store):
    rescued = keep(store, os.urandom(100_000), "/r/src/a")
    add_step(store, Step("/r", 0, "loss", "concurrent"), [FileChange("/r/src/a", Version(rescued), Version())])
    first = keep(store, os.urandom(100_000), "/r/src/a")
    for _ in range(60):
        keep(store, os.urandom(100_000), "/r/src/a")
        assert size_on_disk() <= 3_000_000
    assert is_kept(store, rescued) and not is_kept(store, first)


def test_a_logs_steps_push_out_only_their_own(store):
    def step(path):
        make_room_for(store, 1)
        add_step(store, Step("/r", 0, "change", "outside"), [FileChange(path, Version("1" * 40), Version("2" * 40))])
        store.commit()

    step("/r/src/a.py")
    for _ in range(8000):
        step("/r/run.log")
    steps = steps_after(store, "/r", 0)
    assert steps[0].id == 1 and len(steps) < 8000 and size_on_disk() <= 3_000_000


def test_output_that_is_strewn_among_the_sources_pushes_none_out(store):
    source = keep(store, b"my draft\n", "/r/essay.md")
    for number in range(60):
        keep(store, os.urandom(100_000), f"/r/part{number}/out.bin")
    assert is_kept(store, source)
