"""What the git hooks add to a person's commit and to a 100-commit rebase, on both gits.

The floor is a repository whose five hooks are empty shell scripts: git cannot run a hook for less.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from pi_lookout.hooks.git.scripts import EVENTS
from support import toolchain
from support.hooks import write_script
from support.sandbox import Sandbox

HISTORY = """
git switch -qc topic
for n in $(seq 100); do echo $n >file$n; git add .; git commit -qm $n; done
git tag before
git switch -q main; echo base >base; git add .; git commit -qm Base; git switch -q topic
"""


def timed(repo, *arguments):
    start = time.perf_counter()
    repo.git(*arguments)
    return (time.perf_counter() - start) * 1000


def commit(repo):
    repo.write("README.md", f"{time.time_ns()}\n")
    return timed(repo, "commit", "-qam", "Change")


def rebase(repo):
    repo.git("reset", "-q", "--hard", "before")
    return timed(repo, "rebase", "-q", "main")


def report(title, repos, measure, rounds):
    times = {name: [] for name in repos}
    for _ in range(rounds):
        for name, repo in repos.items():
            times[name].append(measure(repo))
    bare = statistics.median(times["no hooks"])
    print(f"  {title}, median of {rounds}")
    for name, samples in times.items():
        median = statistics.median(samples)
        print(f"    {name:12} {median:8.2f} ms  {median - bare:+8.2f} ms  {median / bare:5.2f}x")


def compare(sandbox, options):
    repos = {name: sandbox.repo(name) for name in ("no hooks", "empty hooks", "ours")}
    for repo in repos.values():
        repo.sh(HISTORY)
    for event in EVENTS:
        write_script(repos["empty hooks"] / ".git/hooks" / event, "")
    sandbox.lookout("hooks", "install", repos["ours"])
    if options.without_daemon:
        sandbox.lookout("daemon", "stop", check=False)
    print(sandbox.run("git", "version").stdout.strip())
    report("commit (target: at most +3 ms)", repos, commit, options.commits)
    report("rebase (target: at most 2x)", repos, rebase, options.rebases)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--rebases", type=int, default=9)
    parser.add_argument("--without-daemon", action="store_true", help="leave out the daemon's share of the processor")
    options = parser.parse_args()
    for git in (None, toolchain.new_git()):
        sandbox = Sandbox()
        try:
            if git:
                sandbox.use(git)
            compare(sandbox, options)
        finally:
            sandbox.close()


if __name__ == "__main__":
    main()
