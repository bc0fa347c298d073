"""Our reader of git's index agrees with `git ls-files`, however the index came to be."""

import asyncio
import random

import pytest

from pi_lookout.daemon.trees.git.index import Index
from pi_lookout.daemon.trees.git.index_file import IndexFile
from pi_lookout.daemon.watching.watcher import Unwatchable

# Names that sort differently as bytes and as folders, and ones too long for a length field or a one-byte prefix.
NAMES = [f"{folder}{number}" for folder in ("a-", "a.b/", "a/", "a/b/", "caf\udce9/") for number in range(60)]
NAMES += ["long/" * 40 + "f", "longer/" * 600 + "f"]


def index_of(repo, id_size=20):
    return Index(IndexFile(str(repo / ".git")), id_size)


def staged(repo):
    entries = (entry.split("\t") for entry in repo.git("ls-files", "--stage", "-z").split("\0") if entry)
    return {path: (int(facts.split()[0], 8), facts.split()[1]) for facts, path in entries}


@pytest.mark.parametrize(("version", "algorithm", "id_size"), [(2, "sha1", 20), (4, "sha1", 20), (4, "sha256", 32)])
@pytest.mark.parametrize("split", ["false", "true"])
def test_changes_and_lookups(sandbox, version, algorithm, id_size, split):
    repo, chance = sandbox.repo(files={}, init=[f"--object-format={algorithm}"]), random.Random(version)
    repo.sh(f"git config core.splitIndex {split}; git config splitIndex.maxPercentChange 70")
    repo.git("update-index", f"--index-version={version}")
    repo.git("update-index", "--split-index" if split == "true" else "--no-split-index")
    blobs = [repo.git("hash-object", "-w", "--stdin", input=text) for text in "12"]
    index, before = index_of(repo, id_size), {}
    assert asyncio.run(index.reload()) is None
    for _ in range(25):
        start, modes = chance.randrange(len(NAMES)), chance.choice([["0"], ["100644"], ["0", "100644", "100755"]])
        names = chance.choice([NAMES[start : start + 70], chance.sample(NAMES, 3), NAMES])
        lines = "".join(f"{chance.choice(modes)} {chance.choice(blobs)}\t{name}\0" for name in names)
        repo.git("update-index", "-z", "--index-info", input=lines)
        changes, after = asyncio.run(index.reload()), staged(repo)
        assert set(changes) == {name for name in NAMES if before.get(name) != after.get(name)}
        assert {name: (entry.mode, entry.blob) for name in NAMES if (entry := index.entry(name))} == after
        for folder in ("a", "a/b", "a.b", "a-1", "long", "z"):
            assert index.has_beneath(folder) == any(name.startswith(folder + "/") for name in after)
        assert set(index.names_in("a")) == {name.split("/")[1] for name in after if name.startswith("a/")}
        assert set(index.paths_in("a/b")) == {name for name in after if name.startswith("a/b/")}
        before = after


def test_flagged_entries_are_not_plain(sandbox):
    repo = sandbox.repo(files=dict.fromkeys(["plain", "assumed", "skipped"], ""))
    repo.sh("git update-index --assume-unchanged assumed && git update-index --skip-worktree skipped")
    repo.sh("touch intended && git add -N intended")
    index = index_of(repo)
    asyncio.run(index.reload())
    assert [name for name in staged(repo) if index.entry(name).plain] == ["plain"]


@pytest.mark.parametrize("length", [0, 11, 12, 60, 80])
def test_a_truncated_index_is_refused(repo, length):
    file = repo / ".git/index"
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(Unwatchable, match="cannot be read"):
        asyncio.run(index_of(repo).reload())
