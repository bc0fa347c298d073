"""`pi-lookout restore`."""

import argparse

from .actions import step_number


def configure(parser: argparse.ArgumentParser) -> None:
    summary = "a file or folder to put back as it was before its last change (default: what the latest loss took)"
    parser.add_argument("paths", metavar="PATH", nargs="*", help=summary)
    summary = "put this step's files, or the given ones, back as they were before it"
    parser.add_argument("--before", metavar="STEP", type=step_number, help=summary)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from ..state.timeline.restore import plan_restore
    from .timeline_access import put_back

    return put_back(lambda timeline: plan_restore(timeline, options.paths, options.before))
