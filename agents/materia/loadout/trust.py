"""Whether a loadout or a stopped cast that may have come with the project is obeyed.

Pi calls a project trusted when it holds nothing that Pi itself would ask about, and a loadout is not on that list.
So only a decision counts here: one saved in Pi, a flag, or the user's answer.
"""

import json
import os
import stat
from pathlib import Path

from ....state.base.errors import LookoutError
from ....state.base.files import replace_file
from ....state.base.paths import pi_agent_dir
from ....state.base.text import safe_line
from ....state.pi_trust import pi_trusts
from ..audience import Audience
from ..presence import private_file
from .powers import Power


def require_trust(powers: list[Power], source: str, folder: str, decision: bool | None, audience: Audience) -> None:
    """`decision` is what a flag or the running Pi says, if anything."""
    if not powers or (pi_trusts(folder, pi_agent_dir()) if decision is None else decision):
        return
    listing = "\n".join(safe_line(f"  {power.key} {power.effect}: {power.value}") for power in powers)
    answer = audience.confirm("Allow this for one cast?", f"The project is not trusted. In {source}:\n{listing}")
    if not answer:
        remedy = "Trust the project with /trust in Pi, or pass --approve." if answer is None else "You declined."
        cause = f"The project is not trusted, and {source} needs that:\n{listing}\nNothing ran."
        raise LookoutError(cause, remedy, "untrusted")


class Grant:
    """The record, outside the project, that a cast began on this machine and of what it was allowed."""

    def __init__(self, cast_folder: str) -> None:
        self._folder = cast_folder
        # The inode follows a project that is moved, and no clone or archive can supply it.
        self._file = private_file("grant", os.path.basename(cast_folder), str(os.stat(cast_folder).st_ino))

    @property
    def exists(self) -> bool:
        return self._file.exists()

    def beyond(self, powers: list[Power]) -> list[Power]:
        allowed = json.loads(self._file.read_bytes()) if self.exists else []
        return [power for power in powers if [power.key, power.value] not in allowed]

    def record(self, powers: list[Power]) -> None:
        replace_file(str(self._file), json.dumps([[power.key, power.value] for power in powers]).encode())

    def remove(self) -> None:
        self._file.unlink(missing_ok=True)

    def migrate(self, root: str, commands: list[str], powers: list[Power]) -> None:
        """Casts from before these records left an approval of their commands, or else only their tree's lock file."""
        sign: Path = private_file("approved", self._folder, *commands) if commands else private_file("lock", root)
        is_private = stat.S_IMODE(os.lstat(self._folder).st_mode) & 0o777 == 0o700  # As we make it, and git does not.
        if not self.exists and is_private and sign.exists():
            self.record(powers)
            if commands:
                sign.unlink()
