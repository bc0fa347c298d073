"""A conversation that gets its answers as the Pi extension does: from the daemon, else from a one-shot run."""

import json
import os

from .daemon import Connection

_DEADLINE = 2.0


class FallbackClient:
    def __init__(self, sandbox, session, agent="", deadline=_DEADLINE):
        self._sandbox = sandbox
        self._identity = {"session": session, "agent": agent or session, "pid": os.getpid()}
        self._deadline = deadline
        self._cursor = None
        self._held = {}
        self._connections = {}
        # Whether a missing daemon is started again, or every answer comes from a one-shot run.
        self.starts_daemon = True

    def turn(self, repo, phase, inline=False, **fields):
        """The reply, with its `source`, and with its `state` if `inline`."""
        turn = {**self._identity, "phase": phase, "cursor": self._cursor, "held": self._held, **fields}
        reply = self._ask(repo, {"op": "sync", "wait": 60, "inline": inline, "turn": turn})
        if reply.get("wants_earlier"):
            return self.turn(repo, phase, inline, earlier=[], **fields)
        self._cursor, self._held = reply.get("cursor", self._cursor), reply.get("held", {})
        return reply

    def _ask(self, repo, request):
        try:
            if self.starts_daemon:
                return self._connection(repo).sync(**request) | {"source": "daemon"}
        except (OSError, ValueError):
            self.close()
            self._sandbox.lookout("daemon", "start", check=False)
        line = json.dumps(request | {"cwd": str(repo)})
        return json.loads(self._sandbox.lookout("daemon", "once", input=line).stdout) | {"source": "direct"}

    def _connection(self, repo):
        if repo not in self._connections:
            self._connections[repo] = Connection(self._sandbox, repo)
            self._connections[repo].socket.settimeout(self._deadline)
        return self._connections[repo]

    def close(self):
        while self._connections:
            self._connections.popitem()[1].close()
