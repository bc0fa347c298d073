"""The folders and files that a command line shows it will touch. Nothing here reads the disk, or raises."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from .effects import discarded_by_git, is_harmless, is_in_place_edit, new_working_trees, written_words
from .flow import Invocation, invocations
from .programs import git_subcommand, program
from .shell_state import resolve

MAX_PATHS = 200
_BRACES = re.compile(r"(?<!\$)\{([^{},]*+,[^{}]*+)\}")
_MAX_BRACED_LENGTH = 1000
_KEEP_DATES = ("tar", "unzip", "7z", "cp", "rsync", "wget")
_GLOB = re.compile(r"[*?\[]")


def folders_entered(command_line: str, cwd: str) -> list[str]:
    """The folders, existing or not, that the line moves to or makes a working tree in."""
    found: list[str | None] = []
    for invocation in invocations(command_line):
        if invocation.moved:
            found.append(invocation.folder)
        if invocation.readings:
            found += [resolve(invocation.folder, word) for word in new_working_trees(invocation.readings[-1])]
    return absolute(found, cwd)


def named_paths(command_line: str, cwd: str) -> list[str]:
    """Whatever its words and redirections could name. A glob stays a pattern."""
    found: list[str | None] = []
    for invocation in invocations(command_line):
        found += invocation.inputs + invocation.outputs + arguments_of(invocation)
    return absolute(found, cwd)[:MAX_PATHS]


def written_paths(command_line: str, cwd: str) -> list[str]:
    """What it visibly writes or removes. A glob stays a pattern."""
    return absolute([path for one in invocations(command_line) for path in written_by(one)], cwd)[:MAX_PATHS]


def removed_paths(command_line: str, cwd: str) -> list[str]:
    """What it gives to `rm`."""
    return absolute([path for one in _runs_of("rm", command_line) for path in arguments_of(one)], cwd)[:MAX_PATHS]


def copied_to(command_line: str, cwd: str) -> list[str]:
    """What it has `cp` write."""
    return absolute([path for one in _runs_of("cp", command_line) for path in written_by(one)], cwd)[:MAX_PATHS]


def redirected_to(command_line: str, cwd: str) -> list[str]:
    return absolute([path for one in invocations(command_line) for path in one.outputs], cwd)[:MAX_PATHS]


def reset_by_git(command_line: str, cwd: str) -> list[str]:
    """Where it has git put a stored version in place of the present one."""
    found: list[str | None] = []
    for one in _runs_of("git", command_line):
        subcommand = git_subcommand(one.readings[-1])
        found += one.outputs if subcommand[0] == "show" else _paths(one.folder, discarded_by_git(subcommand))
    return absolute(found, cwd)[:MAX_PATHS]


def moves_originals(command_line: str) -> bool:
    """Whether it runs `mv`, and nothing that makes copies with old dates."""
    return bool(_runs_of("mv", command_line)) and not any(_runs_of(name, command_line) for name in _KEEP_DATES)


def cleans_repositories(command_line: str) -> bool:
    """`git clean` removes another repository only if it is forced twice."""
    options = (
        [word for word in words if word[:1] == "-"] for name, *words in git_commands(command_line) if name == "clean"
    )
    return any("".join(given).count("f") > 1 for given in options)


def git_commands(command_line: str) -> list[list[str]]:
    """The name and the arguments of each."""
    return [git_subcommand(invocation.readings[-1]) for invocation in _runs_of("git", command_line)]


def _runs_of(name: str, command_line: str) -> list[Invocation]:
    return [one for one in invocations(command_line) if one.readings and program(one.readings[-1][0]) == name]


def may_change_files(command_line: str) -> bool:
    """False only if every command is known to be harmless."""
    for invocation in invocations(command_line):
        if invocation.outputs:
            return True
        if invocation.readings and not invocation.delegates and not is_harmless(invocation.readings):
            return True
    return False


def edited_in_place(command_line: str, cwd: str) -> list[str]:
    """What a program such as sed may edit. A glob stays a pattern, and "/" stands for files that are not shown."""
    found: list[str | None] = []
    for one in invocations(command_line):
        if one.readings and is_in_place_edit(one.readings[-1]):
            paths = _paths(one.folder, written_words(one.readings[-1]))
            is_shown = 0 < len(paths) < MAX_PATHS and all(path and "{}" not in path for path in paths)
            found += paths if is_shown else ["/"]
    return absolute(found, cwd)


def names(paths: Iterable[str], file: str) -> bool:
    """Whether one of the paths is the file, a folder above it, or a glob that matches either."""
    for path in paths:
        if file == path or file.startswith(path.rstrip("/") + "/"):
            return True
        if _GLOB.search(path) and _glob_names(path.split("/"), file.split("/")):
            return True
    return False


def _glob_names(pattern: list[str], file: list[str]) -> bool:
    matched = {0}  # How many of the file's names the pattern so far can stand for.
    for part in pattern:
        if part == "**":
            matched = set(range(min(matched), len(file) + 1))
        else:
            matched = {count + 1 for count in matched if count < len(file) and _part_matches(part, file[count])}
        if not matched:
            return False
    return True


def _part_matches(part: str, name: str) -> bool:
    hidden = name.startswith(".") and not part.startswith(".")
    return part == name or (not hidden and fnmatchcase(name, part))


def arguments_of(invocation: Invocation) -> list[str | None]:
    if not invocation.readings or invocation.delegates:
        return []
    first, *arguments = invocation.readings[-1]
    words = [first] if "/" in first or len(invocation.readings) > 1 else []
    for word in arguments:
        if not word.startswith("-"):
            words.append(word)
        if "=" in word:
            words.append(word.partition("=")[2])
    return _paths(invocation.folder, words)


def written_by(invocation: Invocation) -> list[str | None]:
    if not invocation.readings or invocation.delegates:
        return invocation.outputs
    words = invocation.readings[-1]
    if "{" in "".join(words):  # `mv a.{js,ts}` has two operands.
        words = [spelling for word in words for spelling in _without_braces(word)]
    return invocation.outputs + _paths(invocation.folder, written_words(words))


def _paths(folder: str | None, words: list[str]) -> list[str | None]:
    return [resolve(folder, spelling) for word in words[:MAX_PATHS] for spelling in _without_braces(word)]


def _without_braces(word: str) -> list[str]:
    if "{" not in word or " " in word or len(word) > _MAX_BRACED_LENGTH:
        return [word]
    spellings = [""]
    for at, piece in enumerate(_BRACES.split(word)):
        choices = piece.split(",") if at % 2 else [piece]
        spellings = [start + choice for start in spellings for choice in choices][:MAX_PATHS]
    return spellings


def absolute(paths: list[str | None], cwd: str) -> list[str]:
    """Each once, without those that are not known."""
    known = (path if path[0] == "/" else os.path.normpath(f"{cwd.rstrip('/')}/{path}") for path in paths if path)
    return list(dict.fromkeys(known))
