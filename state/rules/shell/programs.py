"""What we know of particular programs: which run another command, and in which folder."""

import re
from functools import lru_cache

from .syntax import is_assignment

_MAX_WRAPPERS = 12
_PYTHON = re.compile(r"(?:python|pypy)[0-9.]*")
_SHELLS = {"bash", "sh", "zsh", "dash", "ksh"}
PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
_UV_OPTIONS = (
    "-p --python -w --with --with-editable --with-requirements --from --extra --group --only-group --no-group "
    "--package --project --directory --env-file --index"
)
_NODE_OPTIONS = "-p --package -w --workspace -C --dir --prefix --cwd -F --filter"
_CONDA_OPTIONS = "-n --name -p --prefix --cwd"
# The words that start each wrapper, and those of its options that take a value.
_WRAPPERS = {
    tuple(name.split()): set(options.split())
    for names, options in {
        "command, builtin, nohup, setsid, chronic, unbuffer, caffeinate, corepack, bundle exec, pipenv run": "",
        "rye run, hatch run, pdm run, composer exec": "",
        "exec": "-a",
        "time": "-f --format -o --output",
        "env, cross-env": "-u --unset -C --chdir",
        "timeout": "-s --signal -k --kill-after",
        "nice, ionice": "-n --adjustment -c --class",
        "stdbuf": "-i -o -e",
        "sudo, doas": "-u --user -g --group -D --chdir",
        "xargs": "-a -d -E -I -L -n -P -s",
        "xvfb-run": "-s --server-args -n --server-num",
        "uv run, uvx, uv tool run": _UV_OPTIONS,
        "poetry run": "-C --directory -P --project",
        "pipx run": "--spec --python",
        "pixi run": "-e --environment --manifest-path",
        "conda run, mamba run, micromamba run": _CONDA_OPTIONS,
        "coverage run": "--source --rcfile --include --omit --data-file",
        "npx, pnpx, bunx, bun x, npm exec, pnpm exec, pnpm dlx, yarn exec, yarn dlx": _NODE_OPTIONS,
        "pnpm, yarn": _NODE_OPTIONS,
        "python": "-W -X",
    }.items()
    for name in names.split(", ")
}
_TASK_RUNNERS = {"make", "gmake", "just", "task", "rake", "mvn", "mvnw", "gradle", "gradlew", "sbt"}
_WRAPPER_PROGRAMS = {wrapper[0] for wrapper in _WRAPPERS} | _SHELLS
# These come before a script or a program of the same name.
_MANAGERS_OWN_COMMANDS = {"add", "install", "i", "remove", "rm", "link", "ln", "unlink", "patch", "update", "publish"}
_GIT_OPTIONS = {"-C", "-c", "--git-dir", "--work-tree", "--namespace"}
_FOLDER_OPTIONS = {
    name: tuple(options.split())
    for names, options in {
        "git": "-C --work-tree",
        "make gmake poetry tar": "-C --directory",
        "go cargo ninja": "-C",
        "npm npx": "-C --prefix",
        "pnpm": "-C --dir --prefix",
        "yarn bun conda mamba micromamba": "--cwd",
        "env": "-C --chdir",
        "sudo": "-D --chdir",
        "uv uvx": "--directory",
        "just": "-d --working-directory",
        "composer": "-d --working-dir",
        "jj": "-R --repository",
    }.items()
    for name in names.split()
}
_ONLY_ASKS = {"--help", "--version"}


@lru_cache(maxsize=512)
def program(word: str) -> str:
    """The same for every path to a program, and for every version of Python."""
    name = word.rpartition("/")[2]
    return "python" if _PYTHON.fullmatch(name) else name.partition("@")[0] or name


def is_run_of(given: list[str], wanted: list[str]) -> bool:
    """Whether `given` is the command `wanted`, perhaps with more arguments."""
    if not _same_program(given[0], wanted[0]):
        return False
    arguments, needed = ([_plain_path(word) for word in _plain_script_call(words)[1:]] for words in (given, wanted))
    if not set(needed) <= set(arguments) or _ONLY_ASKS.intersection(arguments).difference(needed):
        return False
    return program(wanted[0]) in _TASK_RUNNERS or _starts_with(arguments, [w for w in needed if not w.startswith("-")])


def _plain_path(word: str) -> str:
    return word.removeprefix("./").removesuffix("/")


def _same_program(given: str, wanted: str) -> bool:
    if program(given) != program(wanted) or (given == "test" != wanted):  # The shell's own test is no script.
        return False
    # `scripts/check` is not `other/check`, but may be called from above or from inside its folder.
    folders = [reversed([name for name in word.split("/")[:-1] if name.strip(".")]) for word in (given, wanted)]
    return all(ours == theirs for ours, theirs in zip(*folders, strict=False))


def _starts_with(arguments: list[str], needed: list[str]) -> bool:
    """Options, and the word after each, may come between."""
    at, after_option = 0, False
    for word in arguments:
        is_option = word.startswith(("-", "+"))
        if at < len(needed) and word == needed[at]:
            at += 1
        elif not is_option and not after_option:
            break
        after_option = is_option
    return at == len(needed)


