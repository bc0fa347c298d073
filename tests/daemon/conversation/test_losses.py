"""When a tool call discards others' uncommitted work, the model and the user are told, and the work is in the store."""

import re
import socket

import pytest

from pi_lookout.state.store.contents import read_content
from pi_lookout.state.store.database import Store
from pi_lookout.state.store.steps import changes_of
from support.agent import Agent
from support.losses import EDIT, MINE, alarms, kept, put_back
from support.sandbox import wait_until
from support.sessions import kill_daemon


def rescued(note):
    """What the printed command would put back."""
    store = Store(1 << 30)
    changes = changes_of(store, int(re.search(r"pi-lookout restore --before (\d+)$", note, re.M)[1]))
    found = {change.path.rpartition("/")[2]: read_content(store, change.before.content) for change in changes}
    store.close()
    return found


def is_refused(address):
    """A killed daemon's socket outlives its main thread by an instant."""
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(address)) != 0


def start_over(repo):
    repo.sh("git checkout -qf main; git reset -q --hard start; git clean -qfdx; git stash clear")


def test_every_way_of_discarding_is_told(in_sandbox, repo, agent):
    repo.sh("git tag start; git branch other")
    for setup, command, name in [
        (EDIT, "git checkout .", "a.py"),
        (EDIT, "git reset --hard", "a.py"),
        (EDIT, "git checkout -f other", "a.py"),
        (EDIT, "rm a.py", "a.py"),
        (EDIT, "echo gone >a.py", "a.py"),
        (EDIT, "cp b.py a.py", "a.py"),
        (EDIT, "sed -i /timeout/d a.py", "a.py"),
        (EDIT, "python -c \"open('a.py', 'w').write('x = 1')\"", "a.py"),
        (EDIT, "git stash && git stash drop", "a.py"),
        (EDIT, "git commit -qam x && git reset --hard HEAD~", "a.py"),
        (f"{EDIT}; git stash -q", "git stash drop", "a.py"),
        (f"{EDIT}; git stash -q; echo >>b.py; git stash -q", "git stash clear", "a.py"),
        (f"{EDIT}; git add a.py; git show HEAD:a.py >a.py", "git reset --hard", "a.py"),
        (f"echo first >>a.py; git add a.py; {EDIT}", "git restore a.py", "a.py"),
        (f"{EDIT}; git stash -q", "git stash clear && git gc -q --prune=now", "a.py"),
        (f'printf "{MINE}" >.env.bak; echo A=1 >.env', "git clean -fd", ".env.bak"),
        (f'echo cache.env >.git/info/exclude; printf "{MINE}" >cache.env', "git clean -fdx", "cache.env"),
        (f'mkdir n; printf "{MINE}" >n/new.py', "git clean -fd", "new.py"),
        (f'printf "{MINE}" >.env', "git clean -fdx", ".env"),
        (f'printf "{MINE}" >.env', "cp b.py .env", ".env"),
    ]:
        start_over(repo)
        agent.prompt()
        repo.sh(setup)  # While the model thinks.
        (note,) = alarms(agent.bash(command))
        assert name in note and rescued(note)[name].endswith(MINE.encode()), command
        assert name in agent.alerts[-1] and "restore --before" in agent.alerts[-1]
    assert "1 file rescued" in agent.reply["footer"]


def test_what_raises_no_alarm(sandbox, repo, agent):
    repo.sh("git tag start; git checkout -qb other; echo 2 >src/c.py; git commit -qam Other; git checkout -q main")
    for command in [
        "git stash -u",
        "git stash -u && git stash pop",
        "git stash && git checkout other && git stash pop",
        "git add -A && git commit -qm x",
        "git switch -qC side && git add -A && git commit -qm x && git switch -q main && git merge -q side",
        "git checkout -qB kept && git add -A && git commit -qm x && git checkout -q main",
        "git pull -q --rebase --autostash . other",
        "git mv a.py moved.py; mv new.py src/",
        "mv new.py renamed.py && sed -i s/compute/work_out/ renamed.py",
        f"mv new.py {sandbox.root}/",
        'sed -i "s/\'/\\"/g; s/, /,\\n    /; s/ = /=/" a.py new.py',
        "sed -i s/compute/work_out/ a.py",
        "sed -i /function_3/d a.py",
        "echo more >>a.py; echo B=2 >>.env",
        "git add -A; git reset -q",
    ]:
        start_over(repo)
        repo.sh(f'{EDIT}; printf "{MINE}# new\\n" >new.py; echo A=1 >.env')
        assert alarms(agent.bash(command)) == [], command


