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
    from ..agents.materia.loadout.loading import Resolved
    from .materia_fronts import Front, InPi

_ACTIONS = {
    "grid": "show the pipeline and where it comes from",
    "run": "start a cast",
    "resume": "continue a cast from its last finished step, or with --commit make the checkpoint that it left out",
    "list": "list the casts",
    "show": "show a cast's tasks and spending",
    "prune": "remove old casts",
    "schema": "print the JSON Schema of a loadout",
}


def _amount(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(amount := float(text)) and amount > 0:
            return amount
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def _days(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (days := float(text)) < math.inf:
            return days
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 up")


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
    grid, run, resume, listing, show, prune, _ = (
        actions.add_parser(name, help=summary, description=summary) for name, summary in _ACTIONS.items()
    )
    run.add_argument("request", metavar="REQUEST", nargs="+", type=_request, help="what to build")
    resume.add_argument("cast", metavar="CAST", nargs="?", help="its id or the start of it (default: the latest)")
    resume.add_argument("--apply", action="store_true", help="apply an isolated cast's result now, marking conflicts")
    show.add_argument("cast", metavar="CAST", help="its id or the start of it")
    prune.add_argument("--days", metavar="N", type=_days, default=30, help="keep newer casts (default: 30)")
    prune.add_argument("--unfinished", action="store_true", help="also remove casts that can be resumed")
    prune.add_argument("--dry-run", action="store_true", help="only say which would go")
    for each in (parser, grid, run, resume, listing, show, prune):
        default = None if each is parser else argparse.SUPPRESS
        each.add_argument("--materia-config", metavar="PATH", default=default, help="the loadout to use")
    for each in (run, resume):
        each.add_argument("--max-cost", metavar="USD", type=_amount, help="the cost limit of the whole cast")
        each.add_argument("--max-tokens", metavar="N", type=_amount, help="the token limit of the whole cast")
        each.add_argument("--commit", action="store_true", help="make the checkpoint without asking")
        each.add_argument("--approve", action="store_true", help="trust the project's loadout and casts")


def _from_terminal(parser: argparse.ArgumentParser, options: argparse.Namespace) -> int:
    if not options.action:
        parser.error("choose an action: grid, run, resume, list, show, prune or schema")
    from .materia_fronts import Terminal

    return _act(options, Terminal(), options.materia_config)


def _from_pi() -> int:
    from .materia_fronts import InPi

    front = InPi()
    with front.reporting_errors():
        return _typed_in_pi(front)


def _typed_in_pi(front: "InPi") -> int:
    parser = argparse.ArgumentParser(prog="/materia")
    _add_actions(parser)
    action, *rest = front.call.text.split(maxsplit=1) or ["grid"]
    if action == "cancel":  # The extension cancels a cast of its own without asking us.
        front.result("No cast is running in this Pi.")
        return 0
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
    elif options.action == "prune":
        from ..agents.materia.prune import prune

        front.result(prune(resolved, options.days, options.unfinished, options.dry_run))
    else:
        return _cast(options, front, resolved)
    return 0


def _cast(options: argparse.Namespace, front: "Front", resolved: "Resolved") -> int:
    from ..agents.materia import report
    from ..agents.materia.launch import Options, resume_cast, start_cast

    tokens = options.max_tokens and math.ceil(options.max_tokens)
    chosen = Options(front.parent, front, options.approve or front.trust, options.commit, tokens, options.max_cost)
    with front.watching():
        if options.action == "run":
            cast = start_cast(resolved, " ".join(options.request), chosen)
        else:
            cast = resume_cast(resolved, options.cast, chosen._replace(apply=options.apply))
    state = cast.load()
    status = state.status
    flag = f" --materia-config {shlex.quote(options.materia_config)}" if options.materia_config else ""
    front.tell_model(report.account(cast, resolved.site.root), state.work.session)
    front.result(report.summary(cast, resolved.site.root, front.command + flag), status)
    return 0 if status == "completed" else 1
