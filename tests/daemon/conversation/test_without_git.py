"""While git gives no answer, work is still kept, a loss is told, and undo takes back only the agent's changes."""

from functools import partial

import pytest

from support import toolchain
from support.agent import Agent
from support.daemon import wrap_git
from support.losses import EDIT, MINE, alarms, kept, put_back
from support.sandbox import Repo, wait_until

BREAK = "cp .git/config .git/good; echo '[garbage' >>.git/config"
MEND = "cp .git/good .git/config"
TROUBLES = ["broken", "no index", "hung", "never read", "no daemon"]


class Outage:
    def __init__(self, sandbox, repo, trouble):
        wrap_git(sandbox, 'while [ -e "$2.hang" ]; do sleep 0.02; done')
        sandbox.start_daemon("from pi_lookout.daemon.conversation import turn; turn._PATIENCE = 0")
        self.agent = Agent(sandbox, repo, one_shot=trouble == "no daemon")
        self._repo, self._trouble = repo, trouble

    def begin(self):
        if self._trouble != "never read":
            self.agent.prompt()
        if self.agent.connection:
            self.agent.connection.watched()
        if self._trouble == "hung":
            self.agent.connection.sync = partial(self.agent.connection.sync, wait=0.1)
            self._repo.sh('touch "$PWD.hang"; echo >>.git/config')
        else:
            self._repo.sh("cp .git/index .git/good; echo x >.git/index" if self._trouble == "no index" else BREAK)
        return self.agent

    def end(self):
        """Returns the notes up to git's first answer."""
        mends = {"hung": 'rm "$PWD.hang"', "no index": "cp .git/good .git/index"}
        self._repo.sh(mends.get(self._trouble, MEND))
        notes = []
        wait_until(lambda: notes.extend(self.agent.prompt()) or "git gives" not in self.agent.reply.get("footer", ""))
        return notes


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_loss_is_told_at_once_and_once(in_sandbox, repo, trouble):
    outage = Outage(in_sandbox, repo, trouble)
    repo.sh("echo a first draft >src/new.py; echo KEY=1 >.env; echo token.json >.git/info/exclude")
    agent = outage.begin()
    repo.sh(f'{EDIT}; printf "{MINE}# new\\n" >src/new.py; mkdir out; echo built >out/x; echo TOKEN >token.json')
    harmless = "echo more >>a.py; mv src/new.py src/moved.py; cat .env; rm -r out; echo scratch words >own"
    assert alarms(agent.bash(harmless)) == []
    assert not (kept("KEY=1\n") or kept("TOKEN\n") or kept("built\n"))

    (note,) = alarms(agent.bash("python -c \"import os; os.remove('src/moved.py')\"; echo >a.py; rm own .env"))
    assert "while git gave no answer: .env, a.py, src/moved.py\n" in note and "no answer" in agent.alerts[-1]
    assert [note for note in outage.end() if not note.startswith("Git: ")] == []
    put_back(in_sandbox, note)
    assert all(MINE in (repo / name).read_text() for name in ("a.py", "src/moved.py")) and (repo / ".env").exists()


@pytest.mark.parametrize("trouble", TROUBLES)
def test_undo_leaves_the_users_changes(in_sandbox, repo, trouble):
    outage = Outage(in_sandbox, repo, trouble)
    agent = outage.begin()
    repo.sh(f"{EDIT}; echo my essay >essay.md")
    agent.prompt()
    agent.edit("a.py", "return 1", "return one")
    agent.read("essay.md")
    agent.write("essay.md")
    agent.bash("ls")
    repo.sh("rm b.py")
    assert alarms(outage.end()) == []
    assert "commit" not in in_sandbox.lookout("undo", cwd=repo).stdout
    assert repo.git("diff", "--numstat").split() == ["1", "0", "a.py", "0", "31", "b.py"]
    assert (repo / "essay.md").read_text() == "my essay\n"
    assert alarms(agent.bash("git checkout a.py"))


def test_without_an_index_undo_deletes_no_file_that_may_be_tracked(in_sandbox, repo):
    outage = Outage(in_sandbox, repo, "no index")
    outage.begin().bash("python -c \"open('b.py', 'a').write('more')\"")
    outage.end()
    in_sandbox.lookout("undo", cwd=repo, check=False)
    assert (repo / "b.py").exists()


