"""`pi-lookout talk`, which is also what Pi's `file_talk` tool runs."""

import argparse
import gc
import os
import sys
from typing import TYPE_CHECKING, Any, NoReturn

from ..state.base.text import safe_line

if TYPE_CHECKING:
    from ..agents.child.pi import Progress


class _FromPi(argparse.Action):
    """The message then arrives on stdin, where no limit on the size of an argument applies."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, *_: Any, **__: Any) -> None:
        for argument in self.const:
            argument.required = False
        namespace.run = _run_for_pi


def _seconds(text: str) -> float:
    try:
        if float(text) > 0:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")


def configure(parser: argparse.ArgumentParser) -> None:
    message = [
        parser.add_argument("path", metavar="PATH", help="the animate file"),
        parser.add_argument("--request", metavar="TEXT", required=True, help="a change or a question"),
        parser.add_argument("--reason", metavar="TEXT", required=True, help="why, for the file's history"),
    ]
    parser.add_argument("--thread", metavar="ID", help="continue the thread that an earlier reply began with")
    parser.add_argument("--model", help="as Pi's --model takes it, such as PROVIDER/ID:high (default: Pi's)")
    parser.add_argument("--timeout", metavar="SECONDS", type=_seconds, help="give up after this long (default: 1800)")
    parser.add_argument("--from-pi", action=_FromPi, nargs=0, const=message, help=argparse.SUPPRESS)
    parser.set_defaults(run=run)


def _show(progress: "Progress") -> None:
    if progress.kind == "notice" or (progress.kind == "tool" and sys.stderr.isatty()):
        print(safe_line(progress.text), file=sys.stderr)


def run(options: argparse.Namespace) -> int:
    from ..agents.child.pi import Parent
    from ..agents.talk.call import TIMEOUT, Message, talk
    from ..state.base.interrupts import interrupt_on_signals

    interrupt_on_signals()
    message = Message(options.path, options.request, options.reason, options.thread)
    parent = Parent(model=options.model) if options.model else Parent.from_shell()
    reply = talk(message, os.getcwd(), parent, _show, timeout=options.timeout or TIMEOUT)
    print(reply.text())
    return 1 if reply.failure else 0


def _run_for_pi(_: argparse.Namespace) -> NoReturn:
    gc.disable()  # Imports make no garbage worth looking for.
    from ..agents.talk.tool import serve_tool_call

    gc.freeze()
    gc.enable()
    serve_tool_call()
    os._exit(0)  # All is written, and Pi would wait while the interpreter takes itself apart.
