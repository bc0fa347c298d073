import json
import os
import signal
import threading

import pytest

from support.materia import MESSAGE, PASS, Materia, agent, command, only, plan, reject, write
from support.model import call, fail, say
from support.sandbox import has_ended, wait_until


@pytest.fixture
def materia(sandbox, repo):
    return Materia(sandbox, repo)


@pytest.fixture
def hold(sandbox):
    """A step of the script at which the model does not answer."""
    release = threading.Event()

    def hold(_):
        hold.reached.set()
        release.wait(60)
        return say()

    hold.reached = threading.Event()
    yield hold
    release.set()


def test_a_cast_plans_builds_evaluates_and_commits(materia, repo):
    repo.write("README.md", "the user's edit\n")
    materia.loadout(autoCommit=True, roles={"evaluator": {"model": "two", "thinking": "high"}})
    materia.script(
        *(plan("a", "b"), write("a.txt", "first try\n"), say("Built a."), reject("Too short.")),
        *(write("a.txt", "second try\n"), say("Mended a."), PASS, write("b.txt"), say("Built b."), PASS, MESSAGE),
    )
    result = materia("run", "Make", "a and b")

    planner, builder, _, evaluator, rebuilder, *_, builder_of_b, _, last_evaluator, maintainer = materia.requests
    assert "Make a and b" in planner.user_text and "You are the planner" in planner.system
    assert planner.tools == evaluator.tools == maintainer.tools == ["read", "grep", "find", "ls"]
    assert {"bash", "edit", "write"} <= set(builder.tools)
    assert (builder.body["model"], evaluator.body["model"], evaluator.body["reasoning_effort"]) == (
        "one",
        "two",
        "high",
    )
    assert "+first try" in evaluator.user_text and "Built a." in evaluator.user_text
    assert "Too short.\nMissing: a test" in rebuilder.user_text
    assert "- a: Title a (yours)\n- b: Title b (pending). Make b" in builder.user_text
    assert "From the builder of task a\nMended a." in builder_of_b.user_text
    assert "b/b.txt" in last_evaluator.user_text and "a.txt" not in last_evaluator.user_text
    assert "user's edit" not in evaluator.user_text + maintainer.user_text

    assert repo.git("show", "--name-only", "--format=%s") == "Add the work\n\na.txt\nb.txt"
    assert repo.git("status", "--porcelain") == "M README.md"
    usage = materia.read("usage.json")
    assert usage["tokens"] == {"input": 1100, "output": 110, "cacheRead": 0, "cacheWrite": 0, "total": 1210}
    assert usage["cost"]["total"] == pytest.approx(0.00132)
    for group in ("byRole", "byNode", "byTask", "byAttempt"):
        assert sum(account["tokens"]["total"] for account in usage[group].values()) == 1210
    assert usage["byAttempt"]["a:2"]["tokens"]["total"] == 330
    assert [materia.read(f"tasks/a/eval-{attempt}.json")["passed"] for attempt in (1, 2)] == [False, True]
    assert (materia.cast / "tasks/a/build-2.md").read_text() == "Mended a.\n"
    assert (materia.cast / "maintenance/final.md").read_text().startswith("Add the work")
    assert materia.read("config.resolved.json")["autoCommit"] is True
    assert json.loads((materia.cast / "events.jsonl").read_text().splitlines()[-1])["status"] == "completed"
    assert "builder | Title a | attempt 2 | 0/2 tasks done | 440 tokens, $0.0005" in result.stderr
    assert "completed: 2/2 tasks done, 1,210 tokens" in result.stdout
    assert "completed  2/2 tasks done" in materia("list").stdout
    assert "a  done  attempt 2  Title a" in materia("show", materia.cast.name[:10]).stdout
    assert "has run to its end" in materia("resume", status=1).stderr


def test_the_budget_stops_a_role_mid_run_and_a_raised_one_continues(materia):
    materia.loadout(budget={"maxTokens": 300, "warnAtPercent": 30})
    materia.script(plan("a"), *[call("read", path="README.md")] * 5)
    result = materia("run", "x", status=1)
    assert len(materia.requests) == 3 and materia.read("usage.json")["tokens"]["total"] == 330
    assert "over budget" in result.stdout and result.stderr.count("Budget warning") == 1
    materia("resume", status=1)
    assert len(materia.requests) == 3

    materia.script(say("Built."), PASS)
    materia("resume", "--max-tokens", "400", status=1)
    assert len(materia.requests) == 4
    materia.loadout(budget={"maxTokens": 550})
    assert "completed: 1/1 tasks done, 550 tokens" in materia("resume").stdout


