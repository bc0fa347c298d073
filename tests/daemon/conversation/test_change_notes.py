"""What the model hears of changed files, and of the others who work beside it."""

from support import toolchain
from support.agent import Agent
from support.sessions import starting

OUTSIDE = "Changed while none of your tools ran: "


def changed(notes):
    return starting(notes, "Changed")


def test_a_note_says_what_happened(repo, agent):
    agent.read("a.py")
    repo.sh("sed -i '2s/0/zero/; 7,8s/$/ # x/; 12d' a.py; mv b.py src/moved.py; rm src/c.py; echo 1 >new")
    repo.sh("touch .a.py.swp a.py~ '#a.py#' 4913")
    assert changed(agent.prompt()) == [
        OUTSIDE + "a.py (lines 2, 7-8; 1 cut after line 11), new (added), src/c.py (deleted), "
        "src/moved.py (renamed from b.py)"
    ]


def test_an_edit_is_not_muted_by_a_formatter_or_a_burst(repo, agent):
    agent.read("a.py")
    assert changed(agent.bash("sed -i 1s/def/def\\ / a.py"))
    repo.sh("echo mine >>a.py")
    assert changed(agent.prompt()) == [OUTSIDE + "a.py (lines 1, 31)"]
    repo.sh("for n in $(seq 21); do echo >z$n; done")
    assert changed(agent.prompt())[0].endswith("and 6 more")
    repo.write("z9", "mine")
    assert changed(agent.prompt()) == [OUTSIDE + "z9"]


def test_files_that_change_without_pause_give_one_note(repo, agent):
    repo.sh("mkdir logs")
    told = []
    for _ in range(4):
        repo.sh("for n in $(seq 40); do echo x >>logs/$n; done; echo x >>one.txt")
        told += changed(agent.prompt())
    assert told == [OUTSIDE + "one.txt (added), logs/ (40 added)"]


def test_a_burst_is_summed_up_with_near_files_first(sandbox, repo):
    agent = Agent(sandbox, repo / "src")
    agent.prompt()
    for number in range(300):
        repo.write(f"gen/{'long-name-' * 9}{number % 30}/{number}.txt")
        repo.write(f"{'wide' * 40}{number % 20}/{number}.txt")
    repo.sh("echo >>src/c.py; echo >>a.py")
    (note,) = changed(agent.prompt())
    assert note.startswith(OUTSIDE + "c.py, ../a.py, ../gen/ (300 added)") and len(note) + 22 <= 600


def test_another_agents_changes_are_named_as_such_and_fire_nothing(sandbox, repo, agent):
    repo.write(".pi/reminders.json", '[{"glob": "*.py", "reminder": "Test.", "until": "true"}]')
    repo.commit()
    other = Agent(sandbox, repo)
    assert "Another Pi is working in this tree too." in other.prompt()
    assert "Another Pi is working in this tree too." in agent.prompt()
    notes = agent.bash(
        "sleep 0", meanwhile=lambda: (other.write("new.py"), other.bash('python -c \'open("b.py", "a").write("x")\''))
    )
    assert notes[1:] == ["Changed by another agent: new.py (added)", "Changed during another agent's command: b.py"]
    assert agent.settle() == [] and agent.reply["footer"] == "lookout: another Pi is here"
    other.disconnect()
    agent.connection.sync()
    assert agent.prompt() == ["The other Pi is no longer at work."]


def test_two_agents_with_one_session_id_are_told_apart(sandbox, repo, agent):
    twin = Agent(sandbox, repo, session=agent.session)
    assert changed(agent.bash("sleep 0", meanwhile=lambda: twin.write("new.py")))


def test_whose_work_is_whose_is_said_once_and_at_a_commit_that_mixes_them(repo, agent):
    repo.sh("echo theirs >>a.py; echo theirs >notes.md")
    assert starting(agent.prompt(), "Uncommitted") == []
    assert "Uncommitted changes that are not yours are in: a.py, notes.md" in agent.write("own.py")
    assert starting(agent.write("more.py"), "Uncommitted") == []
    assert starting(agent.bash("git add own.py && git commit -qm Own"), "Your commit") == []
    assert "Your commit took along changes that were not yours, in: a.py" in agent.bash("git commit -qam All")
    assert agent.alerts[-1].endswith("not its own, in: a.py")


def test_jjs_bookkeeping_is_not_news(sandbox, repo):
    sandbox.use(toolchain.jj())
    repo.sh(
        "jj git init --colocate; jj config set --repo user.name T; jj config set --repo user.email t@example.invalid"
    )
    agent = Agent(sandbox, repo)
    assert "jj manages" in agent.prompt()[0]
    agent.write("new.py")
    notes = agent.bash("jj status; jj new")
    assert starting(notes, "HEAD moved", "Changed", "Uncommitted") == []
    repo.write("a.py", "mine\n")
    assert starting(agent.bash("jj status"), "HEAD moved", "Uncommitted work") == []
