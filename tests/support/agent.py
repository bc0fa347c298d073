"""An agent with no Pi: it does the work of each tool itself, and reports it over the socket as an adapter would."""

import itertools
import json
import os
import re
import subprocess
import time

from pi_lookout.state.store.records import content_id

from .daemon import Connection

_numbers = itertools.count(1)


def _now():
    return time.time() * 1000


class Agent:
    def __init__(self, sandbox, cwd, session=None, one_shot=False):
        self.sandbox, self.cwd, self.one_shot = sandbox, os.fspath(cwd), one_shot
        self.name = f"agent-{next(_numbers)}"
        self.session = session or self.name
        self.cursor = self.connection = None
        self.held, self.alerts, self.reply, self.blocked = {}, [], {}, ""
        self._prompt = {}

    def _ask(self, turn):
        if self.one_shot:
            line = json.dumps({"op": "sync", "cwd": self.cwd, "turn": turn})
            return json.loads(self.sandbox.lookout("daemon", "once", input=line).stdout)
        self.connection = self.connection or Connection(self.sandbox, self.cwd)
        return self.connection.sync(inline=False, turn=turn)

    def turn(self, phase, **fields):
        """Returns the notes."""
        turn = {"session": self.session, "agent": self.name, "pid": os.getpid(), "phase": phase, "cursor": self.cursor}
        self.reply = self._ask(turn | {"prompt": self._prompt, "held": self.held} | fields)
        self.cursor, self.held = self.reply.get("cursor", self.cursor), self.reply.get("held", {})
        self.alerts += [alert["text"] for alert in self.reply.get("alerts", ())]
        return re.findall(r"<pi-note>\n(.*?)\n</pi-note>", self.reply.get("message", ""), re.S)

    def disconnect(self):
        if self.connection:
            self.connection.close()
        self.connection = None

    def prompt(self, text="Go on."):
        self._prompt = {"id": f"prompt-{next(_numbers)}", "text": text}
        return self.turn("prompt")

    def settle(self, **fields):
        return self.turn("settle", **fields)

    def begin(self, **tool):
        tool |= {"id": str(next(_numbers)), "started": _now()}
        self.turn("before_tools", starting=tool)
        self.blocked = self.reply.get("block", "")
        return tool | {"started": _now()}

    def finish(self, tool, **result):
        if "path" in tool and os.path.exists(tool["path"]):
            info = os.stat(tool["path"])
            result["signature"] = f"{info.st_mtime_ns}:{info.st_size}"
        return self.turn("after_tools", tools=[tool | result | {"ended": _now() + 0.5}])

    def _path(self, name):
        return os.path.realpath(os.path.join(self.cwd, name))

    def bash(self, command, meanwhile=lambda: None):
        tool = self.begin(kind="command", command=command)
        meanwhile()
        environment = self.sandbox.env | {"PI_SESSION_ID": self.session}
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        result = subprocess.run(["bash", "-c", command], cwd=self.cwd, env=environment, errors="replace", **options)
        self.output = result.stdout
        return self.finish(tool, failed=result.returncode != 0, output=result.stdout)

    def read(self, name, whole=True):
        tool = {"kind": "read", "path": self._path(name), "started": _now()}
        with open(tool["path"], "rb") as file:
            return self.finish(tool, whole=whole, digest=content_id(file.read()))

    def _change(self, content, **tool):
        tool = self.begin(**tool)
        if self.blocked:
            return self.turn("after_tools")
        os.makedirs(os.path.dirname(tool["path"]), exist_ok=True)
        with open(tool["path"], "wb") as file:
            file.write(content)
        return self.finish(tool)

    def write(self, name, text="mine\n"):
        return self._change(text.encode(), kind="write", path=self._path(name), digest=content_id(text.encode()))

    def edit(self, name, old, new):
        with open(self._path(name), "rb") as file:
            content = file.read().replace(old.encode(), new.encode(), 1)
        return self._change(content, kind="edit", path=self._path(name), edits=[{"old": old, "new": new}])
