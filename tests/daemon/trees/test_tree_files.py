"""What a tree knows of single files, for the record of changes."""

import stat

import pytest

from support.sandbox import Repo
from support.trees import bench

either_way = pytest.mark.parametrize("watched", [True, False], ids=["watched", "unwatched"])


@either_way
@pytest.mark.parametrize("untracked", ["normal", "all"])
def test_a_dirty_file_has_its_modes_sizes_staged_blob_and_row(in_sandbox, watched, untracked):
    repo = in_sandbox.repo(files={"src/a": "one\n", "b": "two\n", "gone": "x\n"})
    repo.sh(f"git config status.showUntrackedFiles {untracked}; touch -d 2020-01-01 src/a b; git status")
    with bench(in_sandbox, repo, watched) as seen:
        seen.sync(), seen.sync()
        repo.sh("echo staged >src/a; git add src/a; echo later on >src/a; rm gone")
        repo.sh("mkdir -p src/x/y; touch src/x/y/z src/n")
        files = seen.dirty()
        a = files["src/a"]
        assert (a.size, a.head_mode, a.head_size, a.untracked_row) == (9, 0o100644, 4 if watched else -1, "")
        assert (a.staged_blob, a.staged_mode) == (repo.git("rev-parse", ":src/a"), 0o100644)
        assert (files["gone"].mode, files["gone"].staged_blob) == (0, "")
        assert [files[path].untracked_row for path in ("src/x/y/z", "src/n")] == ["src/x/", "src/n"]
        position = seen.tree.dirty.position
        repo.sh("chmod 600 src/n")
        assert stat.S_IMODE(seen.dirty()["src/n"].mode) == 0o600
        assert seen.tree.dirty.changed_since(position) == {"src/n"}
        repo.sh("touch src/x/t; git add src/x/t")
        assert seen.dirty()["src/x/y/z"].untracked_row == "src/x/y/"
        assert [seen.run(seen.tree.is_tracked(path)) for path in ("b", "src", "src/n")] == [True, False, False]


@either_way
@pytest.mark.parametrize("kind", ["repository", "plain folder"])
def test_small_ignored_files_are_followed_unread_and_in_silence(in_sandbox, watched, kind):
    repo = Repo(in_sandbox, in_sandbox.work / "project")
    for name in (".env", "config/app", "config/local.json", "build/kept", "build/out"):
        repo.write(name)
    repo.write(".gitignore", ".env\nlocal.json\nbuild/\n*.log\n")
    repo.write("big.log", "x" * 70_000)
    if kind == "repository":
        repo.sh("git init -q; git add -A; git add -f build/kept; git commit -qm Start")
        repo.sh("mkdir loose; touch loose/.env")
    with bench(in_sandbox, repo, watched) as seen:
        seen.sync(), seen.sync()
        tree, woken = seen.tree, []
        assert set(tree.ignored.files) == {".env", "config/local.json"}
        assert tree.ignored.files[".env"].fingerprint.content is None
        version, position = tree.version, tree.ignored.position
        tree.listeners.add(lambda: woken.append(True))
        repo.sh("echo KEY=1 >>.env; rm config/local.json; touch config/new.log build/more")
        seen.sync()
        assert tree.ignored.changed_since(position) == {".env", "config/local.json", "config/new.log"}
        assert tree.version == version and not (watched and woken)
        repo.sh("for n in $(seq 600); do : >config/$n.log; done; touch z.log")
        seen.sync()
        assert len(tree.ignored.files) == 500 and {".env", "z.log"} < set(tree.ignored.files)
        repo.sh("rm -r config")
        seen.sync()
        assert set(tree.ignored.files) == {".env", "z.log"}


def test_a_quiet_moment_follows_the_first_look_and_each_change(in_sandbox, repo):
    with bench(in_sandbox, repo) as seen:
        moments = []
        seen.pool.on_quiet = lambda tree: moments.append((tree.busy_since, set(tree.dirty.files)))
        seen.sync()
        assert moments == [(None, set())]
        seen.until(lambda: len(moments) > 1 and seen.tree.is_settled)
        repo.write("README.md", "changed")
        seen.until(lambda: moments[-1] == (None, {"README.md"}))


def test_every_dropped_stash_shows(either_git, in_sandbox, repo):
    repo.sh("for n in 1 2 3 4 5 6 7; do echo $n >README.md; git stash -q; done")
    with bench(in_sandbox, repo) as seen:
        seen.sync(), seen.sync()
        for command in ("stash drop stash@{1}", "pack-refs --all", "stash drop stash@{5}", "stash clear"):
            repo.git(*command.split())
            seen.sync()
            assert list(seen.tree.snapshot.stashes) == repo.git("stash", "list", "--format=%H").split()


def test_a_broken_exclude_pattern_keeps_nothing(in_sandbox, repo):
    in_sandbox.settings('[timeline]\nexclude = ["secrets/"]\n')
    with bench(in_sandbox, repo, watched=False) as seen:
        assert [seen.workspace.configuration.is_excluded(path) for path in ("secrets/a", "a")] == [True, False]
        in_sandbox.settings('[timeline]\nexclude = ["!"]\n')
        seen.sync()
        assert seen.workspace.configuration.is_excluded("a") and "timeline.exclude" in seen.workspace.problems[0]
