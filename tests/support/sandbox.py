"""A scratch user: home, XDG folders, Pi's folder and PATH. Nothing of the real user's is read or written."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import toolchain
from .model import Model
from .pi import Pi


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result


def has_ended(pid):
    try:
        os.kill(pid, 0)
        return Path("/proc").is_dir() and ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return True


class Repo:
    def __init__(self, sandbox, path):
        self.sandbox = sandbox
        self.path = Path(path)

    def __truediv__(self, name):
        return self.path / name

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def git(self, *arguments, **options):
        return self.sandbox.run("git", *arguments, cwd=self.path, **options).stdout.strip()

    def sh(self, script, **options):
        return self.sandbox.run("sh", "-ec", script, cwd=self.path, **options).stdout.strip()

    def write(self, name, text="text\n"):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    def commit(self, subject="Change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")


class Sandbox:
    def __init__(self):
        # pytest's own folders are too deep for a socket path.
        self.root = Path(tempfile.mkdtemp(prefix="lookout-")).resolve()
        self.home, self.work, self.bin, self.runtime = (self.root / name for name in ("home", "work", "bin", "run"))
        for folder in (self.home, self.work, self.bin, self.runtime):
            folder.mkdir(mode=0o700)
        self.agent_dir = self.home / ".pi" / "agent"
        self.env = {
            "PATH": os.pathsep.join([str(self.bin), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "XDG_STATE_HOME": str(self.home / ".local/state"),
            "XDG_CACHE_HOME": str(self.home / ".cache"),
            "XDG_DATA_HOME": str(self.home / ".local/share"),
            "XDG_RUNTIME_DIR": str(self.runtime),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PI_CODING_AGENT_DIR": str(self.agent_dir),
            "PI_OFFLINE": "1",
        }
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
            '[protocol "file"]\nallow = always\n[gc]\nauto = 0\n[maintenance]\nauto = false\n'
        )
        self._model = None
        self._pis = []
        self._daemons = []

    def use(self, program):
        """Puts a program first on this user's PATH."""
        link = self.bin / Path(program).name
        link.unlink(missing_ok=True)
        link.symlink_to(program)

    def run(self, *command, cwd=None, env=None, check=True, **options):
        result = subprocess.run(
            list(map(os.fspath, command)),
            cwd=cwd or self.work,
            env=self.env | (env or {}),
            capture_output=True,
            errors="surrogateescape",
            **({} if "input" in options else {"stdin": subprocess.DEVNULL}),
            **options,
        )
        assert not check or result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
        return result

    def lookout(self, *arguments, **options):
        return self.run("pi-lookout", *arguments, **options)

    def status(self, folder):
        return json.loads(self.lookout("status", folder, "--json").stdout)

    def daemon_pid(self):
        return json.loads(self.lookout("daemon", "status", "--json", check=False).stdout)["pid"]

    def start_daemon(self, prelude=""):
        """Runs the daemon as our own child. `prelude` is Python that runs first, to shorten a wait for example."""
        script = f"{prelude}\nfrom pi_lookout.daemon.run import run_daemon\nrun_daemon(False, False)"
        self._daemons.append(subprocess.Popen([sys.executable, "-c", script], cwd=self.root, env=self.env))
        wait_until((self.runtime / "pi-lookout/daemon.sock").exists)
        wait_until(lambda: self.lookout("daemon", "status", check=False).returncode == 0)
        return self._daemons[-1]

    def daemon_log(self):
        log = self.home / ".local/state/pi-lookout/log/daemon.log"
        return log.read_text() if log.is_file() else ""

    def settings(self, toml):
        file = self.home / ".config/pi-lookout/config.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(toml)
        return file

    def repo(self, name="repo", files=None, init=()):
        """A repository with one commit of `files`."""
        repo = Repo(self, self.work / name)
        repo.path.mkdir(parents=True, exist_ok=True)
        repo.git("init", "-q", *init)
        for file, text in ({"README.md": "hello\n"} if files is None else files).items():
            repo.write(file, text)
        repo.commit("Start")
        return repo

    @property
    def model(self):
        """The scripted model. Asking for it also puts Pi on the PATH, set up to use it."""
        if not self._model:
            self.use(toolchain.node())
            self.use(toolchain.pi())
            self._model = Model()
            self.agent_dir.mkdir(parents=True, exist_ok=True)
            cost = {"input": 1, "output": 2, "cacheRead": 0, "cacheWrite": 0}  # Dollars per million tokens.
            models = [{"id": id, "reasoning": True, "cost": cost, "contextWindow": 200_000} for id in ("one", "two")]
            provider = {"baseUrl": self._model.url, "api": "openai-completions", "apiKey": "none", "models": models}
            (self.agent_dir / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
            self.pi_settings(defaultProvider="scripted", defaultModel="one", retry={"enabled": False})
        return self._model

    def pi_settings(self, **values):
        file = self.agent_dir / "settings.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | values))

    def setup(self):
        """Installs the extension as a user does, and returns the scripted model."""
        model = self.model
        if not (self.agent_dir / "extensions/pi-lookout.js").exists():
            self.lookout("setup")
        return model

    def pi(self, cwd, *arguments, env=None, setup=True):
        model = self.setup() if setup else self.model
        self._pis.append(Pi(cwd, self.env | (env or {}), model, arguments))
        return self._pis[-1]

    def close(self):
        for pi in self._pis:
            pi.close()
        if self._model:
            self._model.close()
        if (self.runtime / "pi-lookout/daemon.lock").exists():
            self.run(sys.executable, "-m", "pi_lookout.cli", "daemon", "stop", cwd=self.root, check=False)
        for daemon in self._daemons:
            daemon.kill()
            daemon.wait()
        shutil.rmtree(self.root, ignore_errors=True)


def checked_sandbox():
    """The body of a fixture. A bug that the daemon only logged still fails the test."""
    box = Sandbox()
    yield box
    logged = box.daemon_log()
    box.close()
    assert "Traceback" not in logged, logged
