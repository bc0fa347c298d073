"""Parses a bash command line in one pass, without running or expanding anything."""

import re
from functools import lru_cache
from typing import Literal

import msgspec

MAX_LINE_LENGTH = 128 * 1024  # Linux passes no longer argument to bash.
UNKNOWN = "$()"
"""Stands in a word for text that only running the line would give."""

_MAX_DEPTH = 40
_TOKEN = re.compile(
    r"""(?:[ \t\r]|\\\n|\#[^\n]*+)*+
    (?: (?P<word>[^ \t\r\n;&|()<>\\'"`$]++)(?![(<>\\'"`$])
    | (?P<arithmetic>\(\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)\))
    | (?P<redirection>[0-9]*+(?:<<<|<<-?|>>|[<>]&|>\||<>|[<>](?!\())|&>>?)
    | (?P<operator>&&|\|\||\|&|;;&?|;&|[\n;&|()]|\Z)
    | (?P<parts>) )""",
    re.VERBOSE,
)
_SHARED_PARTS = r"""(?P<expansion>\$\(\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)\)|\$\{[^{}]*+\})
    | (?P<substitution>\$\() | `(?P<backticks>(?:\\.|[^`\\])*+)`? | (?P<quote>") | \\\n"""
_BARE_PART = re.compile(
    _SHARED_PARTS
    + r"""| (?P<process>[<>]\() | (?P<array>(?<==)\([^()]*+\)) | \\(?P<escaped>.?) | '(?P<single>[^']*+)'?
    | \$'(?P<ansi>(?:\\.|[^'\\])*+)'? | (?P<plain>[^ \t\r\n;&|()<>\\'"`$]+|\$)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED_PART = re.compile(_SHARED_PARTS + r"""| \\(?P<escaped>["\\$`]) | (?P<plain>[^"\\`$]+|.)""", re.VERBOSE)
_SUBSTITUTION = re.compile(r"\$\((?!\()|`")
_AFTER_FUNCTION_NAME = re.compile(r"\s*+(?:\(?\s*+\))?")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^\]]*\])?\+?=")
_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do", "for", "select", "case", "function"}
_CASE_BREAKS = (";;", ";;&", ";&")


class Command(msgspec.Struct):
    kind: Literal["simple", "group", "subshell", "conditional", "for", "function"] = "simple"
    words: list[str] = []
    """Unquoted, without assignments and redirections. Of a function, its name; of `for`, what stands before `do`."""
    body: "list[Command]" = []
    substitutions: "list[list[Command]]" = []
    assignments: list[str] = []
    inputs: list[str] = []
    outputs: list[str] = []
    script: list[str] = []
    """What it reads from here-documents and here-strings."""
    negated: bool = False
    operator: str = ""
    """What follows it, such as `&&`."""

    @property
    def is_empty(self) -> bool:
        return not (self.words or self.body or self.assignments or self.outputs or self.inputs or self.script)


class _HereDocument(msgspec.Struct):
    command: Command
    delimiter: str
    indented: bool
    expands: bool


def is_assignment(word: str) -> bool:
    return "=" in word and bool(_ASSIGNMENT.match(word))


@lru_cache(maxsize=16)
def parse(line: str) -> list[Command]:
    """What cannot be read becomes a command named UNKNOWN."""
    return _Reader(line).read_list() if len(line) <= MAX_LINE_LENGTH else [Command(words=[UNKNOWN])]


