import random
import subprocess

import pytest

from pi_lookout.state.timeline.merge import Conflict, merge_text


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        (b"a\nb\n", b"A\nb\n", b"a\nB\n", b"A\nB\n"),
        (b"a\nx\n", b"a\nx\ny\n", b"a\n", b"a\ny\n"),
        (b"a\nb\nc\n", b"A\nb\nC\n", b"A\nb\nc\n", b"A\nb\nC\n"),
        (b"a\r\nb\rc\r\n", b"A\r\nb\rc\r\n", b"a\r\nb\rC", b"A\r\nb\rC"),
        (b"a\n", b"a\nx\n", b"a\ny\n", None),
        (b"a\nb\nc\n", b"a\nx\nb\nc\n", b"c\n", None),
        (b"a\nb\n", b"a\nx\nB\n", b"a\nx\nb\n", None),
        (b"a\nx\n", b"a\nx\ny\n", b"a", None),
        (b"\0\na\nb\nc\n", b"\0\nA\nb\nc\n", b"\0\na\nb\nC\n", None),
    ],
)
def test_edits_merge_unless_they_overlap_or_their_order_is_in_doubt(base, ours, theirs, expected):
    for sides in ((ours, theirs), (theirs, ours)):
        if expected is None:
            with pytest.raises(Conflict):
                merge_text(base, *sides)
        else:
            assert merge_text(base, *sides) == expected


def test_where_git_merges_we_give_the_same(tmp_path):
    rng, agreed = random.Random(0), 0

    def edited(lines):
        lines = list(lines)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(lines) + 1)
            lines[at : at + rng.randrange(3)] = [b"%f\n" % rng.random() for _ in range(rng.randrange(3))]
        return b"".join(lines)

    for _ in range(100):
        lines = [b"line %d\n" % number for number in range(15)]
        texts = {"ours": edited(lines), "base": b"".join(lines), "theirs": edited(lines)}
        for name, text in texts.items():
            (tmp_path / name).write_bytes(text)
        git = subprocess.run(["git", "merge-file", "-p", *texts], cwd=tmp_path, capture_output=True)
        if git.returncode == 0:
            assert merge_text(texts["base"], texts["ours"], texts["theirs"]) == git.stdout
            agreed += 1
    assert agreed > 30
