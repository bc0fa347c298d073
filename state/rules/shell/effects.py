"""What particular programs do to files."""

import os
import re

from .programs import git_subcommand, option_values, program


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HARMLESS = _names(
    ": [ [[ (( test true false exit return echo printf cd pushd popd pwd export unset set wait sleep date read "
    "cat head tail wc grep egrep fgrep rg ls stat file du df diff cmp cut tr nl jq which type basename dirname "
    "realpath readlink tac rev seq od column comm paste md5sum sha1sum sha256sum shasum whoami id uname hostname "
    "printenv ps pgrep nproc uptime"
)
_HARMLESS_WRAPPERS = _names("command builtin time env timeout nice ionice stdbuf xargs")
_HARMLESS_GIT = _names(
    "status diff log show rev-parse rev-list ls-files ls-tree cat-file blame grep describe shortlog merge-base "
    "check-ignore show-ref for-each-ref"
)
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin")
_FIND_ACTIONS = _names("-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls")
_PRINTS_LINES = re.compile(r"[0-9,$+; ]*p(?:[0-9,$+; ]+[pq])*")
# They may write caches and reports, but not the files that they are given, unless an option asks for it.
_READERS = _names(
    "pytest py.test unittest tox nox coverage jest vitest mocha ava tap playwright cypress rspec phpunit bats ctest "
    "mypy pyright basedpyright ty pylint flake8 bandit tsc eslint oxlint stylelint shellcheck prettier gofmt "
    "py_compile compileall less more bat tree xxd hexdump uniq mkdir"
)
_READING_SUBCOMMANDS = _names("test check vet lint clippy build --test --check")
_FIXING_OPTIONS = _names("--fix --write -w --apply --unsafe-fixes -u --update --updateSnapshot --snapshot-update")
_CHECKING_OPTIONS = _names("--check --check-only --dry-run --diff")
_WRITE_THEIR_OPERANDS = _names("rm rmdir unlink shred tee touch truncate sponge trash dos2unix unix2dos")
_COPIERS = _names("cp mv ln install rsync")
_OUTPUT_OPTIONS = {
    "sort": ("-o", "--output"),
    "curl": ("-o", "--output"),
    "wget": ("-O", "--output-document"),
    "dd": ("of",),
}
_IN_PLACE_OPTIONS = {
    "sed": re.compile(r"-[nrEsuz]*[iI]|--in-place"),
    "perl": re.compile(r"-[0-9lanpswWtT]*i"),
    "ruby": re.compile(r"-[0-9lanpsw]*i"),
    "awk": re.compile(r"(?:-i|--include=)?inplace$"),
    "yq": re.compile(r"-i$|--inplace"),
}
_SCRIPT_OPTION = re.compile(r"-[0-9lanprsuwzE]*[eEf]|--expression|--file")
_GIT_REWRITES_TREE = _names("checkout switch stash pull merge rebase cherry-pick revert am apply clean")
_GIT_LEAVES_TREE = _names("list show drop clear --check --stat --numstat --cached --dry-run")


def _tool(words: list[str]) -> str:
    name = program(words[0])
    return {"gsed": "sed", "gawk": "awk"}.get(name, name)


def operands(arguments: list[str], with_value: tuple[str, ...] = ()) -> list[str]:
    found, is_value = [], False
    for at, word in enumerate(arguments):
        if word == "--":
            return found + arguments[at + 1 :]
        if word and not is_value and not word.startswith("-"):
            found.append(word)
        is_value = word in with_value
    return found


