"""JSON files that people write, with failures that name the line, the column and the cause."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from .errors import LookoutError
from .files import read_user_file

_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_TRAILING_COMMA = re.compile(r",[ \t\r\n]*([\]}])")
_LINE_END = re.compile(r"\r\n?|\n")
# Numbers are never used, and a float has no limit on its digits.
_DECODER = json.JSONDecoder(parse_int=float)


class JsonFile:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(end.end() for end in _LINE_END.finditer(self.text))]

    def place(self, offset: int) -> str:
        """`file:line:column`."""
        line = bisect_right(self._line_starts, offset)
        return f"{self.path}:{line}:{offset - self._line_starts[line - 1] + 1}"

    def value(self) -> Any:
        try:
            return _DECODER.decode(self.text)
        except json.JSONDecodeError as error:
            raise LookoutError(f"{self.place(error.pos)}: not valid JSON: {syntax_cause(error)}.") from error
        except RecursionError as error:
            raise LookoutError(f"{self.place(0)}: the JSON is nested too deeply.") from error

    def item_places(self) -> Iterator[str]:
        """Where each item starts, in a file whose value is an array."""
        offset = self.text.index("[") + 1
        while (gap := _BETWEEN_ITEMS.match(self.text, offset)) and self.text[gap.end()] != "]":
            yield self.place(gap.end())
            offset = _DECODER.raw_decode(self.text, gap.end())[1]


def syntax_cause(error: json.JSONDecodeError) -> str:
    before, found = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 1]
    if not found:
        return "the file ends too early" if before else "the file is empty"
    # Python 3.13 and later point at a trailing comma, and earlier ones at the bracket after it.
    if comma := _TRAILING_COMMA.match(error.doc, error.pos if found == "," else max(len(before) - 1, 0)):
        return f"remove the comma before {comma[1]}"
    if found == "`":
        return "remove the backticks"
    if found in "/#":
        return "comments are not allowed"
    if found in "'\u2018\u2019\u201c\u201d\u201e":
        return f'use straight double quotes (") in place of {found}'
    if found.isspace() and not found.isascii():
        return f"use a plain space in place of U+{ord(found):04X}"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")


def read_json_file(path: str) -> JsonFile | None:
    """None if there is no such file."""
    content = read_user_file(path)
    if content is None:
        return None
    try:
        return JsonFile(path, content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError as error:
        readable = error.object[: error.start].decode(error.encoding, "replace")
        place = JsonFile(path, readable).place(len(readable))
        raise LookoutError(f"{place}: this is not UTF-8 text.", "Save the file as UTF-8.") from error


def read_json_object(path: str) -> dict[str, Any]:
    """One of Pi's settings files. As in Pi, a missing or empty one sets nothing."""
    file = read_json_file(path)
    if file is None or not file.text:
        return {}
    if not isinstance(value := file.value(), dict):
        raise LookoutError(f"{file.place(0)}: the file must hold a JSON object.")
    return value
