"""`undo` and `redo`, with an agent on the socket."""

import os
import shutil
import stat

import pytest


def git_state(repo):
    refs = repo.git("for-each-ref"), repo.git("reflog", "--all"), (repo / ".git/HEAD").read_text()
    return *refs, (repo / ".git/index").read_bytes(), repo.git("count-objects")


def test_undo_goes_back_prompt_by_prompt_and_redo_forward(agent, lookout, repo, text, steps):
    agent.prompt("First").write("b.txt", "one\n")
    agent.prompt("Second").sh("echo two > b.txt; mkdir -p x/y; echo new > x/y/new.txt; rm src/c.txt; chmod +x a.txt")
    with agent.prompt("Run the tests").running("make test"):
        repo.write("temporary")
        assert steps("temporary")
        (repo / "temporary").unlink()
    assert 'Would undo the prompt "Second"' in lookout("undo", "--dry-run") and text("b.txt") == "two\n"

    said = lookout("undo")
    assert "could be yours" in said and "delete  x/y/new.txt" in said and "create  src/c.txt" in said
    assert (text("b.txt"), text("src/c.txt")) == ("one\n", "c\n")
    assert not (repo / "x").exists() and not os.access(repo / "a.txt", os.X_OK)
    assert "Put back" in agent.prompt().told and "b.txt" in agent.told
    assert [step["kind"] for step in steps("b.txt")][:2] == ["undo", "change"]

    assert "could be yours" not in lookout("undo") and repo.git("status", "--short") == ""
    assert "Nothing to undo" in lookout("undo", status=1)
    assert "First" in lookout("redo") and text("b.txt") == "one\n"
    lookout("redo")
    assert (text("b.txt"), text("x/y/new.txt"), text("src/c.txt")) == ("two\n", "new\n", None)
    assert os.access(repo / "a.txt", os.X_OK)
    assert "Nothing to redo" in lookout("redo", status=1)
    assert "Second" in lookout("undo")


def test_what_i_saved_while_the_model_was_thinking_comes_back(agent, lookout, repo, text):
    repo.write("b.txt", "saved a moment ago\n")
    repo.write("mine.txt", "mine\n")
    agent.sh("git checkout -q . && git clean -fdq")
    lookout("undo")
    assert (text("b.txt"), text("mine.txt")) == ("saved a moment ago\n", "mine\n")


def test_my_later_edits_new_files_and_another_agents_work_stay(agent, new_agent, lookout, repo, text):
    original, other = text("a.txt"), new_agent("second")
    agent.write("a.txt", original.replace("line 5", "agent") + "appended\n")
    other.write("a.txt", text("a.txt").replace("line 1\n", "other\n"))
    other.write("other.txt", "other\n")
    repo.write("a.txt", text("a.txt").replace("line 6", "mine") + "mine too\n")
    repo.write("mine.txt", "mine\n")
    assert "later edits stay" in lookout("undo", session="first")
    assert text("a.txt") == original.replace("line 1\n", "other\n").replace("line 6", "mine") + "mine too\n"
    assert (text("mine.txt"), text("other.txt")) == ("mine\n", "other\n")
    assert "this conversation" in lookout("undo", session="first", status=1)
    assert "Nothing to redo" in lookout("redo", session="second", status=1)


def test_a_conflict_changes_nothing_and_paths_undo_the_rest(agent, lookout, repo, text):
    agent.sh("echo agent > b.txt; echo agent > src/c.txt; echo agent > 'new file'")
    repo.write("b.txt", "mine\n")
    repo.write("new file", "agent\nmine\n")
    said = lookout("undo", status=1)
    assert "b.txt: the same lines" in said and "new file: changed again" in said and text("src/c.txt") == "agent\n"
    lookout("undo", ".", cwd=repo / "src")
    assert (text("src/c.txt"), text("b.txt")) == ("c\n", "mine\n")
    repo.sh(said.splitlines()[-1])
    assert text("b.txt") == "b\n"
    assert "Nothing to undo" in lookout("undo", "a.txt", status=1)


