"""What release 0.1 kept in place of the store."""

import os
import shutil

from ..base.paths import state_dir


def remove_released_caches() -> None:
    """`snapshots` holds a plain copy of each file that a model read, secrets too. A session rebuilds its memory."""
    for name in ("snapshots", "conversations"):
        shutil.rmtree(os.path.join(state_dir(), name), ignore_errors=True)
