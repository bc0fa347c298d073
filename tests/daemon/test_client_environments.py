"""One daemon gives each client the answer of that client's own git."""

import json

import pytest

from support import toolchain
from support.daemon import Connection, comparable, git_summary


def first_on_path(sandbox, folder):
    return {"PATH": f"{folder}:{sandbox.env['PATH']}"}


def test_clients_with_different_configuration_share_a_daemon(either_git, sandbox, repo):
    (sandbox.root / "all").write_text("[status]\nshowUntrackedFiles = all\n")
    environments = [
        {},
        {"GIT_CONFIG_GLOBAL": str(sandbox.root / "all")},
        {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "status.showUntrackedFiles", "GIT_CONFIG_VALUE_0": "no"},
        {"GIT_CONFIG_PARAMETERS": "'status.showUntrackedFiles'='all'"},
    ]
    connections = [Connection(sandbox, repo, env).watched() for env in environments]
    repo.sh("mkdir n && touch n/1 n/2")
    assert [connection.summary()["uncommitted"] for connection in connections] == [1, 2, 0, 2]


def test_clients_with_different_gits_share_a_daemon(sandbox):
    programs = sandbox.root / "new"
    programs.mkdir()
    (programs / "git").symlink_to(toolchain.new_git())
    repo, new = sandbox.repo(), first_on_path(sandbox, programs)
    (sandbox.bin / "git").write_text("#!/bin/sh\necho 'fatal: too old' >&2\nexit 128\n")
    (sandbox.bin / "git").chmod(0o755)
    assert Connection(sandbox, repo).summary()["error"] == "fatal: too old"
    assert Connection(sandbox, repo, new).watched().summary() == git_summary(repo, new)


def test_a_git_that_left_with_an_earlier_client_is_not_missed(sandbox, repo):
    programs = sandbox.root / "temporary"
    programs.mkdir()
    (programs / "git").symlink_to(repo.sh("command -v git"))
    Connection(sandbox, repo, first_on_path(sandbox, programs)).watched().close()
    (programs / "git").unlink()
    repo.commit()
    assert Connection(sandbox, repo).summary() == git_summary(repo)


def test_a_filter_is_found_on_the_path_of_the_client_that_asks(sandbox):
    repo = sandbox.repo(files={"f": "one\n", ".gitattributes": "f filter=lower\n"})
    programs = sandbox.root / "filters"
    programs.mkdir()
    (programs / "lower-case").write_text("#!/bin/sh\nexec tr A-Z a-z\n")
    (programs / "lower-case").chmod(0o755)
    repo.sh("git config filter.lower.clean lower-case && echo ONE >f")
    without = Connection(sandbox, repo).watched()
    with_filter = Connection(sandbox, repo, first_on_path(sandbox, programs))
    for _ in range(2):
        assert without.summary()["uncommitted"] == 1
        assert with_filter.summary()["uncommitted"] == 0


@pytest.mark.parametrize("names", ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_CONFIG", "GIT_DIR GIT_WORK_TREE"])
def test_exported_variables_count_as_they_do_for_git_status(either_git, sandbox, repo, names):
    sandbox.repo("other", {"README.md": "hello\n", "1": "", "2": ""})
    inner = {"GIT_DIR": ".git", "GIT_INDEX_FILE": ".git/index", "GIT_WORK_TREE": ".", "GIT_CONFIG": ".git/config"}
    repo.sh("git config status.showUntrackedFiles all && mkdir n && touch n/1 n/2 && git hash-object -w n/1")
    env = {name: f"../other/{inner[name]}" for name in names.split()}
    # The daemon inherits them too.
    status = json.loads(sandbox.lookout("status", repo, "--json", env=env).stdout)
    assert comparable(status["repos"][0]) == git_summary(repo, env)
    connection = Connection(sandbox, repo, env)
    for line in ("true", "touch new ../other/new2", "git add -A", "git commit -qm 2"):
        repo.sh(line, env=env)
        assert connection.summary() == git_summary(repo, env), line
    assert Connection(sandbox, repo).summary() == git_summary(repo)