def test_its_own_work_and_text_that_it_has_read_are_its_to_change(repo, agent):
    agent.write("own.py", MINE)
    agent.edit("a.py", "return 1", "return one")
    agent.bash("echo made by me >made.txt; echo K=1 >.env")
    assert alarms(agent.bash("git checkout . && git clean -fdx")) == []

    repo.sh(EDIT)
    assert alarms(agent.edit("a.py", "compute(seconds, 'careful')", "5")) == []
    repo.sh(EDIT)
    agent.read("a.py")
    assert alarms(agent.bash("sed -i /compute/d a.py")) == []
    repo.sh(EDIT)
    agent.read("a.py")
    assert alarms(agent.write("a.py")) == []


def test_work_stays_others_through_its_edits_and_moves(in_sandbox, repo, agent):
    repo.sh(f"{EDIT}; cp a.py new.py; echo new >>new.py")
    agent.read("a.py")
    agent.edit("a.py", "return 1", "return one")
    agent.bash("mv new.py moved.py")
    (note,) = alarms(agent.bash("git checkout . && rm moved.py"))
    assert rescued(note).keys() == {"a.py", "moved.py"}


def test_a_save_during_one_command_is_not_the_agents_to_discard_in_the_next(repo, agent):
    agent.bash("python -c pass src", meanwhile=lambda: repo.write("src/c.py", MINE))
    (note,) = alarms(agent.bash("git checkout ."))
    assert "may not be yours" in note


def test_a_save_that_the_running_command_goes_on_to_discard(in_sandbox, repo, agent):
    tool = agent.begin(kind="command", command="make test; git checkout .")
    file = repo.write("src/c.py", MINE)
    wait_until(lambda: "c.py" in in_sandbox.lookout("timeline", cwd=repo.path).stdout)
    repo.git("checkout", ".")
    (note,) = alarms(agent.finish(tool))
    put_back(in_sandbox, note)
    assert "may not be yours" in note and file.read_text() == MINE


def test_another_agents_work_is_not_its_own(sandbox, repo, agent):
    other = Agent(sandbox, repo)
    other.write("theirs.py", MINE)
    assert "theirs.py" in alarms(agent.bash("git clean -fd"))[0]


@pytest.mark.parametrize("trouble", ["no daemon", "killed"])
def test_with_the_daemon_down(in_sandbox, repo, trouble):
    agent = Agent(in_sandbox, repo, one_shot=trouble == "no daemon")
    repo.sh(f"{EDIT}; echo KEY=1 >.env")

    def meanwhile():
        if trouble == "killed":
            kill_daemon(in_sandbox)
            wait_until(lambda: is_refused(in_sandbox.runtime / "pi-lookout/daemon.sock"))
            agent.disconnect()

    (note,) = alarms(agent.bash("git checkout . && git clean -fdx", meanwhile))
    assert rescued(note)["a.py"].endswith(MINE.encode())
    assert trouble == "killed" or rescued(note)[".env"] == b"KEY=1\n"


def test_the_whole_folder_and_a_plain_one(in_sandbox, repo, agent):
    repo.sh(EDIT)
    (note,) = alarms(agent.bash(f"rm -rf {repo}"))
    assert rescued(note)["a.py"].endswith(MINE.encode())

    plain = in_sandbox.root / "plain"
    plain.mkdir()
    (plain / "essay.md").write_text(MINE)
    (note,) = alarms(Agent(in_sandbox, plain).bash("rm essay.md"))
    assert rescued(note) == {"essay.md": MINE.encode()}


def test_what_was_not_kept_is_said_to_be_so(in_sandbox, repo, agent):
    in_sandbox.settings('[timeline]\nexclude = ["*.pem"]\n')
    repo.sh(f"{EDIT}; echo secret >key.pem; truncate -s 21M big.bin")
    (note,) = alarms(agent.bash("git checkout . && git clean -fd"))
    assert rescued(note).keys() == {"a.py"} and note.endswith("cannot be restored: big.bin, key.pem")


def test_a_change_of_signs_case_or_layout_is_work_unless_a_formatter_takes_it_back(repo, agent):
    for change in ("s/return 3/return -3/", "s/^def function_3/# &/", "s/return 3/RETURN 3/", "s/return 3/    &/"):
        repo.sh(f"sed -i '{change}' a.py")
        assert alarms(agent.bash("git checkout .")), change
    repo.sh("sed -i 's/return 3/return -3/' a.py; git stash -q")
    assert alarms(agent.bash("git stash drop"))
    repo.sh("sed -i 's/return 3/&  /' a.py")
    assert alarms(agent.bash("sed -i 's/ *$//' a.py; git diff")) == []