class _Reader:
    def __init__(self, text: str, depth: int = 0) -> None:
        self._text = text
        self._at = 0
        self._depth = depth
        self._here_documents: list[_HereDocument] = []

    def read_list(self, *closers: str) -> list[Command]:
        """Reads up to and including one of `closers`, or to the end."""
        return self._read_until(closers)[0]

    def _read_until(self, closers: tuple[str, ...]) -> tuple[list[Command], str]:
        commands = []
        while self._at < len(self._text):
            command = self._read_command(closers)
            if not command.is_empty:
                commands.append(command)
            if command.operator in closers:
                return commands, command.operator
        return commands, ""

    def _read_command(self, closers: tuple[str, ...]) -> Command:
        if self._depth > _MAX_DEPTH:
            self._at = len(self._text)
            return Command(words=[UNKNOWN])
        self._depth += 1
        command = Command()
        while not command.operator:
            kind, text, written = self._read_token(command)
            if kind == "word" and command.words and command.kind == "simple" and written != "{":
                command.words.append(text)
            elif kind == "word":
                self._take_first_word(command, text, written, closers)
            elif command.words[:1] == ["[["] and command.words[-1] != "]]" and text:
                continue  # Between [[ and ]], && and < compare.
            elif kind == "redirection":
                self._redirect(command, text.lstrip("0123456789"))
            elif text == "(":
                self._open_parenthesis(command, closers)
            elif text != "\n" or not command.is_empty:
                command.operator = text or ";"
        self._depth -= 1
        return command

    def _read_token(self, command: Command) -> tuple[str, str, str]:
        """Its kind, its text without quotes, and its text as written. The end is an empty operator."""
        token = _TOKEN.match(self._text, self._at)
        assert token and token.lastgroup
        kind = token.lastgroup
        text = token[kind]
        start = self._at = token.end()
        if kind == "parts":
            return "word", self._read_parts(command), self._text[start : self._at]
        if kind == "arithmetic":
            self._note_substitutions(command, text)
            return "word", "((", text
        if text == "\n":
            self._read_here_documents()
        return kind, text, text

    def _take_first_word(self, command: Command, word: str, written: str, closers: tuple[str, ...]) -> None:
        if command.words == ["time"]:
            command.words.clear()
        if written in closers:
            command.operator = written
        elif written in _KEYWORDS and not command.words:
            self._take_keyword(command, written, closers)
        elif is_assignment(written):
            command.assignments.append(word)
        else:
            command.words.append(word)

    def _take_keyword(self, command: Command, keyword: str, closers: tuple[str, ...]) -> None:
        if keyword == "!":
            command.negated = True
        elif keyword == "{":
            command.kind, command.body = "group", self.read_list("}")
        elif keyword in ("if", "while", "until"):
            command.kind, command.body = "conditional", self.read_list("fi" if keyword == "if" else "done")
        elif keyword in ("for", "select"):
            head = self._read_command(())
            command.kind, command.words, command.substitutions = "for", head.words, head.substitutions
            command.body = self.read_list("done")
        elif keyword == "case":
            command.kind = "conditional"
            self._read_cases(command)
        elif keyword == "function":
            command.words.append(self._read_token(command)[1])
            self._read_function(command, closers)

    def _open_parenthesis(self, command: Command, closers: tuple[str, ...]) -> None:
        if command.words in ([], ["time"]):
            command.kind, command.words, command.body = "subshell", [], self.read_list(")")
        elif len(command.words) == 1:
            self._read_function(command, closers)
        else:
            command.substitutions.append(self.read_list(")"))

    def _read_function(self, command: Command, closers: tuple[str, ...]) -> None:
        if parentheses := _AFTER_FUNCTION_NAME.match(self._text, self._at):
            self._at = parentheses.end()
        body = self._read_command(closers)
        command.kind, command.body, command.operator = "function", [body], body.operator or ";"
        body.operator = ";"

    def _read_cases(self, command: Command) -> None:
        while self._at < len(self._text):
            written = self._read_token(command)[2]
            if written == ")":
                branch, written = self._read_until(("esac", *_CASE_BREAKS))
                command.body += branch
            if written == "esac":
                return

    def _redirect(self, command: Command, operator: str) -> None:
        _, target, written = self._read_token(command)
        if operator == "<<<":
            command.script.append(target)
        elif operator.startswith("<<"):
            self._here_documents.append(_HereDocument(command, target, operator == "<<-", target == written))
        elif not _is_stream(operator, target):
            (command.outputs if ">" in operator else command.inputs).append(target)

    def _read_here_documents(self) -> None:
        for document in self._here_documents:
            start = end = self._at
            while self._at < len(self._text):
                line_end = self._text.find("\n", self._at) % (len(self._text) + 1)
                line, self._at = self._text[self._at : line_end], line_end + 1
                if (line.lstrip("\t") if document.indented else line).removesuffix("\r") == document.delimiter:
                    break
                end = self._at
            document.command.script.append(self._text[start:end])
            if document.expands:
                self._note_substitutions(document.command, self._text[start:end])
        self._here_documents.clear()

    @staticmethod
    def _note_substitutions(command: Command, skipped: str) -> None:
        if _SUBSTITUTION.search(skipped):
            command.substitutions.append([Command(words=[UNKNOWN])])

    def _read_parts(self, command: Command) -> str:
        parts, quoted = [], False
        while part := (_QUOTED_PART if quoted else _BARE_PART).match(self._text, self._at):
            self._at = part.end()
            if part.lastgroup == "quote":
                quoted = not quoted
            elif part.lastgroup in ("substitution", "process", "backticks"):
                inner = self._read_substitution(part)
                command.substitutions.append(inner)
                parts.append("${PWD}" if [one.words for one in inner] == [["pwd"]] else UNKNOWN)
            elif part.lastgroup:
                parts.append(part[part.lastgroup])
                if part.lastgroup in ("expansion", "array"):
                    self._note_substitutions(command, parts[-1])
        return "".join(parts)

    def _read_substitution(self, opener: re.Match[str]) -> list[Command]:
        if opener["backticks"] is not None:
            return _Reader(opener["backticks"], self._depth).read_list()
        inner = self.read_list(")")
        # Nothing waits for `<(...)`, so it is as good as in the background.
        return [Command("subshell", body=inner, operator="&")] if opener.lastgroup == "process" else inner


def _is_stream(operator: str, target: str) -> bool:
    if operator.endswith("&") and (target.isdecimal() or target == "-"):
        return True
    return target.startswith("/dev/") and not target.startswith("/dev/shm/")
