"""From a built wheel to a working Pi, and back."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from pi_lookout.cli.parser import COMMANDS
from pi_lookout.state import hosts
from pi_lookout.state.version import VERSION
from support.model import call, say
from support.toolchain import PROJECT


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts}


@pytest.mark.timeout(900)
def test_a_wheel_works_in_pi_and_its_removal_does_not_break_pi(sandbox, repo, tmp_path):
    source, environment = tmp_path / "source", tmp_path / "a folder's environment"
    skipped = shutil.ignore_patterns(".*", "node_modules", "build", "*.egg-info", "__pycache__")
    shutil.copytree(PROJECT, source, ignore=skipped)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    subprocess.run([*pip, "--python", environment / "bin/python", "install", *tmp_path.glob("*.whl")], check=True)

    [installed] = environment.glob("lib/*/site-packages/pi_lookout")
    for folder in ("agents", "cli", "daemon", "hooks", "state", "systemd"):
        expected = {path.relative_to(source) for path in files_under(source / folder)}
        assert expected <= {path.relative_to(installed) for path in files_under(installed / folder)}
    shutil.rmtree(source)

    sandbox.use(environment / "bin/pi-lookout")
    repo.write(".file_talk/README.md", "Keep it short.")
    pi = sandbox.pi(repo)
    first, _, last = pi.prompt(call("file_talk", path="README.md", request="Why?", reason="To know"), say("So."), say())
    assert first.new_notes[0].startswith("Git: branch main")
    assert "So." in last.results[0]
    with open(f"/proc/{sandbox.daemon_pid()}/cmdline") as command:
        assert command.read().startswith(str(environment))

    sandbox.lookout("daemon", "stop")
    pi.close()
    shutil.rmtree(environment)
    pi = sandbox.pi(repo)
    assert pi.prompt()[0].notes == []
    assert "pi-lookout is off" in pi.notifications[0]
    assert pi.notifications[0].endswith(f"delete {sandbox.agent_dir}/extensions/pi-lookout.js")


def test_uninstall_undoes_setup_and_hooks_and_keeps_the_users_files(either_git, sandbox, repo):
    repo.write(".pi/reminders.json", "[]")
    repo.write(".file_talk/README.md", "Keep it short.")
    repo.write(".git/hooks/post-merge", "#!/bin/sh\necho mine\n").chmod(0o755)
    sandbox.settings('quiet = ["*.log"]\n')
    assert sandbox.model

    def everything():
        return files_under(sandbox.home), files_under(repo.path), (repo / ".git/config").read_text(), hooks()

    def hooks():
        return sorted(os.listdir(repo / ".git/hooks"))

    before = everything()
    assert "starts on demand" in sandbox.lookout("setup").stdout
    sandbox.lookout("hooks", "install", repo)
    assert sandbox.daemon_pid() and everything() != before
    sandbox.lookout("uninstall", "--purge")
    assert everything() == before
    assert os.listdir(sandbox.runtime) == []
    sandbox.lookout("uninstall")


def test_setup_leaves_a_strangers_file_alone_and_names_replaced_extensions(sandbox):
    sandbox.pi_settings(
        packages=["npm:pi-plate@0.1.1", "npm:pi-plateau", {"source": "npm:pi-materia", "extensions": []}]
    )
    assert re.findall("pi remove .*", sandbox.lookout("setup").stdout) == ["pi remove npm:pi-plate@0.1.1"]
    loader = sandbox.agent_dir / "extensions/pi-lookout.js"
    loader.write_text("// mine")
    assert "is not ours" in sandbox.lookout("setup", check=False).stderr
    sandbox.lookout("uninstall")
    assert loader.read_text() == "// mine"


def test_one_version_everywhere(sandbox):
    assert tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["version"] == VERSION
    assert json.loads((PROJECT / "package.json").read_text())["version"] == VERSION
    assert f"VERSION = {json.dumps(VERSION)}" in (PROJECT / "hooks/pi/extension/protocol.ts").read_text()
    assert sandbox.lookout("--version").stdout == f"pi-lookout {VERSION}\n"


def test_help_for_every_command_and_status_2_for_wrong_usage(sandbox):
    overview = sandbox.lookout("--help").stdout
    for name in COMMANDS:
        assert name in overview
        assert sandbox.lookout(name, "--help").stdout.startswith(f"usage: pi-lookout {name}")
    for words in ([], ["nonsense"], ["notes", "a", "b"], ["daemon"]):
        assert sandbox.lookout(*words, check=False).returncode == 2


@pytest.mark.parametrize("words", [[], ["daemon"], ["hooks"], ["service"], ["reminders"]])
def test_naming_no_command_lists_them(sandbox, words):
    assert sandbox.lookout(*words, check=False).stderr == sandbox.lookout(*words, "--help").stdout


def test_setup_says_when_pi_is_missing(sandbox):
    without_pi = {"PATH": os.path.dirname(sys.executable)}
    assert "npm install -g" in sandbox.lookout("setup", "--no-service", env=without_pi).stdout
    assert sandbox.model
    assert "npm install -g" not in sandbox.lookout("setup", "--no-service").stdout


@pytest.mark.parametrize(
    ("version", "too_old"), [("0.99.1", True), ("1.9.1", True), ("1.10.0", True), ("2.0.0", False)]
)
def test_setup_gives_the_upgrade_step_for_an_old_pi(sandbox, version, too_old):
    (sandbox.bin / "pi").unlink(missing_ok=True)
    (sandbox.bin / "pi").write_text(f"#!/bin/sh\necho {version}\n")
    (sandbox.bin / "pi").chmod(0o755)
    output = sandbox.lookout("setup", "--no-service").stdout
    assert (f"1.11 or newer, and this is {version}." in output) == ("`pi update`" in output) == too_old


def test_the_oldest_pi_that_we_claim_is_the_one_that_the_tests_run():
    tested = json.loads((PROJECT / "package.json").read_text())["devDependencies"]["@earendil-works/pi-coding-agent"]
    assert tuple(map(int, tested.split(".")[:2])) == hosts.OLDEST_PI


def test_replaced_extensions_are_known_by_any_kind_of_source():
    sources = ["git:github.com/a/pi-materia#main", "/x/file_talk.ts", "npm:pi-file-talk", "pi-plateau", "my-pi-plate"]
    assert hosts.replaced_in(sources) == ["file-talk", "pi-materia"]
