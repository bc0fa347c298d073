"""Reads what a role answered, through the fences and prose that models put around it."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, TypeVar

import msgspec

_Answer = TypeVar("_Answer")
_OBJECT_START = re.compile(r'\{\s*"')
# A fence at the start of a line ends an object that was never closed.
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}"]|^```', re.DOTALL | re.MULTILINE)
_FENCED_MESSAGE = re.compile(r"(?:[^\n]*:\s*\n)?```[^\n]*\n(.*)\n```", re.DOTALL)


class InvalidAnswer(Exception):
    """Its message goes back to the role."""


class PlannedTask(msgspec.Struct, rename="camel"):
    id: str | int | float | None = None
    title: str | None = None
    description: str | None = None
    acceptance: list[str] | str | None = None
    depends_on: list[str | int | float] | str | int | None = None

    def __post_init__(self) -> None:
        if not (self.title or self.description or "").strip():
            raise ValueError("A task needs a title or a description")


class _Plan(msgspec.Struct):
    tasks: Annotated[list[PlannedTask], msgspec.Meta(min_length=1)]


class Evaluation(msgspec.Struct):
    passed: bool
    feedback: str | None = ""
    missing: list[str] | None = []


class _Message(msgspec.Struct):
    message: str


def _objects(text: str) -> Iterator[str]:
    """The outermost stretches that look like JSON objects. What is nested in a broken one is never an answer."""
    position = 0
    while start := _OBJECT_START.search(text, position):
        depth, position = 0, len(text)
        for token in _TOKEN.finditer(text, start.start()):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0 or token[0] == "```":
                position = token.end()
                break
            if token[0] == '"':  # A string that runs to the end of the text.
                break
        yield text[start.start() : position]


def _read(text: str, key: str, kind: type[_Answer]) -> list[_Answer]:
    """The valid objects that have `key`. The last one is the answer, so it must be valid."""
    answers: list[_Answer] = []
    problem = f'It holds no JSON object with the key "{key}".'
    for candidate in _objects(text):
        if f'"{key}"' in candidate:
            try:
                answers.append(msgspec.convert(json.loads(candidate, strict=False), kind))
                problem = None
            except (ValueError, RecursionError, msgspec.ValidationError) as error:
                problem = f"Its JSON is not valid: {error}."
    if problem:
        raise InvalidAnswer(problem)
    return answers


def read_plan(text: str) -> list[PlannedTask]:
    return _read(text, "tasks", _Plan)[-1].tasks


def read_verdict(text: str) -> Evaluation:
    verdicts = _read(text, "passed", Evaluation)
    if verdicts[-1].passed and not all(verdict.passed for verdict in verdicts):
        raise InvalidAnswer("It holds verdicts that contradict each other.")
    return verdicts[-1]


def read_message(text: str) -> str:
    message = text.replace("\r\n", "\n").strip()
    if fenced := _FENCED_MESSAGE.fullmatch(message):
        message = fenced[1].strip()
    if _OBJECT_START.match(message):
        message = _read(message, "message", _Message)[-1].message.strip()
    if not message:
        raise InvalidAnswer("It is empty.")
    return message