def readings(words: list[str]) -> list[list[str]]:
    """The command, and each command that it runs through a wrapper, outermost first."""
    found: list[list[str]] = []
    while words and len(found) < _MAX_WRAPPERS:
        found.append(words)
        words = _wrapped(words) if program(words[0]) in _WRAPPER_PROGRAMS else []
    return found


def _plain_script_call(words: list[str]) -> list[str]:
    """`npm run test`, `npm t` and `npm test` are one command."""
    if program(words[0]) not in PACKAGE_MANAGERS:
        return words
    options = words[1 : len(words) - len(_subcommand(words))]
    return [words[0], *_without_run(_subcommand(words)), *options]


def _subcommand(words: list[str]) -> list[str]:
    """What follows a package manager's own options."""
    # pnpm's -w takes no value.
    return _after_options(words[1:], _WRAPPERS["npx",] - ({"-w"} if program(words[0]) == "pnpm" else set()))


def _without_run(subcommand: list[str]) -> list[str]:
    if subcommand[:1] in (["run"], ["run-script"]):
        return _after_options(subcommand[1:], _WRAPPERS["npx",])
    return ["test", *subcommand[1:]] if subcommand[:1] == ["t"] else subcommand


def script_call(words: list[str]) -> list[str]:
    """The name of the package.json script that a package manager is asked for, and what follows it."""
    manager, subcommand = program(words[0]), _subcommand(words)
    name = subcommand[0] if subcommand else ""
    if name not in ("run", "run-script"):
        if manager == "npm" and name not in ("test", "t", "start", "stop", "restart"):
            return []
        if name in _MANAGERS_OWN_COMMANDS or (manager == "bun" and name in ("test", "build")):
            return []
    return _without_run(subcommand)


def git_subcommand(words: list[str]) -> list[str]:
    """Its name and arguments. The name is empty if there is none."""
    return _after_options(words[1:], _GIT_OPTIONS) or [""]


def option_values(arguments: list[str], options: tuple[str, ...]) -> list[str]:
    """From `-C dir`, `-Cdir`, `--dir dir` and `--dir=dir`."""
    values = []
    for at, word in enumerate(arguments):
        if word == "--":
            break
        if word in options:
            values += arguments[at + 1 : at + 2]
        elif word.startswith("-") and word[:2] in options:
            values.append(word[2:])
        elif word.partition("=")[0] in options:
            values.append(word.partition("=")[2])
    return values


def folders_given(unwrapped: list[list[str]]) -> list[str]:
    """Where options such as `git -C` move a command, each from the one before."""
    folders = []
    for at, words in enumerate(unwrapped):
        name = program(words[0])
        if name not in _FOLDER_OPTIONS:
            continue
        if name == "git":
            not_its_own = len(git_subcommand(words))
        else:
            not_its_own = len(unwrapped[at + 1]) if at + 1 < len(unwrapped) else 0
        folders += option_values(words[1 : len(words) - not_its_own], _FOLDER_OPTIONS[name])
    return folders


def hides_status(words: list[str]) -> bool:
    """Whether a wrapper can succeed though its command has failed or has not run."""
    name = program(words[0])
    return name == "setsid" or (name == "xargs" and not {"-r", "--no-run-if-empty", "-I"}.isdisjoint(words))


def _after_options(words: list[str], with_value: set[str]) -> list[str]:
    at = 0
    while at < len(words) and (words[at].startswith("-") or is_assignment(words[at])):
        at += 2 if words[at] in with_value else 1
    return words[at:]


def _wrapped(words: list[str]) -> list[str]:
    name = program(words[0])
    if name in _SHELLS:
        return [] if _shell_options(words) & {"c", "n"} else _after_options(words[1:], {"-o", "-O"})
    if name in PACKAGE_MANAGERS:
        words = [name, *_without_run(_subcommand(words))]
        if _MANAGERS_OWN_COMMANDS.intersection(words[1:2]):
            return []
    for wrapper in ((name, *words[1:3]), (name, *words[1:2]), (name,)):
        if wrapper in _WRAPPERS:
            rest = _after_options(words[len(wrapper) :], _WRAPPERS[wrapper])
            options = words[len(wrapper) : len(words) - len(rest)]
            if (name == "command" and {"-v", "-V"} & {*options}) or (name == "python" and "-c" in options):
                return []
            return rest[1:] if name == "timeout" else rest
    return []


def _shell_options(words: list[str]) -> set[str]:
    rest = _after_options(words[1:], {"-o", "-O"})
    return {letter for word in words[1 : len(words) - len(rest)] if re.fullmatch(r"-\w+", word) for letter in word}


def inner_script(words: list[str], standard_input: list[str]) -> str | None:
    """The command line that a shell or `eval` is given."""
    if words[0] == "eval":
        return " ".join(words[1:])
    if program(words[0]) not in _SHELLS or "n" in _shell_options(words):
        return None
    given = _after_options(words[1:], {"-o", "-O"}) if "c" in _shell_options(words) else standard_input
    return given[0] if given else None
