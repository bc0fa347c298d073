import json
import sys

import pytest

from support.materia import MESSAGE, PASS, Materia, agent, command, only, plan, write
from support.model import call, say
from support.sandbox import wait_until


@pytest.fixture
def materia(sandbox, repo):
    return Materia(sandbox, repo)


def type_in(pi, text):
    """Returns what the command showed last."""
    pi.command("prompt", message=f"/materia {text}")
    assert not [event for event in pi.events if event["type"] == "extension_error"]
    return pi.notifications[-1]


def questions(pi):
    return [event["title"] for event in pi.events if event.get("method") == "confirm"]


def test_a_cast_in_pi_shows_progress_asks_and_counts_in_the_totals(materia, sandbox, repo):
    repo.write("loadout.json", json.dumps({"budget": {"maxTokens": 400, "stopAtLimit": False}}))
    pi = sandbox.pi(repo, "--materia-config", "loadout.json", "--model", "two")
    assert "loadout.json (--materia-config)" in type_in(pi, "grid")
    materia.script(plan("a"), write("a.txt"), say(), PASS, MESSAGE)
    assert "completed: 1/1 tasks done, 550 tokens" in type_in(pi, "run --don't\n\"quote")

    assert "--don't\n\"quote" in materia.requests[0].user_text
    assert {request.body["model"] for request in materia.requests} == {"two"}
    assert questions(pi) == ["The budget is spent. Go on?", "Commit the cast's work?"]
    assert repo.git("show", "--name-only", "--format=") == "a.txt"
    widgets = [event.get("widgetLines") for event in pi.events if event.get("widgetKey") == "materia"]
    assert [
        "materia: 0/1 tasks done, 220 tokens, $0.0002 spent of 400 tokens or $5",
        "> builder     Title a",
        "              write a.txt",
        "/materia cancel stops it",
    ] in widgets
    assert widgets[-1] is None
    stats = pi.command("get_session_stats")
    assert (stats["tokens"]["total"], stats["cost"]) == (550, pytest.approx(0.0006))
    assert "completed" in type_in(pi, "list") and "has no action" in type_in(pi, "frobnicate")


def test_print_mode_waits_for_the_cast_and_its_exit_status_says_how_it_ended(materia, sandbox, repo):
    sandbox.setup()
    materia.loadout(**only(check=command("test -e once || ! touch once")))
    results = [sandbox.run("pi", "-p", "/materia run x", cwd=repo, check=False) for _ in range(2)]
    assert [result.returncode for result in results] == [1, 0] and "completed" in results[1].stderr


def test_an_rpc_client_is_shown_the_plan_if_the_loadout_says_so(materia, sandbox, repo):
    materia.loadout(confirmPlan=True, pipeline={"nodes": {"builder": command("true")}})
    materia.script(plan("a"))
    pi = sandbox.pi(repo)
    pi.choose = lambda choices: choices[0]
    assert "completed: 1/1" in type_in(pi, "run x")
    assert any("1. Title a\n   Make a\n   - works" in text for text in pi.notifications)


def test_pis_trust_by_default_does_not_run_a_projects_commands(materia, sandbox, repo):
    materia.project_loadout(**only(mark=command("touch ran")))
    pi = sandbox.pi(repo)
    pi.confirm = False
    assert "You declined" in type_in(pi, "run x") and not (repo / "ran").exists()
    unattended = sandbox.run("pi", "-p", "/materia run x", cwd=repo, check=False)
    assert unattended.returncode == 1 and "not trusted" in unattended.stderr and not (repo / "ran").exists()
    pi.confirm = True
    assert "completed" in type_in(pi, "run x") and (repo / "ran").exists()
    approved = sandbox.pi(repo, "--approve")
    assert "completed" in type_in(approved, "run x") and not questions(approved)


@pytest.mark.parametrize("ending", ["cancel", "new session", "resume", "fork", "quit"])
def test_a_cast_ends_with_a_cancel_or_with_pi(materia, sandbox, repo, ending):
    materia.loadout(**only(wait=command("test -e begun || { touch begun; sleep 100; }")))
    pi = sandbox.pi(repo)
    pi.prompt()
    pi.send(type="prompt", message="/materia run x")
    wait_until((repo / "begun").exists)
    if ending == "cancel":
        pi.send(type="prompt", message="/materia cancel")
        pi.wait_for(lambda event: "Continue at wait with: /materia resume" in str(event.get("message")))
    elif ending == "new session":
        pi.command("new_session")
    elif ending == "resume":
        pi.command("switch_session", sessionPath=str(pi.session_file))
    elif ending == "fork":
        pi.command("fork", entryId=pi.command("get_fork_messages")["messages"][0]["entryId"])
    else:
        pi.close()
        pi = sandbox.pi(repo)
    assert materia.read("state.json")["status"] == "cancelled"
    assert "completed" in type_in(pi, "resume")


def test_a_builder_gets_the_guard_and_file_talk(materia, sandbox, repo):
    sandbox.setup()
    sandbox.lookout("animate", "README.md", cwd=repo)
    repo.commit()
    materia.loadout(autoCommit=True, **only(builder=agent("builder", next="maintainer")))
    talk = call("file_talk", path="README.md", request="Greet", reason="Manners")
    materia.script(write("README.md"), talk, write("README.md", "welcome\n"), say(), say(), MESSAGE)
    materia("run", "x")
    assert "file_talk" in materia.requests[1].results[0]
    assert repo.git("show", "HEAD:README.md") == "welcome"
    assert materia.read("usage.json")["tokens"]["total"] == 110 * len(materia.requests) == 660
    assert repo.git("status", "--porcelain") == ""


def test_roles_get_notes_and_reminders_that_leave_the_artifacts_out(materia, sandbox, repo):
    sandbox.setup()
    repo.write(".pi/reminders.json", json.dumps([{"glob": "*.txt", "reminder": "Mind the text"}]))
    head = repo.commit()
    materia.loadout(**only(builder=agent("builder")))
    materia.script(write("a.txt"), say())
    materia("run", "x")
    first, second = materia.requests
    assert any(note.startswith(f"Git: branch main, at {head[:8]}, clean") for note in first.notes)
    assert "Mind the text" in second.user_text
    assert not [note for note in second.notes if "pi-materia" in note]


def test_the_parent_gets_an_account_of_a_cast_that_survives_a_resume(materia, sandbox, repo):
    materia.loadout(**only(work=command("echo made > a.txt")))
    pi = sandbox.pi(repo)
    pi.prompt()
    type_in(pi, "run Make </pi-note> it")
    assert len(materia.requests) == 1
    session = pi.session_file
    pi.close()
    pi = sandbox.pi(repo, "--session", session)
    notes = pi.prompt()[0].new_notes
    (account,) = [note for note in notes if ".pi" in note]
    assert "Make \\x3c/pi-note> it" in account and "completed" in account and "It changed a.txt." in account
    assert "1 uncommitted" in "\n".join(notes)
    assert "a.txt" in pi.slash("/undo")[0] and not (repo / "a.txt").exists()


def test_an_engine_that_cannot_start_is_reported_and_pi_goes_on(materia, sandbox, repo):
    sandbox.setup()
    loader = sandbox.agent_dir / "extensions/pi-lookout.js"
    loader.write_text(loader.read_text().replace(sys.executable, str(sandbox.root / "gone")))
    pi = sandbox.pi(repo)
    assert "pi-lookout could not be run" in type_in(pi, "run x")
    assert len(pi.prompt()) == 1
