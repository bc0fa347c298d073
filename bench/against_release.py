"""Turns and tool calls beside an earlier commit's, taken in turn. Usage: against_release.py [COMMIT] [FILES]"""

import itertools
import sys

from earlier import install_commit
from harness import Changes, TimedPi, bash, call, heading, make_repo, medians, row, say, scratch_user
from tool_calls import HOOKS, rules

ROUNDS = 61
TURNS = ["nothing", "edit", "create", "add", "commit"]


class Side:
    def __init__(self, sandbox, size):
        self.repo = make_repo(sandbox, "repo", size, extra={".pi/reminders.json": rules()})
        self.pi, self.changes = TimedPi(sandbox, self.repo), Changes(self.repo)
        self._paths = (self.repo.files[number * 7907 % size] for number in itertools.count(size // 2))

    def turn(self, kind):
        return self.pi.turn_after(getattr(self.changes, kind))

    def tool(self, name):
        path = next(self._paths)
        text = (self.repo / path).read_text()
        steps = {
            "ls": call("ls", path="pkg0"),
            "read": call("read", path=path),
            "edit": call("edit", path=path, edits=[{"oldText": text, "newText": text + "more = 1\n"}]),
            "write": call("write", path=path, content="new = 1\n"),
            "bash, changing nothing": bash("true"),
            "bash, changing one file": bash(f"echo more >> {path}"),
        }
        times = self.pi.prompt(steps[name], say())
        return sum(times.get(hook, 0) for hook in HOOKS)


TOOLS = ["ls", "read", "edit", "write", "bash, changing nothing", "bash, changing one file"]


def main(commit="62d4cc2", size="10000"):
    with scratch_user() as now, scratch_user() as then:
        install_commit(then, commit)
        sides = Side(now, int(size)), Side(then, int(size))
        heading("case", "now, ms", f"{commit}, ms", "ratio")
        for measure, cases in ((Side.turn, TURNS), (Side.tool, TOOLS)):
            for case in cases:
                ours, theirs = medians(ROUNDS, [lambda s=side, m=measure, c=case: m(s, c) for side in sides])
                row(f"{measure.__name__}: {case}", ours, theirs, ours / theirs)
                for side in sides:
                    side.changes.undo()
                    side.pi.prompt()


if __name__ == "__main__":
    main(*sys.argv[1:])
