"""Loadouts, scripted answers and artifacts, for the materia tests and benchmark."""

import json
import re
import subprocess
from pathlib import Path

from .model import call, say, text_of

PASS = say('{"passed": true, "feedback": "Good.", "missing": []}')
MESSAGE = say("Add the work\n\nBecause it was asked for.")


def plan(*ids):
    tasks = [{"id": id, "title": f"Title {id}", "description": f"Make {id}", "acceptance": ["works"]} for id in ids]
    return say(json.dumps({"tasks": tasks}))


def free_plan(**needs):
    """Each task with the ids that it depends on."""
    tasks = [{"id": id, "title": f"Title {id}", "dependsOn": ids} for id, ids in needs.items()]
    return say(json.dumps({"tasks": tasks}))


class Team:
    """Scripts a model for tasks that run side by side: one script for each, and `rest` for the other roles."""

    def __init__(self, model, rest, **scripts):
        self._scripts = scripts | {None: rest}
        self.requests = {id: [] for id in self._scripts}
        model.default = self._answer

    def _answer(self, request):
        found = re.search(r"^## Task (\S+): ", "\n".join(map(text_of, request.messages)), re.M)
        id = found and found[1]
        self.requests[id].append(request)
        step = self._scripts[id].pop(0)
        return step(request) if callable(step) else step


def reject(feedback):
    return say(json.dumps({"passed": False, "feedback": feedback, "missing": ["a test"]}))


def write(path, content="made\n"):
    return call("write", path=path, content=content)


def command(line, **keys):
    return {"type": "command", "command": line, **keys}


def agent(role, **keys):
    return {"type": "agent", "role": role, **keys}


def only(**nodes):
    """The keys of a loadout whose pipeline starts at the first of these nodes."""
    return {"pipeline": {"entry": next(iter(nodes)), "nodes": nodes}}


class Materia:
    def __init__(self, sandbox, folder):
        self.sandbox, self.folder = sandbox, Path(folder)

    def loadout(self, **keys):
        """Kept outside the project, and named by MATERIA_CONFIG."""
        file = self.sandbox.root / "loadout.json"
        file.write_text(json.dumps(keys))
        self.sandbox.env["MATERIA_CONFIG"] = str(file)

    def project_loadout(self, **keys):
        (self.folder / ".pi").mkdir(exist_ok=True)
        (self.folder / ".pi/pi-materia.json").write_text(json.dumps(keys))

    def script(self, *replies):
        self.sandbox.model.script[:] = replies

    def __call__(self, *arguments, status=0, **options):
        result = self.sandbox.lookout("materia", *arguments, cwd=self.folder, check=False, **options)
        assert result.returncode == status and "Traceback" not in result.stderr, result.stdout + result.stderr
        return result

    def start(self, *arguments):
        return subprocess.Popen(
            ["pi-lookout", "materia", *arguments],
            cwd=self.folder,
            env=self.sandbox.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    @property
    def requests(self):
        return self.sandbox.model.requests

    @property
    def cast(self):
        return max((self.folder / ".pi/pi-materia").iterdir())

    def read(self, name):
        return json.loads((self.cast / name).read_text())