def test_head_the_index_refs_and_stashes_stay_and_so_does_a_commit(agent, lookout, repo, text):
    repo.sh("echo stashed > b.txt; git stash -q; echo staged > staged.txt; git add staged.txt")
    agent.write("b.txt", "agent\n")
    agent.sh("echo agent > src/c.txt; git commit -qm 'By the agent' b.txt src")
    before = git_state(repo)
    assert "The commit stays: " in (said := lookout("undo")) and "By the agent" in said
    assert (text("b.txt"), text("src/c.txt"), text("staged.txt")) == ("b\n", "c\n", "staged\n")
    lookout("redo")
    assert text("b.txt") == "agent\n" and git_state(repo) == before


def test_files_that_git_only_swapped_are_not_undone(agent, lookout, repo, text):
    original = text("a.txt")
    repo.sh("git switch -qc side; sed -i s/line.1$/side/ a.txt; echo side > b.txt; echo side > src/c.txt")
    repo.sh("git commit -qam Side; git switch -q main")
    agent.prompt("Earlier").write("earlier.txt", "earlier\n")
    agent.prompt().sh("git switch -q side; sed -i s/line.9/agent/ a.txt; git commit -qam Edit; echo more >> src/c.txt")
    assert "1 file that git only swapped" in lookout("undo")
    assert (text("a.txt"), text("b.txt"), text("src/c.txt")) == (
        original.replace("line 1\n", "side\n"),
        *["side\n"] * 2,
    )

    repo.git("checkout", "-q", ".")
    agent.prompt().sh("git switch -q main")
    assert "HEAD has moved, and stays" in lookout("undo")
    assert repo.git("status", "--short") == "?? earlier.txt"
    assert "Earlier" in lookout("undo")


def test_files_that_an_uncommitted_gitignore_covered_are_not_deleted(agent, lookout, repo, text):
    repo.write(".gitignore", "secret.env\ndata/\n")
    repo.write("secret.env", "KEY=1\n")
    repo.write("data/big.csv", "1,2\n")
    repo.write("notes.txt", "notes\n")
    agent.prompt().sh("echo notes.txt > .gitignore")
    lookout("undo")
    kept = ["secret.env\ndata/\n", "KEY=1\n", "1,2\n", "notes\n"]
    assert [*map(text, (".gitignore", "secret.env", "data/big.csv", "notes.txt"))] == kept

    agent.prompt().sh("rm .gitignore; echo MORE=2 >> secret.env; touch data/big.csv")
    assert "data/big.csv: it was ignored" in lookout("undo")
    assert (text("secret.env"), text("data/big.csv")) == ("KEY=1\nMORE=2\n", "1,2\n")

    agent.prompt().sh("echo out/ >> .gitignore")
    repo.write("out/mine", "mine\n")
    lookout("undo")
    assert text("out/mine") == "mine\n"


@pytest.mark.parametrize("rules", ["\ufeffdata/\n", "data/\n!*.csv\n", "*.csv\n!data/\n"])
def test_the_earlier_gitignore_is_read_as_git_reads_it(agent, lookout, repo, text, rules):
    repo.write(".gitignore", rules)
    repo.write("data/big.csv", "1,2\n")
    agent.prompt().sh("rm .gitignore; touch data/big.csv")
    lookout("undo")
    assert text("data/big.csv") == "1,2\n"


def test_an_ignored_file_that_a_command_replaced_comes_back(lookout, new_agent, repo, text):
    repo.write(".gitignore", ".env\n")
    repo.commit()
    repo.write(".env", "KEY=secret\n").chmod(0o600)
    new_agent("first").sh("echo OTHER=1 > .env")
    assert "commit" not in lookout("undo")
    assert text(".env") == "KEY=secret\n" and stat.S_IMODE((repo / ".env").stat().st_mode) == 0o600
    lookout("redo")
    assert text(".env") == "OTHER=1\n"


