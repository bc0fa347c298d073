"""Adds to a status the files that it only hints at: those in untracked folders, and the ignored ones."""

import contextlib
import heapq
import os
import stat
from collections.abc import Iterable

from ....state.base.paths import parent_of
from ....state.git.runner import Git
from ...git_process import run_git
from ...tasks import paced
from ...watching.folders import lineage
from ..markers import marker_folders
from .crowds import Census
from .ignore_check import IgnoreCheck
from .listing import OTHERS
from .porcelain import Status, literal
from .tracked import Tracked

_MOST_PATHSPECS = 200
_MOST_FOLDERS_LISTED = 200


async def list_others(git: Git, root: str, pathspecs: list[str] | None) -> list[str]:
    """What lies beside tracked files, ignored or not. It enters no untracked folder."""
    output = await run_git(git, root, "ls-files", "-z", *OTHERS, *literal(pathspecs or []))
    return os.fsdecode(output).split("\0")[:-1]


def add_ignored(status: Status, others: list[str]) -> None:
    """Of the folders that either lists, only those of markers matter."""
    listed = status.ignored.union(others)
    status.ignored = {path for path in listed if path not in status.untracked and not path.endswith("/")}
    status.marker_folders |= marker_folders(listed)


def _is_full_folder(path: str) -> bool:
    with contextlib.suppress(OSError):
        if stat.S_ISDIR(os.lstat(path).st_mode):
            with os.scandir(path) as entries:
                return any(entries)
    return False


async def covered_folders(root: str, status: Status, tracked: Tracked, pathspecs: list[str] | None) -> list[str]:
    """Git reports no folder that has the name of an index entry: a file's, or an absent submodule's."""
    prefixes = ("",) if pathspecs is None else tuple(path + "/" for path in pathspecs)
    files = {path for path, row in status.rows.items() if row.unstaged not in ".M"} | tracked.hidden.keys()
    covered = []
    async for path in paced(files | tracked.gitlinks):
        if f"{path}/".startswith(prefixes) and _is_full_folder(f"{root}/{path}"):
            is_submodule = path in tracked.gitlinks and os.path.lexists(f"{root}/{path}/.git")
            if not is_submodule and os.path.realpath(f"{root}/{path}") == f"{root}/{path}":
                covered.append(path)
    return covered


async def fill_folders(git: Git, root: str, status: Status, covered: list[str], started: int, by_folder: bool) -> None:
    """Fills in the files of the folders that git reported as one row, and of those that it left out.

    Unless git counts `by_folder`, every file bears on the summary, and no folder is taken as a crowd.
    """
    reported = [row[:-1] for row in status.untracked if row.endswith("/")]
    if not reported and not covered:
        return
    # Git enters one that it takes for a tracked folder in another case. No crowd may hide the rows in there.
    entered = {folder for row in status.untracked for folder in lineage(parent_of(row.rstrip("/")))} if covered else ()
    with contextlib.closing(IgnoreCheck(git, root)) as ignore:
        census = Census(root, ignore, started)
        for folder in (*reported, *(folder for folder in covered if folder not in entered)) if by_folder else ():
            await census.search(folder)
    status.crowds = {folder + "/": crowd for folder, crowd in census.crowds.items()}
    status.marker_folders |= census.marker_folders
    rows = await _files_by_row(git, root, reported, census.crowds)
    listed = set(status.untracked).union(*rows.values()) if covered else set()
    for row, files in (await _files_by_row(git, root, covered, census.crowds, without_index=True)).items():
        # Git lists these too where it lists files one by one, or takes the folder for a tracked one in another case.
        if row not in rows and (unlisted := files - listed):
            rows[row] = unlisted
            status.unreported.add(row)
    # A folder with no files has gone since the status.
    status.untracked = {row: files for row, files in (status.untracked | rows).items() if files}


async def add_ignored_in_untracked_folders(root: str, status: Status) -> None:
    """A new service's `.env` lies in a folder with nothing tracked yet."""
    in_folders = (files for row, files in status.untracked.items() if row.endswith("/"))
    untracked = {file for files in in_folders for file in files if not file.endswith("/")}
    folders = heapq.nsmallest(_MOST_FOLDERS_LISTED, set(map(parent_of, untracked)), key=len)
    async for folder in paced(folders, 20):
        with contextlib.suppress(OSError), os.scandir(f"{root}/{folder}") as entries:
            files = (f"{folder}/{entry.name}" for entry in entries if entry.is_file(follow_symlinks=False))
            status.ignored.update(file for file in files if file not in untracked and not file.endswith("/.git"))


async def _files_by_row(
    git: Git, root: str, folders: list[str], crowds: Iterable[str], without_index: bool = False
) -> dict[str, set[str]]:
    rows: dict[str, set[str]] = {folder + "/": set() for folder in folders}
    files = [crowd + "/" for crowd in crowds]
    if to_list := sorted(set(folders).difference(crowds)):
        # .git matches nothing. With one folder above all paths, git would forget the rules that only the index has.
        pathspecs = literal([".git", *to_list] if len(to_list) <= _MOST_PATHSPECS else [])
        pathspecs += (f":(exclude,literal){crowd}" for crowd in crowds)
        arguments = "ls-files", "-z", "--others", "--exclude-standard", *pathspecs
        files += os.fsdecode(await run_git(git, root, *arguments, without_index=without_index)).split("\0")[:-1]
    async for file in paced(files, 1000):
        end = 0
        while end := file.find("/", end) + 1:
            if file[:end] in rows:
                rows[file[:end]].add(file)
                break
    return rows
