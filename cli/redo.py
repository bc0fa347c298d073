"""`pi-lookout redo`."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)


def run(_: argparse.Namespace) -> int:
    from ..state.timeline.undo import plan_redo
    from .timeline_access import put_back

    return put_back(plan_redo)
