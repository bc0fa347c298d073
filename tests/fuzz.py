"""Compares the daemon's summaries with real git's after random operations, and prints how many differed.

.venv/bin/python tests/fuzz.py --comparisons 10000 --git new --watcher portable --first-seed 500
"""

import argparse
import itertools
import os
import sys

from support import toolchain
from support.fuzzing import SET_UPS, Fuzzer
from support.sandbox import Sandbox


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--comparisons", type=int, default=1000)
    parser.add_argument("--git", choices=["system", "new"], default="system")
    parser.add_argument("--watcher", choices=["auto", "portable", "fsevents", "none"], default="auto")
    parser.add_argument("--first-seed", type=int, default=0, help="each seed is a new repository")
    parser.add_argument("--steps", type=int, default=100, help="comparisons for each seed")
    parser.add_argument("--set-up", choices=SET_UPS, help="by default, each in turn")
    parser.add_argument("--low-limits", action="store_true", help="treat small folders and divergences as huge")
    options = parser.parse_args()
    sandbox, differed = Sandbox(), 0
    try:
        if options.git == "new":
            sandbox.use(toolchain.new_git())
        fuzzer = Fuzzer(sandbox, options.watcher, options.low_limits)
        for seed in itertools.count(options.first_seed):
            set_up = options.set_up or list(SET_UPS)[seed // 2 % len(SET_UPS)]
            if difference := fuzzer.run(seed, min(options.steps, options.comparisons - fuzzer.compared), set_up):
                differed += 1
                print(f"seed {seed}, {set_up}: {difference}\n", flush=True)
            if fuzzer.compared >= options.comparisons:
                break
        log = sandbox.daemon_log()
    finally:
        sandbox.close()
    if "Traceback" in log:
        print(log)
    seeds, cpu = f"seeds {options.first_seed} to {seed}", sum(os.times()[:4])
    print(f"{fuzzer.compared} compared, {differed} differed; {seeds}; {cpu:.0f} s of CPU")
    return bool(differed) or "Traceback" in log


if __name__ == "__main__":
    sys.exit(main())
