"""What a tool call costs Pi in all our hooks, with 500 rules. Usage: tool_calls.py [FILES]"""

import itertools
import json
import sys

from harness import STATUS, TimedPi, bash, call, heading, make_repo, medians, milliseconds, row, say, scratch_user

ROUNDS = 25
HOOKS = ("tool_call", "tool_result", "tool_execution_end", "turn_end", "agent_before_settle")


def rules():
    forms = ["pkg{a}/area{b}/**/*.py", "**/part{n}/*.sql", "docs/{n}/**", "**/*.{{t{n},u{n}}}", "**/name{n}*.json"]
    globs = (forms[n % 5].format(n=n, a=n // 50, b=n // 5 % 10) for n in range(500))
    return json.dumps([{"glob": glob, "reminder": f"Check number {n}."} for n, glob in enumerate(globs)])


def main(size):
    with scratch_user() as sandbox:
        repo = make_repo(sandbox, "repo", size, extra={".pi/reminders.json": rules()})
        pi = TimedPi(sandbox, repo)
        paths = (repo.files[number * 7919 % size] for number in itertools.count())

        def cost(step):
            times = pi.prompt(step, say())
            assert "Not written" not in pi.requests[-1].results[0]
            return sum(times.get(hook, 0) for hook in HOOKS)

        def edit():
            path = next(paths)
            text = (repo / path).read_text()
            return call("edit", path=path, edits=[{"oldText": text, "newText": text + "more = 1\n"}])

        steps = {
            "read": lambda: call("read", path=next(paths)),
            "ls": lambda: call("ls", path="pkg0"),
            "bash, changing nothing": lambda: bash("true"),
            "bash, changing one file": lambda: bash(f"echo more >> {next(paths)}"),
            "edit": edit,
            "write": lambda: call("write", path=next(paths), content="new = 1\n"),
        }
        heading("tool call", "ms in all hooks")
        results = medians(ROUNDS, [lambda step=step: cost(step()) for step in steps.values()])
        for name, result in zip(steps, results, strict=True):
            row(name, result)

        def mass_change():
            repo.git("reset", "-q", "--hard")
            repo.git("commit", "-qm", "Arms the rules again", "--allow-empty")
            (sandbox.root / "list").write_text("\n".join(repo.files[: size // 10]))
            return cost(bash(f"xargs sed -i s/value/changed/ < {sandbox.root}/list"))

        ours, status = medians(3, [mass_change, lambda: milliseconds(sandbox.run, *STATUS, cwd=repo)], warm_up=0)
        heading("one command", "ms in all hooks", "git status ms", "times git status", "characters told")
        row(f"changes {size // 10} files", ours, status, ours / status, len(pi.requests[-1].user_text))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
