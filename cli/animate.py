"""`pi-lookout animate`."""

import argparse
import os

from ..state.base.errors import LookoutError
from ..state.base.text import safe_line


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="the file to give a maintainer")
    parser.add_argument("--instructions", metavar="TEXT", help="the maintainer's first standing instructions")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from ..agents.talk.marker import create_marker, require_feature

    require_feature(os.getcwd())
    marker, created = create_marker(options.path, os.getcwd(), options.instructions)
    path, marker = safe_line(options.path), safe_line(os.path.relpath(marker))
    if options.instructions and not created:
        raise LookoutError(f"{path} is already animate. To change its instructions, edit {marker}.")
    print(f"{path} is {'now' if created else 'already'} animate. Its maintainer's instructions are in {marker}.")
    return 0
