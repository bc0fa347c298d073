"""Splits a bash command line into its simple commands, in one pass and without running or expanding anything."""

import re
from typing import NamedTuple

_MAX_DEPTH = 40
_TOKEN = re.compile(
    r"""(?P<blank>(?:[ \t\r]|\\\n)+|\#[^\n]*)
    | (?P<arithmetic>\(\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)\))
    | (?P<redirection>[0-9]*+(?:<<<|<<-?|>>|[<>]&|>\||<>|[<>](?!\())|&>>?)
    | (?P<operator>&&|\|\||\|&|;;&?|;&|[\n;&|()])""",
    re.VERBOSE,
)
_SHARED_PARTS = r"""(?P<arithmetic>\$\(\([^()]*+(?:\([^()]*+\)[^()]*+)*+\)\)|\$\{[^{}]*+\})
    | (?P<substitution>\$\() | `(?P<backticks>(?:\\.|[^`\\])*+)`? | (?P<quote>") | \\\n"""
_BARE_PART = re.compile(
    _SHARED_PARTS
    + r"""| (?P<process>[<>]\() | (?P<array>(?<==)\([^()]*+\)) | \\(?P<escaped>.?) | '(?P<single>[^']*+)'?
    | \$'(?P<ansi>(?:\\.|[^'\\])*+)'? | (?P<plain>[^ \t\r\n;&|()<>\\'"`$]+|\$)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED_PART = re.compile(_SHARED_PARTS + r"""| \\(?P<escaped>["\\$`]) | (?P<plain>[^"\\`$]+|.)""", re.VERBOSE)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^\]]*\])?\+?=")
_KEYWORDS = {"!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac"}
_HEADS = {"for", "select", "case", "function"}

# Where a command's pipeline starts, after the same for each group around it.
Pipeline = tuple[int, ...]


class Command(NamedTuple):
    words: list[str]
    """Unquoted, without assignments and redirections."""
    pipeline: Pipeline
    writes: bool
    """Whether it redirects output to a file."""
    script: list[str]
    """What it reads from here-documents and here-strings."""


def is_assignment(word: str) -> bool:
    return bool(_ASSIGNMENT.match(word))


def split_commands(line: str) -> list[Command]:
    """In the order in which they start. The body of a function is left out: defining it runs nothing."""
    reader = _Reader(line)
    reader.read_list(())
    return reader.commands


class _Reader:
    def __init__(self, text: str) -> None:
        self.commands: list[Command] = []
        self._text = text
        self._at = 0
        self._heredocs: list[tuple[str, bool, list[str]]] = []

    def read_list(self, outer: Pipeline, closer: str = "") -> None:
        """Reads up to and including `closer`, or to the end."""
        if len(outer) > _MAX_DEPTH:
            self._at = len(self._text)
        pipeline, open_cases, in_case_pattern, piped = (*outer, self._at), 0, False, False
        while self._at < len(self._text):
            command, keywords, operator = self._read_command(pipeline, closer)
            head = command.words[0] if command.words else ""
            open_cases += (head == "case") - keywords.count("esac")
            in_case_pattern = open_cases > 0 and (head == "case" or (in_case_pattern and "esac" not in keywords))
            if in_case_pattern:
                in_case_pattern = operator != ")"
            elif head == "function" or (operator == "(" and len(command.words) == 1):
                self._skip_function(pipeline, operator)
            else:
                if head not in _HEADS and (command.words or command.writes):
                    self.commands.append(command)
                if operator == closer != "":
                    return
                if operator in ("(", "{"):
                    self.read_list(pipeline, ")" if operator == "(" else "}")
                in_case_pattern = operator.startswith((";;", ";&"))
            piped = operator in ("|", "|&") or (piped and operator == "\n" and not command.words)
            if not piped and operator not in ("(", "{"):
                pipeline = (*outer, self._at)

    def _skip_function(self, pipeline: Pipeline, operator: str) -> None:
        before = len(self.commands)
        while operator != "{" and self._at < len(self._text):
            operator = self._read_command(pipeline, "")[2]
        self.read_list(pipeline, "}")
        del self.commands[before:]

    def _read_command(self, pipeline: Pipeline, closer: str) -> tuple[Command, list[str], str]:
        """A command, the keywords before it and the operator after it."""
        words: list[str] = []
        keywords: list[str] = []
        script: list[str] = []
        writes, redirection, operator = False, "", ""
        while self._at < len(self._text) and not operator:
            if token := _TOKEN.match(self._text, self._at):
                self._at = token.end()
                redirection = token["redirection"] or redirection
                operator = token["operator"] or ""
                if words[:1] == ["[["] and words[-1] != "]]":
                    redirection = operator = ""
                continue
            start, word = self._at, self._read_word(pipeline)
            written = self._text[start : self._at]
            if redirection:
                writes |= self._redirect(redirection.lstrip("0123456789"), word, script)
                redirection = ""
            elif written == "{" and (words in ([], ["time"]) or words[0] == "function"):
                operator = "{"
            elif written == "}" == closer and not words:
                operator = "}"
            elif not words and written in _KEYWORDS:
                keywords.append(written)
            elif words or not is_assignment(written):
                words.append(word)
        if operator == "\n":
            self._read_heredocs()
        return Command([] if words == ["time"] else words, pipeline, writes, script), keywords, operator

    def _redirect(self, operator: str, target: str, script: list[str]) -> bool:
        """Whether it writes a file."""
        if operator == "<<<":
            script.append(target)
        elif operator.startswith("<<"):
            self._heredocs.append((target, operator == "<<-", script))
        copies_descriptor = operator == ">&" and (target.isdecimal() or target == "-")
        return ">" in operator and not copies_descriptor and not target.startswith("/dev/")

    def _read_heredocs(self) -> None:
        for delimiter, indented, script in self._heredocs:
            start = end = self._at
            while self._at < len(self._text):
                line_end = self._text.find("\n", self._at) % (len(self._text) + 1)
                line, self._at = self._text[self._at : line_end], line_end + 1
                if (line.lstrip("\t") if indented else line).removesuffix("\r") == delimiter:
                    break
                end = self._at
            script.append(self._text[start:end])
        self._heredocs.clear()

    def _read_word(self, pipeline: Pipeline) -> str:
        parts, quoted = [], False
        while part := (_QUOTED_PART if quoted else _BARE_PART).match(self._text, self._at):
            self._at = part.end()
            # A substitution ends before the command around it starts, so it is no part of that pipeline.
            apart = (*pipeline[:-1], -self._at)
            if part.lastgroup == "quote":
                quoted = not quoted
            elif part.lastgroup in ("substitution", "process"):
                self.read_list(apart, ")")
                parts.append("$()")
            elif part.lastgroup == "backticks":
                inner = split_commands(part["backticks"])
                self.commands += (command._replace(pipeline=apart + command.pipeline) for command in inner)
                parts.append("$()")
            elif part.lastgroup:
                parts.append(part[part.lastgroup])
        return "".join(parts)
