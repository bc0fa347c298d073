"""What a shell remembers from one command to the next."""

import os
import re

import msgspec

from .syntax import UNKNOWN, Command

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_MAX_WORD_LENGTH = 4096  # PATH_MAX. Without a limit, `a=$a$a` again and again would fill the memory.
_SHORT_OPTIONS = re.compile(r"[-+][a-zA-Z]+")


class ShellState(msgspec.Struct):
    folder: str | None = "."
    """Absolute, or from where the line starts. None if only running the line would tell."""
    previous_folder: str | None = None
    pushed_folders: tuple[str | None, ...] = ()
    variables: dict[str, str] = {}
    functions: dict[str, list[Command]] = {}
    errexit: bool = False
    pipefail: bool = False
    may_have_left: bool = False
    """Whether the shell may by now have ended with success, as after `[ -f a ] || exit 0`."""

    def subshell(self) -> "ShellState":
        # The dictionaries are replaced and never changed, so they can be shared.
        return msgspec.structs.replace(self)

    def assign(self, name: str, value: str) -> None:
        self.variables = self.variables | {name: value}

    def expand(self, words: list[str]) -> list[str]:
        """Fills in the variables that the line itself has set."""
        return [self._expanded(word) for word in words] if "$" in "".join(words) else words

    def _expanded(self, word: str) -> str:
        if len(word) > _MAX_WORD_LENGTH:
            return word
        value = _VARIABLE.sub(self._variable, word)
        return value if len(value) <= _MAX_WORD_LENGTH else UNKNOWN

    def _variable(self, reference: re.Match[str]) -> str:
        name = reference[1] or reference[2]
        return self.variables.get(name, os.path.expanduser("~") if name == "HOME" else reference[0])

    def set_options(self, arguments: list[str], certain: bool) -> None:
        """Of `set` or of a new shell. An option that may not have been turned on counts as off."""
        turned_on = False
        for word in arguments:
            if _SHORT_OPTIONS.fullmatch(word):
                turned_on = certain and word[0] == "-"
                self.errexit = turned_on if "e" in word else self.errexit
            elif word == "errexit":
                self.errexit = turned_on
            elif word == "pipefail":
                self.pipefail = turned_on
            elif not word.isalpha():
                return

    def move(self, words: list[str]) -> None:
        """Follows `cd`, `pushd` or `popd`."""
        target = next((word for word in words[1:] if word == "-" or not word.startswith("-")), "~")
        if words[0] == "popd":
            *rest, folder = self.pushed_folders or (self.folder,)
            self.pushed_folders = tuple(rest)
        else:
            folder = self.previous_folder if target == "-" else resolve(self.folder, target)
        if words[0] == "pushd":
            self.pushed_folders += (self.folder,)
        self.previous_folder, self.folder = self.folder, folder


def resolve(folder: str | None, word: str) -> str | None:
    """The path that a word names for a command in `folder`. None if it names none, or we cannot tell which."""
    if word.startswith(("$PWD", "${PWD}")):
        word = "." + word.removeprefix("$PWD").removeprefix("${PWD}")
    elif word == "~" or word.startswith("~/"):
        word = os.path.expanduser(word)
    if not word.isprintable() and ("\0" in word or "\n" in word):
        return None
    if not word.startswith("/"):
        word = f"{folder}/{word}" if word and folder is not None else ""
    return os.path.normpath(word) if 0 < len(word) <= _MAX_WORD_LENGTH and not _is_unexpanded(word) else None


def _is_unexpanded(path: str) -> bool:
    # A file may well be named `routes/$id.tsx`, so only the likely variables count.
    return "$" in path and bool(re.search(r"\$(?:[({@*0-9]|[A-Z_]{2}|\w+(?:/|$))", path))
