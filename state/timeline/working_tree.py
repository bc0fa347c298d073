"""Reads and replaces files in a working tree, never through a link that has taken the place of a folder."""

import contextlib
import errno
import os
import stat
from collections.abc import Collection, Iterator

from ..base.paths import ancestors, is_within
from ..store.disk import OnDisk, read_from_disk
from ..store.records import LARGEST_KEPT, Version
from .versions import File

TEMPORARY_NAME = ".pi-lookout-putting-back"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def _folders(root: str, path: str) -> list[str]:
    """From the root down to the file's own."""
    return [folder for folder in reversed(ancestors(os.path.dirname(path))) if is_within(folder, root)]


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _first_gap(root: str, path: str) -> str | None:
    """The highest of a file's folders that is missing, or is something else."""
    return next((folder for folder in _folders(root, path) if not _is_folder(folder)), None)


def read_in_tree(root: str, path: str, largest: int = LARGEST_KEPT) -> OnDisk:
    return OnDisk(Version()) if _first_gap(root, path) else read_from_disk(path, largest)


def _holds_others(folder: str, deleted: Collection[str]) -> bool:
    with os.scandir(folder) as entries:
        return any(
            _holds_others(entry.path, deleted) if entry.is_dir(follow_symlinks=False) else entry.path not in deleted
            for entry in entries
        )


def obstacle(root: str, path: str, deleted: Collection[str]) -> tuple[str, str] | None:
    """What keeps a file from being replaced once `deleted` are gone: a path, and what is wrong with it."""
    gap = _first_gap(root, path)
    if gap and os.path.lexists(gap) and gap not in deleted:
        return gap, "is a link, and no longer a folder" if os.path.islink(gap) else "is no longer a folder"
    if not gap and _is_folder(path) and _holds_others(path, deleted):
        return path, "is now a folder with other files in it"
    if not gap and os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path) or os.path.islink(path)):
        return path, "is now a special file"
    parent = next(folder for folder in ancestors(os.path.dirname(gap or path)) if os.path.isdir(folder))
    return None if os.access(parent, os.W_OK | os.X_OK) else (parent, "is not writable")


@contextlib.contextmanager
def _open_folder(root: str, path: str) -> Iterator[int]:
    """Makes the folders that are missing."""
    os.makedirs(root, exist_ok=True)
    descriptor = os.open(root, _FOLDER)
    try:
        for name in map(os.path.basename, _folders(root, path)[1:]):
            with contextlib.suppress(FileExistsError):
                os.mkdir(name, dir_fd=descriptor)
            outer, descriptor = descriptor, os.open(name, _FOLDER, dir_fd=descriptor)
            os.close(outer)
        yield descriptor
    finally:
        os.close(descriptor)


def _create(name: str, file: File, owner: tuple[int, int], folder: int | None = None) -> None:
    assert file.data is not None
    if file.is_link:
        os.symlink(file.data, os.fsencode(name), dir_fd=folder)
        return
    with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as stream:
        stream.write(file.data)
        stream.flush()
        with contextlib.suppress(OSError):
            os.fchown(stream.fileno(), *owner)
        os.fchmod(stream.fileno(), stat.S_IMODE(file.mode))


def _owner(name: str, folder: int) -> tuple[int, int]:
    """That of the file which is replaced, or the group that the folder hands down."""
    try:
        info = os.stat(name, dir_fd=folder, follow_symlinks=False)
        return info.st_uid, info.st_gid
    except FileNotFoundError:
        info = os.fstat(folder)
        return -1, info.st_gid if info.st_mode & stat.S_ISGID else -1


def write_file(root: str, path: str, file: File, scratch: str) -> None:
    """The file is made in the folder `scratch`, so that a kill leaves nothing in a tree on the same file system."""
    name, staged = os.path.basename(path), os.path.join(scratch, TEMPORARY_NAME)
    with _open_folder(root, path) as folder:
        if _is_folder(path):
            for empty, _, _ in os.walk(path, topdown=False):
                os.rmdir(empty)
        owner = _owner(name, folder)
        try:
            _create(staged, file, owner)
            os.rename(staged, name, dst_dir_fd=folder)
        except OSError as error:
            remove_temporary(scratch)
            if error.errno != errno.EXDEV:
                raise
            _create(TEMPORARY_NAME, file, owner, folder)
            os.rename(TEMPORARY_NAME, name, src_dir_fd=folder, dst_dir_fd=folder)


def remove_temporary(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(os.path.join(folder, TEMPORARY_NAME))


def delete_file(root: str, path: str, cwd: str) -> None:
    """Folders that this empties go too, as with git, but not one that the caller is in."""
    with _open_folder(root, path) as folder:
        os.unlink(os.path.basename(path), dir_fd=folder)
    with contextlib.suppress(OSError):
        for emptied in reversed(_folders(root, path)[1:]):
            if is_within(cwd, emptied):
                break
            os.rmdir(emptied)
