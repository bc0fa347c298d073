"""An untracked folder with too many files to list is followed as one."""

import pytest

from support.agent import Agent
from support.daemon import git_summary, watch_count
from support.sessions import starting
from support.trees import bench

FILL = "for n in 1 2 3 4 5 6; do mkdir -p {0}/$n; (cd {0}/$n; seq -f %g{1} 1100 | xargs touch); done"


@pytest.mark.parametrize("watched", [True, False], ids=["watched", "unwatched"])
def test_the_summary_stays_gits_and_the_files_beside_it_are_listed(either_git, in_sandbox, repo, watched):
    repo.sh(FILL.format("../lib", ".js"))
    with bench(in_sandbox, repo, watched) as seen:
        seen.sync(), seen.sync()
        for script, dirty in [
            ("mkdir app; mv ../lib 'app/l[i] b'; touch app/main", {"app/main", "app/l[i] b/"}),
            ("rm app/main; mv app/l* big", {"big/"}),
            ("echo '*' >big/.gitignore", set()),
            ("echo '*.log' >big/.gitignore", {"big/"}),
            ("printf '*.js\\n.gitignore\\n' >big/.gitignore", set()),
            ("touch big/1/mine", {"big/1/mine"}),
            ("rm big/.gitignore", {"big/"}),
            ("git init -q big", set()),
            ("rm -rf big/.git", {"big/"}),
            ("rm README.md; mv big README.md", {"README.md", "README.md/"}),
            ("mv README.md big; git checkout -q README.md", {"big/"}),
            ("find big -name '*.js' -delete", {"big/1/mine"}),
            ("touch big/2/new", {"big/1/mine", "big/2/new"}),
        ]:
            repo.sh(script)
            assert set(seen.dirty()) == dirty, script
            assert seen.tree.snapshot.summary.uncommitted == git_summary(repo)["uncommitted"], script


def test_a_folder_that_git_enters_for_its_twin_in_case_is_not_one(either_git, in_sandbox, repo):
    repo.sh("mkdir LIB; touch lib LIB/f; git add -A; git config core.ignoreCase true; rm lib")
    with bench(in_sandbox, repo, watched=True) as seen:
        seen.sync(), seen.sync()
        for script in (FILL.format("lib", ".js"), "touch lib/new"):
            repo.sh(script)
            seen.sync()
            assert seen.tree.snapshot.summary.uncommitted == git_summary(repo)["uncommitted"], script


def test_its_loss_is_named_and_the_guard_holds_in_it(in_sandbox, repo):
    agent = Agent(in_sandbox, repo)
    agent.prompt()
    repo.write("big/notes", "the user's\n")
    agent.prompt()
    agent.connection.watched()
    assert watch_count(in_sandbox.daemon_pid(), repo / "big") == 1
    repo.sh(FILL.format("big", ""))
    assert starting(agent.prompt(), "Changed")[0].startswith("Changed while none of your tools ran: big/")
    assert watch_count(in_sandbox.daemon_pid(), repo / "big") == 0

    agent.write("big/notes")
    assert "you have not read it" in agent.blocked
    agent.read("big/notes")
    agent.write("big/notes", "the agent's\n")
    assert not agent.blocked
    repo.write("big/notes", "mine again\n")
    agent.write("big/notes")
    assert "has changed since you last saw it" in agent.blocked

    assert not starting(agent.bash("mv big other"), "Uncommitted")
    (loss,) = starting(agent.bash("rm -r other/[2-6]"), "Uncommitted")
    assert loss.endswith(": other/\nIt was not kept, and cannot be restored.")
    # What is left was there before, so undoing the command does not delete it.
    in_sandbox.lookout("undo", "other/1", cwd=repo, check=False)
    assert (repo / "other/1/1").exists()

    repo.sh(FILL.format("last", ""))
    agent.prompt()
    (loss,) = starting(agent.bash("rm -r last"), "Uncommitted")
    assert loss.endswith(": last/\nIt was not kept, and cannot be restored.")
