"""What the tests of the git hooks and the service share."""

import shlex
import sys
from pathlib import Path

AGENT = {"PI_SESSION_ID": "session-1"}


def spool(sandbox):
    return Path(sandbox.env["XDG_STATE_HOME"]) / "pi-lookout/hooks/spool"


def take_records(sandbox):
    """Empties the spool, and returns its records as (event, session, folder, arguments)."""
    data = spool(sandbox).read_bytes() if spool(sandbox).exists() else b""
    if data:
        spool(sandbox).write_bytes(b"")
    return [tuple(record.split("\0")) for record in data.decode(errors="surrogateescape").split("\0\n")[:-1]]


def commit(repo, **options):
    return repo.sandbox.run("git", "commit", "-q", "--allow-empty", "-m", "Change", cwd=repo.path, **options)


def is_recorded_once(repo):
    take_records(repo.sandbox)
    assert commit(repo).stderr == ""
    return take_records(repo.sandbox) == [("post-commit", "", str(repo), "")]


def files_in(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path): (path.read_bytes(), path.stat().st_mode) for path in files}


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


class Installation:
    """pi-lookout under another path, so that a test can remove it or put a script in its Python's place."""

    def __init__(self, sandbox, name="installation"):
        self.sandbox = sandbox
        self.folder = sandbox.root / name
        self.folder.symlink_to(sys.prefix)
        self.python = self.folder / "bin" / Path(sys.executable).name

    def lookout(self, *arguments, **options):
        return self.sandbox.run(self.python, "-P", "-m", "pi_lookout.cli", *arguments, **options)

    def remove(self):
        self.sandbox.lookout("daemon", "stop", check=False)
        self.folder.unlink()

    def replace_python(self, body):
        """Returns the file in which each start of the script is noted."""
        self.remove()
        starts = self.sandbox.root / "starts"
        write_script(self.python, f'echo "$PWD $*" >>{shlex.quote(str(starts))}\n{body}')
        return starts
