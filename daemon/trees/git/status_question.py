"""Puts a status to git so that its rows are the user's own, and every untracked file is known as well."""

from ....state.git.runner import Git
from .config import Config
from .porcelain import Status, list_untracked_folders, literal, read_status


async def ask_status(
    git: Git,
    root: str,
    config: Config,
    too_wide: bool,
    pathspecs: list[str] | None,
    count_ahead: bool,
    list_ignored: bool,
) -> Status:
    """`pathspecs` is None for the whole tree, and empty for the branch alone."""
    untracked = "all" if config.lists_all_untracked else "normal"
    # Uncounted files are still listed, for reminders, unless that means walking a home folder.
    if pathspecs == [] or (too_wide and not config.counts_untracked):
        untracked = "no"
    options = ["--ahead-behind" if count_ahead else "--no-ahead-behind"]
    if pathspecs is not None:
        options += literal(pathspecs or [".git"])  # .git matches nothing.
    ignored = ["--ignored=matching"] if list_ignored and untracked != "no" else []
    status = await read_status(git, root, f"--untracked-files={untracked}", *ignored, *options)
    if status.untracked_in_submodule and not config.counts_untracked and untracked != "no":
        # Our asking for untracked files has made a submodule dirty that is clean to the user.
        status.rows = (await read_status(git, root, "--untracked-files=no", *options)).rows
    if untracked == "normal" and not too_wide:
        await list_untracked_folders(git, root, status)
    return status
