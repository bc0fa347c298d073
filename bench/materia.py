"""A scripted cast against the same child Pis started one after another with no engine.

With --parallel, the time of a cast of independent tasks at each of those widths, with a slow model.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.materia import MESSAGE, PASS, Materia, Team, free_plan, plan, write
from support.model import meanwhile, say
from support.sandbox import Repo, Sandbox

READ_ONLY, CODING = "read,grep,find,ls", "read,bash,edit,write,file_talk"


def steps(tasks, label):
    """Each child's tools and the model's replies to it."""
    yield READ_ONLY, [plan(*(f"task-{number}" for number in range(tasks)))]
    for number in range(tasks):
        yield CODING, [write(f"{label}-{number}.txt"), say()]
        yield READ_ONLY, [PASS]
    yield READ_ONLY, [MESSAGE]


def cast(materia, children):
    assert "Checkpoint" in materia("run", "Make the files", "--commit").stdout


def bare_children(materia, children):
    for tools, _ in children:
        session = materia.sandbox.root / f"{time.monotonic_ns()}.jsonl"
        command = ["pi", "--mode", "json", "-p", "--no-mcp", "--tools", tools, "--session", session]
        materia.sandbox.run(*command, cwd=materia.folder, input="Make the files")


def overhead(materia, options):
    seconds = {cast: [], bare_children: []}
    for round in range(options.rounds):
        for way in list(seconds)[:: -1 if round % 2 else 1]:
            children = list(steps(options.tasks, f"{way.__name__}-{round}"))
            materia.script(*(reply for _, replies in children for reply in replies))
            started = time.perf_counter()
            way(materia, children)
            seconds[way].append(time.perf_counter() - started)
            assert not materia.sandbox.model.script
            Repo(materia.sandbox, materia.folder).commit()
    ours, floor = map(statistics.median, seconds.values())
    print(f"{options.tasks} tasks, {options.files:,} files, median of {options.rounds} rounds")
    print(f"child Pis alone  {floor:6.2f} s\ncast             {ours:6.2f} s\nengine adds      {ours / floor - 1:6.1%}")


def side_by_side(materia, options):
    def slow(*replies):
        return [meanwhile(lambda: time.sleep(options.response), reply) for reply in replies]

    print(f"{options.tasks} tasks, {options.files:,} files, {options.response:g} s a response")
    ids, seconds = [f"task-{number}" for number in range(options.tasks)], []
    for width in options.parallel:
        materia.loadout(parallel=width)
        scripts = {id: slow(write(f"{width}-{id}.txt"), say(), PASS) for id in ids}
        Team(materia.sandbox.model, slow(free_plan(**{id: [] for id in ids}), MESSAGE), **scripts)
        started = time.perf_counter()
        cast(materia, None)
        seconds.append(time.perf_counter() - started)
        print(f"parallel: {width:<2} {seconds[-1]:6.2f} s  {seconds[0] / seconds[-1]:4.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tasks", type=int, help="default: 10, or 8 with --parallel")
    parser.add_argument("--files", type=int, default=1000, help="in the repository")
    parser.add_argument("--parallel", type=int, nargs="+", metavar="N", help="such as 1 4")
    parser.add_argument("--response", type=float, default=3, help="its seconds, with --parallel")
    options = parser.parse_args()
    options.tasks = options.tasks or (8 if options.parallel else 10)
    sandbox = Sandbox()
    try:
        sandbox.setup()
        repo = sandbox.repo(files={f"src/{number // 100}/{number}.txt": "text\n" for number in range(options.files)})
        materia = Materia(sandbox, repo)
        bare_children(materia, [(READ_ONLY, [])])  # Fills Pi's caches and starts the daemon.
        (side_by_side if options.parallel else overhead)(materia, options)
    finally:
        sandbox.close()


if __name__ == "__main__":
    main()
