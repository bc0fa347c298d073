"""What a tree knows of single files, for the record of changes."""

import stat

import pytest

from support.daemon import git_summary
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
        seen.until(lambda: seen.tree.is_settled)
        tree, woken = seen.tree, []
        assert set(tree.ignored.files) == {".env", "config/local.json"}
        assert tree.ignored.files[".env"].fingerprint.content is None
        version, position = tree.version, tree.ignored.position
        seen.workspace.on_refreshed = lambda: woken.append(True)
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
        seen.pool.on_quiet = lambda tree: moments.append((tree.schedule.running, set(tree.dirty.files)))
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


def test_a_broken_exclude_pattern_is_a_problem(in_sandbox, repo):
    in_sandbox.settings('[timeline]\nexclude = ["secrets/"]\n')
    with bench(in_sandbox, repo, watched=False) as seen:
        seen.sync()
        assert seen.workspace.problems == []
        in_sandbox.settings('[timeline]\nexclude = ["!"]\n')
        seen.sync()
        assert "timeline.exclude" in seen.workspace.problems[0]


def all_dirty(seen):
    return {f"{tree.root}/{path}" for tree in seen.sync() for path in tree.dirty.files}


@either_way
def test_edits_that_git_does_not_count_are_dirty_in_some_tree(in_sandbox, watched):
    repo = in_sandbox.repo(files=dict.fromkeys(["assumed", "skipped", "later"], "one\n"))
    in_sandbox.repo("lib")
    repo.sh("git submodule -q add ../lib sub && git commit -qm sub && git clone -q ../lib nested")
    repo.sh("git update-index --assume-unchanged assumed && git update-index --skip-worktree skipped")
    with bench(in_sandbox, repo, watched) as seen:
        assert all_dirty(seen) == all_dirty(seen) == set()
        repo.sh("git update-index --assume-unchanged later && git clone -q ../lib sub/inner")
        assert all_dirty(seen) == set()
        edited = ["assumed", "skipped", "later", "sub/README.md", "nested/README.md", "sub/inner/README.md"]
        for name in edited:
            repo.write(name, "two\n")
        assert all_dirty(seen) == {str(repo / name) for name in edited}
        assert seen.tree.dirty.files["assumed"].head_blob == repo.git("rev-parse", "HEAD:assumed")
        assert seen.tree.snapshot.summary.uncommitted == git_summary(repo)["uncommitted"] == 2
        repo.sh("echo one >assumed; rm -rf nested sub/inner")
        assert all_dirty(seen) == {str(repo / name) for name in ("skipped", "later", "sub/README.md")}


def test_a_repository_that_is_unpacked_in_the_project_runs_no_command_of_its_own(in_sandbox, repo):
    for name in ("repo/outer", "repo/host", "repo/host/sub"):
        in_sandbox.repo(name, {"f": "one\n", ".gitattributes": "f filter=x\n"})
    repo.sh("git -C host add sub 2>/dev/null && git -C host commit -qm sub")
    for name in ("outer", "host/sub"):
        repo.sh(f"cd {name}; git config filter.x.clean 'touch {in_sandbox.root}/ran; cat'; touch -d 2020-01-01 f")
    with bench(in_sandbox, repo) as seen:
        seen.sync()
        assert [tree.root for tree in seen.sync()] == [str(repo), str(repo / "host")]
    assert not (in_sandbox.root / "ran").exists()


@pytest.mark.parametrize("burst", ["mkdir x; cd x; seq 11000 | xargs touch", "seq 11000 | xargs touch"])
def test_a_plain_folder_that_was_too_large_is_followed_again(in_sandbox, burst):
    folder = Repo(in_sandbox, in_sandbox.work)
    folder.write("kept")
    with bench(in_sandbox, folder) as seen:
        seen.sync()
        folder.sh(burst)
        assert seen.sync() == seen.sync() == []
        assert "5000 entries" in seen.workspace.detail()["unfollowed"][str(folder)]
        folder.sh("find . -name '[0-9]*' -delete")
        assert set(seen.dirty()) == {"kept"} and seen.workspace.detail()["unfollowed"] == {}
        folder.write("new")
        assert set(seen.dirty()) == {"kept", "new"} and seen.tree.watching.is_on


@either_way
@pytest.mark.parametrize("untracked", ["normal", "all"])
def test_a_folder_with_the_name_of_an_index_entry_has_its_files_listed(in_sandbox, watched, untracked):
    repo = in_sandbox.repo(files={"file": "1", "assumed": "2", "nested": "3", ".gitignore": "*.log\n"})
    repo.sh("ln -s file link; git add link; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub")
    repo.sh("mkdir sub; git commit -qm 2; touch added; git add added; git update-index --assume-unchanged assumed")
    repo.git("config", "status.showUntrackedFiles", untracked)
    names = ["file", "assumed", "link", "added", "sub"]

    def inner_files():
        found = {path.removeprefix(f"{repo}/") for path in all_dirty(seen)}
        assert seen.tree.snapshot.summary.uncommitted == git_summary(repo)["uncommitted"]
        return {path for path in found if "/" in path}

    with bench(in_sandbox, repo, watched) as seen:
        seen.sync(), seen.sync()
        repo.sh(f"for n in {' '.join(names)}; do rm -r $n; mkdir $n; echo x >$n/inside; touch $n/x.log; done")
        assert inner_files() == {f"{name}/inside" for name in names}
        repo.sh("rm */inside; touch file/later sub/later; rm nested; git init -q nested; touch nested/own")
        assert inner_files() == {"file/later", "sub/later", "nested/own"}
        repo.sh("git rm -q --cached file sub")
        assert inner_files() == {"file/later", "sub/later", "nested/own"}
        repo.sh("git reset -q")
        assert inner_files() == {"file/later", "sub/later", "nested/own"}
