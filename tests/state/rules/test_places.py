import os

import pytest

from pi_lookout.state.rules.shell import places


def from_project(paths):
    return [os.path.normpath(os.path.join("/w/p", os.path.expanduser(path))) for path in paths.split()]


@pytest.mark.parametrize(
    ("line", "folders"),
    [
        ("ls ../api; echo cd a; git commit -C HEAD; grep -C 3 a", ""),
        ("cd ../api && cd src && make", "../api ../api/src"),
        ("(cd a); cd b | cat; cd c & cd d", "a b c d"),
        ("pushd a; popd; cd b; cd -", "a . b"),
        ("cd; cd ~/a; cd $HOME/b", "~ ~/a ~/b"),
        ('D=../wt; cd "$D"/src', "../wt/src"),
        ("for d in a b; do git -C $d status; done", "a b"),
        ("cd $(mktemp -d) && cd a; cd $OTHER; cd /abs", "/abs"),
        ("bash -c 'cd a && git -C b -C c status'; cd d", "a a/b/c d"),
        ("git worktree add -b fix ../wt main", "../wt"),
        ("git -C ../api worktree add ../wt", "../api ../wt"),
        ("git clone --depth 1 git@host:me/lib.git; git clone -b x ../api copy", "lib copy"),
        ("make -j4 -Ca test; npm test --prefix=b; env -C c make -C d; uv run --directory e pytest", "a b c/d e"),
    ],
)
def test_folders_entered(line, folders):
    assert places.folders_entered(line, "/w/p") == from_project(folders)


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("cat a 2>&1 >/dev/null; sed s/a/b/ a; git restore --staged a; git checkout -b a", ""),
        ("echo > a; cd src && echo >> b", "a src/b"),
        ("{ cd src; ls; } > a", "a"),
        ("rm -rf a 'b' -- -c src/*.py", "a b -c src/*.py"),
        ("mv a b; cp c d/; cp -t e f; mv g.{js,ts}", "a b d/c e/f g.js g.ts"),
        ("ls | sudo tee -a a", "a"),
        ("sed -Ei s/a/b/ a; sed -i '' -e s/a/b/ b; perl -pi -e s/a/b/ c", "a b c"),
        ("git -C src checkout HEAD -- a; git rm b; dd if=x of=c", "src/a b c"),
        ("find src -name '*.pyc' -delete", "src/**/*.pyc"),
    ],
)
def test_written_paths(line, written):
    assert places.written_paths(line, "/w/p") == from_project(written)


def test_named_paths_are_relative_to_each_command_and_capped():
    named = places.named_paths("cat -n a < b; cd src && ./run --config=c *.py > ../d", "/w/p")
    assert sorted(named) == sorted(from_project("a b src/run src/c src/*.py d"))
    assert len(places.named_paths("cat " + "{a,b}" * 50 + " c", "/w/p")) == places.MAX_PATHS


def test_a_file_is_named_by_itself_a_folder_or_a_glob():
    for path in ("/p/[id]/a.py", "/p", "/", "/p/*", "/p/[id]/*.py", "/p/**/a.p?"):
        assert places.names([path], "/p/[id]/a.py"), path
    for path in ("/p/[i", "/p/*.py", "/p/[id]/a.py/b", "/q/**"):
        assert not places.names([path], "/p/[id]/a.py"), path
    assert not places.names(["/p/*"], "/p/.env")


def test_only_known_commands_are_harmless():
    for line in ("", "sleep 5", "timeout 9 cat a | wc -l", "git -C a status", "sed -n 1,5p a", "bash -c 'ls'"):
        assert not places.may_change_files(line), line
    for line in (
        *("make", "echo > a", "echo > $A", "./test", "yarn test", "git commit", "git diff --output=a", "sed -n 'w a'"),
        *("ls $(rm a)", "ls() { rm a; }; ls", "cat <<END\n$(rm a)\nEND", "echo ${a:-$(rm a)}", "find -delete"),
        "(" * 100 + " ( " * 100,
    ):
        assert places.may_change_files(line), line


def test_edits_in_place():
    for line in ("sed -i.bak s/a/b/ a", "perl -0pi -e 1 a", "patch -p1 < a", "git apply a", "ls | xargs sed -ni p"):
        assert places.edited_in_place(line, "/p"), line
    for line in ("sed s/i/b/ a", "perl -Mstrict a", "git apply --check a", "echo sed -i", "grep -i a"):
        assert not places.edited_in_place(line, "/p"), line


def test_an_edit_in_place_reaches_the_files_that_it_names_or_hides():
    for line in ("sed -i s/a/b/ src/*.py", "cd src && sed -i s/a/b/ c.py", "find src -exec sed -i s/a/b/ {} +"):
        edited = places.edited_in_place(line, "/p")
        assert places.names(edited, "/p/src/c.py") and not places.names(edited, "/p/a.py"), line
    for line in ("ls | xargs sed -i s/a/b/", "ls | xargs -I{} sed -i s/a/b/ {}", "sed -i s/a/b/ $(ls)", "git apply p"):
        assert places.names(places.edited_in_place(line, "/p"), "/p/a.py"), line