@pytest.mark.parametrize(("limit", "requests"), [(100, 1), (300, 3), (1000, 6)])
def test_a_file_talk_call_is_held_to_the_budget_and_counted_once(materia, sandbox, repo, limit, requests):
    sandbox.setup()
    repo.write(".file_talk/README.md", "Rules.")
    materia.loadout(budget={"maxTokens": limit}, **only(builder=agent("builder")))
    materia.script(call("file_talk", path="README.md", request="Look.", reason="Why not."), *[call("ls")] * 3)
    materia("run", "x", status=int(limit < 1000))
    assert len(materia.requests) == requests and materia.read("usage.json")["tokens"]["total"] == 110 * requests


def test_a_misspelt_model_is_refused_before_a_token_is_spent(materia):
    materia.loadout(roles={"evaluator": {"model": "no-such-model-xq"}})
    assert "loadout.json: roles.evaluator.model: Pi cannot use it" in materia("run", "x", status=1).stderr
    assert not materia.requests


def test_the_cost_limit_holds_with_nobody_to_ask(materia):
    materia.loadout(budget={"stopAtLimit": False})
    materia.script(say("no plan", input_tokens=0, output_tokens=2_500_000))
    assert "over budget" in materia("run", "x", status=1).stdout
    assert len(materia.requests) == 1


def test_a_provider_error_is_a_failure_that_can_be_resumed(materia, repo):
    materia.script(plan("a"), write("a.txt"), say(), fail("out of credit"))
    assert "out of credit" in materia("run", "x", status=1).stdout
    repo.write("mine.txt")
    moved = materia.folder = repo.path.rename(repo.path.with_name("moved"))
    materia.script(PASS, MESSAGE)
    materia("resume", "--commit")
    assert len(materia.requests) == 6 and "b/a.txt" in materia.requests[4].user_text
    assert materia.sandbox.run("git", "status", "--porcelain", cwd=moved).stdout == "?? mine.txt\n"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, "interrupted"), (signal.SIGINT, "cancelled")])
def test_a_cast_that_is_ended_mid_step_resumes_with_its_own_changes(materia, repo, hold, number, status):
    materia.script(plan("a"), write("half.txt"), hold)
    process = materia.start("run", "x")
    assert hold.reached.wait(60)
    assert "running" in materia("list").stdout
    assert f"Another cast ({materia.cast.name})" in materia("run", "y", status=1).stderr
    process.send_signal(number)
    assert process.wait() == (1 if status == "cancelled" else -number)
    assert status in materia("list").stdout
    repo.write("mine.txt")

    materia.script(write("rest.txt"), say(), PASS, MESSAGE)
    materia("resume", "--commit")
    assert materia.read("usage.json")["tokens"]["total"] == 660
    assert "half.txt" in materia.requests[3].user_text
    assert repo.git("show", "--name-only", "--format=") == "half.txt\nrest.txt"


def test_invalid_answers_go_back_a_bounded_number_of_times(materia):
    materia.script(say("Let me think."), plan("a"), say(), *[say('{"passed": "yes"}')] * 9)
    result = materia("run", "x", status=1)
    assert 'no JSON object with the key "tasks"' in materia.requests[1].user_text
    assert "Expected `bool`" in materia.requests[-1].user_text and len(materia.requests) == 6
    assert "failed: 0/1 tasks done" in result.stdout


def test_a_task_that_never_passes_fails_the_cast_without_a_checkpoint(materia, repo):
    materia.loadout(autoCommit=True, maxBuilderAttempts=1)
    materia.script(plan("a", "b"), write("a.txt"), say(), reject("Wrong."))
    assert "Task a has not passed after 1 attempt by builder. Wrong." in materia("run", "x", status=1).stdout
    assert repo.git("log", "--format=%s") == "Start"
    materia.script(say("Again."), fail())
    materia("resume", status=1)
    assert (materia.cast / "tasks/a/build-2.md").read_text() == "Again.\n"


def test_task_ids_that_repeat_or_look_like_paths_lose_nothing(materia, repo):
    ids = ["../../../../out", "a", "a", "request"]
    materia.loadout(pipeline={"nodes": {"builder": command("true")}})
    materia.script(plan(*ids))
    materia("run", "x")
    tasks = materia.read("plan.json")["tasks"]
    assert [task["id"] for task in tasks] == ids
    logs = {
        str(path.parent.relative_to(materia.cast / "tasks")) for path in materia.sandbox.root.rglob("command-*.log")
    }
    assert logs == {task["folder"] for task in tasks} == {"out", "a", "a-2", "request-2"}


def test_a_failed_command_goes_back_to_the_builder_with_capped_output(materia):
    check = "test -f fixed || { echo START; seq 200000; echo FINISH >&2; exit 3; }"
    tests = command(check, edges={"passed": "evaluator", "failed": "builder"})
    materia.loadout(**only(builder=agent("builder", next="tests"), tests=tests))
    materia.script(say(), write("fixed"), say(), PASS)
    assert "nobody to ask. The cast changed fixed" in materia("run", "x").stdout
    feedback = materia.requests[1].user_text
    assert "status 3.\nSTART" in feedback and "200000\nFINISH" in feedback and len(feedback) < 20_000
    assert "exited with status 0" in materia.requests[-1].user_text
    assert materia.read("tasks/request/eval-2.json")["passed"]


