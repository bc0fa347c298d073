"""Asks git what is ignored, also in a folder that is no repository."""

import contextlib
import os
import tempfile
from collections.abc import Iterator

from ..base.paths import ancestors
from .runner import Git, GitError

# A folder without git seldom has a .gitignore, so these count as ignored there.
USUAL_SECRETS = (".env", ".env.*", "!.env.example", "*.pem", "id_rsa", "id_ecdsa", "id_ed25519")


@contextlib.contextmanager
def stand_in_repository(work_tree: str) -> Iterator[dict[str, str]]:
    """The variables with which git takes a plain folder for an empty repository's."""
    with tempfile.TemporaryDirectory() as scratch:
        Git().run(scratch, "init", "--quiet", "--bare", "--template=")
        os.mkdir(f"{scratch}/info")
        with open(f"{scratch}/info/exclude", "w", encoding="utf-8") as rules:
            rules.write("\n".join(USUAL_SECRETS))
        yield {"GIT_DIR": scratch, "GIT_WORK_TREE": work_tree}


def may_be_ignored(file: str) -> bool:
    """True also if git cannot say. Such a file may hold secrets."""
    (folder, name), git = os.path.split(file), Git()
    is_in_repository = any(os.path.lexists(os.path.join(above, ".git")) for above in ancestors(folder))
    try:
        with contextlib.nullcontext({}) if is_in_repository else stand_in_repository("/") as variables:
            git.environment |= variables
            git.run(folder, "check-ignore", "--quiet", f"./{name}")
    except GitError as error:
        return error.status != 1
    return True
