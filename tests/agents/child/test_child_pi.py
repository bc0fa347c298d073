import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from pi_lookout.agents.child.pi import Job, Parent, Progress, run_child
from support.model import bash, call, fail, say
from support.sandbox import has_ended, wait_until

# Leaves one background job and one running command, each in a process group that is not Pi's.
LINGER = [
    bash("sleep 600 >/dev/null 2>&1 & echo $! > background"),
    bash("echo $PPID > pi; echo $$ > running.tmp; mv running.tmp running; exec sleep 600"),
]


@pytest.fixture
def model(in_sandbox):
    return in_sandbox.model


def job(repo, **fields):
    return Job(**{"cwd": str(repo), "task": "Do it.", "tools": ["read", "bash"]} | fields)


def pid_in(file):
    wait_until(file.exists)
    return int(file.read_text())


def when_running(repo, act):
    threading.Thread(target=lambda: pid_in(repo / "running") and act(), daemon=True).start()


def test_a_child_gets_its_job_and_reports_progress_and_usage(sandbox, repo, model):
    (sandbox.agent_dir / "APPEND_SYSTEM.md").write_text("The user's own addendum.")
    model.script = [bash("echo $COLOUR"), say("All done.", input_tokens=1000, output_tokens=50)]
    progress, usages = [], []
    parent = Parent(provider="scripted", model="two", thinking="high")
    fields = {"parent": parent, "instructions": "Be a builder.", "environment": {"COLOUR": "teal"}}
    outcome = run_child(job(repo, task="/llama is a path", **fields), progress.append, usages.append)

    assert (outcome.ending, outcome.failure, outcome.answer) == ("done", None, "All done.")
    first, second = model.requests
    assert "The user's own addendum.\n\nBe a builder." in first.system
    assert "/llama is a path" in first.user_text
    assert (first.body["model"], first.body["reasoning_effort"], first.tools) == ("two", "high", ["read", "bash"])
    assert second.results[0].strip() == "teal"
    assert progress == [Progress("tool", "bash echo $COLOUR"), Progress("text", "All done.")]
    assert [usage.tokens.total for usage in usages] == [110, 1050]
    assert outcome.usage.tokens.input == 1100
    assert outcome.usage.cost.total == pytest.approx((1100 + 2 * 60) / 1e6)
    assert not list(sandbox.agent_dir.glob("sessions/*/*")) + list(sandbox.runtime.glob("*/child-*"))


def test_instructions_survive_an_extension_that_replaces_the_system_prompt(sandbox, repo, model):
    (sandbox.agent_dir / "extensions").mkdir()
    (sandbox.agent_dir / "extensions/plate.js").write_text(
        'export default (pi) => pi.on("before_agent_start", (e) => ({systemPrompt: e.systemPrompt + " Plate."}));'
    )
    run_child(job(repo, instructions="Be a builder.", tools=[]))
    assert "Be a builder." in model.requests[0].system
    assert "Plate." in model.requests[0].system
    assert model.requests[0].tools == []


@pytest.mark.parametrize("trusted", [True, False])
def test_project_trust_is_passed_on(repo, model, trusted):
    repo.write(".pi/APPEND_SYSTEM.md", "The project's addendum.")
    run_child(job(repo, parent=Parent(trusted=trusted)))
    assert ("The project's addendum." in model.requests[0].system) == trusted


def test_the_usage_callback_stops_the_child_before_its_next_request(repo, model):
    model.script = [bash("touch ran")]
    outcome = run_child(job(repo), on_usage=lambda _: False)
    assert (repo / "ran").exists()
    assert (outcome.ending, outcome.usage.tokens.total, len(model.requests)) == ("stopped", 110, 1)


def test_a_refusal_after_the_last_response_keeps_the_answer(repo, model):
    outcome = run_child(job(repo), on_usage=lambda _: False)
    assert (outcome.ending, outcome.answer) == ("done", "Done.")


def test_usage_of_tools_and_compaction_counts(sandbox, repo, model):
    sandbox.pi_settings(compaction={"keepRecentTokens": 1})
    extension = repo.write(
        "costly.js",
        """const usage = (input) => ({input, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: input,
             cost: {input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0}});
        export default (pi) => pi.registerTool({name: "costly", label: "", description: "",
          parameters: {type: "object", properties: {}},
          execute: async () => {
            pi.appendUsage({kind: "test", provider: "scripted", model: "one", usage: usage(3)});
            return {content: [{type: "text", text: "ok"}], usage: usage(7)};
          }});""",
    )
    model.script = [call("costly"), say(input_tokens=199_000)]
    progress = []
    outcome = run_child(job(repo, tools=["costly"], extensions=[str(extension)]), progress.append)
    assert Progress("notice", "compacting the conversation") in progress
    assert len(model.requests) > 2
    assert outcome.usage.tokens.input == 199_000 + 7 + 3 + 100 * (len(model.requests) - 1)


def test_a_provider_error_is_a_failure_with_the_usage_so_far(repo, model):
    model.script = [bash("true"), fail("no credit left")]
    outcome = run_child(job(repo))
    assert (outcome.ending, outcome.usage.tokens.total) == ("failed", 110)
    assert "no credit left" in outcome.failure


@pytest.mark.parametrize(
    ("parent", "cause"),
    [(Parent(command=["no-such-pi"]), "could not be started"), (Parent(provider="nobody", model="x"), "nobody")],
)
def test_a_child_that_cannot_start_says_why(repo, model, parent, cause):
    outcome = run_child(job(repo, parent=parent))
    assert outcome.ending == "failed"
    assert cause in outcome.failure


def test_a_timeout_ends_the_child(repo, model):
    model.script = [bash("sleep 600")]
    outcome = run_child(job(repo, timeout=0.2))
    assert (outcome.ending, outcome.failure) == ("timeout", "Pi had not finished after 0.2 s.")


@pytest.mark.skipif(sys.platform != "linux", reason="background jobs are found through /proc")
@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_an_interrupt_or_a_killed_pi_leaves_no_process(repo, model, ending):
    model.script = list(LINGER)
    if ending == "cancelled":
        when_running(repo, lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    else:
        when_running(repo, lambda: os.kill(pid_in(repo / "pi"), signal.SIGKILL))
    outcome = run_child(job(repo))
    assert (outcome.ending, outcome.usage.tokens.total) == (ending, 220)
    wait_until(lambda: all(has_ended(pid_in(repo / name)) for name in ("pi", "running", "background")))


def test_the_child_ends_when_the_runner_is_killed(repo, model):
    model.script = LINGER[1:]
    code = "from pi_lookout.agents.child.pi import *; run_child(Job(cwd='.', task='Go.', tools=['bash']))"
    with subprocess.Popen([sys.executable, "-c", code], cwd=repo) as runner:
        pids = [pid_in(repo / "running"), pid_in(repo / "pi")]
        runner.kill()
    wait_until(lambda: all(map(has_ended, pids)))
    assert len(model.requests) == 1


def test_a_session_continues_in_a_folder_that_has_moved(sandbox, repo, model):
    run_child(job(repo, task="Remember the heron.", session=str(repo / "s.jsonl"), instructions="Old role."))
    moved = repo.path.rename(sandbox.work / "moved")
    model.script = [bash("pwd")]
    outcome = run_child(job(moved, session=str(moved / "s.jsonl"), instructions="New role."))
    assert outcome.ending == "done"
    assert "Remember the heron." in json.dumps(model.requests[-1].messages)
    assert "New role." in json.dumps(model.requests[-1].messages)
    assert model.requests[-1].results[0].strip() == str(moved)
