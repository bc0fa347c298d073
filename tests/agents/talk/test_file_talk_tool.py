"""The `file_talk` tool, with a real parent Pi and a real maintainer."""

import json
import os
import shlex
import shutil
import signal
import threading

import pytest

from support.model import bash, call, fail, say
from support.sandbox import has_ended, wait_until

EDIT = call("edit", path="a.txt", edits=[{"oldText": "one", "newText": "uno"}])


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files={"a.txt": "one\n", ".file_talk/a.txt": "Rules.\n"})


def ask(**fields):
    return call("file_talk", **{"path": "a.txt", "request": "Translate it.", "reason": "For Spain."} | fields)


def last_call(pi):
    return [event for event in pi.events if event["type"] == "tool_execution_end"][-1]


def text_of(ended):
    return ended["result"]["content"][0]["text"]


def processes(sandbox):
    """An extension that notes the ids of the maintainer and of the command that started it."""
    file = sandbox.root / "pids"
    extension = sandbox.root / "pids.js"
    extension.write_text(
        'import {writeFileSync} from "node:fs"; export default () => { if (process.env.PI_LOOKOUT_MAINTAINS) '
        f'writeFileSync("{file}", process.pid + " " + process.ppid); }};'
    )
    return extension, lambda: list(map(int, file.read_text().split()))


def test_a_call_uses_the_parents_pi_and_model_and_counts_in_its_totals(sandbox, repo):
    (repo / "alias").symlink_to("a.txt")
    pi = sandbox.pi(repo, "--model", "two", "--thinking", "high", env={"PATH": f"{sandbox.home}:{sandbox.env['PATH']}"})
    pi.command("get_state")
    (sandbox.home / "pi").symlink_to(shutil.which("false"))  # From now on, the first `pi` on the PATH.
    long_request = "Translate it. " + "é" * 150_000
    requests = pi.prompt(ask(path=(repo / "alias").as_uri(), request=long_request), EDIT, say("Translated."))

    ended = last_call(pi)
    details = ended["result"]["details"]
    assert (ended["isError"], details["file"]) == (False, str(repo / "a.txt"))
    assert requests[3].results == [f"{details['thread']}\n\nTranslated.\n\na.txt changed:\n@@ -1 +1 @@\n-one\n+uno"]
    assert (requests[1].body["model"], requests[1].body["reasoning_effort"]) == ("two", "high")
    assert long_request in requests[1].user_text
    assert "file_talk" not in requests[1].tools
    updates = [event["partialResult"] for event in pi.events if event["type"] == "tool_execution_update"]
    assert updates[-1]["content"][0]["text"] == "> edit a.txt\nTranslated."
    stats = pi.command("get_session_stats")
    assert (stats["tokens"]["total"], stats["cost"]) == (440, pytest.approx(4 * 120 / 1e6))


@pytest.mark.parametrize(("provider", "key"), [("scripted", "given"), ("other", "stored")])
def test_the_parents_api_key_reaches_the_maintainer_for_its_own_provider_only(sandbox, repo, provider, key):
    sandbox.setup()
    file = sandbox.agent_dir / "models.json"
    scripted = json.loads(file.read_text())["providers"]["scripted"]
    file.write_text(json.dumps({"providers": {"scripted": scripted, "other": scripted}}))
    stored = {"type": "api_key", "key": "stored"}
    (sandbox.agent_dir / "auth.json").write_text(json.dumps({"scripted": stored, "other": stored}))
    spy = sandbox.root / "key.js"
    spy.write_text(
        'import {writeFileSync} from "node:fs"; export default (pi) => pi.on("agent_start", async (_, ctx) => '
        "process.env.PI_LOOKOUT_MAINTAINS && "
        'writeFileSync("key", await ctx.modelRegistry.getApiKeyForProvider(ctx.model.provider) + " " + process.argv));'
    )
    pi = sandbox.pi(repo, "-e", spy, "--model", "scripted/one", "--api-key", "given")
    pi.command("set_model", provider=provider, modelId="one")
    pi.prompt(ask())
    used, command_line = (repo / "key").read_text().split(" ", 1)
    assert used == key and "given" not in command_line and not last_call(pi)["isError"]


def test_bad_input_and_provider_errors_are_error_results_that_name_the_file(sandbox, repo):
    pi = sandbox.pi(repo)
    for script, cause in [([ask(reason="")], "The reason is empty"), ([ask(), EDIT, fail("no credit")], "no credit")]:
        pi.prompt(*script)
        ended = last_call(pi)
        assert (ended["isError"], ended["result"]["details"]["file"]) == (True, str(repo / "a.txt"))
        assert cause in text_of(ended)
    assert ended["result"]["usage"]["totalTokens"] == 110


@pytest.mark.parametrize("how", ["Esc", "maintainer killed", "command killed", "parent killed"])
def test_a_call_that_is_broken_off_leaves_no_process_and_a_usable_thread(sandbox, repo, how):
    extension, pids = processes(sandbox)
    pi = sandbox.pi(repo, "-e", extension)
    released = threading.Event()
    pi.model.script = [ask(), EDIT + call("ls"), call("ls", path="last"), lambda _: released.wait(60) and say()]
    pi.command("prompt", message="Go.")
    pi.wait_for(lambda event: "ls last" in str(event.get("partialResult")))
    wait_until(lambda: len(pi.model.requests) == 4)
    maintainer, command = pids()
    if how == "Esc":
        pi.command("abort")
    else:
        os.kill(
            {"maintainer": maintainer, "command": command, "parent": pi.process.pid}[how.split()[0]], signal.SIGKILL
        )
    wait_until(lambda: has_ended(maintainer) and has_ended(command))
    released.set()

    (transcript,) = (repo / ".file_talk/.threads/a.txt").glob("*.jsonl")
    if how == "parent killed":
        pi = sandbox.pi(repo)
    else:
        pi.wait_for(lambda event: event["type"] == "agent_settled")
        ended = last_call(pi)
        assert ended["isError"]
        assert text_of(ended).startswith(f"{transcript.stem}\n\nThe call failed.")
        assert text_of(ended).endswith("-one\n+uno")
        assert ended["result"]["usage"]["totalTokens"] >= 110
    assert how == "command killed" or "For Spain." in (repo / ".file_talk/a.txt").read_text()
    pi.prompt(ask(thread=transcript.stem), say("Back."))
    assert text_of(last_call(pi)).startswith(f"{transcript.stem}\n\nBack.")


def test_sibling_calls_on_different_files_run_side_by_side(sandbox, repo):
    repo.write(".file_talk/b.txt", "Rules.")
    both = threading.Barrier(2, timeout=60)

    def meet(_):
        both.wait()
        return say("Met.")

    requests = sandbox.pi(repo).prompt(ask() + ask(path="b.txt"), meet, meet)
    assert ["Met." in result for result in requests[-1].results] == [True, True]


def test_the_command_takes_the_model_of_the_pi_whose_shell_runs_it(sandbox, repo):
    line = shlex.join(["pi-lookout", "talk", "a.txt", "--request", "Hello?", "--reason", "Curious."])
    requests = sandbox.pi(repo, "--model", "two").prompt(bash(line), say("Hello."))
    assert requests[1].body["model"] == "two"
    assert "Hello." in requests[2].results[0]
