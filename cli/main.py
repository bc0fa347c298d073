"""The entry point, and the one place where failures become messages and exit codes."""

import os
import sys

from ..state.base.errors import LookoutError


def _run(arguments: list[str]) -> int:
    # Prompts and scripts call `notes` often, and importing argparse takes longer than all its work.
    if arguments[:1] == ["notes"] and len(arguments) <= 2 and not arguments[-1].startswith("-"):
        from .notes import print_notes

        return print_notes(*arguments[1:])
    from .parser import build_parser

    options = build_parser(arguments[0] if arguments else None).parse_args(arguments)
    return options.run(options)


def main() -> int:
    sys.stdout.reconfigure(errors="backslashreplace")  # pyright: ignore[reportAttributeAccessIssue]
    try:
        status = _run(sys.argv[1:])
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (LookoutError, OSError) as error:
        from ..state.base.text import safe_text

        print(f"pi-lookout: {safe_text(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
