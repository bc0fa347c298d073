"""Our source as users get it, and a loopback server that is both its git host and a Python package index."""

import shutil
import socket
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from . import toolchain
from .sandbox import Repo

UV = Path(sys.executable).with_name("uv")


def closed_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


def index_at(url):
    return {"PIP_INDEX_URL": url, "PIP_CONFIG_FILE": "/dev/null", "UV_DEFAULT_INDEX": url, "UV_HTTP_RETRIES": "0"}


class Published:
    """Also leaves the sandbox's user with git, Pi and a plain Python, but no pi-lookout and no uv."""

    def __init__(self, sandbox):
        self.model = sandbox.model
        site = sandbox.root / "site"
        self.source = Repo(sandbox, sandbox.root / "a user's clone")
        unwanted = (
            ".git",
            ".venv",
            ".tools",
            ".*_cache",
            ".hypothesis",
            "node_modules",
            "build",
            "tests",
            "*.egg-info",
            "__pycache__",
        )
        shutil.copytree(toolchain.PROJECT, self.source, ignore=shutil.ignore_patterns(*unwanted))
        self.source.git("init", "-q")
        (site / "owner").mkdir(parents=True)
        (site / "owner/pi-lookout.git").symlink_to(self.source / ".git")
        (site / "simple").symlink_to(toolchain.package_index())
        self.release()

        # The index answers only while `open` is set. `asked` is set by each request to it.
        self.open, self.asked = threading.Event(), threading.Event()
        self.open.set()
        published = self

        class Handler(SimpleHTTPRequestHandler):
            def send_head(self):
                if self.path.startswith("/simple"):
                    published.asked.set()
                    published.open.wait()
                return super().send_head()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site))
        self._server.handle_error = lambda *_: None
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        address = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{address}/owner/pi-lookout.git"

        for program in ("git", "npm"):
            sandbox.use(shutil.which(program, path=f"{toolchain.node().parent}:{sandbox.env['PATH']}"))
        (sandbox.bin / "python3").symlink_to(Path(sys.executable).resolve())
        sandbox.env |= index_at(f"{address}/simple") | {
            "PATH": f"{sandbox.bin}:{sandbox.home}/.local/bin:/usr/bin:/bin",
            "UV_HTTP_TIMEOUT": "300",
            "UV_PYTHON_DOWNLOADS": "never",
            "npm_config_registry": closed_port(),
        }

    def release(self, *changes):
        """Commits these changes, each a file with its old and new text."""
        for name, old, new in changes:
            text = (self.source / name).read_text()
            assert old in text
            self.source.write(name, text.replace(old, new))
        self.source.commit("Release")
        self.source.git("update-server-info")

    def close(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()
