"""Which Pis we work in, and which of Pi's other extensions we replace."""

import re
from collections.abc import Iterable

from .base.problems import Problem

# Up to 1.10, Pi's file tools drop a leading `@` from a path, so the guards would check another file.
OLDEST_PI = (1, 11)
INSTALL_PI = "npm install -g @earendil-works/pi-coding-agent"

# Each with the spellings of its package, folder or file.
REPLACED_EXTENSIONS = {
    "pi-plate": "pi-plate",
    "pi-file-change-reminder": "pi-file-change-reminder",
    "file-talk": "(?:pi-)?file[-_]talk",
    "pi-materia": "pi-materia",
}


def too_old(pi_version: str) -> Problem | None:
    if tuple(map(int, re.findall(r"[0-9]{1,9}", pi_version)[:2])) >= OLDEST_PI:
        return None
    return Problem(
        f"pi-lookout needs Pi {OLDEST_PI[0]}.{OLDEST_PI[1]} or newer, and this is {pi_version}.",
        f"Run `pi update`, or `{INSTALL_PI}` if npm installed it.",
    )


def replaced_in(sources: Iterable[str]) -> list[str]:
    """The names of the replaced extensions among Pi's package sources and extension paths."""
    listed = "\n".join(sources)
    return [
        name
        for name, spellings in REPLACED_EXTENSIONS.items()
        if re.search(rf"(?:^|[/:]){spellings}(?:$|[/@.#])", listed, re.MULTILINE)
    ]
