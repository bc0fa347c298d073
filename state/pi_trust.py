"""Whether Pi would load a folder's project settings. A running Pi knows better: ask it where there is one."""

import os

from .base.errors import LookoutError
from .base.json_file import read_json_object
from .base.paths import ancestors


def pi_trusts(cwd: str, agent_dir: str) -> bool:
    """The nearest saved decision, else `defaultProjectTrust`. Where Pi would ask, or cannot read its files: no."""
    try:
        decisions = read_json_object(os.path.join(agent_dir, "trust.json"))
        for folder in ancestors(os.path.realpath(cwd)):
            if decisions.get(folder) is not None:
                return decisions[folder] is True
        return read_json_object(os.path.join(agent_dir, "settings.json")).get("defaultProjectTrust") == "always"
    except LookoutError:
        return False
