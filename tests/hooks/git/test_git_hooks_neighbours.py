"""Living beside other hooks: hand-written ones, pre-commit's, husky's and lefthook's."""

import re
import textwrap
from pathlib import Path

import pytest

from support import toolchain
from support.hooks import AGENT, Installation, commit, files_in, is_recorded_once, take_records, write_script

PRE_COMMIT_CONFIG = """
repos:
- repo: local
  hooks:
  - {id: mark, name: mark, language: system, entry: "sh -c 'echo ran >>../ran'", always_run: true}
"""


@pytest.fixture
def old_git(sandbox):
    if tuple(map(int, re.findall(r"\d+", sandbox.run("git", "version").stdout)[:2])) >= (2, 54):
        pytest.skip("needs a system git older than 2.54")


def runs_of_the_other_hook(sandbox):
    return (sandbox.work / "ran").read_text().count("ran")


def follow_the_advice(output):
    """Adds each printed line to the file named before it, and returns those files."""
    advice = re.findall(r"(?:line to|Create) (\S+?),? (?:before|as) .*:\n +(.*)", output)
    for name, line in advice:
        file = Path(name)
        write_script(file, f"{line}\n{file.read_text() if file.exists() else ''}")
    return [name for name, _ in advice]


def refuses_the_agent_only(installation, repo):
    installation.replace_python("echo Refused >&2; exit 77")
    commit(repo)
    refused = commit(repo, env=AGENT, check=False)
    return refused.returncode == 1 and (refused.stdout + refused.stderr).count("Refused") == 1


def test_a_hand_written_hook_stays_and_runs(either_git, sandbox, repo):
    write_script(repo / ".git/hooks/post-commit", "echo ran >>../ran")
    (repo / ".git/hooks/post-merge").symlink_to("nowhere")
    before = files_in(repo / ".git/hooks")
    output = sandbox.lookout("hooks", "install", repo).stdout
    assert before.items() <= files_in(repo / ".git/hooks").items()
    assert is_recorded_once(repo) == (either_git == "git 2.56")
    assert ("post-commit was not added" in output) == (either_git != "git 2.56")
    assert runs_of_the_other_hook(sandbox) == 1
    sandbox.lookout("hooks", "uninstall", repo)
    assert files_in(repo / ".git/hooks") == before
    assert (repo / ".git/hooks/post-merge").is_symlink()


def test_the_printed_lines_work_and_do_nothing_once_we_are_gone(old_git, sandbox, repo):
    for event in ("pre-commit", "post-commit"):
        write_script(repo / ".git/hooks" / event, "echo ran >>../ran")
    installation = Installation(sandbox)
    assert len(follow_the_advice(installation.lookout("hooks", "install", repo).stdout)) == 2
    assert "added line: pre-commit, post-commit" in installation.lookout("hooks", "status", repo).stdout
    assert is_recorded_once(repo)
    assert refuses_the_agent_only(installation, repo)
    assert sandbox.lookout("hooks", "uninstall", repo).stdout.count("Delete the pi-lookout line") == 2
    sandbox.run("rm", "-r", sandbox.home / ".local/state/pi-lookout")
    assert commit(repo, env=AGENT).stderr == ""
    assert runs_of_the_other_hook(sandbox) == 6


def test_lines_added_to_our_file_run_and_are_kept(old_git, sandbox, repo):
    Installation(sandbox).lookout("hooks", "install", repo)
    hook = repo / ".git/hooks/pre-commit"
    hook.write_text(hook.read_text() + "echo ran >>../ran\n")
    sandbox.lookout("hooks", "install", repo)
    commit(repo)
    sandbox.lookout("hooks", "uninstall", repo)
    commit(repo)
    assert hook.read_text() == "#!/bin/sh\necho ran >>../ran\n"
    assert runs_of_the_other_hook(sandbox) == 2


