"""What `timeline`, `restore`, `undo` and `redo` share."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable

from ..state import client
from ..state.base.errors import LookoutError
from ..state.timeline import reports
from ..state.timeline.access import Timeline, open_timeline
from ..state.timeline.lines import Line
from ..state.timeline.plan import Plan
from ..state.timeline.put_back import carry_out, taking_turn
from .workspace import sync_directly, warn

_WAIT = 60.0
_COLOURS = {"heading": "1", "muted": "2", "warning": "33", "added": "32", "removed": "31", "hunk": "36"}


def record(root: str) -> None:
    """A tree that cannot be looked at is no reason to withhold what was kept of it."""
    request = {"op": "sync", "cwd": root, "record": True, "wait": _WAIT}
    try:
        client.ask(request)
    except (LookoutError, OSError):
        try:
            sync_directly(request)
        except (LookoutError, OSError) as error:
            warn(f"The latest changes in {root} may be missing from the timeline. {error}")


def _current_folder() -> str:
    """It may be the one that was deleted."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.environ.get("PWD") or "/"


def timeline_here() -> contextlib.AbstractContextManager[Timeline]:
    return open_timeline(_current_folder(), os.environ.get("PI_SESSION_ID", ""), record)


def print_lines(lines: Iterable[Line], is_error: bool = False) -> None:
    stream = sys.stderr if is_error else sys.stdout
    is_coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for text, style in lines:
        print(f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if is_coloured and style in _COLOURS else text, file=stream)


def put_back(make_plan: Callable[[Timeline], Plan], dry_run: bool = False) -> int:
    """Returns the exit status."""
    with timeline_here() as timeline:
        with taking_turn(timeline):
            plan = make_plan(timeline)
            steps = [] if plan.is_blocked or dry_run else carry_out(timeline, plan)
        if plan.is_blocked:
            print_lines(reports.refusal(timeline, plan), is_error=True)
        else:
            print_lines(reports.preview(timeline, plan) if dry_run else reports.outcome(timeline, plan, steps))
        return 1 if plan.is_blocked or plan.impossible else 0
