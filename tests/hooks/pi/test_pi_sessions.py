"""After compaction, /tree, fork, resume and /reload, the last git note in view is true, and is not repeated."""

from support.model import Reply, bash, fail, meanwhile, say
from support.sessions import controls, git_line, starting


def last_git_note(request):
    return starting(request.notes, "Git")[-1]


def test_manual_compaction(sandbox, repo):
    sandbox.pi_settings(compaction={"keepRecentTokens": 1})
    pi = sandbox.pi(repo)
    pi.prompt()
    pi.prompt()
    pi.command("compact")
    (request,) = pi.prompt()
    assert starting(request.notes, "Git") == [git_line(repo)]
    assert pi.next_notes() == []


def test_a_note_that_compaction_keeps_is_not_repeated(sandbox, repo):
    sandbox.pi_settings(compaction={"keepRecentTokens": 500})
    pi = sandbox.pi(repo)
    pi.prompt(say("word " * 2000))
    pi.prompt(text="word " * 2000)
    repo.write("new")
    pi.prompt()
    pi.command("compact")
    (request,) = pi.prompt()
    assert request.new_notes == []
    assert starting(request.notes, "Git") == [git_line(repo, "1 uncommitted changes")]


def test_compaction_in_the_middle_of_a_run(sandbox, repo):
    sandbox.pi_settings(compaction={"keepRecentTokens": 1})
    pi = sandbox.pi(repo)
    pi.prompt()
    for full in (Reply(calls=bash("true").calls, input_tokens=195_000), fail("maximum context length is 9 tokens")):
        requests = pi.prompt(bash("true"), full)
        turns = [request for request in requests if request.tools]
        assert len(turns) == 3 < len(requests)
        assert starting(turns[-1].notes, "Git") == [git_line(repo)]


def test_compaction_after_the_answer_causes_no_further_turn(sandbox, repo):
    sandbox.pi_settings(compaction={"keepRecentTokens": 1})
    pi = sandbox.pi(repo)
    requests = pi.prompt(bash("true"), say(input_tokens=195_000))
    assert len([request for request in requests if request.tools]) == 2 < len(requests)
    assert pi.next_notes() == [git_line(repo)]


def test_compaction_just_before_a_queued_message(sandbox, repo):
    sandbox.pi_settings(compaction={"keepRecentTokens": 1})
    pi = sandbox.pi(repo)
    for queue, reply in [("follow_up", say()), ("steer", bash("true"))]:
        pi.prompt()
        full = Reply(reply.text, reply.calls, input_tokens=195_000)
        requests = pi.prompt(meanwhile(lambda queue=queue: pi.command(queue, message="And this."), full))
        turns = [request for request in requests if request.tools]
        assert len(turns) == 2 < len(requests)
        # Pi takes no message between this compaction and the request, unless it makes one more.
        assert starting(turns[-1].notes, "Git") == []
        assert pi.next_notes() == [git_line(repo)]


def test_tree_fork_reload_resume_and_a_new_session(sandbox, repo):
    pi = sandbox.pi(repo, *controls(sandbox))
    pi.prompt()
    repo.write("new")
    dirty = git_line(repo, "1 uncommitted changes")
    pi.prompt()

    def second_prompt():
        return pi.command("get_fork_messages")["messages"][1]["entryId"]

    pi.slash(f"/goto {second_prompt()}")
    (request,) = pi.prompt()
    assert starting(request.notes, "Git") == [git_line(repo), dirty]

    pi.command("fork", entryId=second_prompt())
    (request,) = pi.prompt()
    assert starting(request.notes, "Git") == [git_line(repo), dirty]

    pi.slash("/again")
    (reloaded,) = pi.prompt()
    assert reloaded.new_notes == [] and (reloaded.system, reloaded.tools) == (request.system, request.tools)
    assert reloaded.messages[: len(request.messages)] == request.messages

    session = pi.session_file
    pi.command("new_session")
    assert pi.next_notes() == [dirty]
    pi.close()
    pi = sandbox.pi(repo, "--session", session)
    (resumed,) = pi.prompt()
    assert resumed.new_notes == [] and (resumed.system, resumed.tools) == (request.system, request.tools)
    (repo / "new").unlink()
    assert last_git_note(pi.prompt()[0]) == git_line(repo)