@pytest.mark.parametrize("first", ["pre-commit", "pi-lookout"])
def test_pre_commit_runs_as_before_and_can_install_again(either_git, sandbox, first):
    repo, installation = sandbox.repo(files={".pre-commit-config.yaml": PRE_COMMIT_CONFIG}), Installation(sandbox)
    if first == "pre-commit":
        repo.sh("pre-commit install")
    before = files_in(repo / ".git/hooks")
    output = installation.lookout("hooks", "install", repo).stdout
    assert before.items() <= files_in(repo / ".git/hooks").items()
    follow_the_advice(output)
    repo.sh("pre-commit install")
    installation.lookout("hooks", "status", repo)
    commit(repo, env=AGENT)
    assert runs_of_the_other_hook(sandbox) == 1
    assert refuses_the_agent_only(installation, repo)
    sandbox.lookout("hooks", "uninstall", repo)
    assert not any(b"pi-lookout: begin" in content for content, _ in files_in(repo / ".git/hooks").values())
    runs = runs_of_the_other_hook(sandbox)
    commit(repo)
    assert runs_of_the_other_hook(sandbox) == runs + 1


@pytest.mark.parametrize("first", ["husky", "pi-lookout"])
def test_husky_runs_as_before_and_no_tracked_file_changes(either_git, sandbox, first):
    sandbox.use(toolchain.node())
    sandbox.use(toolchain.npm_program("husky"))
    repo, installation = sandbox.repo(files={".husky/pre-commit": "echo ran >>../ran\n"}), Installation(sandbox)
    if first == "pi-lookout":
        installation.lookout("hooks", "install", repo)
    repo.sh("husky")
    before = files_in(repo / ".husky") if either_git == "git 2.56" else files_in(repo)
    result = installation.lookout("hooks", "install", repo, check=False)
    assert (files_in(repo / ".husky") if either_git == "git 2.56" else files_in(repo)) == before
    assert result.returncode == (0 if either_git == "git 2.56" else 1)
    assert all(Path(file).parent == repo / ".husky" for file in follow_the_advice(result.stdout))
    assert str(sandbox.home) not in (repo / ".husky/pre-commit").read_text()
    repo.sh("husky")
    installation.lookout("hooks", "status", repo)
    assert is_recorded_once(repo)
    assert runs_of_the_other_hook(sandbox) == 1
    assert refuses_the_agent_only(installation, repo)


@pytest.mark.parametrize("sharing", ["global core.hooksPath", "symbolic link"])
def test_a_shared_hooks_folder_is_left_alone(either_git, sandbox, repo, sharing):
    shared = write_script(sandbox.home / "hooks/pre-commit", "echo ran >>../ran").parent
    if sharing == "symbolic link":
        repo.sh("rm -r .git/hooks; ln -s ~/hooks .git/hooks")
    else:
        repo.git("config", "--global", "core.hooksPath", "~/hooks")
    before = files_in(shared), (sandbox.home / ".gitconfig").read_text()
    result = sandbox.lookout("hooks", "install", repo, check=False)
    assert (files_in(shared), (sandbox.home / ".gitconfig").read_text()) == before
    assert is_recorded_once(repo) == (either_git == "git 2.56")
    assert ("may be shared or tracked" in result.stdout) == (either_git != "git 2.56")
    assert runs_of_the_other_hook(sandbox) == 1


def test_lefthook_runs_as_before_and_can_install_again(either_git, sandbox):
    sandbox.use(toolchain.node())
    sandbox.use(toolchain.npm_program("lefthook"))
    jobs = "post-commit: {commands: {a: {run: echo ran >>../ran}}}\npost-checkout: {commands: {a: {run: 'true'}}}\n"
    repo = sandbox.repo(files={"lefthook.yml": jobs})
    repo.sh("lefthook install")
    output = sandbox.lookout("hooks", "install", repo).stdout
    if snippets := re.findall(r"lefthook-local.yml:\n((?: {6}.*\n)+)", output):
        repo.write("lefthook-local.yml", textwrap.dedent("".join(snippets)))
    repo.sh("lefthook install")
    sandbox.lookout("hooks", "status", repo)
    commit(repo, env=AGENT)
    repo.git("switch", "-qc", "topic")
    head = repo.git("rev-parse", "HEAD")
    assert take_records(sandbox) == [
        ("post-commit", "session-1", str(repo), ""),
        ("post-checkout", "", str(repo), f"{head} {head} 1"),
    ]
    assert runs_of_the_other_hook(sandbox) == 1


def test_hook_files_that_are_switched_off_are_explained(old_git, sandbox, repo):
    repo.git("config", "core.hooksPath", "/dev/null")
    result = sandbox.lookout("hooks", "install", repo, check=False)
    assert result.returncode == 1
    assert "Unset core.hooksPath" in result.stdout
