"""Recognises a rule's `until` command in a command line that the agent ran."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from .programs import changes_no_files, inner_script, is_run_of, readings
from .syntax import Pipeline, split_commands

MAX_LINE_LENGTH = 128 * 1024  # Linux passes no longer argument to bash.
_MAX_NESTED_SHELLS = 4


class _Run(NamedTuple):
    readings: list[list[str]]
    """The command as written, then what is left as each wrapper is taken off."""
    pipeline: Pipeline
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
    return any(is_run_of(words, wanted.readings[0]) for words in run.readings)


@lru_cache(maxsize=256)
def _wanted_runs(wanted: str) -> list[_Run]:
    runs = [run for run in _walk(wanted, ()) if run.readings]
    # In "cd api && npm test", the agent may get to the folder in another way.
    return [run for run in runs if run.readings[0][0] != "cd"] or runs


@lru_cache(maxsize=4)  # One line is tried against every open reminder.
def _runs(line: str) -> list[_Run]:
    return list(_walk(line, ())) if len(line) <= MAX_LINE_LENGTH else []


def _walk(line: str, outer: Pipeline, shells: int = 0) -> Iterator[_Run]:
    for command in split_commands(line):
        pipeline = outer + command.pipeline
        unwrapped = readings(command.words)
        script = inner_script(unwrapped[-1], command.script) if unwrapped else None
        if script is not None and shells < _MAX_NESTED_SHELLS:
            yield from _walk(script, pipeline, shells + 1)
            yield _Run([], pipeline, not command.writes)
        else:
            yield _Run(unwrapped, pipeline, not command.writes and changes_no_files(command.words))
