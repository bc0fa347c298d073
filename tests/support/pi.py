"""Drives a real Pi in RPC mode."""

import functools
import itertools
import json
import operator
import subprocess
import tempfile
import threading


class Pi:
    def __init__(self, cwd, env, model, arguments):
        self.model = model
        self.events = []
        self.confirm = True  # The person's answer to any confirmation dialog.
        self.choose = lambda options: None  # Picks from a list. None is Esc.
        self._changed = threading.Condition()
        self._ids = itertools.count()
        self._ended = False
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            ["pi", "--mode", "rpc", *map(str, arguments)],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
        )
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            event = json.loads(line)
            if event.get("method") == "confirm":
                self.send(type="extension_ui_response", id=event["id"], confirmed=self.confirm)
            elif event.get("method") == "select":
                choice = self.choose(event["options"])
                answer = {"cancelled": True} if choice is None else {"value": choice}
                self.send(type="extension_ui_response", id=event["id"], **answer)
            with self._changed:
                self.events.append(event)
                self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def send(self, **record):
        self.process.stdin.write(json.dumps(record).encode() + b"\n")
        self.process.stdin.flush()

    def wait_for(self, matches, start=0, timeout=90):
        def find():
            return next(filter(matches, self.events[start:]), None)

        with self._changed:
            self._changed.wait_for(lambda: find() or self._ended, timeout)
        if not find():
            self._stderr.seek(0)
            raise AssertionError(f"Pi never sent the event.\n{self._stderr.read().decode()}\n{self.events[-5:]}")
        return find()

    def command(self, type, **fields):
        """Sends an RPC command and returns the data of its response."""
        start, id = len(self.events), f"command-{next(self._ids)}"
        self.send(type=type, id=id, **fields)
        response = self.wait_for(lambda event: event.get("id") == id, start)
        assert response["success"], response
        return response.get("data")

    def prompt(self, *script, text="Go on."):
        """Runs one prompt to its end, with the model following `script`. Returns the requests that it caused."""
        self.model.script[:] = script
        first_event, first_request = len(self.events), len(self.model.requests)
        self.command("prompt", message=text)
        self.wait_for(lambda event: event["type"] == "agent_settled", first_event)
        assert not [event for event in self.events if event["type"] == "extension_error"]
        return self.model.requests[first_request:]

    def reply_to(self, *calls):
        """The request that follows these tool calls, made as siblings."""
        return self.prompt(functools.reduce(operator.add, calls))[1]

    def next_notes(self):
        """The notes that come with the next prompt."""
        (request,) = self.prompt()
        return request.new_notes

    def slash(self, text):
        """Runs a command that makes no request. Returns its notifications."""
        shown = len(self.notifications)
        self.command("prompt", message=text)
        return self.notifications[shown:]

    @property
    def notifications(self):
        return [event["message"] for event in self.events if event.get("method") == "notify"]

    @property
    def footer(self):
        shown = [event.get("statusText") for event in self.events if event.get("statusKey") == "lookout"]
        return shown[-1] if shown else None

    @property
    def session_file(self):
        return self.command("get_state")["sessionFile"]

    def close(self):
        if not self.process.stdin.closed:
            self.process.stdin.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._stderr.close()
