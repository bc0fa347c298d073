"""`pi-lookout status`. The table and the JSON are made from one record."""

import argparse
import json
import os
import time
from typing import TYPE_CHECKING, Any

from ..state.base.text import capped_list, counted, safe_line, safe_text
from ..state.notes import describe_trouble, shown_path
from ..state.records import Summary
from .actions import add_folder
from .workspace import report_trouble, sync, troubles

if TYPE_CHECKING:
    from rich.console import RenderableType

_WATCH_INTERVAL = 0.5


def configure(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("--json", action="store_true", help="print JSON; with --watch, one line for each change")
    parser.add_argument("--watch", action="store_true", help="keep it live until Ctrl-C")
    parser.set_defaults(run=run)


def describe_timeline(timeline: dict[str, Any]) -> str:
    return f"{timeline['bytes'] / 1e6:.1f} of {timeline['max_bytes'] / 1e6:g} MB, for {timeline['days']:g} days"


def read_status(folder: str) -> dict[str, Any]:
    reply = sync(folder, detail=True)
    state, animate = reply["state"], reply["detail"]["animate"]
    missing = [file for file in animate if not os.path.lexists(file)]
    return (
        {"version": state["version"], "source": reply["source"], "state_file": reply["state_file"]}
        | state
        | {"animate": {"files": animate, "count": len(animate), "missing": missing}}
        | {key: reply["detail"][key] for key in ("timeline", "unwatched", "unfollowed", "reasons")}
    )


def run(options: argparse.Namespace) -> int:
    status = read_status(options.folder)
    if options.json:
        print(json.dumps(status), flush=True)
        while options.watch:
            print(json.dumps(status := _next_status(options.folder, status)), flush=True)
        return report_trouble(status)
    from rich.console import Console
    from rich.live import Live

    console = Console(markup=False, emoji=False, highlight=False)
    if not options.watch:
        console.print(_render(status, []))
        return report_trouble(status)
    if not console.is_terminal:
        while True:
            console.print(_render(status, troubles(status)))
            status = _next_status(options.folder, status)
    with Live(console=console, auto_refresh=False) as live:
        while True:
            live.update(_render(status, troubles(status)), refresh=True)
            status = _next_status(options.folder, status)


def _next_status(folder: str, shown: dict[str, Any]) -> dict[str, Any]:
    while True:
        time.sleep(_WATCH_INTERVAL)
        status = read_status(folder)
        # The store's size moves with work anywhere, which is no change here.
        if status | {"timeline": None} != shown | {"timeline": None}:
            return status


def _row(repo: dict[str, Any]) -> list[str]:
    if "error" in repo:
        return ["unknown"]
    distance = [f"{repo[word]} {word}" for word in ("ahead", "behind") if repo[word]]
    upstream = ", ".join([repo["upstream"], *distance]) if repo["upstream"] else ""
    return [repo["branch"] or "(detached)", (repo["head"] or "none")[:8], str(repo["uncommitted"] or "clean"), upstream]


def _remarks(status: dict[str, Any]) -> list[str]:
    def names(paths: list[str], total: int | None = None) -> str:
        return capped_list([shown_path(path, status["folder"]) for path in paths], total, 30)

    lines = []
    for repo in status["repos"]:
        if "error" not in repo and (trouble := describe_trouble(Summary(**repo))):
            lines.append(f"{safe_line(os.path.basename(repo['root']))}: {trouble}")
    lines += [safe_line(f"Not watched, so slower: {root}. {reason}") for root, reason in status["unwatched"].items()]
    lines += [safe_line(f"Not followed: {root}. {reason}") for root, reason in status["unfollowed"].items()]
    if rules := status["rules"]["count"]:
        lines.append(f"Reminders: {counted(rules, 'rule')} in {names([status['rules']['file']])}")
    for trigger in status["triggers"]:
        lines.append(f"  {safe_line(trigger['glob'])} matches uncommitted {names(trigger['files'], trigger['count'])}")
    missing = status["animate"]["missing"]
    if present := sorted(set(status["animate"]["files"]).difference(missing)):
        lines.append(f"Animate files: {names(present)}")
    if missing:
        lines.append(f"Markers whose file is gone: {names(missing)}")
    lines.append(f"Timeline: {describe_timeline(status['timeline'])}")
    return lines


def _render(status: dict[str, Any], warnings: list[str]) -> "RenderableType":
    from rich.console import Group
    from rich.table import Column, Table
    from rich.text import Text

    headings = ("Repository", "Branch", "Commit", "Uncommitted", "Upstream")
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for repo in status["repos"]:
        table.add_row(*(Text(safe_line(cell)) for cell in (os.path.basename(repo["root"]), *_row(repo))))
    top = table if status["repos"] else Text(f"No git repository at or directly in {safe_line(status['folder'])}.")
    return Group(top, *map(Text, _remarks(status)), *(Text(safe_text(text), "yellow") for text in warnings))