def test_nothing_is_written_through_a_link_that_has_replaced_a_folder(agent, lookout, repo, sandbox, text):
    elsewhere = sandbox.work / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "c.txt").write_text("not ours\n")
    agent.sh("rm src/c.txt; echo agent > b.txt")
    shutil.rmtree(repo / "src")
    (repo / "src").symlink_to(elsewhere)
    for command in (["undo"], ["restore", "src/c.txt"]):
        assert "src is a link" in lookout(*command, status=1)
    assert text("b.txt") == "agent\n"
    (repo / "src").unlink()
    lookout("undo")

    agent.prompt().sh(f"rm -r src b.txt; ln -s {elsewhere} src; mkdir b.txt; echo inside > b.txt/inside; git add -A")
    lookout("undo")
    assert not (repo / "src").is_symlink() and (text("b.txt"), text("src/c.txt")) == ("b\n", "c\n")
    lookout("redo")
    assert (repo / "src").is_symlink() and text("b.txt/inside") == "inside\n"
    assert os.listdir(elsewhere) == ["c.txt"] and (elsewhere / "c.txt").read_text() == "not ours\n"


def test_two_agents_with_one_session_id_keep_each_others_steps(agent, new_agent, lookout, text):
    twin = new_agent("first")
    agent.write("b.txt", "agent\n")
    twin.write("src/c.txt", "twin\n")
    twin.disconnect()
    lookout("undo", session="first")
    assert (text("b.txt"), text("src/c.txt")) == ("agent\n", "c\n")
    lookout("undo", session="first")
    assert text("b.txt") == "b\n"


def test_a_file_that_changed_during_two_agents_commands_is_undone_only_by_name(agent, new_agent, lookout, repo, text):
    agent.prompt("Earlier").write("earlier.txt", "earlier\n")
    agent.prompt().write("b.txt", "agent\n")
    with agent.running("./one"), new_agent("second").running("./two"):
        repo.write("src/c.txt", "whose?\n")
    assert "src/c.txt: another agent" in lookout("undo", session="first")
    assert (text("b.txt"), text("src/c.txt")) == ("b\n", "whose?\n")
    assert "Earlier" in lookout("undo", session="first")
    lookout("undo", "src/c.txt", session="first")
    assert text("src/c.txt") == "c\n"


def test_the_model_can_undo_its_last_prompt_from_its_shell(agent, lookout, steps, text):
    agent.prompt("Earlier").write("earlier.txt", "earlier\n")
    agent.prompt().write("b.txt", "agent\n")
    with agent.prompt("Undo that").running("pi-lookout undo"):
        lookout("undo", session="first")
    assert text("b.txt") == "b\n" and "discarded" not in agent.told
    assert [(step["kind"], step["author"]) for step in steps("b.txt")] == [("undo", "own"), ("change", "own")]
    assert "Earlier" in lookout("undo")


def test_one_undo_covers_a_folder_of_checkouts(new_agent, lookout, repo, sandbox, text):
    second = sandbox.repo("second")
    with new_agent("first", sandbox.work).running("./change-both"):
        repo.write("b.txt", "agent\n")
        second.write("README.md", "agent\n")
    lookout("undo", cwd=sandbox.work)
    assert (text("b.txt"), (second / "README.md").read_text()) == ("b\n", "hello\n")
    lookout("redo")
    assert (text("b.txt"), (second / "README.md").read_text()) == ("agent\n", "agent\n")


def test_what_cannot_be_kept_is_not_replaced_unless_git_has_it(lookout, new_agent, repo, sandbox, text):
    sandbox.settings('[timeline]\nexclude = ["*.key"]\n')
    repo.write("public.key", "old\n")
    repo.commit()
    agent = new_agent("first")
    agent.sh("echo new > public.key; git commit -qam Key; echo new > private.key; truncate -s 21M big; rm b.txt")
    said = lookout("undo", status=1)
    assert "big: what is there now is too large" in said and "private.key: your settings" in said
    assert (text("public.key"), text("private.key"), text("b.txt")) == ("old\n", "new\n", "b\n")
    assert (repo / "big").exists()