def is_harmless(unwrapped: list[list[str]]) -> bool:
    """Whether a command is known to change no file at all."""
    words = unwrapped[-1]
    folder, _, name = words[0].rpartition("/")
    if folder not in _SYSTEM_FOLDERS or any(outer[0] not in _HARMLESS_WRAPPERS for outer in unwrapped[:-1]):
        return False
    if name == "git":
        subcommand = git_subcommand(words)
        return subcommand[0] in _HARMLESS_GIT and not option_values(subcommand, ("--output",))
    if name == "find":
        return _FIND_ACTIONS.isdisjoint(words)
    if name == "sed":
        return words[1:2] == ["-n"] and operands(words[2:]) == words[2:] and _prints_lines(words[2:3])
    if name == "sort":
        return not any(word.startswith("-") and "o" in word for word in words)
    return name in _HARMLESS or words == ["env"]


def _prints_lines(script: list[str]) -> bool:
    return all(map(_PRINTS_LINES.fullmatch, script))


def may_rewrite_arguments(words: list[str]) -> bool:
    """False for a program that only reads them, and for one of which `written_words` knows all."""
    name = _tool(words)
    if name in _HARMLESS or name in _WRITE_THEIR_OPERANDS or name in _COPIERS or name in _OUTPUT_OPTIONS:
        return False
    if name in ("git", "sed", "awk", "find") or not _CHECKING_OPTIONS.isdisjoint(words):
        return False
    reads = name in _READERS or not _READING_SUBCOMMANDS.isdisjoint(words[1:2])
    return not reads or not _FIXING_OPTIONS.isdisjoint(words)


def is_in_place_edit(words: list[str]) -> bool:
    name = _tool(words)
    if name in _IN_PLACE_OPTIONS:
        return any(map(_IN_PLACE_OPTIONS[name].match, words[1:]))
    if name == "find":
        return any(map(is_in_place_edit, _run_by_find(words)))
    if name == "git":
        subcommand = git_subcommand(words)
        return subcommand[0] == "apply" and _GIT_LEAVES_TREE.isdisjoint(subcommand)
    return name in ("patch", "apply_patch", "ed", "ex", "sd") and "--dry-run" not in words


def _run_by_find(words: list[str]) -> list[list[str]]:
    start = next((at + 1 for at, word in enumerate(words) if word in ("-exec", "-execdir")), len(words))
    return [words[start:]] if words[start:] and _tool(words[start:]) != "find" else []


def written_words(words: list[str]) -> list[str]:
    """The paths that a command is plainly told to write or remove."""
    name = _tool(words)
    if name in _WRITE_THEIR_OPERANDS:
        return operands(words[1:], ("-s", "-d", "-t", "-r") if name in ("touch", "truncate") else ())
    if name in _COPIERS:
        return _copied(name, words[1:])
    if name in _OUTPUT_OPTIONS:
        return option_values(words[1:], _OUTPUT_OPTIONS[name])
    if name == "git":
        return _written_by_git(git_subcommand(words))
    if name == "find":
        return _written_by_find(words)
    if not is_in_place_edit(words):
        return []
    if name in _IN_PLACE_OPTIONS:
        return _edited(words)
    return operands(words[1:], ("-i", "-p", "-d"))[:1] if name in ("patch", "ed", "ex") else []


def _copied(name: str, arguments: list[str]) -> list[str]:
    paths = operands(arguments, ("-t", "--target-directory", "-m", "-S", "--exclude"))
    folders = option_values(arguments, ("-t", "--target-directory")) if name != "rsync" else []
    if not folders and len(paths) < 2:
        return []
    sources, target = (paths, folders[0]) if folders else (paths[:-1], paths[-1])
    inside = [os.path.join(target, os.path.basename(source.rstrip("/"))) for source in sources]
    is_folder = bool(folders) or len(sources) > 1 or os.path.basename(target) in ("", ".", "..")
    written = inside if is_folder and name != "rsync" else [target]
    return sources + written if name == "mv" else written


def _edited(words: list[str]) -> list[str]:
    script_options = tuple(filter(_SCRIPT_OPTION.fullmatch, set(words[1:])))
    if _tool(words) == "sed":  # Its -E takes no value.
        script_options = tuple(option for option in script_options if not option.endswith("E"))
    given = [word for word in operands(words[1:], script_options) if word != "inplace"]
    has_script = script_options or any(word.startswith(("--expression=", "--file=")) for word in words)
    return given if has_script else given[1:]