def test_what_git_itself_does_meanwhile(in_sandbox, repo):
    repo.sh("git checkout -qb other; echo other words >src/c.py; git commit -qam Other; git checkout -q main")
    repo.sh(f"{EDIT}; git stash -q; echo more work >>b.py")
    outage = Outage(in_sandbox, repo, "hung")
    agent = outage.begin()
    for command in ("git checkout -q other", "git checkout -q main", "git stash", "git stash drop 1"):
        assert alarms(agent.bash(command)) == [], command
    (note,) = alarms(outage.end())
    assert "from a stash" in note
    put_back(in_sandbox, note)
    assert (repo / "a.py").read_text().endswith(MINE)


def test_no_link_is_followed_out_of_the_tree(in_sandbox, repo, agent):
    repo.sh(f"mkdir ../private; echo words >../private/notes; ln -s ../private conf; {BREAK}")
    agent.bash("rm conf/missing conf")
    assert not kept("words\n")


@pytest.mark.parametrize(
    "users, command",
    [("git add -A", "git reset --hard"), ("true", "git stash && git clean -fd"), ("true", "git commit -am x; rm e*")],
)
def test_a_loss_beside_what_git_holds(in_sandbox, repo, users, command):
    outage = Outage(in_sandbox, repo, "hung")
    agent = outage.begin()
    repo.sh(f"{EDIT}; echo my essay >essay.md; {users}")
    (note,) = alarms(agent.bash(command))
    assert alarms(outage.end()) == [] and ("a.py" in note) == ("reset" in command)
    put_back(in_sandbox, note)
    assert (repo / "essay.md").read_text() == "my essay\n"


def test_undo_tells_commits_and_switches_apart(in_sandbox, repo):
    repo.sh(f"git branch other; {EDIT}")
    outage = Outage(in_sandbox, repo, "hung")
    agent = outage.begin()
    agent.bash("touch -d yesterday ../x")
    repo.sh("echo my essay >essay.md; git add -A; git commit -qm Mine; rm b.py")
    for command in ("git checkout -q other", "git checkout -q main", "echo 2 >>src/c.py; git commit -qm 2 src"):
        agent.prompt()
        assert alarms(agent.bash(command)) == [], command
    outage.end()
    for _ in range(3):
        in_sandbox.lookout("undo", cwd=repo, check=False)
    assert repo.git("status", "-s").split() == ["D", "b.py", "M", "src/c.py"]


def test_every_kind_of_ignore_rule_holds(in_sandbox, repo):
    repo.write(".gitignore", "odd\\\nprod.env\n")
    repo.commit()
    repo.sh("git worktree add -q ../wt; echo KEY= >../wt/local.env")
    linked = Repo(in_sandbox, repo.path.with_name("wt"))
    agent = Agent(in_sandbox, linked, one_shot=True)
    agent.prompt()
    repo.sh(f"{BREAK}; printf 'local.env\\ntoken.json\\n' >>.git/info/exclude")
    linked.sh("for name in prod.env local.env token.json plain.txt; do echo $name >$name; done")
    agent.bash("ls")
    assert [kept(f"{name}\n") for name in ("prod.env", "local.env", "token.json", "plain.txt")] == [0, 0, 0, 1]


def test_another_agent_is_still_at_work(in_sandbox, repo, agent):
    other = Agent(in_sandbox, repo)
    other.prompt()
    assert agent.prompt() == ["Another Pi is working in this tree too."]
    repo.sh(BREAK)
    other.prompt()
    assert not any("other Pi" in note for note in agent.prompt())


def test_work_in_a_submodule(in_sandbox, repo):
    repo.git("submodule", "add", "-q", in_sandbox.repo("library", {"a.py": "a = 1\n"}), "lib")
    repo.commit()
    outage = Outage(in_sandbox, repo, "hung")
    agent = outage.begin()
    repo.sh(f"cd lib; {EDIT}")
    (note,) = alarms(agent.bash("git submodule foreach git checkout ."))
    assert alarms(outage.end()) == []
    put_back(in_sandbox, note)
    assert (repo / "lib/a.py").read_text().endswith(MINE)


