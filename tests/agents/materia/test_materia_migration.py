"""released_cast.json is the state.json of a cast that release 0.1 stopped at the evaluator of its second task."""

import json
import os
from pathlib import Path

import pytest

from support.materia import MESSAGE, PASS, Materia

STATE = json.loads(Path(__file__).with_name("released_cast.json").read_text())
CAST = ".pi/pi-materia/2027-01-02T13-27-05-387Z"
SNAPSHOT = f"""
export GIT_INDEX_FILE={CAST}/snapshots/index GIT_OBJECT_DIRECTORY={CAST}/snapshots/objects; git add -A; git write-tree
"""


@pytest.mark.parametrize("was_killed_in_a_tool", [False, True])
def test_a_cast_of_the_first_release_resumes(sandbox, was_killed_in_a_tool):
    repo = sandbox.repo(files={"both": "one\ntwo\n", "edited": "one\n", ".gitignore": ".env\n"})
    repo.write(f"{CAST}/.gitignore", "*\n")
    repo.write(f"{CAST}/config.resolved.json", "{}")
    repo.write(f"{CAST}/snapshots/objects/info/alternates", str(repo / ".git/objects"))
    mine = r"printf 'mine\ntwo\n' > both; echo KEY=1 > .env; echo mine > draft"
    trees = [
        repo.sh(f"{work}; {SNAPSHOT}") for work in (mine, "echo made > a.txt", "echo cast | tee -a edited >> both")
    ]
    old = STATE["ownership"]
    assert trees == [old["start"]["tree"], STATE["tasks"][1]["base"]["tree"], old["latest"]["tree"]]
    late = {"late"} if was_killed_in_a_tool else set()
    repo.write(f"{CAST}/state.json", json.dumps(STATE | {"ownership": old | {"writing": "any" if late else None}}))
    for name in late:
        killed_at = repo.write(name).stat().st_ctime + 0.001
        os.utime(repo.write(f"{CAST}/events.jsonl", ""), (killed_at, killed_at))

    materia = Materia(sandbox, repo)
    assert "failed  1/2 tasks done" in materia("list").stdout
    repo.write("afterwards")
    materia.script(PASS, MESSAGE)
    output = materia("resume", "--approve", "--commit").stdout
    assert "one\n+cast" in materia.requests[0].user_text and "a.txt" not in materia.requests[0].user_text
    assert "completed: 2/2" in output and "told apart from yours in: both\n" in output
    assert not (materia.cast / "snapshots").exists() and materia.read("state.json")["version"] == 2
    repo.git("commit", "-qm", "By hand", "both")
    materia("resume", "--commit")
    assert set(repo.git("show", "--name-only", "--format=").split()) == {"a.txt", "edited", *late}
