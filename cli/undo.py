"""`pi-lookout undo`."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="*", help="undo only these files or folders")
    parser.add_argument("--dry-run", action="store_true", help="say what would be done, and change nothing")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from ..state.timeline.undo import plan_undo
    from .timeline_access import put_back

    return put_back(lambda timeline: plan_undo(timeline, options.paths), options.dry_run)
