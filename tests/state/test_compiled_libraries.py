"""What we ask of pygit2 and zstandard. `scripts/test-versions floors` runs this with their oldest versions."""

import random

from pi_lookout.state import diffs
from pi_lookout.state.store.contents import compress, keep_content, read_content
from pi_lookout.state.store.database import Store
from pi_lookout.state.store.records import content_id


def test_two_buffers_are_compared():
    assert diffs.hunks(b"a\nb\nc\n", b"a\nB\nc\nd\n") == [(2, 1, 2, 1), (3, 0, 4, 1)]
    assert diffs.diff_lines(b"a\nb\n", b"a\n\xff\n") == ["@@ -1,2 +1,2 @@", " a", "-b", "+\ufffd"]
    assert diffs.diff_lines(b"", b"a\n") == ["@@ -0,0 +1 @@", "+a"]


def test_a_content_comes_back_whole_from_its_difference(in_sandbox):
    store, first = Store(limit=10 << 20), random.Random(1).randbytes(50_000)
    second = first + b"more"
    assert keep_content(store, content_id(first), first, "/a", blob=compress(first))
    assert keep_content(store, content_id(second), second, "/a", earlier=content_id(first))
    assert [read_content(store, content_id(data)) for data in (first, second)] == [first, second]
    assert store.sql.execute("SELECT sum(length(data)) FROM blobs").fetchone()[0] < 51_000
    store.sql.close()
