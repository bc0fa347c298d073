"""What the model is told about animate files."""

import pytest

from support.model import bash, call, edit, meanwhile, say
from support.sessions import starting

LIST = "Animate files, which are changed only through the file_talk tool: "
BYPASSED = "Animate files that changed while your tools ran, and not through file_talk: "


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files={"a": "one\n", ".file_talk/a": "Rules.\n", ".gitignore": "private/.file_talk\n*.env\n"})


def test_the_list_comes_up_front_capped_and_only_on_change(sandbox, repo):
    repo.write("private/.file_talk/p")
    pi = sandbox.pi(repo)
    assert starting(pi.next_notes(), LIST) == [LIST + "a, private/p"]
    assert pi.next_notes() == []
    request = pi.reply_to(bash("mkdir -p d/.file_talk; cd d/.file_talk; touch $(seq 100)"))
    (note,) = starting(request.new_notes, LIST)
    assert note.endswith(" and 82 more")
    repo.sh("rm -r d private .file_talk")
    assert "No file is animate any more." in pi.next_notes()


def test_in_an_ignored_folder_only_the_guard_holds(sandbox, repo):
    repo.sh("mkdir -p x.env/.file_talk; echo one >x.env/p; echo >x.env/.file_talk/p")
    request = sandbox.pi(repo).reply_to(edit("x.env/p", "one", "two"))
    assert starting(request.notes, LIST) == [LIST + "a"] and "is animate" in request.results[0]


def test_a_change_by_another_route_is_told_each_time_and_not_reverted(sandbox, repo):
    repo.sh("echo >b.env; echo >.file_talk/b.env")
    sandbox.settings('quiet = ["*"]')
    pi = sandbox.pi(repo)
    for script, file in [
        ("sed -i s/one/two/ a", "a"),
        ("mv a moved", "a"),
        ("mv moved a", "a"),
        ("echo x >a; git commit -qam Hidden", "a"),
        ("echo x >b.env", "b.env"),
        ("rm a .file_talk/a", "a"),
    ]:
        (note,) = starting(pi.reply_to(bash(script)).new_notes, BYPASSED)
        assert note.startswith(f"{BYPASSED}{file}\n") and "with file_talk" in note, script
    assert not (repo / "a").exists()


def test_changes_by_a_maintainer_or_a_person_are_not_called_a_bypass(sandbox, repo):
    repo.write(".pi/reminders.json", '[{"glob": "a", "reminder": "Check.", "until": "true"}]')
    pi = sandbox.pi(repo)
    ask = call("file_talk", path="a", request="Translate it.", reason="For Spain.")
    requests = pi.prompt(ask, edit("a", "one", "uno"), say(), bash("true"))
    assert len(requests) == 5
    assert [note.split()[0] for note in requests[3].new_notes] == ["Git:", "Uncommitted", "Reminder,"]

    requests = pi.prompt(
        bash("pi-lookout talk a --request Again --reason Why"), edit("a", "uno", "un"), say(), bash("true")
    )
    assert (repo / "a").read_text() == "un\n"
    _, request = pi.prompt(meanwhile(lambda: repo.write("a"), bash("true")))
    assert request.new_notes == ["Changed while none of your tools ran: a"]
    assert starting(request.notes, BYPASSED) == []
