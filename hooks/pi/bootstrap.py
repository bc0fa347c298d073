"""Makes or renews the Python environment of the Pi package. Usage: bootstrap.py SOURCE HOME

It runs before there is one, so it imports only the standard library. Each line of its output names a step, and the last
line of its errors says what went wrong. In HOME:

    environment    a virtual environment. Hooks and units name it, so its path outlasts every update
    code-*         a copy of our code, since an update changes SOURCE under running programs. It is linked in
    draft-*        either of those while it is being made
    ready.json     written last: what the extension needs, and the files whose change calls for another run

Nothing is put in place until it is whole, so a run that fails or is killed leaves the last good environment working.
"""

import compileall
import contextlib
import fcntl
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

_LONGEST_STEP = 900
_REQUIREMENTS = "requirements.txt"


class Failure(Exception):
    pass


def _say(step: str) -> None:
    # The Pi that asked may have ended. The next one will be glad of the work.
    with contextlib.suppress(OSError):
        os.write(sys.stdout.fileno(), f"{step}\n".encode())


def _changed_at(file: Path) -> str:
    try:
        return str(file.stat().st_ctime_ns)
    except OSError:
        return ""


def _point(link: Path, target: Path) -> None:
    fresh = link.with_name(f"{link.name}.new")
    fresh.unlink(missing_ok=True)
    fresh.symlink_to(target)
    fresh.replace(link)


def _python(environment: Path) -> Path:
    return environment / "bin/python"


class Bootstrap:
    def __init__(self, source: Path, home: Path) -> None:
        self._source = source
        self._home = home
        self._environment = home / "environment"
        self._log = home / "setup.log"

    def run(self) -> None:
        self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(self._home / "lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                _say("waiting for another Pi that is doing the same")
                fcntl.flock(lock, fcntl.LOCK_EX)
            self._renew()

    def _renew(self) -> None:
        # People keep Pi's folder in git.
        (self._home / ".gitignore").write_text("*\n")
        self._log.write_text("")
        # Noted first, so that an update during this run calls for another.
        witnesses = {str(file): _changed_at(file) for file in self._source_witnesses()}
        project = tomllib.loads((self._source / "pyproject.toml").read_text(encoding="utf-8"))
        requirements = "\n".join(project["project"]["dependencies"])
        code = self._copy_code(list(project["tool"]["setuptools"]["package-dir"].values()))
        if not self._reuse_environment(requirements, code):
            self._replace_environment(requirements, code)

        describe = [_python(self._environment), "-I", "-m", "pi_lookout.hooks.pi.package"]
        installation = json.loads(self._call(describe, "It does not run."))
        # An upgrade of the system's Python can leave the libraries useless. A later run rewrites the command.
        made = _python(self._environment), self._environment / "bin/pi-lookout", code
        witnesses |= {str(file): _changed_at(file) for file in made}
        ready = {"source": str(self._source), "witnesses": witnesses, "installation": installation}
        (self._home / "ready.new").write_text(json.dumps(ready, indent=2))
        (self._home / "ready.new").replace(self._home / "ready.json")
        for folder in {*self._home.glob("code-*"), *self._home.glob("draft-*")} - {code}:
            shutil.rmtree(folder, ignore_errors=True)

    def _source_witnesses(self) -> list[Path]:
        """Git writes its index at every pull, reset and switch. Without git, a new version shows in pyproject.toml."""
        git_dir = self._source / ".git"
        if git_dir.is_file():
            git_dir = self._source / git_dir.read_text().removeprefix("gitdir: ").rstrip("\n")
        return [self._source / "pyproject.toml", git_dir / "index"]

    def _copy_code(self, folders: list[str]) -> Path:
        """Named by its content, so that a run with nothing new disturbs no daemon."""
        found = (file for folder in folders for file in (self._source / folder).rglob("*") if file.is_file())
        names = sorted(file.relative_to(self._source) for file in found if file.parent.name != "__pycache__")
        contents = {name: (self._source / name).read_bytes() for name in names}
        code = self._home / f"code-{hashlib.sha256(repr(contents).encode()).hexdigest()[:16]}"
        if not code.is_dir():
            _say("copying its code")
            draft = self._new_draft()
            for name, content in contents.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            compileall.compile_dir(draft, quiet=2)
            draft.rename(code)
        return code

    def _new_draft(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="draft-", dir=self._home))

    def _reuse_environment(self, requirements: str, code: Path) -> bool:
        with contextlib.suppress(OSError, Failure):
            if (self._environment / _REQUIREMENTS).read_text() == requirements:
                self._attach(code, self._environment)
                return True
        return False

    def _replace_environment(self, requirements: str, code: Path) -> None:
        """By renaming, not by a link: on macOS, Python resolves the links in its own folder's path."""
        draft = self._new_draft()
        try:
            self._install(requirements, draft)
            self._attach(code, draft)
        except Failure:
            shutil.rmtree(draft, ignore_errors=True)
            raise
        if self._environment.exists():
            self._environment.rename(self._new_draft())
        draft.rename(self._environment)

    def _install(self, requirements: str, draft: Path) -> None:
        if shutil.which("uv"):
            tool = "uv"
            create = ["uv", "venv", "--no-project", "--python", sys.executable]
            install = ["uv", "pip", "install", "--compile-bytecode", "--python", _python(draft)]
        else:
            tool = "pip"
            create = [sys.executable, "-I", "-m", "venv"]
            install = [_python(draft), "-I", "-m", "pip", "install", "--no-user", "--no-input", "--retries", "2"]
        _say("making a Python environment")
        remedy = "Install uv, or Python's venv module (python3-venv on Debian and Ubuntu)."
        self._call([*create, draft], f"{sys.executable} could not make an environment. {remedy}")
        _say(f"installing libraries with {tool}")
        (draft / _REQUIREMENTS).write_text(requirements)
        failed = f"{tool} could not install its libraries. Check the network, and that {tool} reaches a package index."
        self._call([*install, "-r", draft / _REQUIREMENTS], failed)

    def _attach(self, code: Path, environment: Path) -> None:
        """Fails if the libraries were made for another Python: msgspec is compiled."""
        check = "import sysconfig, msgspec; print(sysconfig.get_path('purelib'))"
        site_packages = self._call([_python(environment), "-I", "-c", check], "Its libraries do not load.")
        _point(Path(site_packages) / "pi_lookout", code)
        command = shlex.join([str(_python(self._environment)), "-EP", "-m", "pi_lookout.cli"])
        script = environment / "bin/pi-lookout.new"
        script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'))
        script.chmod(0o755)
        script.replace(script.with_suffix(""))

    def _call(self, command: list[str | Path], if_it_fails: str) -> str:
        with open(self._log, "ab", buffering=0) as log:
            log.write(os.fsencode(f"$ {shlex.join(map(str, command))}\n"))
            try:
                result = subprocess.run(command, stdout=subprocess.PIPE, stderr=log, timeout=_LONGEST_STEP)
                log.write(result.stdout)
                result.check_returncode()
            except (OSError, subprocess.SubprocessError) as error:
                log.write(os.fsencode(f"{error}\n"))
                raise Failure(f"{if_it_fails} The details are in {self._log}.") from error
        return os.fsdecode(result.stdout).rstrip("\n")


if __name__ == "__main__":
    try:
        Bootstrap(Path(sys.argv[1]), Path(sys.argv[2])).run()
    except Failure as failure:
        sys.exit(str(failure))
    except OSError as error:
        sys.exit(f"Its environment cannot be made: {error}. Mend that.")