def test_work_stays_others_when_it_is_set_aside_and_put_back(repo, agent):
    repo.sh(EDIT)
    for command in ("cp a.py copy", "git checkout a.py", "cp copy a.py", "rm copy"):
        assert alarms(agent.bash(command)) == [], command
    assert "a.py" in alarms(agent.bash("git checkout ."))[0]


@pytest.mark.parametrize("name", ["../wt", "wt"])
def test_a_worktree_that_is_removed(sandbox, repo, agent, name):
    repo.sh(f"git worktree add -q ../wt; cd ../wt; {EDIT}")
    put_back(sandbox, *alarms(agent.bash(f"git worktree remove --force {name}")))
    assert (repo / "../wt/a.py").read_text().endswith(MINE)


@pytest.mark.parametrize("attribute, text", [("eol=crlf", b"my own words\r\n"), ("filter=rot", b"my own words\n")])
def test_a_stash_of_a_file_that_git_converts(sandbox, repo, agent, attribute, text):
    repo.sh("for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done")
    repo.write(".gitattributes", f"*.txt {attribute}\n")
    file = repo.write("s.txt", b"")
    repo.commit()
    file.write_bytes(text)
    for command in ("git stash", "git stash pop", "git stash"):
        assert alarms(agent.bash(command)) == [], command
    file.chmod(0o600)
    put_back(sandbox, *alarms(agent.bash("git stash drop")))
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (text, 0o600)


def test_work_that_is_ignored_first_and_cleaned_then(sandbox, repo, agent):
    draft = repo.write("drafts/essay.md", MINE)
    agent.bash("python -c \"import os; os.mkdir('built'); open('built/x', 'w').write('some output')\"")
    assert alarms(agent.bash("printf 'drafts/\\nbuilt/\\n' >>.gitignore")) == []
    (note,) = alarms(agent.bash("git clean -fdX"))
    put_back(sandbox, note)
    assert draft.read_text() == MINE and "built" not in note


@pytest.mark.parametrize("is_made_later", [False, True])
def test_a_secret_in_an_untracked_folder_is_rescued(sandbox, is_made_later):
    repo = sandbox.repo("many", files={".gitignore": ".env\n"})
    agent = Agent(sandbox, repo)
    if is_made_later:
        agent.prompt()
    repo.sh("mkdir -p svc/app; echo code >svc/app/m.py; echo KEY=1 >svc/app/.env")
    agent.prompt()
    (note,) = alarms(agent.bash("rm -rf svc"))
    put_back(sandbox, note)
    assert (repo / "svc/app/.env").read_text() == "KEY=1\n"


def test_work_stays_others_when_one_command_moves_and_edits_it(sandbox, repo, agent):
    repo.sh(f'printf "{MINE}" >new.py; echo KEY=1 >.env')
    assert alarms(agent.bash("mv new.py moved.py && echo more >>moved.py && mv .env src/.env")) == []
    (note,) = alarms(agent.bash("rm moved.py src/.env"))
    put_back(sandbox, note)
    assert (repo / "moved.py").read_text().startswith(MINE) and (repo / "src/.env").read_text() == "KEY=1\n"


@pytest.mark.parametrize("tool", ["bash", "write"])
def test_the_end_of_a_tool_outlives_a_kill(sandbox, repo, tool):
    sandbox.start_daemon("from pi_lookout.daemon.record import storage; storage._WRITE_DELAY = 600")
    agent = Agent(sandbox, repo)
    agent.prompt()
    agent.bash("echo more >>b.py") if tool == "bash" else agent.write("b.py")
    kill_daemon(sandbox)
    wait_until(lambda: is_refused(sandbox.runtime / "pi-lookout/daemon.sock"))
    repo.sh(EDIT)
    sandbox.lookout("undo", cwd=repo)
    assert repo.git("status", "-s") == "M a.py"


def test_work_stays_others_in_its_last_copy(repo, agent):
    for *harmless, last in [
        ("cp a.py a.py.bak", "git checkout a.py", "rm a.py.bak"),
        ("cp new.py src/", "rm new.py", "git clean -fd"),
        ("mv new.py ../aside.py", "mv ../aside.py src/back.py", "rm src/back.py"),
        ("mv new.py b.py && echo more >>b.py", "git checkout b.py"),
    ]:
        repo.sh(f'git reset -q --hard; git clean -qfd; {EDIT}; printf "{MINE}# new\\n" >new.py')
        assert [note for command in harmless for note in alarms(agent.bash(command))] == [], harmless
        assert alarms(agent.bash(last)), last


