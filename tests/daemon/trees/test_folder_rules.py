"""Where git cannot be asked, the ignore files still mean what they mean to git."""

import itertools
import random

from pi_lookout.daemon.trees.folder_rules import FolderRules

PATTERNS = [
    "a",
    "a/",
    "/a",
    "a/b",
    "a/*",
    "a/b/",
    "*",
    "*/",
    "*.py",
    "/*.py",
    "**/b",
    "**/b/",
    "a/**/x.py",
    "b/x.py",
    "x.*",
    "[ab]",
    "a/*/",
    "a/**",
    "b/**/",
    ".env",
    "**/a/*",
    "**/a/**",
    "a/**/*",
    "**",
    "**/",
    "/*",
    "b/  ",
    "[[:lower:]].py",
    "[!a]",
    "a//b",
    "#a",
]
FOLDERS = ["".join(names) for depth in range(4) for names in itertools.product(("a/", "b/"), repeat=depth)]
FILES = [folder + name for folder in FOLDERS for name in ("x.py", ".env")]


def test_random_rules_ignore_what_git_ignores(sandbox):
    repo, chance = sandbox.repo(), random.Random(1)
    for name in FILES:
        repo.write(name)
    for _ in range(200):
        rules = {
            f"{folder}.gitignore": [chance.choice(("", "!")) + one for one in chance.sample(PATTERNS, count)]
            for folder, count in (("", 4), ("a/", 2))
        }
        for name, lines in rules.items():
            repo.write(name, "\n".join(lines))
        by_git = set(repo.git("ls-files", "--others", "--ignored", "--exclude-standard").split()) & set(FILES)
        assert set(filter(FolderRules(str(repo)).ignores, FILES)) == by_git, rules
