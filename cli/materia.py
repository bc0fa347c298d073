"""`pi-lookout materia`, which is also what `/materia` runs."""

import argparse
import contextlib
import math
import os
import shlex
import sys
from typing import TYPE_CHECKING

from ..state.base.errors import LookoutError
from ..state.base.text import capped_list

if TYPE_CHECKING:
    from .materia_fronts import Front

_ACTIONS = {
    "grid": "show the pipeline and where it comes from",
    "run": "start a cast",
    "resume": "continue a cast from its last finished step",
    "list": "list the casts",
    "show": "show a cast's tasks and spending",
    "schema": "print the JSON Schema of a loadout",
}


def _amount(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(amount := float(text)) and amount > 0:
            return amount
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def _request(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty; say what to build")
    return text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--from-pi", action="store_true", help=argparse.SUPPRESS)
    parser.set_defaults(run=lambda options: _from_pi() if options.from_pi else _from_terminal(parser, options))
    _add_actions(parser)


def _add_actions(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    grid, run, resume, listing, show, _ = (
        actions.add_parser(name, help=summary, description=summary) for name, summary in _ACTIONS.items()
    )
    run.add_argument("request", metavar="REQUEST", nargs="+", type=_request, help="what to build")
    resume.add_argument("cast", metavar="CAST", nargs="?", help="its id or the start of it (default: the latest)")
    show.add_argument("cast", metavar="CAST", help="its id or the start of it")
    for each in (parser, grid, run, resume, listing, show):
        default = None if each is parser else argparse.SUPPRESS
        each.add_argument("--materia-config", metavar="PATH", default=default, help="the loadout to use")
    for each in (run, resume):
        each.add_argument("--max-cost", metavar="USD", type=_amount, help="the cost limit of the whole cast")
        each.add_argument("--max-tokens", metavar="N", type=_amount, help="the token limit of the whole cast")
        each.add_argument("--commit", action="store_true", help="make the checkpoint without asking")
        each.add_argument("--approve", action="store_true", help="let the project's command nodes run")


def _from_terminal(parser: argparse.ArgumentParser, options: argparse.Namespace) -> int:
    if not options.action:
        parser.error("choose an action: grid, run, resume, list, show or schema")
    from .materia_fronts import Terminal

    return _act(options, Terminal(), options.materia_config)


def _from_pi() -> int:
    from .materia_fronts import InPi

    front = InPi()
    parser = argparse.ArgumentParser(prog="/materia")
    _add_actions(parser)
    action, *rest = front.call.text.split(maxsplit=1) or ["grid"]
    if action not in _ACTIONS and not action.startswith("-"):
        raise LookoutError(f"/materia has no action {action!r}. It has {', '.join(_ACTIONS)} and cancel.")
    try:
        # A request is prose, in which quotes and dashes mean nothing.
        arguments = ["--", *rest] if action == "run" else shlex.split("".join(rest))
    except ValueError as error:
        raise LookoutError(f"/materia {action}: {error}.") from error
    with contextlib.redirect_stdout(sys.stderr):  # Standard output carries events only.
        options = parser.parse_args([action, *arguments])
    return _act(options, front, options.materia_config or front.call.config)


def _act(options: argparse.Namespace, front: "Front", config: str | None) -> int:
    from ..agents.materia import report
    from ..agents.materia.cast import artifacts
    from ..agents.materia.loadout import loading

    if options.action == "schema":
        front.result(loading.SCHEMA_FILE.read_text(encoding="utf-8").rstrip())
        return 0
    resolved = loading.load_loadout(os.getcwd(), config)
    root = resolved.site.root
    if resolved.ignored and options.action in ("grid", "run"):
        front.warn(f"{resolved.file}: materia does not use {capped_list(resolved.ignored)}.")
    if options.action == "grid":
        front.result(report.grid(resolved.loadout, resolved.source, resolved.artifact_dir))
    elif options.action == "list":
        front.result(report.cast_list(resolved))
    elif options.action == "show":
        cast = artifacts.find_cast(resolved.artifact_dir, options.cast)
        front.result(report.summary(cast, root, front.command, in_detail=True))
    else:
        from ..agents.materia.launch import Options, resume_cast, start_cast

        tokens = options.max_tokens and math.ceil(options.max_tokens)
        chosen = Options(front.parent, front, options.approve or front.trust, options.commit, tokens, options.max_cost)
        with front.watching():
            if options.action == "run":
                cast = start_cast(resolved, " ".join(options.request), chosen)
            else:
                cast = resume_cast(resolved, options.cast, chosen)
        status = cast.load().status
        command = front.command + (
            f" --materia-config {shlex.quote(config)}" if options.materia_config and config else ""
        )
        front.result(report.summary(cast, root, command), status)
        return 0 if status == "completed" else 1
    return 0
