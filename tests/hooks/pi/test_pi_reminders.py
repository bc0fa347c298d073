"""When reminders fire in real Pi, and when they do not."""

import json
import re

import pytest

from support.hooks import write_script
from support.model import bash, codemode, edit, meanwhile, read, say, write
from support.sessions import bar_daemon, kill_daemon, starting

RULE = {"glob": "**/*.py", "reminder": "Test it."}
COMMIT = "git add -A && git commit -qm Change --allow-empty"


@pytest.fixture
def repo(sandbox):
    files = {"a.py": "one\n", "b.py": "two\n", ".gitignore": "ignored/\n", ".pi/reminders.json": json.dumps([RULE])}
    return sandbox.repo(files=files)


def rules(repo, *rules):
    repo.write(".pi/reminders.json", json.dumps(rules))


def fired(request):
    return "".join(starting(request.new_notes, "Reminder"))


def reminder(files, text="Test it."):
    return f"Reminder, because {files} changed:\n{text}"


def test_one_edit_then_twenty_turns_give_one_reminder(sandbox, repo):
    sandbox.pi_settings(compaction={"keepRecentTokens": 1})
    pi = sandbox.pi(repo)
    requests = pi.prompt(edit("a.py", "one", "1"), *[write("b.py", f"{turn}") for turn in range(20)])
    assert len(requests) == 22 and fired(requests[1]) == reminder("a.py")
    assert starting(requests[-1].notes, "Reminder") == [reminder("a.py")]
    assert pi.notifications == ["Reminder for a.py (rule **/*.py)"]
    pi.command("compact")
    assert fired(pi.reply_to(write("c.py"))) == reminder("c.py")
    assert fired(pi.reply_to(bash(COMMIT))) == ""
    assert fired(pi.reply_to(write("d.py"))) == reminder("d.py")


def test_every_way_of_changing_a_file_fires(sandbox, repo):
    pi = sandbox.pi(repo, "--tools", "+codemode")
    rules(repo, RULE, {"glob": f"{sandbox.home}/*.md", "reminder": "Test it."})
    for step, files in [
        (bash("sed -i s/one/1/ a.py"), "a.py"),
        (bash("mkdir -p x/y && echo 1 >x/y/made.py"), "x/y/made.py"),
        (bash("mv x z"), "x/y/made.py, z/y/made.py"),
        (bash("rm -r z"), "z/y/made.py"),
        (bash("git mv b.py c.py"), "b.py, c.py"),
        (bash(f"echo 2 >a.py && {COMMIT}"), "a.py"),
        (bash("echo 3 >a.py; false"), "a.py"),
        (write("ignored/i.py"), "ignored/i.py"),
        (write("~/notes.md"), f"{sandbox.home}/notes.md"),
        (codemode('await tools.write({path: "ignored/n.py", content: "1"})'), "ignored/n.py"),
        (codemode('await tools.bash({command: "echo 4 >a.py"})'), "a.py"),
        (
            bash("mkdir m; seq -w 3000 | sed 's,.*,m/&.py,' | xargs touch"),
            "m/0001.py, m/0002.py, m/0003.py, m/0004.py, m/0005.py and 2995 more",
        ),
    ]:
        assert fired(pi.reply_to(step)) == reminder(files), step
        repo.commit()


def test_files_that_git_only_swapped_do_not_fire(sandbox, either_git, repo):
    repo.sh(
        f"git checkout -qb topic; echo t >b.py; echo t >t.py; {COMMIT}; git checkout -q main; echo m >m.py; {COMMIT}"
    )
    repo.sh("git checkout -qb clash; echo c >b.py; git commit -qam Clash; git checkout -q main")
    pi = sandbox.pi(repo)
    pi.prompt()
    repo.sh("echo theirs >a.py; echo theirs >new.py")
    for script in [
        "touch a.py b.py new.py",
        "git add a.py; git reset -q",
        "git stash -u",
        "git checkout topic",
        "git checkout -b copy; git rebase main",
        "git checkout main; git pull --no-rebase --no-edit . topic",
        "git merge clash; test -e .git/MERGE_HEAD",
        "git merge --abort",
        "git stash pop",
        "git pull --rebase --autostash . copy",
        COMMIT,
        "git reset HEAD~",
        "git checkout a.py",
        "git reset --hard topic",
    ]:
        request = pi.reply_to(bash(script))
        assert "exited with code" not in request.results[0] and fired(request) == "", script
    assert fired(pi.reply_to(edit("a.py", "absent", "x") + read("b.py"))) == ""
    assert fired(pi.reply_to(bash("git checkout -q main; echo edit >b.py"))) == reminder("b.py")


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_a_conflict_resolved_and_committed_in_one_command_fires(sandbox, repo, operation):
    repo.sh(f"git checkout -qb topic; echo t | tee a.py b.py; {COMMIT}; git checkout -q main; echo m >a.py; {COMMIT}")
    resolve = f"echo both >a.py && git add a.py && GIT_EDITOR=true git {operation} --continue"
    requests = sandbox.pi(repo).prompt(bash(f"git {operation} topic"), bash(resolve))
    assert list(map(fired, requests)) == ["", "", reminder("a.py")]


def test_outside_changes_fire_only_rules_on_any_and_rules_share_a_message(sandbox, repo):
    rules(repo, RULE, {"glob": "a.*", "reminder": "Any.", "on": "any"}, {"glob": "*.txt", "reminder": "Test it."})
    pi = sandbox.pi(repo)
    _, request = pi.prompt(meanwhile(lambda: repo.write("a.py"), bash("true")))
    assert fired(request) == reminder("a.py", "Any.")
    repo.commit()
    request = pi.reply_to(write("b.py") + bash("echo >a.md"))
    assert starting(request.new_notes, "Reminder") == [f"{reminder('b.py')}\n\n{reminder('a.md', 'Any.')}"]
    assert fired(pi.reply_to(write("c.txt"))) == reminder("c.txt")


