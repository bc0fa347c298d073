"""What the guard adds to an edit, and what a call adds to a bare child Pi. Usage: file_talk.py [ROUNDS]"""

import json
import statistics
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.model import call, say  # noqa: E402
from support.sandbox import Sandbox  # noqa: E402

MARKERS = 1000
GUARD = """
import { statSync } from "node:fs";
const { protection } = await import(process.argv[1] + "/animate-guard.ts");
const { namedPath } = await import(process.argv[1] + "/tool-paths.ts");
const guard = (path) => () => protection(namedPath("edit", path, process.cwd()));
const cases = {
  "floor: one stat of a marker": () => statSync("src/.file_talk/plain.txt", { throwIfNoEntry: false }),
  "guard: a plain file": guard("src/plain.txt"),
  "guard: an animate file": guard("src/500.txt"),
  "guard: a file that is new": guard("src/new.txt"),
  "guard: through a link": guard("link"),
};
const samples = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
for (let round = 0; round < 2000; round++) {
  for (const [name, run] of Object.entries(cases)) {
    const started = performance.now();
    run();
    samples[name].push(performance.now() - started);
  }
}
console.log(JSON.stringify(samples));
"""


def report(samples, digits):
    floor = statistics.median(next(iter(samples.values())))
    for name, values in samples.items():
        median = statistics.median(values)
        print(f"{name:32} {median:9.{digits}f} ms  {median - floor:+9.{digits}f} ms")


def measure_calls(sandbox, repo, rounds):
    """Each call is the same work: the child reads and rewrites the file, then answers."""
    parent = sandbox.pi(repo)
    model = sandbox.model
    message = {"path": "src/0.txt", "request": "Rewrite it.", "reason": "To measure."}

    def timed(*command, **options):
        started = time.perf_counter()
        sandbox.run(*command, cwd=repo, **options)
        return (time.perf_counter() - started) * 1000

    def work(path):
        return [call("read", path=path), call("write", path=path, content=f"{time.time_ns()}\n"), say()]

    def bare():
        model.script[:] = work("src/plain.txt")
        flags = ["--session", sandbox.root / f"{time.time_ns()}.jsonl", "--tools", "read,edit,write,grep,find,ls"]
        flags += ["--append-system-prompt", "src/.file_talk/0.txt", "--no-mcp"]
        return timed("pi", "--mode", "json", "-p", *flags, input="Rewrite it.")

    def tool():
        parent.prompt(call("file_talk", **message), *work("src/0.txt"))
        ended = [event for event in parent.events if event["type"] == "tool_execution_end"][-1]
        assert "0.txt changed" in ended["result"]["content"][0]["text"], ended
        return ended["durationMs"]

    def command():
        model.script[:] = work("src/0.txt")
        return timed("pi-lookout", "talk", "src/0.txt", "--request", message["request"], "--reason", message["reason"])

    cases = {"floor: bare child Pi": bare, "file_talk tool": tool, "pi-lookout talk": command}
    rows = [[run() for run in cases.values()] for _ in range(rounds + 1)][1:]  # The first fills caches.
    return dict(zip(cases, zip(*rows, strict=True), strict=True))


def main():
    sandbox = Sandbox()
    try:
        names = [f"src/{folder}{index}.txt" for index in range(MARKERS) for folder in ("", ".file_talk/")]
        repo = sandbox.repo(files=dict.fromkeys([*names, "src/plain.txt"], "text\n"))
        (repo / "link").symlink_to("src/plain.txt")
        sandbox.setup()
        print(f"Medians with {MARKERS} markers, and the difference from the floor")
        guard = sandbox.run("node", "--input-type=module", "-e", GUARD, ROOT / "hooks/pi/extension", cwd=repo)
        report(json.loads(guard.stdout), 3)
        report(measure_calls(sandbox, repo, int(sys.argv[1]) if len(sys.argv) > 1 else 15), 0)
    finally:
        sandbox.close()


if __name__ == "__main__":
    main()
