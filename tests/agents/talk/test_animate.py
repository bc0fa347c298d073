"""`pi-lookout animate`, and the guard on animate files."""

import unicodedata

import pytest

from support.model import call


def write(path):
    return call("write", path=str(path), content="changed\n")


def edit(path):
    return call("edit", path=str(path), edits=[{"oldText": "text", "newText": "changed"}])


def results(pi, calls):
    return pi.prompt(sum(calls[1:], calls[0]))[1].results


def test_animate_creates_a_marker_once(sandbox, repo):
    repo.write("docs/é x.md")
    (repo / "alias").symlink_to("docs/é x.md")
    marker = repo / "docs/.file_talk/é x.md"
    assert "now animate" in sandbox.lookout("animate", "alias", "--instructions", "Be {brief}.", cwd=repo).stdout
    created = marker.read_text()
    assert "Be {brief}." in created
    assert "already animate" in sandbox.lookout("animate", "docs/é x.md", cwd=repo).stdout
    assert sandbox.lookout("animate", "alias", "--instructions", "Other.", cwd=repo, check=False).returncode == 1
    assert marker.read_text() == created


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("missing", "does not exist"),
        ("docs", "not a regular file"),
        (".git/config", "cannot be animate"),
        (".file_talk/README.md", "cannot be animate"),
        (".threads", "cannot be animate"),
        ("docs/a", "links outside the project"),
    ],
)
def test_animate_refuses_what_cannot_be_animate(sandbox, repo, path, cause):
    for name in ("docs/a", ".file_talk/README.md", ".threads"):
        repo.write(name)
    (repo / "docs/.file_talk").symlink_to(sandbox.work)
    before = set(sandbox.work.rglob("*"))
    result = sandbox.lookout("animate", path, cwd=repo, check=False)
    assert (result.returncode, cause in result.stderr) == (1, True)
    assert set(sandbox.work.rglob("*")) == before


def test_the_guard_sees_the_file_that_the_tool_would_touch(sandbox, repo):
    decomposed = unicodedata.normalize("NFD", "café.txt")
    for name in ("a b.txt", decomposed, "it’s.txt"):
        repo.write(f"src/{name}")
        repo.write(f"src/.file_talk/{name}")
    repo.write("src/.file_talk/gone.txt")
    repo.write("plain.txt")
    repo.write(".file_talk/animate-link")
    links = {
        "folder": "src",
        "link": "src/a b.txt",
        "dangling": "src/gone.txt",
        "animate-link": "plain.txt",
        "via": "animate-link",
        "to-marker": "src/.file_talk/a b.txt",
    }
    for name, target in links.items():
        (repo / name).symlink_to(target)
    (sandbox.home / "project").symlink_to(repo)
    repo.commit()
    file = repo / "src/a b.txt"
    spellings = ["src/a b.txt", "./x/../src/a b.txt", file, file.as_uri(), "~/project/src/a b.txt", "folder/a b.txt"]
    spellings += ["link", "animate-link", "via", "src/.file_talk/a b.txt", "to-marker"]
    calls = [tool(path) for path in spellings for tool in (write, edit)]
    calls += [edit("src/café.txt"), edit("src/it's.txt"), edit("src/a\u00a0b.txt"), write("dangling")]

    blocked = results(sandbox.pi(repo), calls)
    assert ["Call the file_talk tool" in result for result in blocked] == [True] * len(calls)
    assert repo.git("status", "--porcelain") == ""


def test_the_guard_follows_markers_at_once_and_lets_other_writes_through(sandbox, repo):
    pi = sandbox.pi(repo)
    results(pi, [write("new/file.txt"), write("new/.file_talk/other.txt")])
    assert (repo / "new/.file_talk/other.txt").exists()

    def animate_then_write(_):
        repo.write("new/.file_talk/file.txt")
        return write("new/file.txt")

    assert "is animate" in pi.prompt(animate_then_write)[1].results[0]
    (repo / "new/.file_talk/file.txt").unlink()
    assert "Successfully wrote" in results(pi, [write("new/file.txt")])[0]


def test_the_guard_sees_nested_calls_and_names_the_command_when_the_tool_is_off(sandbox, repo):
    repo.write(".file_talk/README.md")
    pi = sandbox.pi(repo, "--tools", "write,codemode")
    (result,) = results(pi, [call("codemode", code='await tools.write({path: "README.md", content: "changed"})')])
    assert "pi-lookout talk" in result
    assert (repo / "README.md").read_text() == "hello\n"


def test_the_feature_can_be_turned_off(sandbox, repo):
    repo.write(".file_talk/new.txt")
    sandbox.settings("[features]\nfile_talk = false\n")
    requests = sandbox.pi(repo).prompt(write("new.txt"))
    assert "file_talk" not in requests[0].tools
    assert (repo / "new.txt").exists()