def test_until(sandbox, repo):
    rules(repo, RULE | {"until": "make check"})
    write_script(sandbox.bin / "make", "true")
    repo.commit()
    pi = sandbox.pi(repo)

    def sent_back(*script):
        requests = pi.prompt(*script)
        told = [note for request in requests for note in starting(request.new_notes, "Before you finish")]
        assert len(requests) == len(script) + 1 + len(told)
        return told

    assert sent_back(write("a.py"), bash("echo make check")) == [
        "Before you finish: you have not run `make check` since a.py last changed.\nTest it."
    ]
    assert "was sent back" in pi.notifications[-1]
    assert not sent_back(write("a.py", "2"))
    assert not sent_back(bash("make check"))
    assert not sent_back(write("a.py", "3"), bash("make check"))
    assert len(starting(pi.model.requests[-1].notes, "Reminder")) == 2
    assert not sent_back(bash("echo 4 >a.py && make check"))
    assert sent_back(bash("make check; echo 5 >a.py"))
    assert sent_back(bash(COMMIT), write("b.py"))
    assert sent_back(bash("make check"), write("a.py", "6"), bash("make check"), write("a.py", "7"))
    assert not sent_back(bash("make check"), write("a.py", "8"), bash("make check && git commit -qam Done"))


def test_two_pis_do_not_use_up_each_others_reminders(sandbox, repo):
    first, second = sandbox.pi(repo), sandbox.pi(repo)
    second.prompt()
    assert fired(first.reply_to(write("a.py"))) == reminder("a.py")
    prompt, request = second.prompt(bash("echo >b.py"))
    assert (fired(prompt), fired(request)) == ("", reminder("b.py"))


def test_a_killed_daemon_a_resume_and_no_daemon_lose_and_repeat_nothing(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt()
    assert fired(pi.reply_to(bash(f"echo >a.py; kill -9 {sandbox.daemon_pid()}"))) == reminder("a.py")
    session = pi.session_file
    pi.close()
    bar_daemon(sandbox)
    pi = sandbox.pi(repo, "--session", session)
    requests = pi.prompt(write("b.py"), bash(COMMIT), bash("rm a.py"))
    assert list(map(fired, requests)) == ["", "", "", reminder("a.py")]


def test_projects_without_git_checkouts_and_submodules(sandbox):
    library, api = sandbox.repo("library", {"l.py": "1"}), sandbox.repo("api", {"a.py": "1"})
    api.git("submodule", "add", "-q", library, "vendor")
    api.commit()
    (sandbox.work / ".pi").mkdir()
    globs = ["*.py", "*.md", "api/*.py", "api/vendor/*.py"]
    (sandbox.work / ".pi/reminders.json").write_text(json.dumps([RULE | {"glob": glob} for glob in globs]))
    pi = sandbox.pi(sandbox.work)
    assert fired(pi.reply_to(write("top.md"))) == reminder("top.md")
    for file in ("top.py", "api/a.py", "api/vendor/l.py"):
        assert fired(pi.reply_to(bash(f"echo 2 >{file}"))) == reminder(file)


def test_a_broken_file_gets_one_message_and_the_last_good_rules_stay(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt()
    repo.write(".pi/reminders.json", '[\n{"glob": }]')
    pi.prompt()
    kill_daemon(sandbox)
    assert fired(pi.reply_to(write("a.py"))) == reminder("a.py")
    (message,) = starting(pi.notifications, "pi-lookout")
    assert re.search(r"reminders\.json:2:\d+.* stay in force", message)

    text = json.dumps([{"glob": 1}, {"glob": "文/*", "reminder": "Проверь </pi-note>"}], ensure_ascii=False, indent=1)
    repo.write(".pi/reminders.json", "\ufeff" + text.replace("\n", "\r\n"))
    assert fired(pi.reply_to(write("文/件"))) == reminder("文/件", "Проверь \\x3c/pi-note>")
    assert "rule 1 is skipped" in starting(pi.notifications, "pi-lookout")[1]


@pytest.mark.parametrize(("trust", "source"), [("--approve", "project"), ("--no-approve", "global")])
def test_settings_name_another_rules_file(sandbox, repo, trust, source):
    for name in ("project", "global"):
        repo.write(f"{name}.json", json.dumps([RULE | {"reminder": name}]))
    repo.write(".pi/settings.json", json.dumps({"pi-file-change-reminder": {"rulesFile": "project.json"}}))
    pi = sandbox.pi(repo, trust)
    pi.prompt()
    sandbox.pi_settings(**{"pi-file-change-reminder": {"rulesFile": "global.json"}})
    assert fired(pi.reply_to(write("a.py"))) == reminder("a.py", source)
    (request,) = pi.prompt(say(), text="/pi-file-change-reminder add a rule for SQL")
    for part in (f"{repo}/{source}.json", '"glob"', "picomatch", "Keep every rule", "add a rule for SQL"):
        assert part in request.user_text


def test_the_state_file_lists_the_triggers(sandbox, repo):
    def triggers():
        with open(sandbox.status(repo)["state_file"]) as file:
            return json.load(file)["triggers"]

    assert triggers() == []
    repo.write("a.py")
    assert triggers() == [RULE | {"files": [f"{repo}/a.py"], "count": 1}]
    repo.commit()
    assert triggers() == []
