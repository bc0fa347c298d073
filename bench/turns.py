"""Our before_agent_start inside real Pi, beside pi-plate's and git's fsmonitor. Usage: turns.py [FILES...]"""

import contextlib
import sys

from harness import Changes, compare_turns, copy_repo, heading, make_repo, milliseconds, row, scratch_user, toolchain

ROUNDS = 25
KINDS = ["nothing", "edit", "same_size_edit", "create", "delete", "add", "commit"]


@contextlib.contextmanager
def statuses_with_fsmonitor(sandbox, source):
    """The bare command after an edit, with no Pi around it: free to update its index, and not.

    It has a copy of the repository, since what it writes to the index would change our figures and pi-plate's.
    """
    git, repo = toolchain.new_git(), copy_repo(source, sandbox, "monitored")
    changes = Changes(repo)
    status = ["-c", "core.fsmonitor=true", "-c", "core.untrackedCache=true", "status", "--porcelain=v2", "-b"]

    def after_edit(*options):
        changes.edit()
        return milliseconds(sandbox.run, git, *options, *status, cwd=repo)

    sandbox.run(git, "fsmonitor--daemon", "start", cwd=repo)
    try:
        yield [after_edit, lambda: after_edit("--no-optional-locks")]
    finally:
        sandbox.run(git, "fsmonitor--daemon", "stop", cwd=repo)


def main(sizes):
    heading("files", "turn", "pi-lookout ms", "peer ms", "ratio")
    for size in sizes:
        with scratch_user() as sandbox:
            repo = make_repo(sandbox, "repo", size)
            with statuses_with_fsmonitor(sandbox, repo) as statuses:
                turns = compare_turns(sandbox, repo, Changes(repo), KINDS, ROUNDS, peers={"edit": statuses})
                for kind, ours, plate, *monitored in turns:
                    row(size, kind, ours, plate, plate / ours)
                    if monitored:
                        row(size, f"{kind}, against fsmonitor", ours, min(monitored), min(monitored) / ours)
    with scratch_user() as sandbox:
        repos = [make_repo(sandbox, f"repo{number}", 1000) for number in range(30)]
        for kind, ours, plate in compare_turns(sandbox, sandbox.work, Changes(repos[7]), KINDS[:2], ROUNDS):
            row("30 x 1000", kind, ours, plate, plate / ours)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1000, 10_000, 100_000])
