"""Starting up: `pi -p`, a first look at a repository, and each command. Usage: start.py [FILES...]"""

import json
import shutil
import subprocess
import sys
import time

from harness import (
    PI_PLATE,
    STATUS,
    Connection,
    heading,
    make_repo,
    medians,
    milliseconds,
    row,
    scratch_user,
    toolchain,
)

COMMANDS = ["notes", "status --json", "status", "daemon status", "reminders list", "reminders match a.py"]
COMMANDS += ["hooks status", "service status", "materia grid", "materia list", "--version", "doctor"]


def first_request(sandbox, repo, *arguments):
    started = time.perf_counter()
    sandbox.run("pi", "-p", "--no-session", *arguments, "Hello", cwd=repo)
    request = sandbox.model.requests.pop()
    assert any(note.startswith("Git: branch main") for note in request.notes)
    return (request.received - started) * 1000


def first_look(sandbox, repo):
    sandbox.lookout("daemon", "stop")
    connection = Connection(sandbox, sandbox.repo(f"other{time.time_ns()}")).watched()
    spent = milliseconds(connection.sync, cwd=str(repo), env=sandbox.env)
    connection.close()
    sandbox.lookout("daemon", "stop")
    return spent


def install(sandbox):
    """As a user has it. An editable install slows every start of Python, the bare one too."""
    environment, source = sandbox.root / "environment", sandbox.root / "source"
    shutil.copytree(toolchain.PROJECT, source, ignore=shutil.ignore_patterns(".*", "node_modules", "*.egg-info"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    python = environment / "bin/python"
    subprocess.run([sys.executable, "-m", "pip", "-qq", "--python", python, "install", source], check=True)
    sandbox.use(environment / "bin/pi-lookout")
    return python


def measure(sandbox, size):
    python_program = install(sandbox)
    repo = make_repo(sandbox, "repo", size, extra={".pi/reminders.json": json.dumps([{"glob": "*", "reminder": "R"}])})
    sandbox.setup()

    def timed(*command):
        return lambda: milliseconds(sandbox.run, *command, cwd=repo, check=False)

    look, status = medians(7, [lambda: first_look(sandbox, repo), timed(*STATUS)], warm_up=1)
    row(size, "first look", look, "git status", status, look / status)
    Connection(sandbox, repo).watched().close()
    loaders = sandbox.agent_dir / "extensions/pi-lookout.js", PI_PLATE
    ours, plate = medians(21, [lambda file=file: first_request(sandbox, repo, "-ne", "-e", file) for file in loaders])
    row(size, "pi -p, to its first request", ours, "pi-plate", plate, ours / plate)
    for command in COMMANDS:
        measures = [timed("pi-lookout", *command.split()), timed(python_program, "-c", "pass")]
        ours, python = medians(3 if command == "doctor" else 15, measures, warm_up=1)
        row(size, f"pi-lookout {command}", ours, "python -c pass", python, ours / python)


if __name__ == "__main__":
    heading("files", "what", "ms", "beside", "ms", "times as long")
    for size in [int(size) for size in sys.argv[1:]] or [1000, 100_000]:
        with scratch_user() as sandbox:
            measure(sandbox, size)
