"""Recognises a rule's `until` command in a command line that the agent ran, and says what came of it."""

import os
import re
from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from .effects import may_rewrite_arguments, rewrites_tree, written_words
from .flow import Invocation, follow, invocations
from .package_scripts import package_scripts
from .places import absolute, arguments_of, names, written_by
from .programs import PACKAGE_MANAGERS, is_run_of, program
from .shell_state import resolve

Outcome = Literal["passed", "failed", "hidden"]
_BEST_FIRST: tuple[Outcome, ...] = ("passed", "failed", "hidden")
_QUOTED_IN_CODE = re.compile(r"""['"]([^'"\s]{1,300})['"]""")


class Run(NamedTuple):
    command: str
    """The alternative that the line holds."""
    outcome: Outcome
    """passed: the line's success proves that it ran and exited 0. failed: the line failed, through it or another
    command. hidden: the line's status, good or bad, says nothing of it."""
    then_writes: bool
    """Whether a later command of the line visibly changes one of the files."""


def check_run(
    command_line: str, wanted: Sequence[str], succeeded: bool, cwd: str, changed: Collection[str] = ()
) -> Run | None:
    """The best run of any of the alternatives `wanted`. One that is several commands needs them all.

    `succeeded` is whether the whole line exited 0, and `changed` holds absolute paths.
    """
    line = invocations(command_line)
    if any(program(words[0]) in PACKAGE_MANAGERS for invocation in line for words in invocation.readings):
        line = follow(command_line, partial(package_scripts, cwd))
    runs = []
    for command in wanted:
        for places, proven in _findings(line, command):
            # Whatever an `until` hides, it has passed if it is the whole line.
            shown = proven or command_line.strip() == command
            outcome: Outcome = ("passed" if succeeded else "failed") if shown else "hidden"
            runs.append(Run(command, outcome, _then_writes(line, places, cwd, changed)))
    return min(runs, key=lambda run: (run.then_writes, _BEST_FIRST.index(run.outcome)), default=None)


def names_a_command(wanted: str) -> bool:
    return bool(_parts(wanted))


@lru_cache(maxsize=256)
def _parts(wanted: str) -> list[Invocation]:
    parts = [part for part in invocations(wanted) if part.readings and not part.delegates]
    # In "cd api && npm test", the agent may get to the folder in another way.
    return [part for part in parts if part.readings[0][0] != "cd"] or parts


def _places(line: list[Invocation], part: Invocation) -> list[int]:
    wanted = part.readings[0]
    return [at for at, invocation in enumerate(line) if any(is_run_of(words, wanted) for words in invocation.readings)]


def _findings(line: list[Invocation], wanted: str) -> list[tuple[list[int], bool]]:
    """The places of the last run, and of the last one that the line's success would prove; each with which it is."""
    parts = _parts(wanted)
    found = [_places(line, part) for part in parts]
    if not found or not all(found):
        return []
    findings = [([places[-1] for places in found], False)]
    proven = [
        [at for at in places if line[at].proven or not part.proven] for part, places in zip(parts, found, strict=True)
    ]
    if all(proven) and any(part.proven for part in parts):
        findings.append(([places[-1] for places in proven], True))
    return findings


def _later(line: list[Invocation], places: list[int]) -> list[Invocation]:
    """What follows a run, apart from what takes its output."""
    own = {line[at].pipeline[:end] for at in places for end in range(1, len(line[at].pipeline) + 1)}
    # The commands of a script stand before the `npm test` that runs them.
    scripts = {line[at].pipeline for at in places if line[at].delegates}
    later = [invocation for invocation in line[min(places) :] if invocation.pipeline not in own]
    return [one for one in later if not any(one.pipeline[: len(script)] == script for script in scripts)]


def _then_writes(line: list[Invocation], places: list[int], cwd: str, changed: Collection[str]) -> bool:
    if not changed:
        return False
    paths = absolute([path for invocation in _later(line, places) for path in _may_write(invocation)], cwd)
    real_cwd = os.path.realpath(cwd)
    if real_cwd != cwd:
        paths += [real_cwd + path[len(cwd) :] for path in paths if names([cwd], path)]
    return any(names(paths, file) for file in changed)


def _may_write(invocation: Invocation) -> list[str | None]:
    written = written_by(invocation)
    if not invocation.readings or invocation.delegates:
        return written
    words = invocation.readings[-1]
    if rewrites_tree(words):
        return [*written, invocation.folder if invocation.moved else "/"]
    takes_names_from_pipe = any(program(outer[0]) == "xargs" for outer in invocation.readings[:-1])
    if takes_names_from_pipe and (written_words([*words, "file"]) or may_rewrite_arguments(words)):
        return [*written, invocation.folder]
    if not may_rewrite_arguments(words):
        return written
    # As in `python -c "open('a.py', 'w')..."`.
    quoted = _QUOTED_IN_CODE.findall(" ".join(words + invocation.script))
    in_code = [resolve(invocation.folder, word) for word in quoted if word.strip("./")]
    return written + arguments_of(invocation) + in_code