@pytest.mark.parametrize("trouble", ["broken", "never read"])
def test_work_in_a_submodule_of_a_repository_that_git_refuses(in_sandbox, repo, trouble):
    repo.git("submodule", "add", "-q", in_sandbox.repo("library", {"a.py": "a = 1\n"}), "lib")
    repo.commit()
    agent = Outage(in_sandbox, repo, trouble).begin()
    repo.sh(f"cd lib; {EDIT}")
    put_back(in_sandbox, *alarms(agent.bash("python -c \"import os; os.remove('lib/a.py')\"")))
    assert (repo / "lib/a.py").read_text().endswith(MINE)


@pytest.mark.parametrize(
    ("before", "users", "command"),
    [
        (f'cp -r src ../mine; printf "{MINE}" >>../mine/c.py', "rm -r src; mv ../mine src", "git reset --hard"),
        (f'printf "{MINE}" >src/essay.md', "git mv src lib", "git clean -fd"),
        (f"{EDIT}; git commit -qam Draft", "git reset -q HEAD~", "git checkout ."),
        (
            "mkdir src/venv; touch src/venv/a; git add -A; git commit -qm V",
            f'printf "{MINE}" >src/venv/b',
            "git clean -f",
        ),
    ],
)
def test_work_that_a_walk_by_times_and_names_would_pass_over(in_sandbox, repo, before, users, command):
    repo.sh(f"{before}; touch ../made")
    outage = Outage(in_sandbox, repo, "hung")
    agent = outage.begin()
    agent.bash("ls")
    repo.sh(users)
    put_back(in_sandbox, *alarms(agent.bash(command)))
    assert repo.sh("grep -rl careful --exclude-dir=.git .")


@pytest.mark.parametrize("command", ["mv src lib", "python -c \"import os; os.system('git mv src lib')\""])
def test_a_folder_that_the_agent_renames(in_sandbox, repo, command):
    repo.write("src/essay.md", MINE)
    outage = Outage(in_sandbox, repo, "hung")
    agent = outage.begin()
    agent.bash("ls")
    notes = agent.bash(command) + outage.end()
    assert not alarms(notes) and not any("none of your tools" in note for note in notes)
    in_sandbox.lookout("undo", cwd=repo)
    assert (repo / "src/essay.md").exists() and (repo / "src/c.py").exists() and not (repo / "lib").exists()


@pytest.mark.parametrize("init", ["--object-format=sha256", "--ref-format=reftable"])
def test_staged_work_where_head_cannot_be_read(in_sandbox, init):
    in_sandbox.use(toolchain.new_git())
    repo = in_sandbox.repo("other", {"a.py": "a = 1\n"}, init=[init])
    agent = Outage(in_sandbox, repo, "hung").begin()
    repo.sh(f"{EDIT}; echo my essay >essay.md; git add -A")
    put_back(in_sandbox, *alarms(agent.bash("git reset --hard")))
    assert (repo / "a.py").read_text().endswith(MINE) and (repo / "essay.md").exists()


@pytest.mark.parametrize("damaged", ["HEAD", "HEAD:src"])
def test_an_unreadable_object_makes_no_file_new(in_sandbox, repo, agent, damaged):
    name = repo.git("rev-parse", damaged)
    file = f".git/objects/{name[:2]}/{name[2:]}"
    repo.sh(f"mv {file} ../saved; : >{file}; echo >>.git/config")
    agent.bash("python -c \"open('src/c.py', 'a').write('d = 2')\"")
    repo.sh(f"mv -f ../saved {file}; echo >>.git/config")
    in_sandbox.lookout("undo", cwd=repo, check=False)
    assert (repo / "src/c.py").read_text().startswith("c = 1\n")


@pytest.mark.parametrize(
    "rule",
    [
        "echo 'token[[:digit:]].json' >>.gitignore",
        "echo TOKEN1.JSON >>.gitignore; git config core.ignoreCase true",
        "git config filter.c.clean 'tr A-Z N-ZA-M'; echo 'token* filter=c' >.gitattributes",
    ],
)
def test_secrets_under_rarer_rules_and_filters(in_sandbox, repo, rule):
    repo.sh(f"{rule}; echo SECRET >token1.json; git add -A; git commit -qm Rule; echo x >.git/index")
    agent = Agent(in_sandbox, repo)
    agent.bash("cat token1.json")
    assert not kept("SECRET\n")
    assert alarms(agent.bash("rm token1.json")) and kept("SECRET\n")