def test_many_files_that_are_moved_and_edited(repo, agent):
    for number in range(25):
        repo.write(f"pkg/m{number}/__init__.py", f"import old\nvalue_{number} = compute_{number}(alpha_{number})\n")
    assert alarms(agent.bash("mv pkg lib && sed -i s/old/new/ lib/*/__init__.py")) == []


def test_its_own_work_is_its_own_after_undo_and_redo(sandbox, repo, agent):
    agent.write("own.py", MINE)
    for word in ("undo", "redo"):
        sandbox.lookout(word, cwd=repo)
    assert alarms(agent.bash("git clean -fd")) == []


def test_a_part_of_a_huge_folder(sandbox, repo, agent):
    repo.sh("mkdir -p data/old data/new data/out; cd data; seq 5600 | xargs touch")
    repo.sh("cd data; for name in old/a new/b.csv out/x a b c d; do echo my words in $name >$name; done")
    agent.write("data/own")
    for command in ("mv data/new data/newer; touch data/t", "rm -r data/own data/t data/out", "cp data/a .; rm data/a"):
        assert alarms(agent.bash(command)) == [], command
    agent.one_shot = True
    for command, names in [
        ("mv b.py moved.py; git clean -fd data/old", "data/old"),
        ("rm data/newer/*.csv", "data/newer/*.csv"),
        ("cd data; echo >b; rm c d", "data/b, data/c, data/d"),
    ]:
        (note,) = alarms(agent.bash(command))
        assert note.endswith(f"{names}\nIt was not kept, and cannot be restored.")


def test_a_stash_excuses_only_the_part_of_a_huge_folder_that_it_holds(repo, agent):
    repo.sh("mkdir -p data/old data/new; cd data; seq 5600 | xargs touch; echo my words | tee old/a new/b >c")
    repo.sh(EDIT)
    assert alarms(agent.bash("git stash -qu -- data/new")) == []
    for command, name in [
        ("git stash -q; rm -r data/old", "data/old"),
        ("git stash -qu -- data/c; git stash drop -q", "data/c"),
    ]:
        (note,) = alarms(agent.bash(command))
        assert note.endswith(f"{name}\nIt was not kept, and cannot be restored.")


@pytest.mark.parametrize("one_shot", [False, True])
def test_work_that_is_moved_out_of_view_and_destroyed_there(sandbox, repo, agent, one_shot):
    agent.one_shot = one_shot
    repo.sh("mkdir attic; echo attic/ >>.git/info/exclude; echo attic/ >>.gitignore; git commit -qam Attic")
    for *harmless, last in [
        ("mv drafts attic/", "ls attic", "rm -r attic/*"),
        ("mv drafts/new.py ../aside.py", "echo more >>../aside.py", "mv ../aside.py attic/", "echo >attic/aside.py"),
    ]:
        file = repo.write("drafts/new.py", MINE)
        assert [note for command in harmless for note in alarms(agent.bash(command))] == [], harmless
        (note,) = alarms(agent.bash(last))
        put_back(sandbox, note)
        assert "drafts/new.py" in note and file.read_text() == MINE
    agent.bash("mv drafts/new.py attic/")
    agent.read("attic/new.py")
    assert "during your last write: drafts/new.py" in alarms(agent.write("attic/new.py"))[0]


