"""Our before_agent_start inside real Pi, beside pi-plate's and git's fsmonitor. Usage: turns.py [FILES...]"""

import sys

from harness import Changes, compare_turns, heading, make_repo, medians, milliseconds, row, scratch_user, toolchain

ROUNDS = 25
KINDS = ["nothing", "edit", "same_size_edit", "create", "delete", "add", "commit"]


def status_with_fsmonitor(sandbox, repo):
    """The bare command after an edit, with no Pi around it, and free to update its index."""
    git, changes = toolchain.new_git(), Changes(repo)
    command = [git, "-c", "core.fsmonitor=true", "-c", "core.untrackedCache=true", "status", "--porcelain=v2", "-b"]

    def after_edit(options):
        changes.edit()
        return milliseconds(sandbox.run, git, *options, *command[1:], cwd=repo)

    sandbox.run(git, "fsmonitor--daemon", "start", cwd=repo)
    try:
        return min(medians(ROUNDS, [lambda: after_edit([]), lambda: after_edit(["--no-optional-locks"])]))
    finally:
        sandbox.run(git, "fsmonitor--daemon", "stop", cwd=repo)


def main(sizes):
    heading("files", "turn", "pi-lookout ms", "peer ms", "ratio")
    for size in sizes:
        with scratch_user() as sandbox:
            repo, ours = make_repo(sandbox, "repo", size), {}
            for kind, ours[kind], plate in compare_turns(sandbox, repo, Changes(repo), KINDS, ROUNDS):
                row(size, kind, ours[kind], plate, plate / ours[kind])
            sandbox.lookout("daemon", "stop")
            monitored = status_with_fsmonitor(sandbox, repo)
            row(size, "edit, against fsmonitor", ours["edit"], monitored, monitored / ours["edit"])
    with scratch_user() as sandbox:
        repos = [make_repo(sandbox, f"repo{number}", 1000) for number in range(30)]
        for kind, ours, plate in compare_turns(sandbox, sandbox.work, Changes(repos[7]), KINDS[:2], ROUNDS):
            row("30 x 1000", kind, ours, plate, plate / ours)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1000, 10_000, 100_000])
