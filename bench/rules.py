"""Loading 500 varied rules and matching 10,000 paths, beside the least that any matcher would do."""

import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from pi_lookout.state.rules.globs.syntax import parse_glob
from pi_lookout.state.rules.rules_file import RulesLocation, load_rules

SHAPES = [
    "packages/p{n}/src/**/*.ts",
    "packages/p{n}/**/*.{{js,jsx,ts,tsx}}",
    "packages/p{n}/package.json",
    "**/*.ext{n}",
    "**/schema{n}.sql",
    "**/module{n}/**",
    "**/gen{n}_*.py",
    "services/*/api{n}/!(*.test).ts",
    "{{apps,libs}}/a{n}/**/[A-Z]*.vue",
    "**/*part{n}*.md",
]


def some_paths(project):
    pick = random.Random(1)
    folders = [
        pick.choice(
            ["packages/p{}/src/x{}", "packages/p{}/test/t{}", "services/s{}/api{}", "apps/a{}/module{}"]
        ).format(pick.randrange(500), pick.randrange(500))
        for _ in range(1000)
    ]
    names = ["file{}.ts", "View{}.vue", "gen{}_x.py", "notes{}.md", "a{}.test.ts", "data{}.json"]
    return [f"{project}/{folder}/{pick.choice(names).format(n)}" for folder in folders for n in range(10)]


def timed(work):
    start = time.perf_counter()
    result = work()
    return (time.perf_counter() - start) * 1000, result


def one_round(location, paths):
    parse_glob.cache_clear()
    load, rules = timed(lambda: load_rules(location))
    assert len(rules.rules) == 500
    table = {rule.glob: rule for rule in rules.rules}
    return {
        "load": load,
        "load floor (read and parse the JSON)": timed(lambda: json.loads(Path(location.file).read_bytes()))[0],
        "match, first time": timed(lambda: sum(len(rules.matching(path)) for path in paths))[0],
        "match, again": timed(lambda: sum(len(rules.matching(path)) for path in paths))[0],
        "match floor (look up folder and name)": timed(lambda: [[*map(table.get, p.rsplit("/", 1))] for p in paths])[0],
    }


def main():
    with tempfile.TemporaryDirectory() as project:
        file = Path(project, "reminders.json")
        globs = [SHAPES[n % len(SHAPES)].format(n=n) for n in range(500)]
        file.write_text(json.dumps([{"glob": glob, "reminder": f"Check {glob}"} for glob in globs]))
        paths = some_paths(project)
        rounds = [one_round(RulesLocation(project, str(file)), paths) for _ in range(7)]
    for name in rounds[0]:
        print(f"{name:40} {statistics.median(one[name] for one in rounds):7.1f} ms")


if __name__ == "__main__":
    main()
