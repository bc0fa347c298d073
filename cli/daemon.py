"""`pi-lookout daemon`."""

import argparse
import json
import sys

from ..state import client
from ..state.base import paths
from ..state.base.text import counted, safe_line
from .actions import add_actions


def configure(parser: argparse.ArgumentParser) -> None:
    actions = add_actions(
        parser,
        ("run", _run, "run in the foreground"),
        ("start", _start, "start in the background, replacing one that is frozen or outdated"),
        ("stop", _stop, "stop it; the next request starts it again"),
        ("status", _status, "say whether it runs; exits 1 if it does not answer"),
        ("once", _once, "answer one socket request from standard input, with no daemon"),
    )
    actions["run"].add_argument("--replace", action="store_true", help="stop a daemon that is already running")
    actions["run"].add_argument("--detached", action="store_true", help=argparse.SUPPRESS)
    for name in ("start", "status"):
        actions[name].add_argument("--json", action="store_true", help="print its process id and paths as JSON")


def _run(options: argparse.Namespace) -> int:
    from ..daemon.run import run_daemon

    run_daemon(options.replace, options.detached)
    return 0


def _start(options: argparse.Namespace) -> int:
    pid = client.start_daemon()["pid"]
    found = {"pid": pid, "socket": paths.socket_file()}
    print(json.dumps(found) if options.json else f"The daemon is running, as process {pid}.")
    return 0


def _stop(_: argparse.Namespace) -> int:
    pid = client.stop_daemon()
    print(f"Stopped process {pid}." if pid else "The daemon was not running.")
    return 0


def _status(options: argparse.Namespace) -> int:
    status = client.daemon_status()
    if options.json:
        print(json.dumps(status))
    elif status["answers"]:
        print(f"Version {status['version']} is running, as process {status['pid']}.")
        print(f"{counted(len(status['folders']), 'folder')}, {counted(status['clients'], 'client')} attached.")
        print(f"Socket: {safe_line(status['socket'])}\nLog: {safe_line(status['log'])}")
    elif status["pid"]:
        print(f"Process {status['pid']} does not answer. Run `pi-lookout daemon start` to replace it.")
    else:
        print("The daemon is not running. It starts on demand, or with `pi-lookout daemon start`.")
    return 0 if status["answers"] else 1


def _once(_: argparse.Namespace) -> int:
    from ..daemon.one_shot import answer_once
    from ..state.protocol import LARGEST_REQUEST

    print(answer_once(sys.stdin.buffer.readline(LARGEST_REQUEST)))
    return 0
