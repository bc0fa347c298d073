"""Random file and git operations. Many fail, as a person's do; whatever state they leave is one to compare in."""

import contextlib
import os
import shutil

FOLDERS = ["", "", "a/", "a/b/", "a/b/c/", "build/", "a/build/", "new dir/", "n/m/"]
NAMES = ["f", "g.txt", "h.log", "keep.log", "b", "build", "sta*r[1]", "line\nbreak", "caf\udce9", ":colon"]
# These differ from each other, or from those above, only in case or Unicode form.
TWIN_FOLDERS = ["A/", "a/B/", "N/m/", "\xe9/", "e\u0301/"]
TWIN_NAMES = ["F", "G.TXT", "h.LOG", "B", "\xe9", "\xc9", "e\u0301", ".GIT"]
TEXTS = [b"", b"one\n", b"two\n", b"one\r\n", b"a longer text\nof two lines\n", b"same\n" * 30, b"same\n" * 30 + b"x\n"]
TEXTS += [b"two\r\n", b"on\r\r\n", b"on\0\r\n", b"on\0\n"]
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
ATTRIBUTES = [
    "",
    "* text=auto\n",
    "*.txt eol=crlf\n",
    "f ident\n",
    "*.txt ident\n",
    "* filter=x\n",
    "g.txt filter=x\n",
    "* -text\n",
]
CONFIG = [
    ("status.showUntrackedFiles", ["no", "all", "normal"]),
    ("core.autocrlf", ["true", "false"]),
    ("core.splitIndex", ["true", "false"]),
    ("core.fileMode", ["true", "false"]),
    ("status.renames", ["true", "false", "copies"]),
    ("core.ignoreCase", ["true", "false", "false"]),
    ("core.untrackedCache", ["true", "false"]),
    ("core.symlinks", ["true", "true", "false"]),
    ("core.excludesFile", ["../excludes", "../none"]),
    ("diff.ignoreSubmodules", ["none", "untracked", "dirty", "all"]),
    ("index.sparse", ["true", "false"]),
    ("filter.x.clean", ["cat", "sh ../filter"]),
]


class Operations:
    def __init__(self, repo, random, log=None, twins=False):
        self.repo = repo
        self.random = random
        self.log = [] if log is None else log
        self._take_back = None
        self._folders = FOLDERS + TWIN_FOLDERS * twins
        self._names = NAMES + TWIN_NAMES * twins

    def run_one(self):
        weighted = [self.write] * 6 + [self.rewrite] * 5 + [self.git_paths] * 7 + [self.git_history] * 6
        weighted += [self.remove] * 3 + [self.move] * 3 + [self.attributes, self.rules, self.oddity, self.configure]
        weighted += [self.swap, self.swap, self.rules, self.worktree, self.outside, self.rarity]
        self._run(self.random.choice(weighted))

    def run_one_or_take_back(self):
        """Often a swap and, at the next call, the swap back: a state that only a running git sees."""
        take_back, self._take_back = self._take_back, None
        if take_back:
            self._run(take_back)
        elif self.random.random() < 0.5:
            self._run(self.swap)
        else:
            self.run_one()

    def _run(self, operation):
        self.log.append([operation.__name__])
        with contextlib.suppress(OSError):
            operation()

    def note(self, *values):
        self.log[-1] += values
        return values[0]

    def any_path(self):
        return self.note(self.random.choice(self._folders) + self.random.choice(self._names))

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

    def swap(self):
        """Exchanges two files, folders or links, or one of them and nothing."""
        first, second = self.existing(), self.random.choice([self.existing, self.any_path])()

        def swap_back():
            self._exchange(first, second)

        self._exchange(first, second)
        self._take_back = swap_back

    def _exchange(self, first, second):
        places = [self.repo / first, self.repo / second]
        if not all(self._is_inside(place.parent) and place.parent.is_dir() for place in places):
            return
        if places[0].is_relative_to(places[1]) or places[1].is_relative_to(places[0]):
            return
        # Git would wait for ever on a FIFO that is named .gitattributes.
        if any(place.is_fifo() for place in places) and any(place.name.startswith(".git") for place in places):
            return
        aside = self.repo / ".git/aside"
        for source, target in ((places[0], aside), (places[1], places[0]), (aside, places[1])):
            if os.path.lexists(source):
                source.rename(target)

    def _is_inside(self, path):
        return f"{os.path.realpath(path)}/".startswith(f"{self.repo}/")

    def worktree(self):
        folder = self.random.choice(FOLDERS[2:]) + "tree"
        kind = self.note(self.random.choice(["add", "add", "remove", "prune", "orphan", "beside"]))
        if kind == "orphan":
            shutil.rmtree(self.repo / ".git/worktrees")
        elif kind == "beside":
            self.git("worktree", "add", "-qfB", self.random.choice(["one", "two"]), f"{self.repo}.beside")
        else:
            self.git(
                "worktree",
                *{"add": ["add", "-qf", "--detach", folder], "remove": ["remove", "-f", folder]}.get(kind, [kind]),
            )

    def outside(self):
        """Changes to what decides the status from outside the working tree."""
        kind = self.note(self.random.choice(["excludes", "filter", "attributes", "index date"]))
        if kind == "excludes":
            (self.repo.path.parent / kind).write_text(self.note(self.random.choice(IGNORES)))
        elif kind == "filter":
            (self.repo.path.parent / kind).write_text(self.note(self.random.choice(["cat", "tr a-z A-Z"])))
        elif kind == "attributes":
            self._write(".git/info/attributes", self.random.choice(ATTRIBUTES))
        else:
            os.utime(self.repo / ".git/index", self.note(self.random.choice([(1e9, 1e9), None])))

    def attributes(self):
        path = self.repo / self.existing(folders=False)
        change = self.note(self.random.choice([0o755, 0o644, "now", "long ago"]))
        if isinstance(change, int):
            path.chmod(change)
        else:
            os.utime(path, None if change == "now" else (1.5e9, 1.5e9))

    def rules(self):
        name, texts = self.random.choice([(".gitignore", IGNORES)] * 3 + [(".gitattributes", ATTRIBUTES)])
        place = self.random.choice([self.random.choice(FOLDERS) + name] * 3 + [".git/info/exclude"])
        self._write(self.note(place), self.random.choice(texts))

    def oddity(self):
        path = self.repo / self.any_path()
        kind = self.note(self.random.choice(["link", "link", "fifo", "folder", "nested", "unnest", "false nested"]))
        if kind == "link":
            path.symlink_to(self.random.choice(["f", "a", "b", "build", "nowhere", path.name]))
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
        commands += [["checkout", "-q", branch], ["commit", "-q", "--allow-empty", "-m", "empty"]]
        commands += [["reset", "-q", mode, "HEAD~"] for mode in ("--soft", "--mixed", "--hard")]
        commands += [[verb, branch] for verb in ("merge", "rebase", "cherry-pick")]
        commands += [[verb, "--abort"] for verb in ("merge", "rebase", "cherry-pick")]
        commands += [["branch", "-u", branch], ["pack-refs", "--all"], ["clean", "-fdq"], ["read-tree", "HEAD"]]
        commands += [["update-index", "--index-version", self.random.choice("24")], ["reset", "-q", "--hard"]]
        self.git(*self.random.choice(commands))
