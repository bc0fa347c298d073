"""Where our files live. The socket's path is found without imports, because `pi-lookout notes` waits for it."""

import os
import stat
import sys

from .errors import LookoutError

APP = "pi-lookout"
# The variables that decide every path here.
PATH_VARIABLES = ("HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
# sun_path holds 104 bytes on macOS and 108 on Linux.
_LONGEST_RUNTIME_BASE = 75


def own_command(*arguments: str) -> list[str]:
    """Runs this installation. -E and -P keep a project's own modules from shadowing ours."""
    return [sys.executable, "-EP", "-m", "pi_lookout.cli", *arguments]


def typed_command(search_path: str | None = None) -> str:
    """What runs us in a shell. A Pi package puts nothing on the PATH until it is asked to."""
    import shlex
    import shutil

    if shutil.which(APP, path=search_path):
        return APP
    script = shutil.which(APP, path=os.path.dirname(sys.executable))
    return shlex.join([script] if script else own_command())


def private_dir(path: str) -> str:
    """Makes a folder that only this user can enter, and refuses one that somebody else made."""
    os.makedirs(path, mode=0o700, exist_ok=True)
    info = os.lstat(path)
    if info.st_uid != os.getuid():
        raise LookoutError(
            f"{path} belongs to another user.", "Remove it, or set XDG_RUNTIME_DIR to a folder of yours."
        )
    if stat.S_ISDIR(info.st_mode) and info.st_mode & 0o077:
        os.chmod(path, 0o700)
    return path


def runtime_dir() -> str:
    """Holds the socket, the lock and the state files."""
    base = os.environ.get("XDG_RUNTIME_DIR", "")
    if os.path.isabs(base) and len(os.fsencode(base)) <= _LONGEST_RUNTIME_BASE and os.access(base, os.W_OK):
        return private_dir(os.path.join(base, APP))
    from zlib import crc32

    # Not TMPDIR: it differs between one user's shells, and can be too long as well.
    owner = crc32(os.fsencode(os.path.expanduser("~") + base))
    return private_dir(f"/tmp/{APP}-{os.getuid()}-{owner:08x}")


def socket_file() -> str:
    return os.path.join(runtime_dir(), "daemon.sock")


def lock_file() -> str:
    return os.path.join(runtime_dir(), "daemon.lock")


def state_dir(*names: str) -> str:
    """A private folder that outlives a reboot."""
    from platformdirs import user_state_dir

    return private_dir(os.path.join(private_dir(user_state_dir(APP)), *names))


def log_file() -> str:
    return os.path.join(state_dir("log"), "daemon.log")


def settings_file() -> str:
    from platformdirs import user_config_dir

    return os.path.join(user_config_dir(APP), "config.toml")


def pi_agent_dir(environment: "dict[str, str] | os._Environ[str]" = os.environ) -> str:
    """Pi's own folder: its global settings and extensions."""
    return os.path.abspath(os.path.expanduser(environment.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"))


def ancestors(folder: str) -> list[str]:
    """An absolute folder and every folder above it, nearest first."""
    folders = [folder]
    while folder := folder.rpartition("/")[0]:
        folders.append(folder)
    return folders if folders[-1] == "/" else [*folders, "/"]


def project_folder(cwd: str) -> str:
    """The nearest folder at or above `cwd` that holds `.git` or `.pi`, else `cwd`."""
    for folder in ancestors(cwd):
        if os.path.exists(os.path.join(folder, ".git")) or os.path.exists(os.path.join(folder, ".pi")):
            return folder
    return cwd


def parent_of(path: str) -> str:
    """Paths in a tree are relative to its root, which is ""."""
    return path.rpartition("/")[0]


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