def test_a_cycle_goes_back_to_the_planner_and_tasks_wait_for_what_they_need(materia):
    def needing(**needs):
        return say(json.dumps({"tasks": [{"id": id, "title": id, "dependsOn": ids} for id, ids in needs.items()]}))

    materia.loadout(pipeline={"nodes": {"builder": command("true")}})
    materia.script(needing(a=["b"], b=None), needing(a=["c"], b=[], c=["b"]))
    materia("run", "x")
    assert '"a" waits for "b" waits for "a"' in materia.requests[1].user_text
    events = map(json.loads, (materia.cast / "events.jsonl").read_text().splitlines())
    assert [event["task"] for event in events if event["type"] == "step_end"][1:] == ["b", "c", "a"]


def test_prune_removes_only_this_projects_old_casts(materia, sandbox, repo):
    shared = sandbox.work / "casts"
    materia.loadout(artifactDir=str(shared), **only(work=command("test ! -e stop")))
    Materia(sandbox, sandbox.repo("other"))("run", "x")
    materia("run", "x")
    repo.write("stop")
    materia("run", "x", status=1)
    (shared / "2020-01-01T00-00-00-000Z").mkdir()
    backup, others, finished, stopped = sorted(shared.iterdir())
    assert "Removed 0 casts.\nKept 1 cast newer than --days 30.\nKept 1 cast that can be" in materia("prune").stdout
    os.utime(finished, (0, 0))
    assert finished.name in materia("prune", "--dry-run").stdout and finished.exists()
    materia("prune")
    assert sorted(shared.iterdir()) == [backup, others, stopped]
    materia("prune", "--days", "0", "--unfinished")
    assert sorted(shared.iterdir()) == [backup, others]


def test_a_rejected_task_can_be_planned_again(materia):
    check = command("test -e once || ! touch once", edges={"failed": "planner"})
    materia.loadout(pipeline={"nodes": {"builder": check}})
    materia.script(plan("a", "b"), plan("a"))
    assert "completed: 1/1 tasks done" in materia("run", "x").stdout
    assert "exited with status 1" in materia.requests[1].user_text


def test_a_failed_edge_to_the_end_is_no_success(materia):
    materia.loadout(**only(check=command("false", edges={"failed": "end"})))
    assert "failed" in materia("run", "x", status=1).stdout


def test_a_command_times_out_with_all_that_it_started(materia, repo):
    materia.loadout(**only(slow=command("sleep 100 & echo $! > pid; wait", timeoutSeconds=0.5)))
    assert "timed out after 0.5 s" in materia("run", "x", status=1).stdout
    wait_until(lambda: has_ended(int((repo / "pid").read_text())))


def test_a_command_does_not_outlive_a_killed_cast(materia, repo):
    materia.loadout(**only(slow=command("sleep 100 & echo $! > new; mv new pid; wait")))
    process = materia.start("run", "x")
    wait_until((repo / "pid").exists)
    process.kill()
    process.wait()
    wait_until(lambda: has_ended(int((repo / "pid").read_text())))


def test_artifacts_hide_themselves_and_nothing_else(materia, repo):
    repo.write("docs/mine.md")
    materia.loadout(artifactDir="docs", **only(nothing=command("true")))
    materia("run", "x")
    assert repo.git("add", "-A", "--dry-run") == "add 'docs/mine.md'"


def test_a_folder_without_a_repository_still_gives_a_diff(sandbox):
    (sandbox.work / "a.txt").write_text("old\n")
    materia = Materia(sandbox, sandbox.work)
    materia.script(plan("a"), call("read", path="a.txt"), write("a.txt", "new\n"), say(), PASS)
    assert "not in a git or jj repository" in materia("run", "x").stdout
    assert "-old\n+new" in materia.requests[-1].user_text


def test_a_cast_of_pi_materia_is_listed_and_shown(materia, repo):
    usage = {"tokens": {"total": 7}, "cost": {"total": 0.5}, "byRole": {}}
    repo.write(".pi/pi-materia/2026-05-01T10-00-00-000Z/usage.json", json.dumps(usage))
    for output in (materia("list").stdout, materia("show", "2026").stdout):
        assert "not resumable" in output and "7 tokens, $0.5000" in output


def test_wrong_usage_and_the_feature_switch(materia, sandbox):
    for arguments in ([], ["run", " "], ["resume", "--max-cost", "nan"]):
        materia(*arguments, status=2)
    assert "There is no cast" in materia("show", "../..", status=1).stderr
    sandbox.settings("[features]\nmateria = false\n")
    assert "turned off" in materia("run", "x", status=1).stderr
