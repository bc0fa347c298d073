"""What we know of particular programs: which run another command, and which change no files."""

import re

from .syntax import is_assignment

_MAX_WRAPPERS = 12
_PYTHON = re.compile(r"(?:python|pypy)[0-9.]*")
_SHELLS = {"bash", "sh", "zsh", "dash", "ksh"}
_PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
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
_HARMLESS = set(
    ": [ [[ test true false exit return echo printf cd pushd popd pwd export unset set wait sleep date "  # noqa: SIM905
    "cat head tail wc grep egrep fgrep rg ls tree stat file du df diff cmp cut tr nl jq which type "
    "basename dirname realpath readlink".split()
)
_HARMLESS_GIT = {"status", "diff", "log", "show", "rev-parse", "ls-files", "branch", "add", "commit", "push", "tag"}


def program(word: str) -> str:
    """The same for every path to a program, and for every version of Python."""
    name = word.rpartition("/")[2]
    return "python" if _PYTHON.fullmatch(name) else name.partition("@")[0] or name


def is_run_of(given: list[str], wanted: list[str]) -> bool:
    """Whether `given` is the command `wanted`, perhaps with more arguments."""
    if not _same_program(given[0], wanted[0]):
        return False
    arguments, needed = ([_plain_path(word) for word in words[1:]] for words in (given, wanted))
    if not set(needed) <= set(arguments):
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
        found.append(_plain_script_call(words))
        words = _wrapped(found[-1])
    return found


def _plain_script_call(words: list[str]) -> list[str]:
    """`npm run test`, `npm t` and `npm test` are one command."""
    if program(words[0]) not in _PACKAGE_MANAGERS:
        return words
    rest = _after_options(words[1:], _WRAPPERS["npx",])
    options = words[1 : len(words) - len(rest)]
    if rest[:1] in (["run"], ["run-script"]):
        rest = rest[1:]
    return [words[0], *(["test", *rest[1:]] if rest[:1] == ["t"] else rest), *options]


def _after_options(words: list[str], with_value: set[str]) -> list[str]:
    at = 0
    while at < len(words) and (words[at].startswith("-") or is_assignment(words[at])):
        at += 2 if words[at] in with_value else 1
    return words[at:]


def _wrapped(words: list[str]) -> list[str]:
    name = program(words[0])
    if name in _SHELLS:
        return [] if _shell_options(words) & {"c", "n"} else _after_options(words[1:], {"-o", "-O"})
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


def changes_no_files(words: list[str]) -> bool:
    if not words:
        return True
    if program(words[0]) == "git":
        return next(iter(_after_options(words[1:], {"-C", "-c"})), "") in _HARMLESS_GIT
    return program(words[0]) in _HARMLESS
