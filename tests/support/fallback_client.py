"""A conversation that gets its answers as the Pi extension does: from the daemon, else from a one-shot run."""

import json
import os

from .daemon import Connection

_DEADLINE = 2.0


class FallbackClient:
    def __init__(self, sandbox, session):
        self._sandbox = sandbox
        self._session = session
        self._cursor = None
        self._connections = {}

    def turn(self, repo, phase, **fields):
        """The reply, with its `state` and its `source`."""
        turn = {"session": self._session, "phase": phase, "cursor": self._cursor, "pid": os.getpid(), **fields}
        request = {"op": "sync", "wait": 60, "inline": True, "turn": turn}
        try:
            reply = self._from_daemon(repo, request) | {"source": "daemon"}
        except (OSError, ValueError):
            self.close()
            self._sandbox.lookout("daemon", "start", check=False)
            line = json.dumps(request | {"cwd": str(repo)})
            reply = json.loads(self._sandbox.lookout("daemon", "once", input=line).stdout) | {"source": "direct"}
        if reply.get("wants_earlier"):
            return self.turn(repo, phase, **fields, earlier=[])
        self._cursor = reply.get("cursor", self._cursor)
        return reply

    def _from_daemon(self, repo, request):
        if repo not in self._connections:
            self._connections[repo] = Connection(self._sandbox, repo)
            self._connections[repo].socket.settimeout(_DEADLINE)
        return self._connections[repo].sync(**request)

    def close(self):
        while self._connections:
            self._connections.popitem()[1].close()
