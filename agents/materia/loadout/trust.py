"""Whether a loadout's command nodes may run.

Pi calls a project trusted when it holds nothing that Pi itself would ask about, and a loadout is not on that list.
So only a decision counts here: one saved in Pi, a flag, or the user's answer.
"""

from pathlib import Path

from ....state.base.errors import LookoutError
from ....state.base.paths import pi_agent_dir
from ....state.base.text import safe_line
from ....state.pi_trust import pi_trusts
from ..audience import Audience
from ..presence import private_file


def approval_file(cast_folder: str, commands: list[str]) -> Path:
    """Exists while a cast whose commands were allowed can be resumed. Its artifacts could have come with a clone."""
    return private_file("approved", cast_folder, *commands)


def require_trust(commands: list[str], file: str, folder: str, decision: bool | None, audience: Audience) -> None:
    """`decision` is what a flag or the running Pi says, if anything."""
    if not commands or (pi_trusts(folder, pi_agent_dir()) if decision is None else decision):
        return
    listing = "\n".join(f"  {safe_line(command)}" for command in commands)
    answer = audience.confirm("Run this project's commands?", f"{file} runs:\n{listing}")
    if not answer:
        remedy = "Trust the project with /trust in Pi, or pass --approve." if answer is None else "You declined."
        raise LookoutError(
            f"{file} has command nodes, and the project is not trusted:\n{listing}\nNothing ran. {remedy}"
        )
