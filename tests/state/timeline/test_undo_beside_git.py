"""Undo takes back the agent's lines, and nothing that git or a move only brought along."""

import os

import pytest

UP = "git switch -qc up; sed -i 's/line 1$/theirs/' a.txt; git commit -qam Up; git switch -q main"
EDIT = "sed -i 's/line 9/the agent/' a.txt"


@pytest.mark.parametrize(
    "command",
    [
        "git commit -qam x && git rebase up",
        "git commit -qam x && git pull --no-rebase --no-edit . up",
        "git commit -qam x && git pull --rebase . up && echo more >>a.txt",
        "git pull --rebase --autostash . up && git commit -qam x",
        "git stash && git merge up",
        "git reset --hard up",
    ],
)
def test_lines_that_a_pull_brought_stay(agent, lookout, repo, text, command):
    repo.sh(UP)
    agent.prompt().sh(EDIT)
    agent.sh(command)
    lookout("undo")
    assert text("a.txt") == repo.git("show", "up:a.txt") + "\n"


@pytest.mark.parametrize(
    "commands",
    [
        ["sed -i 's/the agent/again/' a.txt && git commit -qam x && git switch -c other"],
        ["sed -i 's/the agent/again/' a.txt && git commit -qam x && git switch main && git merge work"],
        ["git commit -qam x && git switch main", "git merge work"],
        ["git commit -qam x && git switch up", "git switch work"],
        ["git commit -qam x; git rebase clash || true", "git rebase --abort"],
    ],
)
def test_edits_that_were_committed_on_the_way_are_taken_back(new_agent, lookout, repo, text, commands):
    repo.sh(f"{UP}; git switch -qc clash; sed -i 's/line 9/clash/' a.txt; git commit -qam Clash")
    repo.sh("git switch -qc work main; sed -i '8a mine' a.txt")
    mine, agent = text("a.txt"), new_agent("first")
    for command in (EDIT, *commands):
        agent.sh(command)
    lookout("undo")
    assert text("a.txt") == mine


def test_discarded_work_comes_back_onto_the_new_commit(agent, lookout, repo, text):
    repo.sh(f"{UP}; echo mine >>a.txt")
    agent.prompt().sh("git reset --hard up")
    lookout("undo")
    assert text("a.txt") == repo.git("show", "up:a.txt") + "\nmine\n"


def test_another_branchs_commits_are_not_written_here(agent, lookout, repo):
    repo.sh(f"{UP}; git switch -q up")
    agent.prompt().sh(EDIT)
    agent.sh("git commit -qam x && git switch main")
    agent.sh("touch new")
    lookout("undo")
    assert repo.git("status", "-s") == ""


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("../draft.md", "mv ../draft.md ."),
        ("local/draft.md", "mv local/draft.md ."),
        ("draft.md", "git add -f draft.md && git commit -qm x"),
    ],
)
def test_a_file_that_only_came_into_view_is_not_deleted(new_agent, lookout, repo, text, source, command):
    repo.sh("echo local/ >.git/info/exclude" if "/" in source else "echo draft.md >.git/info/exclude")
    os.utime(repo.write(source, "mine\n"), (1e9, 1e9))
    new_agent("first").sh(f"touch new; {command}")
    lookout("undo")
    assert (text("draft.md"), text("new")) == ("mine\n", None)


@pytest.mark.parametrize("command", ["echo made >../made", "tar -C .. -xf ../old.tar"])
def test_what_it_wrote_elsewhere_and_moved_in_is_deleted(agent, lookout, repo, text, command):
    repo.sh("cd ..; echo made >made; touch -t 202001010000 made; tar -cf old.tar made; rm made")
    agent.sh(f"{command}; mv ../made .")
    lookout("undo")
    assert text("made") is None


@pytest.mark.parametrize("secret", [None, "KEY=1\n"])
def test_a_moved_folder_with_a_gitignore(new_agent, lookout, repo, text, secret):
    repo.write("src/.gitignore", ".env\n")
    repo.commit()
    if secret:
        repo.write("src/.env", secret)
    new_agent("first").sh("mv src lib")
    assert ("keeps .env out of git" in lookout("undo")) == bool(secret)
    assert (text("src/c.txt"), text("lib/c.txt"), text("lib/.env")) == ("c\n", None, secret)
    assert repo.git("status", "-suall") == ("?? lib/.gitignore" if secret else "")