def _written_by_git(subcommand: list[str]) -> list[str]:
    name, arguments = subcommand[0], subcommand[1:]
    if name == "mv":
        return _copied(name, arguments)
    if name == "rm" and "--cached" not in arguments:
        return operands(arguments)
    if name == "restore" and ({"--staged", "-S"}.isdisjoint(arguments) or {"--worktree", "-W"} & {*arguments}):
        return operands(arguments, ("-s", "--source"))
    if name == "checkout" and "--" in arguments:
        return arguments[arguments.index("--") + 1 :]
    return operands(arguments, ("-b", "-B", "--orphan")) if name == "checkout" else []


def _written_by_find(words: list[str]) -> list[str]:
    if "-delete" not in words and not any(map(written_words, _run_by_find(words))):
        return []
    first_test = next(at for at, word in enumerate(words) if word.startswith(("-", "(", "!")))
    roots = words[1:first_test] or ["."]
    patterns = option_values(words, ("-name",)) if {"!", "-not"}.isdisjoint(words) else []
    return [f"{root}/**/{pattern}" for root in roots[:20] for pattern in patterns[:20]] or roots


def rewrites_tree(words: list[str]) -> bool:
    """Whether a command can replace files that it does not name, as `git stash` and `patch` do."""
    if _tool(words) != "git":
        return _tool(words) in ("patch", "apply_patch") and is_in_place_edit(words) and not written_words(words)
    name, *arguments = git_subcommand(words)
    if name == "reset":
        return not {"--hard", "--merge", "--keep"}.isdisjoint(arguments)
    if name in ("checkout", "switch"):
        targets = operands(arguments, ("-b", "-B", "-c", "-C"))
        names_branch = len(targets) == 1 and "." not in os.path.basename(targets[0])
        return "--" not in arguments and (names_branch or not {"-", "-f", "--force"}.isdisjoint(arguments))
    return name in _GIT_REWRITES_TREE and _GIT_LEAVES_TREE.isdisjoint(arguments)


def discarded_by_git(subcommand: list[str]) -> list[str]:
    """The paths whose uncommitted changes it is told to throw away. "/" stands for the whole tree."""
    name, *arguments = subcommand
    is_forced = name in ("checkout", "switch") and not {"-f", "--force", "--discard-changes"}.isdisjoint(arguments)
    if (is_forced and "--" not in arguments) or (name == "reset" and "--hard" in arguments):
        return ["/"]
    settles_conflict = not {"--ours", "--theirs", "-m", "--merge"}.isdisjoint(arguments)
    return _written_by_git(subcommand) if name in ("checkout", "restore") and not settles_conflict else []


def new_working_trees(words: list[str]) -> list[str]:
    """The folder that `git worktree add`, `git clone` or `git init` makes."""
    if program(words[0]) != "git":
        return []
    subcommand = git_subcommand(words)
    if subcommand[:2] == ["worktree", "add"]:
        return operands(subcommand[2:], ("-b", "-B", "--reason"))[:1]
    if subcommand[:2] == ["worktree", "move"]:
        return operands(subcommand[2:])[1:2]
    if subcommand[0] not in ("clone", "init") or not {"--bare", "--mirror"}.isdisjoint(subcommand):
        return []
    given = operands(subcommand[1:], _CLONE_OPTIONS)
    if subcommand[0] == "init" or not given:
        return given[:1]
    source = given[0].rstrip("/").removesuffix("/.git").removesuffix(".git")
    return given[1:2] or [re.split("[/:]", source)[-1]]


_CLONE_OPTIONS = tuple(
    _names(
        "-b --branch --initial-branch -o --origin -c --config -u --upload-pack -j --jobs --depth --filter --reference "
        "--reference-if-able --separate-git-dir --template --shallow-since --shallow-exclude --revision"
    )
)
