"""`pi-lookout timeline`."""

import argparse
import json

from ..state.base.errors import LookoutError
from ..state.base.text import capped_list, counted, safe_line
from .actions import add_actions, step_number

_LISTED, _LISTED_AS_JSON = 20, 1000


def _limit(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 18):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of steps")
    return int(text)


def _add_list_options(parser: argparse.ArgumentParser) -> None:
    """They may stand before `list` or after it, so neither parser sets a default."""
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
    summary = f"list at most N steps, or all for 0 (default: {_LISTED}, or {_LISTED_AS_JSON} with --json)"
    parser.add_argument("--limit", metavar="N", type=_limit, default=argparse.SUPPRESS, help=summary)


def configure(parser: argparse.ArgumentParser) -> None:
    actions = add_actions(
        parser,
        ("list", _list, "list the steps, newest first (the default)"),
        ("show", _show, "show a step's diff"),
        ("forget", _forget, "erase kept contents"),
    )
    parser.set_defaults(run=_list, paths=[])
    parser.add_argument("--from-pi", dest="run", action="store_const", const=_serve_pi, help=argparse.SUPPRESS)
    for lister in (parser, actions["list"]):
        _add_list_options(lister)
    actions["list"].add_argument("paths", metavar="PATH", nargs="*", help="only the steps of these files or folders")
    actions["show"].add_argument("step", metavar="STEP", type=step_number, help="its number in the list")
    actions["show"].add_argument("paths", metavar="PATH", nargs="*", help="only these files or folders")
    what = actions["forget"].add_mutually_exclusive_group(required=True)
    what.add_argument("paths", metavar="PATH", nargs="*", default=[], help="every version of these files or folders")
    what.add_argument("--all", action="store_true", help="everything, of every repository")


def _list(options: argparse.Namespace) -> int:
    import msgspec

    from ..state.timeline.lines import Line
    from ..state.timeline.listing import list_steps, step_lines, why_empty
    from .timeline_access import print_lines, timeline_here

    as_json = "json" in options
    limit = getattr(options, "limit", _LISTED_AS_JSON if as_json else _LISTED)
    with timeline_here() as timeline:
        steps, has_more = list_steps(timeline, options.paths, limit)
        if as_json:
            print(json.dumps({"steps": msgspec.to_builtins(steps), "more": has_more}, indent=2))
        elif steps:
            print_lines(step_lines(timeline, steps))
            print_lines([Line("There are older steps. --limit 0 lists them all.", "muted")] if has_more else [])
        else:
            print(why_empty(timeline, options.paths))
    return 0


def _show(options: argparse.Namespace) -> int:
    from ..state.timeline.listing import show_step
    from .timeline_access import print_lines, timeline_here

    with timeline_here() as timeline:
        print_lines(show_step(timeline, options.step, options.paths))
    return 0


def _forget(options: argparse.Namespace) -> int:
    from ..state.store.erasing import damaged_files, erase_paths
    from ..state.timeline.put_back import taking_turn
    from .timeline_access import timeline_here

    if options.all:
        return _forget_all()
    with timeline_here() as timeline, taking_turn(timeline):
        count = erase_paths(timeline.store, timeline.locate(options.paths))
    if not count:
        cause = f"The timeline keeps no version of {capped_list(options.paths)}."
        raise LookoutError(cause, "`pi-lookout timeline` shows how it names files.", "no version")
    print(f"Erased {counted(count, 'version')} of {capped_list(options.paths)}.")
    _say_what_returns()
    for file in damaged_files()[:1]:
        print(f"A damaged store, {safe_line(file)}, may still hold some. --all erases it too.")
    return 0


def _forget_all() -> int:
    from ..state import client
    from ..state.store.database import set_aside
    from ..state.store.erasing import erase_all, erase_damaged
    from ..state.timeline.put_back import taking_turn
    from .timeline_access import timeline_here

    try:
        with timeline_here() as timeline, taking_turn(timeline):
            print(f"Erased {counted(erase_all(timeline.store), 'version')}.")
    except LookoutError as error:
        if error.code != "damaged store":
            raise
        client.stop_daemon()  # It would go on writing to the deleted file.
        set_aside()
        print("Erased the store, which was damaged.")
    erase_damaged()
    _say_what_returns()
    return 0


def _say_what_returns() -> None:
    print(
        "An uncommitted file that is still there will be kept again, unless timeline.exclude in the settings names it."
    )


def _serve_pi(_: argparse.Namespace) -> int:
    from .timeline_front import serve_pi

    return serve_pi()