def test_what_raises_no_alarm_out_of_view(repo, agent):
    for commands in [
        ("cat ../aside.py >new.py; echo more >>new.py", "rm ../aside.py"),
        ("cat ../aside.py >other.py; rm ../aside.py",),
        ("echo more >>../aside.py", "mv ../aside.py ../further.py"),
        ("mv ../aside.py src/new.py && sed -i s/compute/work_out/ src/new.py",),
        ("cp ../aside.py kept.py", "git add -A; git commit -qm Kept", "rm ../aside.py", "git rm -q kept.py"),
        ("mv ../aside.py new.py; git add -A; git commit -qm Kept", "git rm -q new.py"),
    ]:
        repo.sh(f'git clean -qfd; printf "{MINE}" >new.py')
        for command in ("mv new.py ../aside.py", *commands):
            assert alarms(agent.bash(command)) == [], command
    repo.sh(f'printf "{MINE}# more\\n" >mine.py')
    agent.bash("mv mine.py ../aside.py")
    repo.sh("rm ../aside.py")
    assert alarms(agent.bash("ls")) == []


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_giving_up_its_own_merge_loses_only_what_someone_added_to_it(sandbox, repo, agent, operation):
    repo.sh("git config core.autocrlf true; rm *.py; git checkout -q .")
    repo.sh("git checkout -qb side; sed -i 's/return 1/return one/' a.py; echo some more words | tee -a b.py >new.py")
    repo.sh("git add -A; git commit -qm Side; git checkout -q main")
    repo.sh("sed -i 's/return 1/return first/' a.py; git commit -qam Main")
    agent.bash(f"git {operation} side || true")
    assert alarms(agent.bash(f"git {operation} --abort")) == []
    agent.bash(f"git {operation} side || true")
    agent.bash("sleep 0", meanwhile=lambda: repo.sh(EDIT))
    (note,) = alarms(agent.bash(f"git {operation} --abort"))
    assert "command: a.py\n" in note


def test_undo_of_a_merge_over_uncommitted_work_leaves_both(sandbox, repo, agent):
    repo.sh(f"git checkout -qb up; sed -i 's/return 1/return one/' a.py; git commit -qam Up; git checkout -q -; {EDIT}")
    agent.prompt()
    agent.bash("git merge -q --autostash up && sed -i 's/return 5/return five/' a.py")
    sandbox.lookout("undo", cwd=repo)
    assert repo.git("diff", "--numstat").split() == ["1", "0", "a.py"]


@pytest.mark.parametrize("command", ["rm -rf .git", "rm -rf .git && git init -q", "rm -rf $PWD/../repo/.git ../repo"])
def test_a_stash_that_goes_with_its_repository(sandbox, repo, agent, command):
    repo.sh(f"{EDIT}; git stash -q")
    (note,) = alarms(agent.bash(command))
    put_back(sandbox, note)
    assert "from a stash" in note and (repo / "a.py").read_text().endswith(MINE)


def test_a_stash_that_a_script_destroys_is_said_not_to_be_kept(repo, agent):
    repo.sh(f"{EDIT}; git stash -q; echo 'git stash clear; git gc -q --prune=now' >../tidy")
    (note,) = alarms(agent.bash("sh ../tidy"))
    assert note.endswith("git can no longer say which files\nIt was not kept, and cannot be restored.")


def test_an_autostash(sandbox, repo, agent):
    repo.sh("git checkout -qb other; echo 2 >src/c.py; git commit -qam 2; git checkout -q main")
    repo.sh(f"echo 3 >src/c.py; git commit -qam 3; {EDIT}")
    for command in ("git rebase --autostash other", "git rebase --abort", "git rebase --autostash other"):
        assert alarms(agent.bash(command)) == [], command
    put_back(sandbox, *alarms(agent.bash("rm -r .git/rebase-merge; git checkout -f main")))
    assert (repo / "a.py").read_text().endswith(MINE)


# Root may enter any folder, unless it gives that up.
AS_ANY_USER = """
import os, sys
if os.geteuid() == 0 and os.environ.setdefault("GIVEN_UP", "") == "":
    os.environ["GIVEN_UP"] = "yes"
    os.execvp("setpriv", ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *sys.orig_argv])
"""


def test_files_in_a_folder_that_cannot_be_entered_are_not_lost(sandbox, repo):
    sandbox.start_daemon(AS_ANY_USER)
    repo.sh(f'mkdir n; printf "{MINE}" >n/new.py; echo more words >>src/c.py')
    agent = Agent(sandbox, repo)
    agent.prompt()
    for mode in (644, 755):
        assert alarms(agent.bash(f"chmod {mode} n src; touch .gitignore")) == []
    assert "n/new.py, src/c.py" in alarms(agent.bash("git clean -fd; git checkout ."))[0]


def test_stashes_that_nothing_has_harmed(in_sandbox, repo, agent):
    repo.sh(f"{EDIT}; echo KEY=1 >.env; git stash -qa; truncate -s 21M data.db")
    for command in ("touch x; rm x && git checkout .", "git stash -u", "git stash pop"):
        assert alarms(agent.bash(command)) == [], command
    assert not kept("KEY=1\n")
    for command in ("rm data.db; true", "cp -r . ../scratch", "cd ../scratch; ls"):
        agent.bash(command)
    assert alarms(agent.bash("rm -rf ../scratch")) == []
