"""Recognises a rule's `until` command in a command line that the agent ran."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from .shell_programs import changes_no_files, inner_script, program, readings
from .shell_syntax import split_commands

MAX_LINE_LENGTH = 1_000_000
_MAX_NESTED_SHELLS = 4


class _Run(NamedTuple):
    readings: list[list[str]]
    """The command as written, then what is left as each wrapper is taken off."""
    pipeline: tuple[int, ...]
    """Its pipeline in each shell, from the outermost in."""
    harmless: bool


def find_command(command_line: str, wanted: str) -> Literal["last", "earlier"] | None:
    """Whether the line runs `wanted`, perhaps with more arguments. "last": nothing after it could change files.

    If `wanted` is several commands, the line must run them all.
    """
    runs, wanted_runs = _runs(command_line), _wanted_runs(wanted)
    found = [[at for at, run in enumerate(runs) if _is_run_of(run, one)] for one in wanted_runs]
    if not found or not all(found):
        return None
    first = min(places[-1] for places in found)
    own = {at for places in found for at in places}
    pipelines = {runs[at].pipeline[:end] for at in own for end in range(1, len(runs[at].pipeline) + 1)}
    later = enumerate(runs[first:], first)
    return "last" if all(at in own or run.harmless or run.pipeline in pipelines for at, run in later) else "earlier"


def names_a_command(wanted: str) -> bool:
    return bool(_wanted_runs(wanted))


def _is_run_of(run: _Run, wanted: _Run) -> bool:
    # Without its wrappers, so that "uv run pytest" is met by `pytest` too.
    name, *arguments = wanted.readings[-1]
    return any(program(words[0]) == program(name) and _has_arguments(words[1:], arguments) for words in run.readings)


def _has_arguments(given: list[str], wanted: list[str]) -> bool:
    """The wanted words in their order, with only options and their values before or between them."""
    at = 0
    given = [_plain(word) for word in given]
    for word in map(_plain, wanted):
        if word.startswith("-"):
            if word not in given:
                return False
            continue
        while at < len(given) and given[at] != word:
            if not any(skipped.startswith(("-", "+")) for skipped in given[max(at - 1, 0) : at + 1]):
                return False
            at += 1
        if at == len(given):
            return False
        at += 1
    return True


def _plain(argument: str) -> str:
    return argument.removeprefix("./").removesuffix("/")


@lru_cache(maxsize=256)
def _wanted_runs(wanted: str) -> list[_Run]:
    runs = [run for run in _walk(wanted, ()) if run.readings]
    # In "cd api && npm test", the agent may get to the folder in another way.
    return [run for run in runs if program(run.readings[-1][0]) != "cd"] or runs


@lru_cache(maxsize=4)  # One line is tried against every open reminder.
def _runs(line: str) -> list[_Run]:
    return list(_walk(line, ())) if len(line) <= MAX_LINE_LENGTH else []


def _walk(line: str, outer: tuple[int, ...]) -> Iterator[_Run]:
    for command in split_commands(line):
        pipeline = (*outer, command.pipeline)
        unwrapped = readings(command.words)
        script = inner_script(unwrapped[-1], command.script) if unwrapped else None
        if script is not None and len(outer) < _MAX_NESTED_SHELLS:
            yield from _walk(script, pipeline)
            yield _Run([], pipeline, not command.writes)
        else:
            yield _Run(unwrapped, pipeline, not command.writes and changes_no_files(unwrapped[-1] if unwrapped else []))
