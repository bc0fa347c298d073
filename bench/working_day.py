"""The characters that the model is told over one scripted day, now and at an earlier commit. Usage: [COMMIT] [-v]"""

import json
import sys
from collections import Counter

from earlier import install_commit
from harness import heading, row, scratch_user

from support.hooks import write_script
from support.model import bash, edit, meanwhile, read, say, write

RULES = [{"glob": "src/**/*.py", "reminder": "Run the tests.", "until": "pytest"}]
# By how a note begins. The last group is news that the earlier commit had no note for.
KINDS = {
    "clock": ("Current Time",),
    "git": ("Git:", "HEAD moved", "The last Git"),
    "changed files": ("Changed",),
    "reminders": ("Reminder", "Before you finish"),
    "blocked writes": ("Not written",),
    "losses, other trees and others' work": ("",),
}


def source(number):
    return "".join(f"def step_{number}_{line}():\n    return {line}\n\n" for line in range(20))


def quiet_morning(pi, repo):
    for number in range(8):
        file = f"src/app/module_{number}.py"
        pi.prompt(read(file), edit(file, "return 3\n", "return three\n"), bash("pytest -q"), say())
        pi.prompt(bash("git diff --stat"), bash(f"git commit -qam 'Change {number}'"), say())
        pi.prompt(say("An answer with no tool."))


def side_by_side(pi, repo):
    for number in range(8, 14):
        file = f"src/app/module_{number}.py"
        pi.prompt(read(file), edit(file, "return 5\n", "return five\n"), bash("pytest"), say())
        # The user's editor leaves a swap file and a backup beside what it saves.
        repo.sh(f"echo '# mine' >>{file}; cp {file} {file}~; echo x >src/app/.module_{number}.py.swp")
        pi.prompt(meanwhile(lambda: repo.sh("echo note >>TODO.md"), read(file)), bash("pytest"), say())
        repo.sh("rm src/app/*~ src/app/.*.swp; git add -A; git commit -qm Mine")


def bursts(pi, repo):
    repo.sh("mkdir -p docs/api/generated; for n in $(seq 300); do echo $n >docs/api/generated/page_$n.html; done")
    pi.prompt(say())
    repo.sh("git add -A; git commit -qm Docs; git checkout -qb topic; sed -i s/step_/stage_/ src/app/*.py")
    pi.prompt(say())
    repo.sh("git commit -qam Rename; git checkout -q main")
    pi.prompt(say())


def mishaps(pi, repo):
    pi.prompt(read("README.md"), meanwhile(lambda: repo.sh("echo mine >>README.md"), write("README.md")), say())
    pi.prompt(meanwhile(lambda: repo.sh("echo my draft >draft.md"), bash("git checkout . && git clean -fd")), say())
    pi.prompt(bash("git worktree add -q ../wt && cd ../wt && echo 1 >>README.md"), say())


def day(commit):
    with scratch_user() as sandbox:
        if commit:
            install_commit(sandbox, commit)
        files = {f"src/app/module_{number}.py": source(number) for number in range(40)}
        repo = sandbox.repo(files=files | {"README.md": "A project.\n", ".pi/reminders.json": json.dumps(RULES)})
        write_script(sandbox.bin / "pytest", "echo passed")
        pi = sandbox.pi(repo)
        for part in (quiet_morning, side_by_side, bursts, mishaps):
            part(pi, repo)
        requests = pi.model.requests
        blocks = [result for request in requests for result in request.results if result.startswith("Not written")]
        told = Counter()
        for text in [*requests[-1].notes, *blocks]:
            told[next(kind for kind, openings in KINDS.items() if text.startswith(openings))] += len(text)
            if "-v" in sys.argv and not text.startswith("Current Time"):
                print(text)
        return told, len(requests)


if __name__ == "__main__":
    earlier = next((word for word in sys.argv[1:] if word != "-v"), "62d4cc2")
    (then, requests_then), (now, requests_now) = day(earlier), day(None)
    heading("characters told", earlier, "now")
    for kind in KINDS:
        row(kind, then[kind], now[kind])
    row("all", then.total(), now.total())
    row("requests", requests_then, requests_now)
