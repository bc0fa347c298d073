"""Random file and git operations. Many fail, as a person's do; whatever state they leave is one to compare in."""

import contextlib
import os
import shutil

FOLDERS = ["", "", "a/", "a/b/", "a/b/c/", "build/", "a/build/", "new dir/", "n/m/"]
NAMES = ["f", "g.txt", "h.log", "keep.log", "b", "build", "sta*r[1]", "line\nbreak", "caf\udce9", ":colon"]
TEXTS = [b"", b"one\n", b"two\n", b"one\r\n", b"a longer text\nof two lines\n", b"same\n" * 30, b"same\n" * 30 + b"x\n"]
IGNORES = [
    "",
    "*.log\n",
    "build/\n",
    "*.log\n!keep.log\n",
    "build\n",
    "/a/b/\n",
    "*\n!*/\n!*.txt\n",
    "n/\n",
    "!*.log\n",
]
ATTRIBUTES = ["", "* text=auto\n", "*.txt eol=crlf\n", "f ident\n", "*.txt ident\n"]
CONFIG = [
    ("status.showUntrackedFiles", ["no", "all", "normal"]),
    ("core.autocrlf", ["true", "false"]),
    ("core.splitIndex", ["true", "false"]),
    ("core.fileMode", ["true", "false"]),
    ("status.renames", ["true", "false", "copies"]),
]


class Operations:
    def __init__(self, repo, random):
        self.repo = repo
        self.random = random
        self.log = []

    def run_one(self):
        weighted = [self.write] * 6 + [self.rewrite] * 5 + [self.git_paths] * 7 + [self.git_history] * 6
        weighted += [self.remove] * 3 + [self.move] * 3 + [self.attributes, self.rules, self.oddity, self.configure]
        operation = self.random.choice([*weighted, self.rarity])
        self.log.append([operation.__name__])
        with contextlib.suppress(OSError):
            operation()

    def note(self, *values):
        self.log[-1] += values
        return values[0]

    def any_path(self):
        return self.note(self.random.choice(FOLDERS) + self.random.choice(NAMES))

    def existing(self, folders=True):
        paths = []
        for parent, subfolders, files in os.walk(self.repo.path):
            subfolders[:] = [name for name in subfolders if name != ".git"]
            paths += [os.path.join(parent, name) for name in files + subfolders * folders if name != ".git"]
        return self.note(os.path.relpath(self.random.choice(sorted(paths)), self.repo.path) if paths else "f")

    def git(self, *arguments):
        self.note(*arguments)
        result = self.repo.sandbox.run(
            "git", "--literal-pathspecs", *arguments, cwd=self.repo.path, check=False, env={"GIT_EDITOR": "true"}
        )
        assert ".lock': File exists" not in result.stderr, result.stderr
        # Git itself crashes on some of these states, and then leaves its locks behind.
        if result.returncode < 0 or "died of signal" in result.stderr:
            for lock in self.repo.path.glob("**/.git/**/*.lock"):
                lock.unlink()

    def _write(self, path, text):
        # Opening a FIFO would wait for a reader, and a link may lead out of the tree.
        file = self.repo / path
        if not file.is_fifo() and os.path.realpath(file).startswith(f"{self.repo}/"):
            self.repo.write(path, self.note(text))

    def write(self):
        self._write(self.any_path(), self.random.choice(TEXTS))

    def rewrite(self):
        self._write(self.existing(folders=False), self.random.choice(TEXTS))

    def remove(self):
        path = self.repo / self.existing()
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def move(self):
        source, target = self.repo / self.existing(), self.repo / self.any_path()
        if not source.name.startswith(".git"):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)

    def attributes(self):
        path = self.repo / self.existing(folders=False)
        self.random.choice([lambda: path.chmod(0o755), lambda: path.chmod(0o644), lambda: os.utime(path)])()

    def rules(self):
        name, texts = self.random.choice([(".gitignore", IGNORES)] * 3 + [(".gitattributes", ATTRIBUTES)])
        place = self.random.choice([self.random.choice(FOLDERS) + name] * 3 + [".git/info/exclude"])
        self._write(self.note(place), self.random.choice(texts))

    def oddity(self):
        path = self.repo / self.any_path()
        kind = self.note(self.random.choice(["link", "link", "fifo", "folder", "nested", "unnest", "false nested"]))
        if kind == "link":
            path.symlink_to(self.random.choice(["f", "a", "nowhere"]))
        elif kind == "fifo":
            os.mkfifo(path.with_name("pipe"))
        elif kind == "folder":
            path.mkdir(parents=True)
        elif kind == "nested" and path.parent != self.repo.path:
            self.git("init", "-q", str(path.parent))
            if self.random.random() < 0.6:
                self.git("-C", str(path.parent), "commit", "--allow-empty", "-qm", "nested")
        elif os.path.realpath(path.parent) != str(self.repo):
            shutil.rmtree(path.parent / ".git") if kind == "unnest" else (path.parent / ".git").mkdir()

    def configure(self):
        key, values = self.random.choice(CONFIG)
        self.git("config", key, self.random.choice(values))

    def rarity(self):
        sparse = [["--cone", "a/b"], ["--cone", "--sparse-index", "a"], ["--no-cone", "/a/", "/f"]]
        commands = [["sparse-checkout", "set", *how] for how in sparse] + [["sparse-checkout", "disable"]] * 3
        commands += [["replace", "HEAD", "HEAD~"], ["replace", "-d", "HEAD"]]
        # In a nested repository, if that folder is one.
        inside = ["-C", self.random.choice(FOLDERS[2:])]
        commands += [[*inside, "add", "-A"], [*inside, "commit", "-qam", "inside"], [*inside, "stash", "-u"]]
        self.git(*self.random.choice(commands))

    def git_paths(self):
        commands = [["add"]] * 4 + [["add", "-N"], ["add", "-f"], ["rm", "-rq", "--cached"], ["rm", "-rfq"]]
        commands += [["reset", "-q"], ["checkout"], ["mv"], ["commit", "-qm", "part"]]
        flags = ["--assume-unchanged", "--no-assume-unchanged", "--skip-worktree", "--no-skip-worktree", "--chmod=+x"]
        command = self.random.choice([*commands, ["update-index", self.random.choice(flags)]])
        self.git(*command, "--", self.existing(), *([self.any_path()] if command == ["mv"] else []))

    def git_history(self):
        branch = self.random.choice(["main", "one", "two"])
        commands = [["add", "-A"], ["commit", "-qm", "staged"], ["commit", "-qam", "all"]] * 3
        commands += [["commit", "-q", "--amend", "-m", "amended"], ["status"], ["stash", "-u"], ["stash", "pop"]]
        commands += [["checkout", "-q", branch], ["checkout", "-qB", branch], ["checkout", "-q", "--detach"]]
        commands += [["reset", "-q", mode, "HEAD~"] for mode in ("--soft", "--mixed", "--hard")]
        commands += [[verb, branch] for verb in ("merge", "rebase", "cherry-pick")]
        commands += [[verb, "--abort"] for verb in ("merge", "rebase", "cherry-pick")]
        commands += [["branch", "-u", branch], ["pack-refs", "--all"], ["clean", "-fdq"], ["read-tree", "HEAD"]]
        commands += [["update-index", "--index-version", self.random.choice("24")], ["reset", "-q", "--hard"]]
        self.git(*self.random.choice(commands))
