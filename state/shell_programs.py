"""What we know of particular programs: which run another command, and which change no files."""

import re

from .shell_syntax import is_assignment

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
# These also have commands of their own: `pnpm test` is not the program `test`.
_KEEPS_ITS_NAME = {("pnpm",), ("yarn",)}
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
